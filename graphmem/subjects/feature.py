"""Declares the operation on subjects. They are pages, and have no kind of their own."""

from graphmem.core.kinds import Feature
from graphmem.subjects import operations


class Subjects(Feature):
    set_aliases = operations.set_aliases
