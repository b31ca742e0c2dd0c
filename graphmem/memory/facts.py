"""A statement as a small page. A repeat is merged; a contradiction supersedes, or waits for the owner."""

import re
from dataclasses import dataclass, field, replace
from itertools import count

from graphmem.call import Call
from graphmem.changes.draft import Draft, Outcome
from graphmem.gate.comparison import Relation
from graphmem.graph.links import LinkType
from graphmem.graph.names import node_key
from graphmem.graph.nodes import Kind, Node, Status, digest
from graphmem.graph.scopes import is_private
from graphmem.memory.agents import has_owner
from graphmem.memory.documents import at_slug, document_node
from graphmem.memory.likeness import Alike, alike
from graphmem.store.port import Filter

_SLUG_LENGTH = 48
_TITLE_LENGTH = 80


@dataclass(frozen=True)
class Filed:
    outcome: Outcome
    node: Node
    superseded: list[Node] = field(default_factory=list)
    conflicts: list[Node] = field(default_factory=list)


def file_fact(call: Call, draft: Draft, text: str, scope: str) -> Filed:
    known = [replace(each, page=_whole(call, each.page)) if each.whole else each for each in alike(call, text, scope)]
    is_owner = call.caller.has_role("owner")
    for each in known:
        if each.relation == Relation.REPEAT and each.whole and (each.page.active or not is_owner):
            return _merge(draft, each.page)

    clashes = [each for each in known if each.relation != Relation.REPEAT and each.page.active]
    contradicted = [each for each in clashes if each.relation == Relation.CONTRADICTION]
    disputed = not is_owner and any(has_owner(call.store, _authors(each.page)) for each in contradicted)
    fact = _fact_node(call, text, scope)
    fact = draft.save(replace(fact, status=Status.DISPUTED) if disputed else fact).node
    superseded = [each.page for each in contradicted if each.whole and not disputed]
    for old in superseded:
        supersede(draft, fact, old)
    conflicts = [each for each in clashes if each.page not in superseded]
    for each in conflicts if not is_private(scope) else ():
        _raise_conflict(draft, fact, each)
    return Filed("proposed" if disputed else "created", fact, superseded, [each.page for each in conflicts])


def supersede(draft: Draft, new: Node, old: Node) -> None:
    draft.amend(old, Status.SUPERSEDED)
    draft.link(new, LinkType.SUPERSEDES, old)


def _authors(page: Node) -> list[str]:
    return list(page.props.get("authors", [page.author]))


def _whole(call: Call, preview: Node) -> Node:
    return next(iter(call.store.find(Filter(ids=[preview.id]))), preview)


def _merge(draft: Draft, page: Node) -> Filed:
    if draft.caller.name not in _authors(page):
        page = draft.amend(page, authors=[*_authors(page), draft.caller.name]).node
    return Filed("merged" if page.active else "proposed", page)


def _fact_node(call: Call, text: str, scope: str) -> Node:
    words = node_key(text)
    stem = "facts/" + (words if len(words) <= _SLUG_LENGTH else re.sub(r"-\w{,15}$", "", words[:_SLUG_LENGTH]))
    slugs = (stem if n == 1 else f"{stem}-{digest(text, str(n))[:4]}" for n in count(1))
    slug = next(slug for slug in slugs if not at_slug(call, slug, scope))
    document = replace(call.read(text), front_matter={})
    title = text.partition("\n")[0][:_TITLE_LENGTH]
    return document_node(document, text, slug=slug, scope=scope, title=title, kept={"type": "fact"})


def _raise_conflict(draft: Draft, new: Node, old: Alike) -> None:
    verb = "contradicts" if old.relation == Relation.CONTRADICTION else "may contradict"
    props = {"type": "conflict", "new": new.id, "old": old.page.id, "whole": old.whole}
    name = f"{new.key} {verb} {old.page.key}"
    conflict = Node(kind=Kind.PROPOSAL, scope=new.scope, key=digest(new.id, old.page.id), name=name, props=props)
    draft.propose(conflict, new, old.page)
