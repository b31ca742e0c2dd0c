"""How slow work tells whoever is watching how far it has come."""

from typing import Protocol


class Progress(Protocol):
    """Called again and again with the same `task`. It is over when `done` reaches `total`; None is an unknown total."""

    def __call__(self, task: str, done: int, total: int | None) -> None: ...


def silent(task: str, done: int, total: int | None) -> None:
    """Nobody is watching."""
