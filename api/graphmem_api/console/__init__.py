"""Serves the web console, whose files are in static/."""
