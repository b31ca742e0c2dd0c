"""Files in and out of the brain: import, export, sync, adopt, and other programs' memories."""
