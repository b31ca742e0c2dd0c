"""Stores Markdown documents: knowledge pages, notes, daily records, crystals and their sources."""
