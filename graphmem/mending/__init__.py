"""Finds what was made or edited by hand in the database, and takes it into the brain."""
