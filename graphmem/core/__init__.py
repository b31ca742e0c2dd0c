"""How a write becomes one Change, with all that follows from it."""
