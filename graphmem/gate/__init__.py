"""Decides what may be written: it screens for secrets, judges what is worth keeping, and asks for consent."""
