"""Keeps each agent's log of turns, and the handoff that a project's agents share."""
