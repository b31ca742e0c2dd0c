"""Fuzzers for the parsers and the HTTP API. docs/limits.md has their commands and figures."""
