"""Agents: their names, roles, tokens and sign-ins."""
