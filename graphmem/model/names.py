"""Turns names into keys: `My Note`, `my-note` and `my_note` are one thing, while `C`, `C++` and `C#` are three."""

import re
import unicodedata

from graphmem.errors import InvalidInput
from graphmem.model.nodes import digest
from graphmem.text.unicode import normalize

LONGEST_SLUG = 255
_NOT_KEPT = re.compile(r"[^a-z0-9+#.]")


def name_key(name: str) -> str:
    """Return a name in lower case, with one hyphen for each run of spaces and punctuation. The result may be empty."""
    if name.isascii():  # most are, and this is ten times as quick
        kept = _NOT_KEPT.sub(" ", name.lower())
    else:
        kept = "".join(char if _is_kept(char) else " " for char in normalize("NFKC", name).casefold())
    return "-".join(filter(None, (word.strip(".") for word in kept.split())))


def _is_kept(char: str) -> bool:
    category = unicodedata.category(char)
    return char in "+#." or category == "So" or (category[0] in "LNM" and char != "\ufe0f")


def node_key(name: str) -> str:
    """Return a key for any text, however odd or long."""
    key = name_key(name)
    return key if 0 < len(key) <= LONGEST_SLUG else f"{key[:200]}-{digest(key or name)}"


def path_key(path: str) -> str:
    """Return the key of each part of a path, joined by slashes."""
    return "/".join(filter(None, map(name_key, path.replace("\\", "/").split("/"))))


def parse_slug(text: str) -> str:
    """Return the slug that a caller's text means, or raise InvalidInput."""
    slug = path_key(text).removesuffix(".md")
    if ".." in text.replace("\\", "/").split("/"):
        raise InvalidInput("A slug cannot hold `..`. Name the page from the top, as in `people/ana`.")
    if not 0 < len(slug) <= LONGEST_SLUG:
        raise InvalidInput(f"A slug needs a letter or a digit and at most {LONGEST_SLUG} characters: `people/ana`.")
    return slug
