"""Compile regular expressions at their first use, since a hook must start fast and needs few of them."""

import re
from typing import cast


class _Lazy:
    def __init__(self, pattern: str, flags: int) -> None:
        self._source = pattern, flags

    def __getattr__(self, name: str) -> object:
        found = self.__dict__[name] = getattr(re.compile(*self._source), name)
        return found


def lazy(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """Return a pattern in which `\\w` and `\\b` are ASCII, because Chinese runs on into a value with no space."""
    return cast(re.Pattern[str], _Lazy(pattern, flags | re.ASCII))
