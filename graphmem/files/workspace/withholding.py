"""Take back what a file once shared and now keeps private, from the earlier versions of its nodes too."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from graphmem.core.context import Context
from graphmem.core.draft import Draft
from graphmem.core.history import strike
from graphmem.files.provenance import kinds_sharing_keys
from graphmem.files.workspace.privacy import public_text
from graphmem.model.nodes import Node, Status, digest, is_kind
from graphmem.model.scopes import is_private
from graphmem.pages.documents import rewritten
from graphmem.pages.model import DOCUMENTS

_SHINGLE = 8  # characters
_NOT_A_LETTER = re.compile(r"[\W_]+")


def withhold(ctx: Context, draft: Draft, nodes: Sequence[Node]) -> list[Node]:
    """Delete these nodes into the caller's private scope, which hides their history too. Return those that moved."""
    own = ctx.caller.own_scope
    shared = {each.id: each for node in nodes for each in (*_crystals(draft, node), node) if not is_private(each.scope)}
    for node in shared.values():
        (latest,) = draft.latest([node.id])
        is_taken = any(draft.current((own, kind, node.key)) for kind in kinds_sharing_keys(node))
        key = f"{node.key}-{digest(node.id)[:6]}" if is_taken else node.key
        draft.save(replace(latest, scope=own, key=key, status=Status.DELETED), was=latest, author=node.author)
    return list(shared.values())


class Redaction:
    """Removes the lines that repeat `private` text, also in an earlier wording. The lines of `public` stay."""

    def __init__(self, ctx: Context, draft: Draft, private: str, public: str) -> None:
        self._ctx, self._draft, self._public = ctx, draft, set(public.split("\n"))
        self._private = {shingle for line in private.split("\n") for shingle in _shingles(line)}

    def apply(self, node: Node) -> None:
        """Redact a saved node, its crystals and all their earlier versions."""
        nodes = self._draft.latest([each.id for each in (node, *_crystals(self._draft, node))])
        strike(self._draft, nodes, partial(self._redacted, {each.id: each.version for each in nodes}))

    def _redacted(self, newest: dict[str, int], node: Node) -> Node:
        if is_private(node.scope):
            return node
        text = "\n".join(line for line in public_text(node.text).split("\n") if not self._repeats(line))
        if text == node.text:
            return node
        if not is_kind(node, *DOCUMENTS):  # a gene or a skill that lacks some lines may not be valid, so it is hidden
            return replace(node, scope=self._ctx.caller.own_scope) if node.version < newest[node.id] else node
        page = rewritten(self._ctx, replace(node, name=node.key) if self._repeats(node.name) else node, text)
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
    ids = [each.id for each in draft.names_before.summaries_of(node.key)] if node.kind in DOCUMENTS else []
    return [each for each in draft.latest(ids) if each.scope == node.scope and "origin" not in each.props]
