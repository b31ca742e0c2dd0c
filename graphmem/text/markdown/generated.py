"""Read and write the part of a page that graphmem generates, apart from what a person wrote there."""

import json
import re
from collections.abc import Mapping

from graphmem.text.markdown.front_matter import split_front_matter

_OPENING, _CLOSING = "<!-- graphmem:generated -->", "<!-- /graphmem:generated -->"
_PLAIN = re.compile(r"[^\W\d][\w ./-]*+(?<! )|\d{4}-\d\d-\d\d")


def split_generated(text: str) -> tuple[str, str]:
    """Return the page without its generated part, and that part."""
    before, generated, after = _parts(text)
    return before + after, generated.strip("\n")


def with_generated(text: str, generated: str) -> str:
    """Return the page with its generated part replaced where it stands, or else added at the end."""
    before, old, after = _parts(text)
    before = before if old else before.rstrip("\n") + "\n\n"
    inside = generated.strip("\n").replace(_CLOSING, "")
    return f"{before}{_OPENING}\n\n{inside}\n\n{_CLOSING}{after or chr(10)}"


def with_fields(text: str, fields: Mapping[str, str | list[str]]) -> str:
    """Return the page with these fields set in its front matter. Its other lines stay as they are."""
    entries, body = _entries(text)
    ours = {name: f"{name}: {_as_yaml(value)}" for name, value in fields.items()}
    return _joined(ours | entries | ours, body)


def with_fields_of(text: str, old: str) -> str:
    """Return the page with each field that the front matter of `old` has and its own does not."""
    (entries, body), inherited = _entries(text), _entries(old)[0]
    return _joined(inherited | entries, body) if inherited else text


def _entries(text: str) -> tuple[dict[str, str], str]:
    """Return the front matter's entries, by name and as they are written, and the body."""
    known, body = split_front_matter(text)
    head = text[: len(text) - len(body)].strip().removeprefix("---").rstrip("-.") if known else ""
    entries = filter(None, re.split(r"\n(?=[^\s-])", head.strip("\n")))
    return {each.partition(":")[0].strip("\"' ").lower(): each for each in entries}, body


def _joined(entries: Mapping[str, str], body: str) -> str:
    return "\n".join(["---", *entries.values(), "---", "", body.lstrip("\n")])


def _as_yaml(value: str | list[str]) -> str:
    if isinstance(value, str) and _PLAIN.fullmatch(value) and value not in ("true", "false", "null"):
        return value
    return json.dumps(value, ensure_ascii=False)


def _parts(text: str) -> tuple[str, str, str]:
    head, closing, after = text.partition(f"\n{_CLOSING}")
    before, opening, generated = head.rpartition(f"{_OPENING}\n")
    return (before, f"\n{generated}", after) if opening and closing else (text, "", "")
