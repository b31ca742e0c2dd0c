"""Lets slow work report how far it has come."""

from typing import Protocol


class Progress(Protocol):
    """Receives reports, many with the same `task`.

    That is over when `done` reaches `total`; None is an unknown total.
    """

    def __call__(self, task: str, done: int, total: int | None) -> None: ...


def silent(task: str, done: int, total: int | None) -> None:
    """Ignore a report of progress."""
