"""Cut a page into chunks that an embedding model can read whole."""

import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from graphmem.text.markdown.outline import Heading

CHUNK_TOKENS = 350
_TINY_TOKENS = 40

# Each matches the pieces of a text with nothing left between them: paragraphs, sentences, then a few words.
_CUTS = (
    re.compile(r"(?s).+?(?:\n[ \t]*+\n|\Z)"),
    re.compile(r"(?s).+?(?:[。！？；][”」』）]?|[.!?]\s|\n|\Z)"),
    re.compile(r"(?s).{1,80}(?:\s|\Z)|.{1,80}"),
)


@dataclass(frozen=True)
class Chunk:
    """Holds a piece of a page.

    `heading` is the path to it, such as "Setup > Linux", and "" before the first heading.
    """

    heading: str
    text: str


def estimate_tokens(text: str) -> float:
    """Estimate a text's tokens quickly: one for a CJK character (three bytes of UTF-8), a quarter for any other."""
    wide = (len(text.encode()) - len(text)) / 2
    return wide + (len(text) - wide) / 4


def cut_chunks(body: str, headings: Iterable[Heading]) -> tuple[Chunk, ...]:
    """Cut a page at its headings, and a long section at its paragraphs or sentences. A short page stays whole."""
    sections = [section for section in _sections(body, headings) if section.text.strip()]
    if sections and estimate_tokens(body) <= CHUNK_TOKENS:
        return (Chunk(sections[0].heading, body.strip()),)
    chunks: list[Chunk] = []
    for group in _join_tiny(sections):
        heading = max(group, key=lambda section: len(section.text)).heading
        texts = _pack(_pieces("".join(section.text for section in group), _CUTS))
        chunks += (Chunk(heading, text.strip()) for text in texts if text.strip())
    return tuple(chunks)


def _sections(body: str, headings: Iterable[Heading]) -> Iterator[Chunk]:
    trail: list[Heading] = []
    start = 0
    for heading in headings:
        yield Chunk(" > ".join(above.title for above in trail), body[start : heading.start])
        trail = [*(above for above in trail if above.level < heading.level), heading]
        start = heading.start
    yield Chunk(" > ".join(above.title for above in trail), body[start:])


def _join_tiny(sections: Iterable[Chunk]) -> list[list[Chunk]]:
    """Group each tiny section with the next one, or at the end of the page with the last."""
    groups: list[list[Chunk]] = []
    group: list[Chunk] = []
    total = 0.0
    for section in sections:
        size = estimate_tokens(section.text)
        group.append(section)
        total += size
        # In a run of tiny sections the headings choose the cuts, so that an edit does not shift all later ones.
        is_landmark = zlib.crc32(section.heading.encode()) % 5 == 0
        if size >= _TINY_TOKENS or (is_landmark and total >= _TINY_TOKENS) or total >= CHUNK_TOKENS - _TINY_TOKENS:
            groups.append(group)
            group, total = [], 0.0
    if groups and total < _TINY_TOKENS:
        groups[-1] += group
    elif group:
        groups.append(group)
    return groups


def _pieces(text: str, cuts: Sequence[re.Pattern[str]]) -> Iterator[str]:
    if not cuts or estimate_tokens(text) <= CHUNK_TOKENS:
        yield text
        return
    for piece in cuts[0].findall(text):
        yield from _pieces(piece, cuts[1:])


def _pack(pieces: Iterable[str]) -> Iterator[str]:
    held: list[str] = []
    total = 0.0
    for piece in pieces:
        size = estimate_tokens(piece)
        if total + size > CHUNK_TOKENS and total >= _TINY_TOKENS:  # rather a little long than a heading alone
            yield "".join(held)
            held, total = [], 0.0
        held.append(piece)
        total += size
    yield "".join(held)
