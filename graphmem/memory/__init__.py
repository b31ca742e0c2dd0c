"""The kinds of memory, and what can be done with each."""
