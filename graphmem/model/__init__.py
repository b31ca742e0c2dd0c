"""Nodes, links, scopes and Changes: plain values, no I/O."""
