"""Import, export and sync folders of Markdown."""
