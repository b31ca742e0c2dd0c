"""Finds the genes that apply to a task: it scores the signals, walks the graph, and chooses among what it reaches."""
