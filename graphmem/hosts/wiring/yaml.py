"""One key of one top-level section of a YAML text, read or changed. Comments and all else stay as they are."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass

from graphmem.errors import InvalidInput

_QUOTED = r""""(?:[^"\\]|\\[\s\S])*"|'(?:[^']|'')*'"""
_WORDS = r"(?:[^\s#]|(?<=\S)[#]|[ \t]+(?=[^\s#]))"  # one step through a line, short of its comment
_GAP = re.compile(r"(?:[ \t]*(?:#.*)?\r?\n)*")
_HEAD = re.compile(
    rf"""(?P<indent>\ *)(?P<dashes>(?:[-?:](?:\ +|(?=\s)))*)
    (?:(?P<key>{_QUOTED}|(?!["'\[{{]){_WORDS}+?)[ \t]*:(?=\s))?(?P<tags>(?:[ \t]*[&!]\S*)*)[ \t]*""",
    re.VERBOSE,
)
_BARE = r"[^\s,](?:[^\[\]{},:#]|:(?=\w)|(?<=\S)#)*"  # in brackets; a quote within it opens nothing
_TOKEN = re.compile(rf"{_QUOTED}|#.*|[\[\]{{}}:?]|[&!][^\s\[\]{{}},]*|{_BARE}")
_NOTHING = ("", "~", "null", "Null", "NULL", "{}")
_NOT_WORDS = ("true", "false", "null", "yes", "no", "on", "off")


@dataclass(frozen=True)
class _Entry:
    """A line that begins a key or an item, with the further lines of its value but not the entries beneath it."""

    indent: int
    key: str | None
    tagged: bool
    value: str
    start: int
    head_end: int
    value_end: int
    end: int


def get(text: str, section: str, key: str) -> str:
    """A word or a quoted text as it reads, anything larger as it is written, and nothing as empty."""
    entry, beneath = _find(_section(_ended(text), section)[1], key)
    if not entry:
        return ""
    value = "\n".join([entry.value, *(text[each.start : each.value_end] for each in beneath)]).strip()
    return "" if value in _NOTHING else _unquoted(value)


def put(text: str, section: str, key: str, value: object) -> str:
    text, written = _ended(text), _written(value)
    heading, entries = _section(text, section)
    if not heading:
        return f"{text}{section}:\n  {key}: {written}\n"
    entry, beneath = _find(entries, key)
    if entry:
        rest = text[entry.value_end : entry.end] + text[[entry, *beneath][-1].end :]
        return f"{text[: entry.head_end]} {written}{rest}"
    line = f"{' ' * (entries[0].indent if entries else 2)}{key}: {written}\n"
    return text[: heading.head_end] + text[heading.value_end : heading.end] + line + text[heading.end :]


def drop(text: str, section: str, key: str) -> str:
    """A section that is left empty goes too."""
    ended = _ended(text)
    heading, entries = _section(ended, section)
    entry, beneath = _find(entries, key)
    if not heading or not entry:
        return text
    text = ended[: entry.start] + ended[[entry, *beneath][-1].end :]
    return text if len(entries) > 1 + len(beneath) else text[: heading.start] + text[heading.end :]


def with_item(text: str, section: str, key: str, item: str, *, is_listed: bool = True) -> str:
    """Add a plain word to the list at this key, or take it out. A key that is left with no item goes too."""
    text = _ended(text)
    entry, beneath = _find(_section(text, section)[1], key)
    if entry and beneath and not entry.value:
        ours = next((each for each in beneath if _unquoted(each.value) == item), None)
        if is_listed:
            return text if ours else f"{text[: entry.end]}{' ' * beneath[0].indent}- {item}\n{text[entry.end :]}"
        if ours and len(beneath) > 1:
            return text[: ours.start] + text[ours.end :]
        return drop(text, section, key) if ours else text
    items = [_unquoted(each.strip()) for each in _TOKEN.findall(get(text, section, key)) if each[0] not in "[]#"]
    if (item in items) == is_listed:
        return text
    items = [*items, item] if is_listed else [each for each in items if each != item]
    return put(text, section, key, items) if items else drop(text, section, key)


def _section(text: str, name: str) -> tuple[_Entry | None, list[_Entry]]:
    entries = list(_entries(text))
    if entries and (entries[0].indent or entries[0].key is None):
        raise _unsafe("It is not a mapping with its keys at the margin")
    heading, beneath = _find(entries, name)
    if heading and (heading.value not in _NOTHING or (beneath and (heading.value or beneath[0].key is None))):
        raise _unsafe(f"`{name}` is not written with one `key: value` to a line")
    return heading, beneath


def _find(entries: list[_Entry], key: str) -> tuple[_Entry | None, list[_Entry]]:
    """The entry with that key at the outermost level of these, and those beneath it."""
    level = [at for at, entry in enumerate(entries) if entry.indent == entries[0].indent and entry.key is not None]
    found = [at for at in level if entries[at].key == key]
    if len(found) > 1:
        raise _unsafe(f"`{key}` is there twice")
    if not found:
        if any(entries[at].key == "<<" for at in level):
            raise _unsafe(f"`{key}` may come from a `<<` merge")
        return None, []
    entry = entries[found[0]]
    if entry.tagged or entry.value.startswith("*"):
        raise _unsafe(f"`{key}` has an anchor, an alias or a tag")
    return entry, entries[found[0] + 1 : next((at for at in level if at > found[0]), None)]


def _entries(text: str) -> Iterator[_Entry]:
    at, parent = _past(r"(?:[ \t]*(?:#.*)?\r?\n|%.*\n)*(?:---[ \t]*(?:#.*)?\r?\n)?", text, 0), -1
    while (at := _past(_GAP, text, at)) < len(text) and (head := _HEAD.match(text, at)):
        if re.match(r"(---|\.\.\.)\s", text[at : at + 4]):
            raise _unsafe(f"Line {_line(text, at)} ends the document")
        if text[head.end("indent")] == "\t":
            raise _unsafe(f"Line {_line(text, at)} is indented with a tab")
        if head["key"] or head["dashes"]:
            parent = head.start("key") - at if head["key"] else len(head["indent"] + head["dashes"].rstrip()) - 1
        elif not head["indent"] and parent >= 0:
            raise _unsafe(f"Line {_line(text, at)} has no key")
        value_end = _value_end(text, head.end(), parent)
        value, end = text[head.end() : value_end], text.index("\n", value_end) + 1
        key = _unquoted(head["key"]) if head["key"] and not head["dashes"] else None
        head_end = head.start("tags")
        yield _Entry(
            len(head["indent"]), key, bool(head["tags"]), value, at, head_end, value_end if value else head_end, end
        )
        at = end


def _value_end(text: str, at: int, parent: int) -> int:
    """A value runs on over the lines that are indented further than its `parent`, or until it is closed."""
    deeper = rf"(?:[ \t]*\r?\n)+ {{{max(parent, 0) + 1},}}"
    if text[at] in "#\r\n":
        return at
    if text[at] in "|>":
        return _past(rf"[^\r\n]*(?:{deeper}[^\r\n]*)*", text, at)
    if text[at] not in "\"'[{":
        return _past(rf"{_WORDS}+(?:{deeper}{_WORDS}+)*", text, at)
    depth = 0
    for token in _TOKEN.finditer(text, at):
        if token[0][0] in "\"'" and not re.fullmatch(_QUOTED, token[0]):
            break
        depth += (token[0] in "[{") - (token[0] in "]}")
        if not depth:
            return token.end()
    raise _unsafe(f"The `{text[at]}` on line {_line(text, at)} is never closed")


def _written(value: object) -> str:
    """JSON is YAML too, and fits on one line."""
    if isinstance(value, str) and re.fullmatch(r"[a-z][\w-]*", value) and value.lower() not in _NOT_WORDS:
        return value
    return re.sub("[\x7f-\x9f\u2028\u2029]", lambda odd: f"\\u{ord(odd[0]):04x}", json.dumps(value, ensure_ascii=False))


def _unquoted(value: str) -> str:
    return value[1:-1] if re.fullmatch(_QUOTED, value) else value


def _ended(text: str) -> str:
    return text if text.endswith("\n") or not text else f"{text}\n"


def _past(pattern: str | re.Pattern[str], text: str, at: int) -> int:
    found = re.compile(pattern).match(text, at)
    return found.end() if found else at


def _line(text: str, at: int) -> int:
    return text.count("\n", 0, at) + 1


def _unsafe(cause: str) -> InvalidInput:
    return InvalidInput(f"{cause}, so it cannot be edited safely. Write that part in YAML's plain indented form.")
