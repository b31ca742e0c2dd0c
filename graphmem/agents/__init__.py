"""Manages agents: their names, roles, tokens and sign-ins."""
