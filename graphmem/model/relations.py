"""Defines how a new statement can stand to one that is already known."""

from enum import StrEnum


class Relation(StrEnum):
    REPEAT = "repeat"
    """The new statement says nothing that the known one does not."""
    CONTRADICTION = "contradiction"
    """The new statement itself says that the known one no longer holds, or a caller or a model does."""
    UNSURE = "unsure"
    """They are about one thing, and may clash."""
    DISTINCT = "distinct"
    """Both can stand."""
