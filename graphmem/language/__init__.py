"""Holds all that guesses what a text means: cue lists, classifiers and the optional language model."""
