"""The sources of a packet's items. Each returns its candidates, the best first."""

import re
from collections.abc import Iterator, Sequence
from datetime import timedelta

from graphmem.core import history
from graphmem.experience.model import STRATEGY
from graphmem.genes.model import CONSTRAINT, GENE
from graphmem.language.judgment import reports_status
from graphmem.model.nodes import Kind, Node, Status, now
from graphmem.pages.model import CHUNK, CRYSTAL, GUIDELINE
from graphmem.recall.brief import waiting_quotations
from graphmem.recall.page_search import Match, find_pages
from graphmem.recall.replies import Item
from graphmem.recall.request import POOL, Ask
from graphmem.routing.replies import RoutedDocument, RoutedGene, RoutedSkill, path_text
from graphmem.routing.route import route
from graphmem.search.seeds import Seed, find_seeds
from graphmem.sessions.handoffs import handoff_lines
from graphmem.skills.model import SKILL
from graphmem.statements.model import RULE
from graphmem.store.port import Filter
from graphmem.text.front_matter import split_front_matter
from graphmem.text.passages import plain
from graphmem.text.sentences import split_sentences
from graphmem.text.tokens import clip
from graphmem.text.words import UNIT, fold, terms

_LINK = re.compile(r"!?\[\[(?:[^\[\]|]*\|)?([^\[\]]*)\]\]|!?\[([^\[\]]*)\]\([^()]*\)")
_EXCERPT_TOKENS = 110
_STATUS_LASTS = timedelta(days=7)


def routing(ask: Ask) -> list[Item]:
    """Genes, their warnings, documents and skills: one walk finds them all."""
    routed = route.run(ask.ctx, ask.text)
    items: list[Item] = []
    warned: set[str] = set()
    for gene in routed.genes:
        source = f"gene {gene.name}"
        items.append(_routed(gene, GENE, "strategy", "strategy", gene.name, gene.strategy, "gene"))
        new = [text for text in gene.constraints if text not in warned]
        items += [_routed(gene, CONSTRAINT, "strategy", "warning", gene.name, f"AVOID: {text}", source) for text in new]
        warned.update(new)
    for document in routed.documents:
        layer, source = "skill" if document.kind == CRYSTAL else "knowledge", _to_load(document)
        summary = document.summary if document.kind == CRYSTAL else "a page"  # whose words have no one's consent
        summary = f"{document.mark} {summary}" if document.mark else summary
        items.append(_routed(document, document.kind, layer, "document", document.slug, summary, source))
    learned = {skill.id for skill in ask.own(SKILL) if "strategy" in skill.props}  # these come as experience
    for skill in (each for each in routed.skills if each.id not in learned):
        item = _routed(skill, SKILL, "skill", "skill", skill.name, skill.summary, _to_load(skill))
        if skill.exact and skill.tokens < 2 * ask.budget:
            item.body = _instructions(ask, skill.id)
        items.append(item)
    return items


def knowledge(ask: Ask) -> list[Item]:
    seeds = None if ask.as_of else ask.seeds(CHUNK)
    found = find_pages(ask.ctx, ask.text, POOL, as_of=ask.as_of, seeds=seeds)
    return [
        _item(ask, page, "knowledge", "knowledge", _excerpt(page, match), page.key, match.own_and_linked, match.why)
        for page, match in found
    ]


def rules(ask: Ask) -> list[Item]:
    """For those that the brief had no room for, and those of another time."""
    return [item for _, item in statements(ask, [RULE])]


def quotations(ask: Ask) -> list[Item]:
    """Find the rules that the user stated beside other things. Until the owner accepts one, it is only quoted."""
    waiting = {} if ask.as_of else {rule.id: rule for rule in waiting_quotations(ask.ctx)}
    if not waiting:
        return []
    scopes = ask.ctx.caller.scopes
    seeds = find_seeds(ask.ctx.index, ask.text, [RULE], scopes, limit=POOL, statuses=[Status.PROPOSED])
    source = "said by the user, and not confirmed as a rule"
    return [
        _item(ask, seed.node, "knowledge", "knowledge", seed.node.text, source, seed.evidence, seed.why)
        for seed in seeds[RULE]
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
    call = ask.ctx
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
    layer = {RULE: "rule", STRATEGY: "strategy"}.get(Kind(node.kind), "experience")
    section = "rule" if node.kind == RULE else "experience"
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
        return "".join(split_front_matter(skill.text)[1] for skill in ask.ctx.store.find(Filter(ids=[skill_id])))

    return ask.ctx.memo.of(ask.ctx.store.head(), [SKILL], ("instructions", skill_id), read)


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


# `benchmarks/adoption.py` measures these.
_MOST = 24
_LEAST_OF_THE_BEST, _LEAST = 0.2, 0.1
_OF_THE_BEST = 0.45

_RUN, _FEWEST_RUNS = 4, 5  # words or Chinese characters in a row; and how many such runs are no chance


def guidelines(ask: Ask) -> list[Item]:
    """Today's, the best first. Nothing, unless one of them has to do with the task."""
    seeds = ask.seeds(GUIDELINE)
    best = max((seed.evidence for seed in seeds), default=0)
    least = max(_LEAST, _OF_THE_BEST * min(best, 1))
    fitting = [seed for seed in seeds if seed.evidence >= least and best >= _LEAST_OF_THE_BEST]
    return list(map(_guideline_item, sorted(fitting, key=lambda seed: (-seed.evidence, seed.node.text))[:_MOST]))


def unsaid(items: Sequence[Item], brief: str) -> list[Item]:
    """Without the guidelines whose every line the brief, or a better guideline, holds already.

    Nor is a page quoted where it repeats one of them or the brief, as the adopted file does if it was imported too.
    """
    guides = [_runs(item.text) for item in items if item.section == "guideline"]
    stated = [*guides, _runs(brief)] if guides else []
    said, kept = _wording(brief), []
    for item in items:
        if item.section == "knowledge" and _repeats(_runs(item.text), stated):
            continue
        if item.section == "guideline":
            if all(_wording(line.lstrip("0123456789. ")) in said for line in item.text.split("\n")):
                continue
            said += _wording(item.text)
        kept.append(item)
    return kept


def _guideline_item(seed: Seed) -> Item:
    node = seed.node
    fields = {"layer": "skill", "section": "guideline", "title": node.name, "source": node.props["slug"]}
    found = {"date": node.created_at, "score": round(seed.evidence, 3), "why": "; ".join(seed.why)}
    return Item.model_validate({**node.flat(), **fields, **found})


def _runs(text: str) -> set[tuple[str, ...]]:
    words = _wording(plain(text)).split()
    return {tuple(words[n : n + _RUN]) for n in range(len(words) - _RUN + 1)}


def _repeats(quoted: set[tuple[str, ...]], stated: Sequence[set[tuple[str, ...]]]) -> bool:
    """Half of the shorter text is in the other."""
    return any(len(quoted & each) >= max(_FEWEST_RUNS, min(len(quoted), len(each)) / 2) for each in stated)


def _wording(text: str) -> str:
    return f" {' '.join(UNIT.findall(fold(text)))} "
