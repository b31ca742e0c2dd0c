"""Read the YAML block at the top of a page, as JSON-safe values that say what was written."""

import re
from typing import Any

from ruamel import yaml
from ruamel.yaml.error import YAMLError

from graphmem.text.decoding import clean

_DEEPEST = 20

_OPENING = re.compile(r"\s*+(?<![^\n])---[ \t]*+\n")
_CLOSING = re.compile(r"^(?:---+|\.\.\.)[ \t]*+(?:\n|\Z)", re.M)
_BLANK_LINE = re.compile(r"^[ \t]*+(?:\n|\Z)", re.M)
_ENTRY_START = re.compile(r"\n(?=[^\s#-])")
_PAIR = re.compile(r"""\s*+["']?(\w[\w ./-]{0,60}?)["']?[ \t]*+[:：](?!//)(.*)""")
_YAML_BREAK = re.compile("[\n\x85\u2028\u2029]")
_NUMBER = re.compile(r"-?[0-9]{1,15}(\.[0-9]{1,15})?")
_WIKILINK = re.compile(r"""\[\[(?!["']|[\d.-]++,)[^\[\]]++\]\]""")
_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}
_PRIVATE_KEYS = ("private", "私密", "私有")
_NOT_PRIVATE = ("false", "no", "n", "off", "0", "none", "", "否", "不", "不是")


def split_front_matter(content: str) -> tuple[dict[str, Any], str]:
    """Return the front matter and the body, which is the end of `clean(content)`. It never raises."""
    content = clean(content)
    opening = _OPENING.match(content)
    if not opening:
        return {}, content
    closing = _CLOSING.search(content, opening.end()) or _BLANK_LINE.search(content, opening.end())
    end, body_start = closing.span() if closing else (len(content), len(content))
    block = content[opening.end() : end]
    values = _read_yaml(block) or _read_leniently(block)
    if values or (not block.strip() and content[end:body_start].strip()):
        return values, content[body_start:]
    return {}, content


def _read_leniently(block: str) -> dict[str, Any]:
    """Read each entry on its own, so that one slip does not hide the others."""
    values: dict[str, Any] = {}
    for entry in _ENTRY_START.split(block):
        values |= _read_yaml(entry.replace("\t", "  ")) or _read_lines(entry)
    lines = (line for line in block.split("\n") if line.strip() and not line.startswith("#"))
    opens_a_mapping = _PAIR.match(next(lines, ""))
    return values if opens_a_mapping or "private" in map(str.lower, values) else {}


def _read_lines(entry: str) -> dict[str, Any]:
    values: dict[str, Any] = {}
    key = None
    for line in map(str.strip, entry.split("\n")):
        if pair := _PAIR.match(line):
            key = pair[1]
            values[key] = _unquoted(pair[2].strip())
        elif key and line.startswith("- "):
            if not isinstance(values[key], list):
                values[key] = [] if values[key] is None else [values[key]]
            values[key].append(_unquoted(line[2:].strip()))
    return values


def _unquoted(text: str) -> Any:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "\"'" else _typed(text)


def _typed(text: str) -> Any:
    """Convert text to a number or a truth value only if it would be written the same again.

    So `no`, `1.10` and `010` stay text.
    """
    if number := _NUMBER.fullmatch(text):
        value = float(text) if number[1] else int(text)
        return value if str(value) == text else text
    return _WORDS.get(text, text)


def _read_yaml(block: str) -> dict[str, Any]:
    """Parse a block. The result is empty unless the block is a YAML mapping of sane depth and size."""
    try:
        _check_depth(block)
        root = yaml.CBaseLoader(block).get_single_node()
        return _Values(block).mapping(root, 0) if isinstance(root, yaml.MappingNode) else {}
    except YAMLError:
        return {}


def _check_depth(block: str) -> None:
    """Refuse deep nesting before the parser composes it, which recurses in C and would take the process down."""
    depth = 0
    for event in iter(yaml.CBaseLoader(block).get_event, None):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > _DEEPEST:
            raise YAMLError("nested too deeply")


class _Values:
    """Turns YAML nodes into plain values, within a budget that stops aliases from multiplying."""

    def __init__(self, block: str) -> None:
        self._lines = _YAML_BREAK.split(block)
        self._budget = 10 * len(block)

    def mapping(self, node: yaml.MappingNode, depth: int) -> dict[str, Any]:
        values: dict[str, Any] = {}
        for key, child in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise YAMLError("a key is not text")  # such as the template `{{date}}`
            self._spend(len(key.value), depth)
            values[clean(key.value)] = self._value(child, depth + 1)
        inherited = values.pop("<<") if isinstance(values.get("<<"), dict) else {}
        return inherited | values

    def _value(self, node: yaml.Node, depth: int) -> Any:
        self._spend(len(node.value) + 1, depth)
        if isinstance(node, yaml.MappingNode):
            return self.mapping(node, depth)
        if isinstance(node, yaml.ScalarNode):
            return clean(node.value) if node.style else _typed(node.value or self._hashtags(node))
        # To YAML, `[[a page]]` is a list in a list.
        link = _WIKILINK.match(*self._place(node))
        return link[0] if link else [self._value(child, depth + 1) for child in node.value]

    def _hashtags(self, node: yaml.Node) -> str:
        """Return the tags that follow an empty value. To YAML, `tags: #a #b` is an empty value and a comment."""
        line, column = self._place(node)
        rest = line[column : column + 1000].strip()
        return rest if re.match(r"#\w", rest) else ""

    def _place(self, node: yaml.Node) -> tuple[str, int]:
        return self._lines[min(node.start_mark.line, len(self._lines) - 1)], node.start_mark.column

    def _spend(self, size: int, depth: int) -> None:
        self._budget -= size
        if self._budget < 0 or depth > _DEEPEST:
            raise YAMLError("aliases expand too far")


def is_private_note(text: str) -> bool:
    """Say whether the front matter marks a note as private.

    Any value but a clear no counts, since a typo must not publish a note.
    """
    return any(mark not in _NOT_PRIVATE for mark in _private_marks(text))


def is_public_note(text: str) -> bool:
    """Say whether the front matter states that nothing in the note is private."""
    marks = _private_marks(text)
    return bool(marks) and all(mark in _NOT_PRIVATE and mark not in ("", "none") for mark in marks)


def _private_marks(text: str) -> list[str]:
    fields = split_front_matter(text)[0]
    return [str(value).strip().casefold() for key, value in fields.items() if key.casefold() in _PRIVATE_KEYS]
