"""Keeps a person in charge, through proposals, the feed of Changes, undo, forgetting and purging."""
