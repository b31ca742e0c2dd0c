"""Masks the secrets of a session, and their bare copies, such as a password that the reply repeats with no label.

A copy may come in a later call than its secret. For that, a session keeps a trait of each secret: its length, its
classes of characters, and one byte of a checksum. One in 256 texts of that form has the same trait, so the secret
cannot be worked out from it. Now and then a harmless word has it too, and is masked.
"""

import re
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cache, partial

from graphmem.core.context import Context
from graphmem.gate.secrets import listed_keys
from graphmem.model.nodes import digest
from graphmem.store.port import StateEntry
from graphmem.text.secrets import MASK, mask_copies, take_out

Masker = Callable[[str], str]

_NAMESPACE = "secret traits"
_MOST_TRAITS = 20
_LONGEST_VALUE = 200  # characters; a longer secret is found by its shape wherever it stands
_CHARACTER_CLASSES = {"a": "[a-z]", "A": "[A-Z]", "0": "[0-9]", "_": " ", "!": "[^a-zA-Z0-9 ]"}
_START_OF_VALUE = r"(?:(?<![A-Za-z0-9])|(?<= -[A-Za-z]))"  # that of a word, or what follows an option such as `-p`


def session_masker(ctx: Context, session_id: str, texts: Iterable[str], *, dry_run: bool = False) -> Masker:
    """Return a function that masks a text's own secrets, those of these texts, and those that the session held earlier.

    Unless `dry_run`, the traits of the secrets in these texts are kept for the session's later calls.
    """
    key = digest(ctx.caller.id, session_id)
    known: list[str] = next((each.data["traits"] for each in ctx.store.get_state(_NAMESPACE, key=key)), [])
    scan = cache(partial(take_out, keys=listed_keys))
    values = {value for text in texts for value in scan(text)[1]}
    new = sorted({_trait(value) for value in values if len(value) <= _LONGEST_VALUE} - set(known))
    if new and not dry_run:
        traits = [*known, *new][-_MOST_TRAITS:]
        ctx.store.put_state(StateEntry(_NAMESPACE, key, ctx.caller.own_scope, "", {"traits": traits}))
    return lambda text: mask_copies(masked := scan(text)[0], {*values, *_with_trait(masked.replace(MASK, "\n"), known)})


def _trait(value: str) -> str:
    classes = "".join(name for name, pattern in _CHARACTER_CLASSES.items() if re.search(pattern, value))
    return f"{len(value)} {classes} {_checksum(value)}"


def _checksum(value: str) -> int:
    return zlib.crc32(value.encode(errors="replace")) % 256


def _with_trait(text: str, traits: Collection[str]) -> Iterator[str]:
    """Find the pieces of a text that have one of these traits."""
    for trait in traits:
        length, classes, checksum = trait.split(" ")
        character = "|".join(_CHARACTER_CLASSES[name] for name in classes)
        pieces = set(re.findall(rf"{_START_OF_VALUE}(?=((?:{character}){{{length}}})(?![A-Za-z0-9]))", text))
        yield from (each for each in pieces if _checksum(each) == int(checksum) and _trait(each) == trait)
