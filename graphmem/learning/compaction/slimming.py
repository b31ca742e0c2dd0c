"""Long-term memory, less what genes and crystals already say to all of its readers."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, pairwise

from graphmem.call import Call
from graphmem.changes.history import open_versions
from graphmem.graph.nodes import DOCUMENTS, Kind, Node, Status
from graphmem.graph.scopes import narrowness, reach
from graphmem.learning.compaction import long_term
from graphmem.learning.compaction.day_account import COMPACT
from graphmem.learning.compaction.removals import Removal, is_spared, is_tied
from graphmem.learning.compaction.repeats import holders, is_statement
from graphmem.learning.compaction.sayings import Saying, sayings_of, says, telltales
from graphmem.memory.documents import rewritten
from graphmem.recall.briefing import brief_of
from graphmem.store.port import Filter, Store
from graphmem.text.passages import Passage, read_passages
from graphmem.text.tokens import count_tokens

_EVIDENCE = re.compile(r"^It worked in: .*", re.M)  # promotion adds it, and its proposal keeps it
_IN_THE_BRIEF = (Kind.IDENTITY, Kind.PROFILE, Kind.RULE, Kind.ROUTE, Kind.GENE)


def candidates(store: Store, new: Sequence[Node]) -> list[Node]:
    """Of long-term memory, what is new itself and what a new gene or crystal may say."""
    found = list(new)
    sources = [node.id for node in new if node.kind in (Kind.GENE, Kind.CRYSTAL) and _may_speak(node)]
    for source in store.find(Filter(ids=sources)) if sources else ():
        groups = [group for saying in sayings_of(source) for group in telltales(saying.text)]
        found += [*holders(store, Kind.PAGE, groups), *holders(store, Kind.RULE, groups)]
    return list({node.id: node for node in found if _is_long_term(node)}.values())


def slimmings(call: Call, candidate: Node) -> Iterator[Removal]:
    for node in call.store.find(Filter(ids=[candidate.id], statuses=[Status.ACTIVE])):
        yield from _passages(call, node) if long_term.is_long_term_memory(node) else _whole(call, node)


def no_longer_said(store: Store, since: int) -> list[Node]:
    """Find what gave way to a gene or crystal that was deleted since that Change, and documents that may have."""
    deleted = Filter(statuses=[Status.DELETED])
    if not (sources := _deleted_sources(store, since)):
        return []
    whole = (store.find(replace(deleted, kinds=[Kind.PAGE, Kind.RULE], props={"said_by": each.id})) for each in sources)
    pages = store.find(Filter(kinds=[Kind.PAGE], statuses=[Status.ACTIVE]), whole=False)
    untouched = [node for node in chain(*whole) if node.version == node.props["slimmed_in"]]
    return [*untouched, *filter(long_term.is_long_term_memory, pages)]


def restorings(since: int, call: Call, node: Node) -> Iterator[Removal]:
    why = "what said it has been deleted"
    if not node.active:
        props = {name: value for name, value in node.props.items() if name not in ("said_by", "slimmed_in")}
        yield Removal("restored", node, replace(node, status=Status.ACTIVE, props=props), why)
        return
    sources = [each for each in _deleted_sources(call.store, since) if each.scope in reach(node.scope)]
    been = [each.node for each in open_versions(call.store, node).values()]
    text, passages = been[-1].text, list[str]()
    for before, after in reversed(list(pairwise(been))):
        if len(after.text) < len(before.text) and _was_slimmed(call.store, after):
            text, back = long_term.put_back(text, before.text, after.text, lambda it: any(says(s, it) for s in sources))
            passages += [each.text for each in back]
    if passages:
        yield Removal("restored", been[-1], rewritten(call, been[-1], text), why, passages=passages)


def _deleted_sources(store: Store, since: int) -> list[Node]:
    return store.find(Filter(kinds=[Kind.GENE, Kind.CRYSTAL], statuses=[Status.DELETED], seq_after=since))


def _was_slimmed(store: Store, version: Node) -> bool:
    """Tell the work of the compaction, or of its accepted proposal, from an edit that someone meant."""
    (change,) = store.find(Filter(kinds=[Kind.CHANGE], seq_after=version.seq - 1), order="seq", limit=1, whole=False)
    accepted = Filter(kinds=[Kind.PROPOSAL], props={"removes": version.id, "verdict": "accept"})
    return change.name == COMPACT or any(each.seq == version.seq for each in store.find(accepted, whole=False))


def _is_long_term(node: Node) -> bool:
    if node.kind == Kind.RULE:
        return not node.props.get("pinned") and "expires_at" not in node.props
    if node.kind != Kind.PAGE or node.props.get("generated"):
        return False
    return is_statement(node) or node.props["type"] == "strategy" or long_term.is_long_term_memory(node)


def _whole(call: Call, node: Node) -> Iterator[Removal]:
    """A rule gives way only to what the brief holds: a gene's strategy, and not its warnings."""
    is_rule, sayings = node.kind == Kind.RULE, _sayings(node)
    if not sayings or long_term.is_kept("\n".join(each.text for each in sayings)):
        return
    for source in _sources(call.store, node, sayings, genes_only=is_rule or not is_statement(node)):
        if all(says(source, saying, warnings=not is_rule) for saying in sayings):
            if is_tied(call.store, node) or is_spared(call.store, node) or (is_rule and not _briefs_fit(call, node)):
                return
            props = {**node.props, "said_by": source.id, "slimmed_in": node.version + 1}
            yield Removal("slimmed", node, replace(node, status=Status.DELETED, props=props), _why([source]), [source])
            return


def _sayings(node: Node) -> list[Saying]:
    if is_statement(node):
        return [Saying(node.text)]
    said = read_passages(_EVIDENCE.sub("", node.text))
    passages = [each for each in said if each.form != "markup" and not each.is_label]
    untitled = (
        replace(each, trail=tuple(above for above in each.trail if above.plain != node.name)) for each in passages
    )
    return list(map(Saying.of, untitled))


def _passages(call: Call, page: Node) -> Iterator[Removal]:
    sources = _sources(call.store, page, list(long_term.movable(page.text).values()))
    said_by: dict[Passage, Node] = {}

    def is_said(passage: Passage, saying: Saying) -> bool:
        source = next((each for each in sources if says(each, saying)), None)
        if source and not is_spared(call.store, page, passage.text):
            said_by[passage] = source
        return passage in said_by

    text, going = long_term.slimmed(page.text, is_said)
    if going:
        grounds = list({said_by[each].id: said_by[each] for each in going}.values())
        after = rewritten(call, page, text)
        yield Removal("slimmed", page, after, _why(grounds), grounds, [each.text for each in going])


def _sources(store: Store, node: Node, sayings: Sequence[Saying], *, genes_only: bool = False) -> Sequence[Node]:
    """The genes and crystals that may say these, and that every reader of the node sees."""
    active = Filter(scopes=reach(node.scope), statuses=[Status.ACTIVE])
    found = store.find(replace(active, kinds=[Kind.GENE]))
    groups = [] if genes_only else [group for saying in sayings for group in telltales(saying.text)]
    ids = [crystal.id for crystal in holders(store, Kind.CRYSTAL, groups) if _may_speak(crystal)]
    found += store.find(replace(active, ids=ids)) if ids else []
    keys = {source.key for source in found}
    namesakes = store.find(Filter(kinds=[Kind.GENE, *DOCUMENTS], keys=keys, statuses=[Status.ACTIVE]), whole=False)
    return [source for source in found if not any(_hides(other, source, node.scope) for other in namesakes)]


def _may_speak(source: Node) -> bool:
    return not source.props.get("stale") and not source.props.get("generated")


def _hides(other: Node, source: Node, scope: str) -> bool:
    """From some reader of this scope. A call has one project, one machine and one agent in play."""
    is_namesake = (other.key, other.kind == Kind.GENE) == (source.key, source.kind == Kind.GENE)
    meets = other.scope == scope or narrowness(other.scope) != narrowness(scope)
    return is_namesake and meets and narrowness(other.scope) > narrowness(source.scope)


def _briefs_fit(call: Call, rule: Node) -> bool:
    """Genes are the first to leave a full brief, so even the fullest that any reader can have must hold them all."""
    by_scope = defaultdict(list)
    for node in call.store.find(Filter(kinds=_IN_THE_BRIEF, statuses=[Status.ACTIVE, Status.PROPOSED])):
        by_scope[node.scope].append(node)
    fullest: dict[int, int] = defaultdict(int)
    for scope, nodes in by_scope.items():
        if scope == rule.scope or narrowness(scope) != narrowness(rule.scope):
            fullest[narrowness(scope)] = max(fullest[narrowness(scope)], count_tokens(brief_of(nodes)))
    return sum(fullest.values()) <= call.settings.brief_tokens


def _why(sources: Sequence[Node]) -> str:
    names = [f"the {each.kind} {each.name if each.kind == Kind.GENE else each.key}" for each in sources]
    return f"said by {', '.join(names[:3])}" + (f" and {len(names) - 3} more" if len(names) > 3 else "")
