"""Serves the brain over MCP."""
