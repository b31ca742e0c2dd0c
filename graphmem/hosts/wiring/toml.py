"""Edit one table of a TOML file, and leave every other line as it was. No hook imports tomlkit."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from graphmem.errors import InvalidInput

Name = tuple[str, ...]

_DOOMED_HEADER = re.compile(r"(?:^[ \t]*\r?\n)?^.*\0.*\n?", re.M)  # no TOML file holds a NUL


def get(text: str, name: Name) -> Any:
    """Return the value with this dotted name, or None."""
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
    """Add the table at the end, or change values that it has."""
    import tomlkit

    if (present := get(text, name)) is None:
        gap = "" if not text else "\n" if text.endswith("\n") else "\n\n"
        return _checked(f"{text}{gap}[{'.'.join(name)}]\n{tomlkit.dumps(values)}", name, dict(values))
    if not (stale := {key: value for key, value in values.items() if present.get(key) != value}):
        return text
    document = _parse(text)
    for table in [table for path, table in _tables(document) if path == name and not table.is_super_table()]:
        table.update(stale)
    return _checked(document.as_string(), name, present | stale)


def drop(text: str, name: Name) -> str:
    """Take out the table and those within it. Comments stay, since they may be about what follows."""
    document = _parse(text)
    for table in [table for path, table in _tables(document) if path[: len(name)] == name]:
        # tomlkit would delete a table with the comments below it, so it is emptied and its header is cut by itself.
        table.trivia.comment = "\0"
        for key, item in list(table.value.body):
            if key and (key.is_dotted() or not item.is_table()) and key in table:
                table.remove(key)
    return _checked(_DOOMED_HEADER.sub("", document.as_string()), name, None)


def _parse(text: str) -> Any:
    import tomlkit

    try:
        return tomlkit.parse(text)
    except tomlkit.exceptions.TOMLKitError as error:
        raise InvalidInput(f"It cannot be edited as TOML: {error}.") from None


def _tables(container: Any, above: Name = ()) -> Iterator[tuple[Name, Any]]:
    """Yield each table that has a header, or lies above one, with its full name."""
    for key, item in container.body:
        if item.is_table() and not key.is_dotted():
            yield (*above, key.key), item
            yield from _tables(item.value, (*above, key.key))


def _checked(text: str, name: Name, expected: dict[str, Any] | None) -> str:
    with suppress(InvalidInput):
        if get(text, name) == expected:
            return text
    raise InvalidInput(f"Its `{name[0]}` is written inline. Give each entry a `[{name[0]}.NAME]` table of its own.")
