"""Stores genes, the strategies that steer agents, and routes, which say what to load for a task."""
