"""Read and write names and lists of phrases, as people type them into genes and routing tables."""

import json
import re
from collections.abc import Callable, Iterable
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, ValidationError

from graphmem.text.decoding import clean
from graphmem.text.markdown.outline import BULLET

NAME_LENGTH = 200
PHRASE_LENGTH = 500
TEXT_LENGTH = 2_000
LIST_LENGTH = 100

_QUOTED = r'"(?:[^"\\\n]++|\\.)*+"'
_BRACKETED = r"\[\[[^\[\]\n]*+\]\]|\[[^\[\]\n]*+\]|\([^()\n]*+\)|（[^（）\n]*+）|“[^“”\n]*+”|`[^`\n]*+`"
_ITEM = re.compile(rf"(?:(?<!\\){_QUOTED}|{_BRACKETED}|\d,\d{{3}}\b|[^,，、;；\n])++")
_WRAPPED = re.compile(r'\[\[([^\[\]]++)\]\]|\[([^\[\]]++)\]|`([^`]++)`|“([^“”]++)”|"([^"]++)"|\*\*([^*]++)\*\*')
_NOTHING = re.compile(r"[(（]?(?:none|n/a|nil|无|暂无|没有|[-—–]*)[)）.。]?", re.I)
_COLOUR_CODE = re.compile(r"\x1b(?:\[[0-9;]*+m)?")
_COMMENT = re.compile("<!--|%%|<(?:pre|code|script|style|br)", re.I)


def as_typed(text: str) -> str:
    """Return clean text, without the colour codes that come with what is copied from a terminal."""
    return clean(_COLOUR_CODE.sub("", text))


def _one_line(value: Any) -> Any:
    return " ".join(as_typed(value).replace("\ufeff", "").split()) if isinstance(value, str) else value


def _trimmed(value: Any) -> Any:
    return as_typed(value).replace("\ufeff", "").strip() if isinstance(value, str) else value


def distinct(values: Any) -> Any:
    """Drop the blanks and repeats of a list. Anything but a list of strings is left for pydantic to report."""
    if not isinstance(values, list | tuple) or not all(isinstance(value, str) for value in values):
        return values
    first: dict[str, str] = {}
    for value in filter(None, map(_one_line, values)):
        first.setdefault(value.casefold(), value)
    return list(first.values())


Name = Annotated[str, Field(min_length=1, max_length=NAME_LENGTH), BeforeValidator(_one_line)]
Line = Annotated[str, Field(max_length=TEXT_LENGTH), BeforeValidator(_one_line)]
Text = Annotated[str, Field(min_length=1, max_length=TEXT_LENGTH), BeforeValidator(_trimmed)]
Names = Annotated[list[Name], Field(max_length=LIST_LENGTH), BeforeValidator(distinct)]
Phrases = Annotated[
    list[Annotated[str, Field(max_length=PHRASE_LENGTH)]], Field(max_length=LIST_LENGTH), BeforeValidator(distinct)
]


def explain(error: ValidationError) -> str:
    """Name each field that is wrong, and why. The values stay out: they may be long, or secret."""
    return "; ".join(f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}" for problem in error.errors()[:5])


def is_nothing(text: str) -> bool:
    """Say whether a text is blank, or a word for nothing: "none", "无", a dash."""
    return bool(_NOTHING.fullmatch(text.strip()))


def split_items(text: str) -> list[str]:
    """Cut at commas, semicolons and line ends, but not inside quotes or brackets."""
    return [item.strip() for item in _ITEM.findall(text) if not is_nothing(item)]


def unquote(text: str) -> str | None:
    """Return what a text in double quotes says, with JSON's escapes, or None for any other text."""
    try:
        return str(json.loads(text)) if text.startswith('"') else None
    except ValueError:
        return None


def read_name(text: str) -> str:
    """Return a name without the quotes, brackets or bold around it."""
    text = text.strip()
    if (exact := unquote(text)) is not None:
        return exact
    wrapped = _WRAPPED.fullmatch(text)
    return "".join(wrapped.groups("")) if wrapped else text


def read_phrases(text: str) -> list[str]:
    """Split a list of phrases, and unwrap each."""
    items = split_items(text)
    if len(items) == 1 and re.fullmatch(r"\[[^\[\]]*+\]", items[0]):  # the brackets of a template, or a JSON list
        items = split_items(items[0][1:-1])
    return [read_name(item) for item in items]


def quote(value: str) -> str:
    """Put a value in double quotes, on one line, and with nothing that Markdown would take for a comment."""
    quoted = json.dumps(value, ensure_ascii=False)
    return _COMMENT.sub(lambda found: f"\\u{ord(found[0][0]):04x}{found[0][1:]}", quoted)


def write_value(value: str, reads_back: Callable[[str], bool]) -> str:
    """Write the value as it is if a reader would get it back, else in quotes."""
    return value if not _COMMENT.search(value) and reads_back(value) else quote(value)


def write_phrases(phrases: Iterable[str]) -> str:
    """Write a list that `read_phrases` reads back the same."""
    return ", ".join(write_value(phrase, _stands_in_a_list) for phrase in phrases)


def _stands_in_a_list(phrase: str) -> bool:
    if not phrase[0].isalnum() or BULLET.match(phrase):
        return False
    # Twice, to catch a quote or a bracket that would pair up with one in a later phrase.
    return read_phrases(f'{phrase}, {phrase}, "`]])）”"') == [phrase, phrase, "`]])）”"]
