"""Stores skills, each of which is a `SKILL.md` with its files."""
