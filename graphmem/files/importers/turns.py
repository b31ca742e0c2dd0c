"""Merge imported turns into the session log, around those that hooks captured as they were said."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from graphmem.core.context import Context
from graphmem.core.draft import Draft
from graphmem.files.importers.findings import Turn
from graphmem.files.importers.model import Brought, Intake, Omission, Standing
from graphmem.model.links import LinkType
from graphmem.model.nodes import Node, digest
from graphmem.sessions.log import Message, gist, session_node, turn_nodes, write_turns
from graphmem.sessions.masking import session_masker
from graphmem.sessions.model import MESSAGE, MessageProps, SessionProps
from graphmem.store.port import Filter


@dataclass(frozen=True)
class ImportedSession:
    """An imported session. Each turn goes with how many times its words had been said by then."""

    where: str
    node: Node[SessionProps]
    turns: Sequence[tuple[Node[MessageProps], int]]


def prepare_turns(ctx: Context, turns: Sequence[Turn], report: Intake) -> list[ImportedSession]:
    """Group turns by session, and make them into nodes.

    A turn is known by its words, because hosts give it a new id whenever they rewrite a session.
    """
    by_session: dict[str, dict[str, Turn]] = defaultdict(dict)
    for turn in (turn for turn in turns if turn.text):
        by_session[turn.session][digest(turn.role, turn.text, str(turn.nth))] = turn
    sessions = []
    for session_id, by_id in by_session.items():
        session, where = session_node(ctx, session_id), next(iter(by_id.values())).where
        messages = [Message(id=key, role=turn.role, content=turn.text, at=turn.at) for key, turn in by_id.items()]
        mask = session_masker(ctx, session_id, (each.content for each in messages), dry_run=True)
        nodes = [
            replace(node, props={**node.props, "imported": True}) for node in turn_nodes(ctx, session, messages, mask)
        ]
        if expired := len(messages) - len(nodes):
            report.left_out.append(Omission(where=where, cause="Turns older than `session_days`.", count=expired))
        sessions.append(
            ImportedSession(where, session, [(node, by_id[node.props["message_id"]].nth) for node in nodes])
        )
    return sessions


def save_turns(draft: Draft, sessions: Sequence[ImportedSession]) -> Intake:
    """Save the turns that the log lacks, and report how many of each session were new."""
    draft.load(session.node.address for session in sessions)
    items = [
        Brought(where=each.where, kind="turn", name=each.node.name, scope=each.node.scope, status=status, count=count)
        for each in sessions
        for status, count in _merge(draft, each).items()
    ]
    return Intake(agent=draft.caller.name, items=items)


def _merge(draft: Draft, session: ImportedSession) -> Counter[Standing]:
    before = draft.stored(session.node.address)
    held, purged = (_turns_of(draft, before), set(before.props.get("purged", ()))) if before else ([], set())
    keys, captured = {turn.key for turn in held}, Counter(_gist(turn) for turn in held if "imported" not in turn.props)

    def standing(turn: Node[MessageProps], nth: int) -> Standing:
        if turn.key in keys or nth <= captured[_gist(turn)]:
            return "unchanged"
        return "forgotten" if _gist(turn) in purged else "created"

    standings = [(turn, standing(turn, nth)) for turn, nth in session.turns]
    if new := [turn for turn, status in standings if status == "created"]:
        _insert(draft, session.node, held, new)
    return Counter(status for _, status in standings)


def _insert(
    draft: Draft, session: Node[SessionProps], held: list[Node[MessageProps]], new: list[Node[MessageProps]]
) -> None:
    """Insert new turns. What was said after the first of them is written again, so the session reads in order."""
    cut = len(held)
    while cut and held[cut - 1].created_at > new[0].created_at:
        cut -= 1
    draft.log.delete += [turn.id for turn in held[cut:]]
    later = [replace(turn, version=1) for turn in held[cut:]]
    merged = list(heapq.merge(later, new, key=lambda turn: turn.created_at))
    write_turns(draft, session, merged, after=held[:cut][-1:], place=held[cut - 1].props["place"] + 1 if cut else 0)


def _turns_of(draft: Draft, session: Node[SessionProps]) -> list[Node[MessageProps]]:
    ids = [link.target for link in draft.store.links([session.id], "out", [LinkType.HAS])]
    return sorted(draft.store.find(Filter(kinds=[MESSAGE], ids=ids)), key=lambda turn: turn.props["place"])


def _gist(turn: Node[MessageProps]) -> str:
    return gist(turn.props["role"], turn.text)
