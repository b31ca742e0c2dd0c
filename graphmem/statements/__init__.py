"""Hears, judges and files statements: single facts, rules and lessons."""
