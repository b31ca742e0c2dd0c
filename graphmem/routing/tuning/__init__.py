"""Tunes routing from cases: it tries small edits, and keeps each only if the other cases agree."""
