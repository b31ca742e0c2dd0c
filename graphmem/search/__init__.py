"""Finds nodes by their words and by their meaning."""
