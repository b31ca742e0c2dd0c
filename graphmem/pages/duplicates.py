"""Finds the stored memories that a new statement repeats or contradicts."""

from collections.abc import Callable
from dataclasses import dataclass

from graphmem.core.context import Context
from graphmem.experience.model import EXPERIENCE
from graphmem.language.comparison import comparing
from graphmem.language.judgment import passages_of
from graphmem.model.nodes import Node, Status, is_kind
from graphmem.model.relations import Relation
from graphmem.pages.model import CHUNK, DOCUMENTS, PAGE
from graphmem.pages.replies import Likeness
from graphmem.search.seeds import Seed, find_seeds
from graphmem.statements.model import RULE
from graphmem.store.port import Filter
from graphmem.text.markdown.front_matter import split_front_matter
from graphmem.text.sentences import split_sentences
from graphmem.text.words import query_terms

LONGEST_STATEMENT = 4000
_CANDIDATES = 8
_CANDIDATE_SIMILARITY = 0.4  # by words or by meaning
_SECOND_OPINION_SIMILARITY = 0.8
_SECOND_OPINIONS = 2  # only the best candidates get one

SecondOpinion = Callable[[str, Relation], Relation]
"""Judges a pair again, given the known text and the relation that the rules found."""


@dataclass(frozen=True)
class Alike:
    """A stored node that a statement repeats or contradicts.

    `whole` means that the node says this and nothing more, so it can be merged with or superseded.
    """

    node: Node
    relation: Relation
    whole: bool

    @property
    def likeness(self) -> Likeness:
        """Describe it for a reply."""
        return Likeness(slug=self.node.key, relation=self.relation)


def alike(ctx: Context, text: str, scope: str, second_opinion: SecondOpinion | None = None) -> list[Alike]:
    """Find what a text repeats or contradicts among pages, rules, strategies and lessons.

    Only one scope is searched, since another project's port, say, is no contradiction.
    """
    text = text.strip()
    if not text or len(text) > LONGEST_STATEMENT:
        return []
    kinds, statuses = [CHUNK, RULE, *EXPERIENCE], [Status.ACTIVE, Status.PROPOSED]
    judged = passages_of(text)  # the gate has just embedded these
    by_kind = find_seeds(ctx.index, text, kinds, [scope], limit=_CANDIDATES, statuses=statuses, parts=judged)
    seeds = [seed for each in by_kind.values() for seed in each if _similarity(seed) > _CANDIDATE_SIMILARITY]
    seeds = sorted((seed for seed in seeds if not seed.node.expired), key=lambda seed: -seed.evidence)[:_CANDIDATES]
    ids = [seed.node.props["page"] for seed in seeds if is_kind(seed.node, CHUNK)]
    pages = {page.id: page for page in ctx.find(Filter(ids=ids, scopes=[scope]), whole=False)} if ids else {}
    found: dict[str, Alike] = {}
    compare = comparing(text, ctx.index.embedder)
    for place, seed in enumerate(seeds):
        if node := pages.get(seed.node.props["page"]) if is_kind(seed.node, CHUNK) else seed.node:
            known, whole = _text_to_compare(node, seed.node.text, text)
            relation = Relation.REPEAT if known == text else compare(known)
            if second_opinion and place < _SECOND_OPINIONS and _similarity(seed) > _SECOND_OPINION_SIMILARITY:
                relation = second_opinion(known, relation)
            if relation != Relation.DISTINCT:
                found.setdefault(
                    node.id, Alike(node, relation, whole and (_is_statement(node) or relation == Relation.REPEAT))
                )
    return list(found.values())


def _similarity(seed: Seed) -> float:
    return max(seed.words, seed.meaning or 0)


def _is_statement(node: Node) -> bool:
    """Tell a statement from a page that someone named and others may link to, which no statement supersedes."""
    return not is_kind(node, *DOCUMENTS) or node.props["type"] == "fact"


def _text_to_compare(node: Node, chunk: str, text: str) -> tuple[str, bool]:
    """Pick the part of a node to compare with a text, and say whether that is all of the node.

    A statement or a one-line page is compared whole. Of a longer page, it is the sentence nearest to the text.
    """
    if _is_statement(node):
        return node.text.strip(), True
    body = split_front_matter(node.text)[1].strip()
    sentences = split_sentences(chunk) or [""]
    if body == text or (len(sentences) == 1 and body == chunk.strip()):
        return body, node.kind == PAGE
    asked = set(query_terms(text))
    return max(sentences, key=lambda sentence: len(asked.intersection(query_terms(sentence)))), False
