"""Finds the stored memories that a new statement repeats, contradicts or is near."""

import re
from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass

from graphmem.core.context import Context
from graphmem.experience.model import EXPERIENCE
from graphmem.language.comparison import compare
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
_CANDIDATES = 12
_SHARED_WORDS_WEIGHT = 0.5
_CANDIDATE_SIMILARITY = 0.25  # by words or by meaning
_SECOND_OPINION_SIMILARITY = 0.8
_LINES_EMBEDDED = 3
_SECOND_OPINIONS = 2  # only the best candidates get one
_THE_USER = re.compile(r"\bthe user(?:['’]s)? |用户(?:团队|公司)?的?", re.IGNORECASE)

SecondOpinion = Callable[[str, Relation], Relation]
"""Judges a pair again, given the known text and the relation that the rules found."""


@dataclass(frozen=True)
class Alike:
    """A stored node that a statement is near, and how they relate.

    `whole` means that the node says this and nothing more, so it can be merged with or superseded.
    """

    node: Node
    relation: Relation
    whole: bool
    nearness: float = 2  # 0 if unrelated, and about 2 for the same words
    line: str = ""  # of a page that someone named: the sentence that was compared

    @property
    def text(self) -> str:
        """Return what the statement was compared with."""
        return self.line or self.node.text

    @property
    def clashes(self) -> bool:
        """Say whether they contradict each other, or may."""
        return self.relation in (Relation.CONTRADICTION, Relation.UNSURE)

    @property
    def likeness(self) -> Likeness:
        """Describe it for a reply."""
        return Likeness(slug=self.node.key, relation=self.relation)


def alike(ctx: Context, text: str, scope: str, passages: Sequence[str] = ()) -> list[Alike]:
    """Find what a text repeats or may contradict among the pages, rules, strategies and lessons of one scope."""
    return [each for each in nearby(ctx, text, scope, passages=passages) if each.relation != Relation.DISTINCT]


def nearby(
    ctx: Context,
    text: str,
    scope: str,
    second_opinion: SecondOpinion | None = None,
    *,
    also: Sequence[str] = (),
    wanted: Callable[[Node], bool] = bool,
    passages: Sequence[str] = (),
) -> list[Alike]:
    """Find the pages, rules, strategies and lessons nearest to a text, in its scope and `also` in these.

    What is in another scope is neither repeated nor contradicted: a project may have a port of its own. `passages`
    stand for the text's meaning, if it is a page.
    """
    text, embedder, scopes = text.strip(), ctx.index.embedder, sorted({scope, *filter(ctx.caller.may_use, also)})
    if not text or len(text) > LONGEST_STATEMENT:
        return []
    kinds, statuses = [CHUNK, RULE, *EXPERIENCE], [Status.ACTIVE, Status.PROPOSED]
    matter = without_the_user(text)
    judged = passages or passages_of(matter)  # the gate has usually just embedded these
    by_kind = find_seeds(
        ctx.index, matter, kinds, scopes, limit=_CANDIDATES, statuses=statuses, parts=judged, by_topic=bool(also)
    )
    seeds = [seed for each in by_kind.values() for seed in each if _similarity(seed) > _CANDIDATE_SIMILARITY]
    seeds = sorted((seed for seed in seeds if not seed.node.expired), key=lambda seed: -seed.evidence)[:_CANDIDATES]
    ids = [seed.node.props["page"] for seed in seeds if is_kind(seed.node, CHUNK)]
    pages = {page.id: page for page in ctx.find(Filter(ids=ids, scopes=scopes), whole=False)} if ids else {}
    found: dict[str, Alike] = {}
    for place, seed in enumerate(seeds):
        node = pages.get(seed.node.props["page"]) if is_kind(seed.node, CHUNK) else seed.node
        if not (node and wanted(node)) or (node.id in found and found[node.id].relation != Relation.DISTINCT):
            continue
        known, whole = _text_to_compare(node, seed.node.text, text)
        relation = compare(text, known, embedder)
        if node.scope != scope and relation == Relation.REPEAT:
            continue
        if node.scope != scope:
            relation = Relation.DISTINCT
        elif second_opinion and place < _SECOND_OPINIONS and _similarity(seed) > _SECOND_OPINION_SIMILARITY:
            relation = second_opinion(known, relation)
        line, meaning = "" if _is_statement(node) else known, seed.meaning
        if line and embedder and also and place < _LINES_EMBEDDED:  # a chunk's vector says little of one line
            meaning = embedder.closeness(float(embedder.mean(judged) @ embedder.mean([line])))
        near = nearness(set(query_terms(matter)), set(query_terms(known)), meaning)
        if node.id not in found or relation != Relation.DISTINCT or near > found[node.id].nearness:
            found[node.id] = Alike(node, relation, whole and (not line or relation == Relation.REPEAT), near, line)
    return list(found.values())


def without_the_user(text: str) -> str:
    """Return a statement without the words "the user". Agents begin so many with them that all would seem alike."""
    return _THE_USER.sub("", text) or text


def nearness(ours: Set[str], theirs: Set[str], meaning: float | None) -> float:
    """Say how near two texts are, by their terms and the closeness of their vectors, if they have any."""
    shared = len(ours & theirs) / (min(len(ours), len(theirs)) or 1)
    return _SHARED_WORDS_WEIGHT * shared + (shared / 2 if meaning is None else meaning)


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
