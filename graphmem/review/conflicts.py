"""Reads a proposal about a statement against the brain as it is now, and carries out the owner's verdict on it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import zip_longest

from graphmem.core.context import Context
from graphmem.core.draft import Draft
from graphmem.errors import Conflict
from graphmem.model.nodes import Node, ProposalProps, Status, digest, is_kind
from graphmem.model.scopes import reach
from graphmem.pages.documents import rewritten
from graphmem.pages.model import DOCUMENTS
from graphmem.review.model import Verdict
from graphmem.statements import rules
from graphmem.statements.filing import CONFIRMED, is_temporary
from graphmem.statements.model import RULE
from graphmem.statements.updates import supersede
from graphmem.text.sentences import split_sentences

_OPENS_SENTENCE = r"(\A|\n\s*\n|^#.*\n|^[ \t]*[-*>] +|[.!?]\s+|[。！？]\s*)"
_ENDS_SENTENCE = r"(?:(?<=[.!?。！？])|(?=[ \t]*(?:\s*\Z|\n\s*[\n#*>-])))"


@dataclass(frozen=True)
class Known:
    """Holds a memory that a new statement clashes with. Of a page, `line` is the sentence that it clashes with."""

    node: Node
    line: str
    is_replaced: bool  # as a whole, if the owner keeps the new

    def mended(self, statement: str) -> str | None:
        """Return the page's text with a statement in place of the line.

        Return None if only a person can do that: the line is in a table, is part of a sentence, or stands twice.
        """
        line, text = self.line, self.node.text
        if not line or line[0] in "#|`" or text.count(line) != 1:
            return None
        stop = line[-1] if line[-1] in ".。" and statement[-1] not in ".!?。！？" else ""
        pattern = re.compile(_OPENS_SENTENCE + re.escape(line) + _ENDS_SENTENCE, re.MULTILINE)
        text, found = pattern.subn(lambda match: match[1] + statement + stop, text)
        return text if found else None


@dataclass(frozen=True)
class Dispute:
    """Holds a statement that the owner is asked about, and what it still clashes with."""

    new: Node | None
    known: list[Known]
    is_stale: bool  # one of the statements has been reworded since
    has_ended: bool  # it was a conflict, and all that it clashed with has gone

    @classmethod
    def of(cls, proposal: Node[ProposalProps], subjects: Mapping[str, Node]) -> "Dispute":
        """Read a proposal. What is no longer in force drops out, and so does a page that has lost the line."""
        props, new = proposal.props, subjects.get(proposal.props["new"])
        known, texts = [], [new.text if new else ""]
        for node_id, wanted in zip_longest(props["against"], props.get("lines", ())):
            node = subjects.get(node_id)
            texts.append(node.text if node and not wanted else "")
            lines = split_sentences(node.text) if node and wanted else ()
            line = next((each for each in lines if digest(each) == wanted), "")
            if node and node.active and not node.expired and (line or not wanted):
                known.append(Known(node, line, node_id in props["replaces"]))
        return cls(new, known, digest(*texts) != props["said"], bool(props["against"]) and not known)

    @property
    def is_open(self) -> bool:
        """Say whether there is still something to decide: the statement waits, or it is in force and still clashes."""
        new = self.new
        return bool(new and not new.expired and (new.status == Status.PROPOSED or (new.active and self.known)))

    @property
    def pages(self) -> list[Known]:
        """List the pages that would go on saying the old thing unless they are edited."""
        lasts = self.new and not is_temporary(self.new)
        return [each for each in self.known if lasts and each.node.kind in DOCUMENTS and not each.is_replaced]

    def settle(self, ctx: Context, draft: Draft, verdict: Verdict) -> list[str]:
        """Delete the statement, or put it in force in place of the known. Return the ids of pages that need editing."""
        assert self.new
        new = self.new
        if verdict == "reject":
            draft.amend(new, Status.DELETED)
            return []
        replaced = [each.node for each in self.known if each.is_replaced and verdict == "accept"]
        if is_kind(new, RULE):
            present = [draft.newest(rule) for rule in rules.stored_rules(ctx, reach(new.scope))]
            in_force = [rule for rule in present if rule.active and not rule.expired]
            if (going := rules.to_make_room(in_force, new, [old.id for old in replaced])) is not None:
                raise Conflict(f"Nothing was settled. {rules.full_advice(going)}")
        terms = {**CONFIRMED, "replaces": []} if verdict == "keep_both" else CONFIRMED
        new = draft.amend(new, Status.ACTIVE, props=terms).node
        for old in replaced:
            supersede(draft, new, old)
        to_edit = []
        for page in self.pages if verdict == "accept" else ():
            if (text := page.mended(new.text.strip())) and is_kind(page.node, *DOCUMENTS):
                draft.save(rewritten(ctx, page.node, text), was=page.node)
            else:
                to_edit.append(page.node.id)
        return to_edit
