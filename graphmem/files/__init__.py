"""Move files in and out of the brain: import, export, sync, adoption, and other programs' memories."""
