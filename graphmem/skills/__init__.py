"""Skills: a `SKILL.md` with its files."""
