"""Gathers what an agent needs before a turn: the brief, the packet, pages and warnings."""
