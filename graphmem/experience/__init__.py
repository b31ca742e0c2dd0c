"""Turns each agent's own work into episodes, lessons and strategies, which are private to that agent."""
