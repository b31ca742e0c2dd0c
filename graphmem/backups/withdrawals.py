"""Finds what the owner has purged, revoked or signed out since a backup was made, and so must not come back with it."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TypeGuard

from graphmem.agents import temporary_tokens
from graphmem.agents.model import AGENT, AgentProps
from graphmem.backups import disk
from graphmem.backups.copying import KEPT
from graphmem.errors import InvalidInput
from graphmem.home import Home
from graphmem.model.nodes import CHANGE, Node, is_kind
from graphmem.review import gate_log
from graphmem.store.port import Entry, Record, StateEntry


@dataclass
class Withdrawals:
    """Holds what was purged, revoked or signed out.

    Ids are random, so nothing that one brain has withdrawn fits the backup of another.
    """

    purged: set[str] = field(default_factory=set)
    agents: list[Node[AgentProps]] = field(default_factory=list)
    ended_tokens: list[StateEntry] = field(default_factory=list)

    @classmethod
    def read(cls, home: Home) -> "Withdrawals":
        """Read them from every brain that was replaced in this home, so that they outlast a second restore."""
        found = cls()
        for path in (home.folder / KEPT).glob("replaced-*"):
            with suppress(InvalidInput), disk.reading(path) as reader:
                for record in _unwrapped(reader.records()):
                    found._note(record)
        return found

    def are_of_brain(self, agents: Iterable[Node]) -> bool:
        """Say whether any of the replaced brains is the one that has these agents."""
        known = {(agent.id, agent.created_at) for agent in self.agents}  # the owner has the same id in every brain
        return any((agent.id, agent.created_at) in known for agent in agents)

    def revoked(self, agents: Iterable[Node[AgentProps]]) -> list[str]:
        """Name those of a backup's agents whose token or invitation has since been ended."""
        return sorted(old.key for old in agents if old.active and any(_ends(new, old) for new in self.agents))

    def _note(self, record: Record) -> None:
        if isinstance(record, Node) and is_kind(record, CHANGE):
            self.purged.update(record.props.get("purged", ()))
        elif isinstance(record, Node) and is_kind(record, AGENT):
            self.agents.append(record)
        elif _is_in_gate_log(record) and not record.data["text"]:
            self.purged.add(record.key)
        elif isinstance(record, StateEntry) and temporary_tokens.has_ended(record):
            self.ended_tokens.append(record)


def still_held(ids: Collection[str], records: Iterable[Record]) -> Iterator[str]:
    """Yield those of the purged ids that these records hold, as a node or as a text in the gate's log."""
    for record in _unwrapped(records) if ids else ():
        if isinstance(record, Node) and record.id in ids:
            yield record.id
        elif _is_in_gate_log(record) and record.key in ids and record.data["text"]:
            yield record.key


def _is_in_gate_log(record: Record) -> TypeGuard[StateEntry]:
    return isinstance(record, StateEntry) and record.namespace == gate_log.NAMESPACE


def _unwrapped(records: Iterable[Record]) -> Iterator[Record]:
    return (record.node if isinstance(record, Entry) else record for record in records)


def _ends(new: Node[AgentProps], old: Node[AgentProps]) -> bool:
    """Say whether a later version of an agent ends the token or the invitation of an earlier one."""
    if new.id != old.id or new.updated_at <= old.updated_at:
        return False
    held = (name for name in ("token_hash", "code_hash") if old.props.get(name))
    return not new.active or any(old.props.get(name) != new.props.get(name) for name in held)
