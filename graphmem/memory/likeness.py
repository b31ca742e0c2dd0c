"""What is already known that a statement repeats or contradicts."""

import re
from dataclasses import dataclass

from pydantic import BaseModel, Field

from graphmem.call import Call
from graphmem.gate.comparison import Relation, compare
from graphmem.graph.nodes import Kind, Node, Status
from graphmem.search.seeds import find_seeds
from graphmem.store.port import Filter
from graphmem.text.front_matter import split_front_matter
from graphmem.text.words import query_terms

LONGEST_STATEMENT = 4000
_CANDIDATES = 8
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n")


class Likeness(BaseModel):
    slug: str
    relation: Relation = Field(description="`repeat`, `contradiction`, or `unsure` if the two may clash.")


@dataclass(frozen=True)
class Alike:
    """`whole`: the page says this and nothing more, so it can be merged with or superseded."""

    page: Node
    relation: Relation
    whole: bool

    @property
    def likeness(self) -> Likeness:
        return Likeness(slug=self.page.key, relation=self.relation)


def alike(call: Call, text: str, scope: str) -> list[Alike]:
    """Within one scope: another project's port is no contradiction."""
    text = text.strip()
    if not text or len(text) > LONGEST_STATEMENT:
        return []
    statuses = [Status.ACTIVE, Status.DISPUTED]
    seeds = find_seeds(call.index, text, [Kind.CHUNK], [scope], limit=_CANDIDATES, statuses=statuses)[Kind.CHUNK]
    seeds = [seed for seed in seeds if max(seed.words, seed.meaning or 0) > 0.4]
    seeds.sort(key=lambda seed: -(seed.words + (seed.meaning or 0)))
    ids = [seed.node.props["page"] for seed in seeds]
    pages = {page.id: page for page in call.store.find(Filter(ids=ids, scopes=[scope]), whole=False)} if ids else {}
    found: dict[str, Alike] = {}
    for seed in seeds[:_CANDIDATES]:
        if page := pages.get(seed.node.props["page"]):
            known, whole = _what_it_says(page, seed.node.text, text)
            relation = Relation.REPEAT if known == text else compare(text, known, call.index.embedder)
            if relation != Relation.DISTINCT:
                found.setdefault(page.id, Alike(page, relation, whole))
    return list(found.values())


def _what_it_says(page: Node, chunk: str, text: str) -> tuple[str, bool]:
    """A remembered fact or a one-line page as a whole; of a longer page, the sentence nearest to the text."""
    body = split_front_matter(page.text)[1].strip()
    sentences = [each.strip(" -*>") for each in _SENTENCE_END.split(chunk) if each.strip()] or [""]
    if page.props["type"] == "fact" or body == text or (len(sentences) == 1 and body == chunk.strip()):
        return body, page.kind == Kind.PAGE
    asked = set(query_terms(text))
    return max(sentences, key=lambda sentence: len(asked.intersection(query_terms(sentence)))), False
