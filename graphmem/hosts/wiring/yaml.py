"""Read or change one key of one top-level section of a YAML text.

ruamel.yaml finds the key, and only its lines are replaced, since a dump would lay out the user's whole file anew.
"""

import json
import re
import warnings
from functools import lru_cache
from typing import Any, NamedTuple

from graphmem.errors import InvalidInput

Node = Any  # of ruamel.yaml, which is imported late

_NULLS = ("", "~", "null", "Null", "NULL")
_NOT_WORDS = ("true", "false", "null", "yes", "no", "on", "off")


class _Entry(NamedTuple):
    """Holds a key's value, with the places where its line starts, where its colon ends and where the value ends."""

    node: Node
    start: int
    colon: int
    end: int


def get(text: str, section: str, key: str) -> Any:
    """Read a value as text, or as a list or dict of texts. A missing or empty value is ""."""
    entry = _find(text, section, key)[1]
    return (entry and _plain(entry.node, key)) or ""


def put(text: str, section: str, key: str, value: object) -> str:
    """Set a value, and add its key and section if they are missing."""
    text, written = _ended(text), _written(value)
    heading, entry = _find(text, section, key)
    if not heading:
        return f"{text}{section}:\n  {key}: {written}\n"
    if entry:
        return f"{text[: entry.colon]} {written}{text[entry.end :]}"
    if _is_block(heading.node):
        return _insert(text, heading.colon, heading.node, f"{key}: {written}")
    below = _next_line(text, heading.end)
    return f"{text[: heading.colon]}{text[heading.end : below]}  {key}: {written}\n{text[below:]}"


def drop(text: str, section: str, key: str) -> str:
    """Take out a key. A section that is left empty goes too."""
    heading, entry = _find(ended := _ended(text), section, key)
    if not heading or not entry:
        return text
    text = _cut(ended, entry.start, entry.end)
    return text if len(heading.node.value) > 1 else _cut(text, heading.start, heading.colon)


def with_item(text: str, section: str, key: str, item: str, *, is_listed: bool = True) -> str:
    """Add a plain word to the list at this key, or take it out. A key that is left with no item goes too."""
    text, found = _ended(text), get(text, section, key) or []
    items = found if isinstance(found, list) else [found]
    if (item in items) == is_listed:
        return text
    if not (wanted := [*items, item] if is_listed else [each for each in items if each != item]):
        return drop(text, section, key)
    entry = _find(text, section, key)[1]
    if not entry or entry.node.id != "sequence" or not _is_block(entry.node):
        return put(text, section, key, wanted)
    if is_listed:
        return _insert(text, entry.colon, entry.node, f"- {item}")
    ours = entry.node.value[items.index(item)]
    return _cut(text, ours.start_mark.index - ours.start_mark.column, ours.end_mark.index)


@lru_cache(maxsize=2)
def _parse(text: str) -> Node | None:
    from ruamel.yaml import YAML  # no hook pays for this import
    from ruamel.yaml.error import YAMLError

    try:
        with warnings.catch_warnings(action="ignore"):  # they would quote the file, which may hold secrets
            root = YAML(typ="base", pure=True).compose(text)
    except (YAMLError, AssertionError, RecursionError, ValueError) as error:
        mark = getattr(error, "context_mark", None) or getattr(error, "problem_mark", None)
        raise _unsafe(f"It is not one valid YAML document{f' (see line {mark.line + 1})' if mark else ''}") from None
    if root is None or (root.id == "scalar" and not root.value):
        return None
    if root.id != "mapping" or root.flow_style or root.start_mark.column or re.search(r"(?m)^\.\.\.\s", text):
        raise _unsafe("It is not a mapping with its keys at the margin, or it ends with `...`")
    return root


def _find(text: str, section: str, key: str) -> tuple[_Entry | None, _Entry | None]:
    """Find the entries of a section and of a key within it."""
    heading = _entry(text, _parse(text), section)
    if heading and heading.node.id == "mapping" and _is_block(heading.node):
        return heading, _entry(text, heading.node, key)
    if heading and _plain(heading.node, section):
        raise _unsafe(f"`{section}` is not written with one `key: value` to a line")
    return heading, None


def _entry(text: str, mapping: Node | None, key: str) -> _Entry | None:
    pairs = mapping.value if mapping else []
    found = [pair for pair in pairs if pair[0].value == key]
    if len(found) > 1:
        raise _unsafe(f"`{key}` is there twice")
    if not found:
        if any(name.value == "<<" for name, _ in pairs):
            raise _unsafe(f"`{key}` may come from a `<<` merge")
        return None
    [(name, node)] = found
    if node.anchor or name.anchor or text.startswith("!", node.start_mark.index):
        raise _unsafe(f"`{key}` has an anchor, an alias or a tag")
    colon = text.find(":", name.end_mark.index) + 1
    return _Entry(node, name.start_mark.index - name.start_mark.column, colon, _end(text, node, colon))


def _end(text: str, node: Node, start: int) -> int:
    """Find where a value's last word ends. The parser's own mark lies beyond the comments and blank lines below."""
    while _is_block(node) and not node.anchor:
        name, node = node.value[-1] if node.id == "mapping" else (node, node.value[-1])
        start = text.find(":", name.end_mark.index) + 1 if name.id == "scalar" else start
    is_absent = node.id == "scalar" and not (node.value or node.style)
    return start if is_absent else max(start, len(text[: node.end_mark.index].rstrip()))


def _plain(node: Node, key: str) -> Any:
    if node.anchor:
        raise _unsafe(f"`{key}` has an anchor, an alias or a tag")
    if node.id == "mapping":
        return {str(name.value): _plain(child, key) for name, child in node.value}
    if node.id == "sequence":
        return [_plain(child, key) for child in node.value]
    return "" if node.value in _NULLS and not node.style else node.value


def _is_block(node: Node) -> bool:
    return bool(node.id != "scalar" and not node.flow_style)


def _insert(text: str, colon: int, block: Node, line: str) -> str:
    """Make a line the first of a block."""
    at = _next_line(text, colon)
    indent = re.match(" *", text[block.start_mark.index - block.start_mark.column :])
    return f"{text[:at]}{indent[0] if indent else ''}{line}\n{text[at:]}"


def _cut(text: str, start: int, end: int) -> str:
    return text[:start] + text[_next_line(text, end) :]


def _next_line(text: str, at: int) -> int:
    return text.index("\n", at) + 1


def _written(value: object) -> str:
    """Write a value on one line, as a bare word or as JSON, which is YAML too."""
    if isinstance(value, str) and re.fullmatch(r"[a-z][\w-]*", value) and value.lower() not in _NOT_WORDS:
        return value
    return re.sub("[\x7f-\x9f\u2028\u2029]", lambda odd: f"\\u{ord(odd[0]):04x}", json.dumps(value, ensure_ascii=False))


def _ended(text: str) -> str:
    return text if text.endswith("\n") or not text else f"{text}\n"


def _unsafe(cause: str) -> InvalidInput:
    return InvalidInput(f"{cause}, so it cannot be edited safely. Write that part in YAML's plain indented form.")
