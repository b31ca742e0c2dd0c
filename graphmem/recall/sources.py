"""Where a packet's items come from. Each source gives candidates, the best first."""

import re
from collections.abc import Iterator, Sequence
from datetime import timedelta

from graphmem.changes import history
from graphmem.gate.judgment import reports_status
from graphmem.graph.nodes import Kind, Node, Status, now
from graphmem.memory.handoffs import handoff_lines
from graphmem.recall.asking import POOL, Ask
from graphmem.recall.briefing import waiting_quotations
from graphmem.recall.items import Item
from graphmem.recall.knowledge import find_pages
from graphmem.recall.ranking import Match
from graphmem.recall.routing import RoutedDocument, RoutedGene, RoutedSkill, path_text, route
from graphmem.search.seeds import find_seeds
from graphmem.store.port import Filter
from graphmem.text.front_matter import split_front_matter
from graphmem.text.sentences import split_sentences
from graphmem.text.tokens import clip
from graphmem.text.words import terms

_LINK = re.compile(r"!?\[\[(?:[^\[\]|]*\|)?([^\[\]]*)\]\]|!?\[([^\[\]]*)\]\([^()]*\)")
_EXCERPT_TOKENS = 110
_STATUS_LASTS = timedelta(days=7)


def routing(ask: Ask) -> list[Item]:
    """Genes, their warnings, documents and skills: one walk finds them all."""
    routed = route.run(ask.call, ask.text)
    items: list[Item] = []
    warned: set[str] = set()
    for gene in routed.genes:
        source = f"gene {gene.name}"
        items.append(_routed(gene, Kind.GENE, "strategy", "strategy", gene.name, gene.strategy, "gene"))
        new = [text for text in gene.constraints if text not in warned]
        items += [
            _routed(gene, Kind.CONSTRAINT, "strategy", "warning", gene.name, f"AVOID: {text}", source) for text in new
        ]
        warned.update(new)
    for document in routed.documents:
        layer, source = "skill" if document.kind == Kind.CRYSTAL else "knowledge", _to_load(document)
        summary = document.summary if document.kind == Kind.CRYSTAL else "a page"  # whose words have no one's consent
        summary = f"{document.mark} {summary}" if document.mark else summary
        items.append(_routed(document, document.kind, layer, "document", document.slug, summary, source))
    learned = {skill.id for skill in ask.own(Kind.SKILL) if "strategy" in skill.props}  # these come as experience
    for skill in (each for each in routed.skills if each.id not in learned):
        item = _routed(skill, Kind.SKILL, "skill", "skill", skill.name, skill.summary, _to_load(skill))
        if skill.exact and skill.tokens < 2 * ask.budget:
            item.body = _instructions(ask, skill.id)
        items.append(item)
    return items


def knowledge(ask: Ask) -> list[Item]:
    seeds = None if ask.as_of else ask.seeds(Kind.CHUNK)
    found = find_pages(ask.call, ask.text, POOL, as_of=ask.as_of, seeds=seeds)
    return [
        _item(ask, page, "knowledge", "knowledge", _excerpt(page, match), page.key, match.own_and_linked, match.why)
        for page, match in found
    ]


def rules(ask: Ask) -> list[Item]:
    """For those that the brief had no room for, and those of another time."""
    return [item for _, item in statements(ask, [Kind.RULE])]


def quotations(ask: Ask) -> list[Item]:
    """Find the rules that the user stated beside other things. Until the owner accepts one, it is only quoted."""
    waiting = {} if ask.as_of else {rule.id: rule for rule in waiting_quotations(ask.call)}
    if not waiting:
        return []
    scopes = ask.call.caller.scopes
    seeds = find_seeds(ask.call.index, ask.text, [Kind.RULE], scopes, limit=POOL, statuses=[Status.PROPOSED])
    source = "said by the user, and not confirmed as a rule"
    return [
        _item(ask, seed.node, "knowledge", "knowledge", seed.node.text, source, seed.evidence, seed.why)
        for seed in seeds[Kind.RULE]
        if seed.node.id in waiting
    ]


def new_rule(ask: Ask, rule: Node) -> Item:
    return _item(ask, rule, "rule", "rule", rule.text, "new rule", 1, ["it came after this session's brief"])


def handoff(note: Node) -> Item:
    text, source = "\n".join(handoff_lines(note)), f"handoff of {note.scope}"
    fields = {"layer": "knowledge", "section": "handoff", "title": note.name, "text": text, "source": source}
    return Item.model_validate(
        {**note.flat(), **fields, "date": note.updated_at, "score": 1, "why": "the work in hand"}
    )


def quoted(ask: Ask, node: Node, text: str, source: str, score: float, why: list[str]) -> Item:
    return _item(ask, node, "experience", "experience", text, source, score, why)


def statements(ask: Ask, kinds: Sequence[Kind]) -> Iterator[tuple[Node, Item]]:
    call = ask.call
    if ask.as_of:
        statuses = [Status.ACTIVE, Status.SUPERSEDED]
        by_kind = find_seeds(call.index, ask.text, kinds, call.caller.scopes, limit=POOL, statuses=statuses)
    else:
        by_kind = {kind: ask.seeds(kind) for kind in kinds}
    for seed in sorted((seed for each in by_kind.values() for seed in each), key=lambda seed: -seed.evidence)[:POOL]:
        node = history.as_of(call.store, seed.node, ask.as_of)
        if node and not node.ended_by(ask.as_of or now()):
            yield node, statement(ask, node, seed.evidence, seed.why)


def statement(ask: Ask, node: Node, score: float, why: list[str]) -> Item:
    layer = {Kind.RULE: "rule", Kind.STRATEGY: "strategy"}.get(Kind(node.kind), "experience")
    section = "rule" if node.kind == Kind.RULE else "experience"
    unsaid = (f"AVOID: {each}" for each in node.props.get("constraints", ()) if each not in node.text)
    return _item(ask, node, layer, section, "\n".join([node.text, *unsaid]), node.kind, score, why)


def _item(ask: Ask, node: Node, layer: str, section: str, text: str, source: str, score: float, why: list[str]) -> Item:
    old = (ask.as_of or now()) - node.updated_at > _STATUS_LASTS
    source += "; heard, so any other rule comes first" * (section == "rule" and bool(node.props.get("heard")))
    source += "; stale: its source has changed" * bool(node.props.get("stale"))
    fields = {"layer": layer, "section": section, "title": node.name, "text": text, "source": source}
    found = {"date": node.valid_from, "score": round(score, 3), "why": "; ".join(why)}
    return Item.model_validate(
        {**node.flat(), **fields, **found, "unverified": old and section != "rule" and reports_status(text)}
    )


def _routed(
    found: RoutedGene | RoutedDocument | RoutedSkill,
    kind: str,
    layer: str,
    section: str,
    title: str,
    text: str,
    source: str,
) -> Item:
    fields = {"kind": kind, "layer": layer, "section": section, "title": title, "text": text, "source": source}
    return Item.model_validate({**dict(found), **fields, "date": found.updated_at, "why": path_text(found.path)})


def _instructions(ask: Ask, skill_id: str) -> str:
    def read() -> str:
        return "".join(split_front_matter(skill.text)[1] for skill in ask.call.store.find(Filter(ids=[skill_id])))

    return ask.call.memo.of(ask.call.store.head(), [Kind.SKILL], ("instructions", skill_id), read)


def _to_load(found: RoutedDocument | RoutedSkill) -> str:
    return f"id {found.id}, {found.tokens} tokens"


def _excerpt(page: Node, match: Match) -> str:
    """The part of the best chunk that starts where the query's words are thickest, with links as their text."""
    text = match.excerpt(page).strip() or page.name
    if clip(text, _EXCERPT_TOKENS) == text:
        return text
    text = _LINK.sub(lambda link: link[1] or link[2] or "", text)
    sentences, matched = split_sentences(text) or [page.name], set(match.chunk.matched if match.chunk else ())
    held = [len(matched.intersection(terms(sentence))) * (not sentence.startswith("#")) for sentence in sentences]
    start = max(range(len(sentences)), key=lambda n: 2 * held[n] + sum(held[n + 1 : n + 3]) - n / 4)
    rest = " ".join(sentences[start:])
    excerpt = clip(rest, _EXCERPT_TOKENS)
    return "…" * (start > 0) + excerpt + "…" * (excerpt != rest)
