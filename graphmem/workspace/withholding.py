"""Taking back what a file once shared and now keeps private, from the earlier versions of its nodes too."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace

from graphmem.call import Call
from graphmem.changes.draft import Draft
from graphmem.graph.links import LinkType
from graphmem.graph.nodes import DOCUMENTS, Kind, Node, Status, digest
from graphmem.graph.scopes import is_private
from graphmem.memory.documents import rewritten
from graphmem.memory.record_lines import strike_from_records
from graphmem.memory.tool_listing import unlist_in_history
from graphmem.workspace.privacy import public_text

_SHINGLE = 8  # characters
_NOT_A_LETTER = re.compile(r"[\W_]+")


def withhold(call: Call, draft: Draft, nodes: Sequence[Node]) -> list[Node]:
    """Delete these nodes into the caller's private scope, which hides their history too. Return those that moved."""
    own = call.caller.own_scope
    shared = {each.id: each for node in nodes for each in (*_crystals(draft, node), node) if not is_private(each.scope)}
    for node in shared.values():
        kinds, (latest,) = DOCUMENTS if node.kind in DOCUMENTS else [node.kind], draft.latest([node.id])
        is_taken = any(draft.current((own, kind, node.key)) for kind in kinds)
        key = f"{node.key}-{digest(node.id)[:6]}" if is_taken else node.key
        draft.save(replace(latest, scope=own, key=key, status=Status.DELETED), was=latest, author=node.author)
    drop_copies(call, draft, list(shared.values()))
    return list(shared.values())


def drop_copies(call: Call, draft: Draft, nodes: Sequence[Node]) -> None:
    """Remove what daily records and tool memory have copied from these nodes."""
    strike_from_records(call, draft, *nodes)
    unlist_in_history(draft, *(node for node in nodes if node.kind == Kind.SKILL))


class Redaction:
    """Removes the lines that repeat `private` text, also in an earlier wording. The lines of `public` stay."""

    def __init__(self, call: Call, draft: Draft, private: str, public: str) -> None:
        self._call, self._draft, self._public = call, draft, set(public.split("\n"))
        self._private = {shingle for line in private.split("\n") for shingle in _shingles(line)}

    def apply(self, node: Node) -> bool:
        """Redact a saved node, its crystals and all their earlier versions. Return whether any held such text."""
        draft, found = self._draft, False
        nodes = draft.latest([each.id for each in (node, *_crystals(draft, node))])
        for touch in draft.store.links([each.id for each in nodes], "in", [LinkType.TOUCHED]):
            if "after" in touch.props and (version := self._redacted(Node.from_flat(json.loads(touch.props["after"])))):
                draft.log.link.append(replace(touch, props={"after": json.dumps(version.flat(), ensure_ascii=False)}))
                found = True
        for each in nodes:
            (latest,) = draft.latest([each.id])
            if latest.kind in DOCUMENTS and (redacted := self._redacted(latest)):
                draft.save(redacted, was=latest, author=latest.author)
        return found

    def _redacted(self, node: Node) -> Node | None:
        if is_private(node.scope):
            return None
        text = "\n".join(line for line in public_text(node.text).split("\n") if not self._repeats(line))
        if text == node.text:
            return None
        if node.kind not in DOCUMENTS:  # a gene or a skill that lacks some lines may not be valid
            return replace(node, scope=self._call.caller.own_scope)
        page = rewritten(self._call, replace(node, name=node.key) if self._repeats(node.name) else node, text)
        return replace(node, name=page.name, text=text, props=page.props)

    def _repeats(self, line: str) -> bool:
        shingles = set() if line in self._public else _shingles(line)
        return 2 * len(shingles & self._private) > len(shingles)


def _shingles(line: str) -> set[str]:
    letters = _NOT_A_LETTER.sub("", line).casefold()
    size = _SHINGLE if letters.isascii() else _SHINGLE // 2
    return {letters[start : start + size] for start in range(max(len(letters) - size, 0) + 1)} - {""}


def _crystals(draft: Draft, node: Node) -> list[Node]:
    """Find the crystals that were distilled from a page in the brain, and so quote it."""
    ids = [each.id for each in draft.names_before.crystals_of(node.key)] if node.kind in DOCUMENTS else []
    return [each for each in draft.latest(ids) if each.scope == node.scope and "origin" not in each.props]
