"""The daily upkeep of what is remembered."""
