"""Read other people's files without loss, and replace them whole or not at all."""

import os
from collections.abc import Callable
from pathlib import Path

from graphmem.errors import Conflict, InvalidInput, Unavailable
from graphmem.local.atomic_write import writing_whole
from graphmem.text.decoding import decode, encode


def read(path: Path) -> bytes | None:
    """Return a file's bytes, or None if there is no such file."""
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise Unavailable(f"{path} cannot be read: {error.strerror}.") from error


def text(path: Path) -> str:
    """Return a file's text, which is empty if there is no such file."""
    return decode(read(path) or b"").text


def rewrite(path: Path, data: bytes | None, change: Callable[[str], str]) -> bytes | None:
    """Return a file's bytes with their text changed, in the same encoding and with the same line ends."""
    try:
        found = decode(data or b"")
        before, newline = found.text, found.newline
        if data and encode(before, found.encoding, newline) != data:  # mixed line ends stay as they are
            before, newline = data.decode(found.encoding.removesuffix("-sig")).removeprefix("\ufeff"), "\n"
        changed = change(before)
    except (InvalidInput, Conflict) as error:
        raise type(error)(f"{path} was left alone. {error.detail}", **error.extra) from None
    return data if changed == before else encode(changed, found.encoding, newline)


def write(path: Path, data: bytes | None) -> None:
    """Replace a file atomically.

    A link stays a link, and a file keeps its mode. A new file is private. `None` removes the file.
    """
    target = path.resolve()
    if data is None:
        target.unlink(missing_ok=True)
        return
    if target.exists() and not os.access(target, os.W_OK):  # replacing it would go around its owner's wish
        raise PermissionError(0, "it is read-only")
    target.parent.mkdir(parents=True, exist_ok=True)
    with writing_whole(target) as file:
        file.write(data)
