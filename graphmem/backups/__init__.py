"""Copies a whole brain into a file, out of one, and from one store into another."""
