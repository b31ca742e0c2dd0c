"""Defines nodes, links, scopes and the types that requests and replies share. They are plain values, with no I/O."""
