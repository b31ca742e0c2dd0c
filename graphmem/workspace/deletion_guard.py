"""Telling a mishap, which takes most of a folder's files, from a person who deletes some."""

from collections.abc import Collection
from datetime import datetime, timedelta

from pydantic import BaseModel

from graphmem.graph.nodes import now

_FEW = 5
_REMEMBERED_FOR = timedelta(days=1)


class DeletionGuard(BaseModel):
    """The files that were lost in one direction lately. A mishap may take them a few at a time."""

    lost_at: dict[str, datetime] = {}

    def lately(self, intact: Collection[str]) -> set[str]:
        """Return the paths that were lost in the last day, and are not `intact` again."""
        since = now() - _REMEMBERED_FOR
        return {path for path, at in self.lost_at.items() if at > since and path not in intact}

    def holds(self, going: Collection[str], intact: Collection[str]) -> bool:
        """Say whether these files, out of the `intact` ones, would make the day's losses most of the folder."""
        earlier = len(self.lately(intact))
        lost, known = len(going) + earlier, len(intact) + earlier
        return bool(going) and (lost > max(_FEW, known / 2) or lost == known)

    def note(self, going: Collection[str], intact: Collection[str]) -> None:
        self.lost_at = {path: self.lost_at[path] for path in sorted(self.lately(intact))} | dict.fromkeys(going, now())
