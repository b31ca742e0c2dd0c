"""Filing one statement among those known. A repeat is merged; a contradiction supersedes, or waits for the owner."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count

from graphmem.call import Call
from graphmem.changes.draft import Draft, Outcome
from graphmem.gate.comparison import Relation
from graphmem.gate.consent import needs_consent
from graphmem.graph.links import LinkType
from graphmem.graph.names import node_key
from graphmem.graph.nodes import DOCUMENTS, Kind, Node, Status, digest
from graphmem.graph.scopes import is_private
from graphmem.memory.agents import has_owner
from graphmem.memory.documents import document_node
from graphmem.memory.likeness import Alike
from graphmem.store.port import Filter

_KEY_LENGTH = 48
_TITLE_LENGTH = 80


@dataclass(frozen=True)
class Filed:
    outcome: Outcome
    node: Node
    superseded: Sequence[Node] = ()
    conflicts: Sequence[Node] = ()


def short_key(text: str) -> str:
    words = node_key(text)
    return words if len(words) <= _KEY_LENGTH else re.sub(r"-\w{,15}$", "", words[:_KEY_LENGTH])


def statement_node(call: Call, kind: Kind, text: str, scope: str, **props: object) -> Node:
    """Under a key that nothing has had, so that what it supersedes stays whole. Knowledge is a small page."""
    stem, kinds = (f"facts/{short_key(text)}", DOCUMENTS) if kind == Kind.PAGE else (short_key(text), [kind])
    keys = (stem if n == 1 else f"{stem}-{digest(text, str(n))[:4]}" for n in count(1))
    key = next(key for key in keys if not call.store.count(Filter(kinds=kinds, keys=[key], scopes=[scope])))
    title = text.partition("\n")[0][:_TITLE_LENGTH]
    if kind != Kind.PAGE:
        return Node(kind=kind, scope=scope, key=key, name=title, text=text, props=props)
    document = replace(call.read(text), front_matter={})
    return document_node(document, text, slug=key, scope=scope, title=title, kept={"type": "fact"})


def file_statement(draft: Draft, new: Node, known: Sequence[Alike], *, consented: bool = False) -> Filed:
    """`consented`: the user said this themselves, so it has the owner's word whoever brings it."""
    caller = draft.caller
    decides = consented or caller.has_role("owner")
    known = [replace(each, node=draft.stored(each.node.address) or each.node) if each.whole else each for each in known]
    for repeated in (each.node for each in known if each.relation == Relation.REPEAT and each.whole):
        if repeated.active or not decides:
            return _merge(draft, new, repeated)
        draft.amend(repeated, Status.DELETED)  # it was waiting for the word that has now come

    clashes = [
        each for each in known if each.relation != Relation.REPEAT and (each.node.active or _is_own(draft, each))
    ]
    contradicted = [each for each in clashes if each.relation == Relation.CONTRADICTION]
    disputed = any(_outranks(draft, each.node, decides) for each in contradicted)
    steering = [node for node in (new, *(each.node for each in contradicted if each.whole)) if node.active]
    held = disputed or (not consented and any(needs_consent(caller, node.kind, node.scope) for node in steering))

    replaced = [each.node for each in contradicted if each.whole]
    if held:
        waits_to_replace = [node.id for node in replaced if node.active]
        new = replace(
            new, status=Status.PROPOSED, props={**new.props, "replaces": waits_to_replace, "disputed": disputed}
        )
    new = draft.save(new, consented=consented).node
    superseded = [node for node in replaced if not (held and node.active)]
    for old in superseded:
        supersede(draft, new, old)
    conflicts = [each.node for each in clashes if each.node.active and each.node not in superseded]
    if (held or conflicts) and not is_private(new.scope):
        _ask_the_owner(
            draft, new, conflicts, replaces=[each.node for each in clashes if each.whole and each.node in conflicts]
        )
    return Filed("proposed" if held else "created", new, superseded, conflicts)


def supersede(draft: Draft, new: Node, old: Node) -> None:
    draft.amend(old, Status.SUPERSEDED, True)
    draft.link(new, LinkType.SUPERSEDES, old)


def _is_own(draft: Draft, known: Alike) -> bool:
    return known.node.authors == [draft.caller.name]


def _outranks(draft: Draft, old: Node, decides: bool) -> bool:
    if not old.active or draft.caller.has_role("owner") or is_private(old.scope):
        return False
    return bool(old.props.get("pinned")) or (not decides and has_owner(draft.store, old.authors))


def _merge(draft: Draft, new: Node, old: Node) -> Filed:
    """Pinning a rule, or giving it an end, is a change to it. Noting one more author is none."""
    terms = {name: value for name, value in new.props.items() if name in ("pinned", "expires_at")}
    if old.kind == new.kind and any(old.props.get(name) != value for name, value in terms.items()):
        if old.active or old.authors == [draft.caller.name]:
            outcome = draft.amend(old, **terms).outcome
            return Filed(outcome if old.active else "proposed", old)
    elif draft.caller.name not in old.authors:
        old = draft.amend(old, None, True, authors=[*old.authors, draft.caller.name]).node
    return Filed("merged" if old.active else "proposed", old)


def _ask_the_owner(draft: Draft, new: Node, conflicts: Sequence[Node], replaces: Sequence[Node]) -> None:
    props = {
        "type": "conflict" if conflicts else "rule",
        "new": new.id,
        "against": [node.id for node in conflicts],
        "replaces": [node.id for node in replaces],
        "said": digest(new.text, *(node.text for node in conflicts)),
    }
    name = "settle a conflict" if conflicts else f"add a {'pinned' if new.props.get('pinned') else 'hot'} rule"
    draft.propose(Node(kind=Kind.PROPOSAL, scope=new.scope, key=new.id, name=name, props=props), new, *conflicts)
