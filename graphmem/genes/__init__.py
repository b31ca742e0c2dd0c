"""Genes and routes: the strategies that steer agents, and the table of what to load for a task."""
