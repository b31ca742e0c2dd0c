"""Edits to one table of a TOML file that leave every other line as it was."""

import json
import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from graphmem.errors import InvalidInput

Name = tuple[str, ...]


@dataclass(frozen=True)
class _Statement:
    """A table's header, a key with its value, or a line that is blank or a comment."""

    text: str
    table: Name
    key: str | None

    @property
    def is_remark(self) -> bool:
        return self.text.lstrip()[:1] in ("", "#")


def get(text: str, name: Name) -> Any:
    try:
        found: Any = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InvalidInput(f"It is not valid TOML: {error}. Mend it first.") from None
    except (RecursionError, ValueError):
        raise InvalidInput("It is nested too deeply, or holds too long a number, to be settings.") from None
    for key in name:
        found = found.get(key) if isinstance(found, dict) else None
    return found


def put(text: str, name: Name, values: Mapping[str, str | list[str]]) -> str:
    """Add the table, or change values that it has."""
    lines = {key: f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in values.items()}
    if (table := get(text, name)) is None:
        gap = "" if not text else "\n" if text.endswith("\n") else "\n\n"
        return _checked(f"{text}{gap}[{'.'.join(name)}]\n{''.join(lines.values())}", name, dict(values))
    stale = {(name, key): line for key, line in lines.items() if table.get(key) != values[key]}
    changed = "".join(stale.get((each.table, each.key or ""), each.text) for each in _statements(text))
    return _checked(changed, name, {**table, **values})


def drop(text: str, name: Name) -> str:
    """Take out the table and those within it. Comments stay, since they may be about what follows."""
    kept: list[str] = []
    for statement in _statements(text):
        if statement.table[: len(name)] != name or statement.is_remark:
            kept.append(statement.text)
        elif kept and not kept[-1].strip() and statement.key is None:
            kept.pop()
    return _checked("".join(kept), name, None)


def _checked(text: str, name: Name, expected: dict[str, Any] | None) -> str:
    with suppress(InvalidInput):
        if get(text, name) == expected:
            return text
    raise InvalidInput(f"Its `{name[0]}` is written inline. Give each entry a `[{name[0]}.NAME]` table of its own.")


def _statements(text: str) -> Iterator[_Statement]:
    """A statement ends at the first line with which it parses, so a string that looks like a header is no header."""
    table: Name = ()
    lines = ""
    for line in re.findall(r".*\n|.+", text):
        lines += line
        try:
            parsed = tomllib.loads(lines)
        except tomllib.TOMLDecodeError:
            continue
        if lines.lstrip().startswith("["):
            table, parsed = tuple(_path(parsed)), {}
        yield _Statement(lines, table, next(iter(parsed), None))
        lines = ""


def _path(header: Any) -> Iterator[str]:
    while isinstance(header, dict) and header:
        [(key, header)] = header.items()
        yield key
