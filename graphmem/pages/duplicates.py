"""What is already known that a statement repeats or contradicts."""

from collections.abc import Callable
from dataclasses import dataclass

from graphmem.core.context import Context
from graphmem.experience.model import EXPERIENCE
from graphmem.language.comparison import comparing
from graphmem.language.judgment import passages_of
from graphmem.model.nodes import Node, Status
from graphmem.model.relations import Relation
from graphmem.pages.model import CHUNK, DOCUMENTS, PAGE
from graphmem.pages.replies import Likeness
from graphmem.search.seeds import find_seeds
from graphmem.statements.model import RULE
from graphmem.store.port import Filter
from graphmem.text.front_matter import split_front_matter
from graphmem.text.sentences import split_sentences
from graphmem.text.words import query_terms

LONGEST_STATEMENT = 4000
_CANDIDATES = 8
_CLOSE_ENOUGH_TO_ASK = 0.8

SecondOpinion = Callable[[str, Relation], Relation]
"""Given the known text and what the rules make of the pair."""


@dataclass(frozen=True)
class Alike:
    """`whole`: the node says this and nothing more, so it can be merged with or superseded."""

    node: Node
    relation: Relation
    whole: bool

    @property
    def likeness(self) -> Likeness:
        return Likeness(slug=self.node.key, relation=self.relation)


def alike(ctx: Context, text: str, scope: str, second_opinion: SecondOpinion | None = None) -> list[Alike]:
    """In any layer, but within one scope: another project's port is no contradiction."""
    text = text.strip()
    if not text or len(text) > LONGEST_STATEMENT:
        return []
    kinds, statuses = [CHUNK, RULE, *EXPERIENCE], [Status.ACTIVE, Status.PROPOSED]
    judged = passages_of(text)  # the gate has just embedded these
    by_kind = find_seeds(ctx.index, text, kinds, [scope], limit=_CANDIDATES, statuses=statuses, parts=judged)
    seeds = [seed for each in by_kind.values() for seed in each if max(seed.words, seed.meaning or 0) > 0.4]
    seeds = sorted((seed for seed in seeds if not seed.node.expired), key=lambda seed: -seed.evidence)[:_CANDIDATES]
    ids = [seed.node.props["page"] for seed in seeds if seed.node.kind == CHUNK]
    pages = {page.id: page for page in ctx.store.find(Filter(ids=ids, scopes=[scope]), whole=False)} if ids else {}
    found: dict[str, Alike] = {}
    compare = comparing(text, ctx.index.embedder)
    for place, seed in enumerate(seeds):
        if node := pages.get(seed.node.props["page"]) if seed.node.kind == CHUNK else seed.node:
            known, whole = _what_it_says(node, seed.node.text, text)
            relation = Relation.REPEAT if known == text else compare(known)
            if second_opinion and place < 2 and max(seed.words, seed.meaning or 0) > _CLOSE_ENOUGH_TO_ASK:
                relation = second_opinion(known, relation)
            if relation != Relation.DISTINCT:
                found.setdefault(
                    node.id, Alike(node, relation, whole and (_is_statement(node) or relation == Relation.REPEAT))
                )
    return list(found.values())


def _is_statement(node: Node) -> bool:
    """As against a page that someone named and others may link to, which no statement supersedes."""
    return node.kind not in DOCUMENTS or node.props["type"] == "fact"


def _what_it_says(node: Node, chunk: str, text: str) -> tuple[str, bool]:
    """A statement or a one-line page as a whole; of a longer page, the sentence nearest to the text."""
    if _is_statement(node):
        return node.text.strip(), True
    body = split_front_matter(node.text)[1].strip()
    sentences = split_sentences(chunk) or [""]
    if body == text or (len(sentences) == 1 and body == chunk.strip()):
        return body, node.kind == PAGE
    asked = set(query_terms(text))
    return max(sentences, key=lambda sentence: len(asked.intersection(query_terms(sentence)))), False
