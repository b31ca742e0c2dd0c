"""A host's file as sections to sort, and passages that are not ours to move."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

from graphmem.adoption import wording
from graphmem.adoption.plan import HostFile
from graphmem.gate.secrets import MASK, find_secrets
from graphmem.memory.private_passages import private_passages
from graphmem.text import slim_file
from graphmem.text.front_matter import split_front_matter
from graphmem.text.passages import Passage, bare_title, read_passages
from graphmem.text.tokens import count_tokens

# What a tool keeps between two comments, such as `<!-- name:start -->` and `<!-- name:end -->`.
_MANAGED = re.compile(
    r"^<!--[^\n]{0,80}?\b(?:begin|start)\b.{0,2000}?^<!--[^\n]{0,80}?\bend\b[^\n]*+", re.I | re.M | re.S
)
_OURS = re.compile(
    r"^<!-- graphmem:(?:begin|pointer)\b(?:(?!^<!-- /?graphmem:).)*+^<!-- (?:graphmem:end|/graphmem:pointer)\b[^\n]*+",
    re.M | re.S,
)
_LARGEST_MANAGED = 300  # tokens


@dataclass(frozen=True, eq=False)
class Section:
    """The passages from one heading to the next, that heading included."""

    file: "Instructions"
    trail: tuple[Passage, ...]
    passages: tuple[Passage, ...]

    @cached_property
    def titles(self) -> list[str]:
        """Of the headings above it, the outermost first. The file's own title is none of them."""
        return [title for each in self.trail if each is not self.file.title and (title := bare_title(each.plain))]

    @property
    def title(self) -> str:
        return self.titles[-1] if self.titles else ""

    @property
    def prose(self) -> list[Passage]:
        return [each for each in self.passages if each.is_prose]

    @property
    def text(self) -> str:
        return self.file.text_of(self.passages)


class Instructions:
    """One file, with its secrets masked and every line where it was."""

    def __init__(self, given: HostFile) -> None:
        self.path, self.imported_by, self.leaving = given.path, given.imported_by, set(given.leaving)
        self.name = posixpath.splitext(posixpath.basename(given.path))[0].lstrip(".")
        self.original = given.text
        self.text, secret_lines = _masked(given.text)
        self.secrets, self._lines = len(secret_lines), self.text.split("\n")
        self._ours = {line for block in _OURS.finditer(self.text) for line in _lines_of(block)}
        theirs = "\n".join("" if n in self._ours else line for n, line in enumerate(self._lines, 1))
        self.passages = read_passages(theirs)
        self.is_slimmed = any(each.words in wording.POINTERS for each in self.passages)
        self.title = _title(self.passages)
        self.managed = {line for block in _managed(theirs) for line in block} | _front_matter(theirs)
        self.private = private_passages(theirs, self.passages)
        self._held_back = self.managed.union(*(each.lines for each in self.private))
        self._fixed = set() if self.imported_by else {*given.staying, *secret_lines, *self._held_back}

    @cached_property
    def sections(self) -> list[Section]:
        movable = [each for each in self.passages if self._held_back.isdisjoint(each.lines)]
        runs = groupby(movable, lambda each: (*each.trail, each) if each.form == "heading" else each.trail)
        return [Section(self, trail, tuple(run)) for trail, run in runs]

    @cached_property
    def settled(self) -> set[Passage]:
        """What an earlier adoption left here; or all of a file that has nothing to give."""
        kept = set(self.kept_lines())
        left = {each for each in self.passages if each.first in kept or each.form == "markup"}
        if not self.is_slimmed:
            return left if len(left) == len(self.passages) and not self.imported_by else set()
        ours = (*slim_file.IDENTITY, *slim_file.PROFILE, *slim_file.CONSTRAINTS)
        listed = (each for section in self.sections if section.title in ours for each in section.passages)
        pointer = (each for each in self.passages if each.words in (*wording.POINTERS, *slim_file.ELSEWHERE))
        return {*left, *pointer, *(each for each in listed if each.form != "code")}

    def must_stay(self, passage: Passage) -> bool:
        """An agent may need a key that the brain will not hold, and a tool looks for its own block."""
        return passage is self.title or not self._fixed.isdisjoint(passage.lines)

    def kept_lines(self) -> list[int]:
        staying = [each for each in self.passages if self.must_stay(each)]
        context = [above for each in staying if each.first not in self.managed for above in (*each.trail, *each.leads)]
        theirs = {line for each in (*staying, *context) for line in each.lines} - self.leaving
        return sorted({*self._ours, *self.managed, *theirs})

    def text_of(self, passages: Iterable[Passage]) -> str:
        """As they are written, with a blank line before each that had one."""
        parts = (
            ("\n" if each.first == 1 or not self._lines[each.first - 2].strip() else "") + each.text
            for each in passages
        )
        return "\n".join(parts).strip("\n")


def users_text(text: str) -> str:
    """Of a host's file, less the blocks that graphmem itself keeps there."""
    return re.sub(r"\n{3,}", "\n\n", _OURS.sub("", text)).strip("\n") + "\n"


def users_tokens(text: str) -> int:
    return count_tokens(users_text(text))


def _masked(text: str) -> tuple[str, list[int]]:
    lines: list[int] = []
    while secrets := find_secrets(text):
        for secret in reversed(secrets):
            breaks = text.count("\n", secret.start, secret.end)
            text = text[: secret.start] + "\n".join([MASK] * (breaks + 1)) + text[secret.end :]
            lines += range(secret.line, secret.line + breaks + 1)
    return text, lines


def _title(passages: list[Passage]) -> Passage | None:
    first = next((each for each in passages if each.form != "markup"), None)
    return first if first and first.text.startswith("# ") else None


def _managed(text: str) -> Iterator[range]:
    return (_lines_of(block) for block in _MANAGED.finditer(text) if count_tokens(block[0]) <= _LARGEST_MANAGED)


def _front_matter(text: str) -> set[int]:
    return set(range(1, text.count("\n") - split_front_matter(text)[1].count("\n") + 1))


def _lines_of(found: re.Match[str]) -> range:
    first = found.string.count("\n", 0, found.start()) + 1
    return range(first, first + found[0].count("\n") + 1)
