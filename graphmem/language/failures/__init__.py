"""Reads a failed tool's output: which lines give the cause, and whether two causes are one error."""

from graphmem.language.failures.causes import cause_in, error_in, is_printed
from graphmem.language.failures.signatures import is_generic, is_unmistakable, likeness

__all__ = ["cause_in", "error_in", "is_generic", "is_printed", "is_unmistakable", "likeness"]
