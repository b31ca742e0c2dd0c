"""Keep our marked block in a Markdown file that is someone else's."""

import re
from collections.abc import Callable
from pathlib import Path

from graphmem.errors import Conflict, Unavailable
from graphmem.hosts.wiring.host import Edit
from graphmem.local import settings_files
from graphmem.text.decoding import clean
from graphmem.text.host_additions import find_block, without_block

BEGIN = "<!-- graphmem:begin (kept by graphmem: lines that you add inside are moved below it) -->"
END = "<!-- graphmem:end -->"

_LOOKALIKE = re.compile(r"<(?=!--\s*graphmem:)", re.IGNORECASE)


def keep_block(path: Path, text: str, is_ours: Callable[[str], bool] = lambda _: True) -> bool:
    """Write or refresh the block, and say whether the file changed. A line in it that is not ours moves below it."""
    before = settings_files.read(path)
    after = settings_files.rewrite(path, before, lambda page: with_block(page, text, is_ours))
    if after == before:
        return False
    if settings_files.read(path) != before:
        raise Conflict(f"{path} has just been changed by something else. Try again.")
    try:
        settings_files.write(path, after)
    except OSError as error:
        raise Unavailable(f"{path} cannot be written: {error.strerror}.") from error
    return True


def block_edit(path: Path, first_text: str) -> Edit:
    """Return the edit that places the block when a host is connected. From then on the service writes its text."""
    return Edit(path, lambda page, _: page if find_block(page) else with_block(page, first_text), without_block)


def with_block(page: str, text: str, is_ours: Callable[[str], bool] = lambda _: True) -> str:
    """Return the page with this text in our block.

    A new block goes first: hosts add their notes at the end, and cut a long file there.
    """
    block = f"{BEGIN}\n{as_written(text)}\n{END}"
    if span := find_block(page):
        inside = page[span[0] : span[1]].splitlines()[1:-1]
        added = "\n".join(line for line in inside if line.strip() and not is_ours(line))
        return page[: span[0]] + "\n\n".join(filter(None, [block, added])) + page[span[1] :]
    front_matter = re.match(r"---\r?\n.*?\n---\r?\n", page, re.DOTALL)
    at = front_matter.end() if front_matter else 0
    return f"{page[:at]}{block}\n\n{page[at:]}"


def as_written(text: str) -> str:
    """Return a text as the block holds it."""
    return _LOOKALIKE.sub("&lt;", clean(text).strip())
