"""What the owner has withdrawn since a backup was made, and so must not come back with it."""

from dataclasses import dataclass

from graphmem.changes.history import purged_ids
from graphmem.graph.nodes import Kind, Node
from graphmem.memory import passes
from graphmem.store.port import Filter, Jotting, Store


@dataclass(frozen=True)
class Withdrawals:
    """Read from the brain that a restore replaces. Ids are random, so none of it fits another brain's backup."""

    agents: dict[str, Node]
    purged: set[str]
    ended_passes: list[Jotting]

    @classmethod
    def read(cls, store: Store) -> "Withdrawals":
        changes = store.find(Filter(kinds=[Kind.CHANGE]), whole=False) if store.head().last_purge else []
        agents = {agent.id: agent for agent in store.find(Filter(kinds=[Kind.AGENT]))}
        return cls(agents, purged_ids(changes), passes.ended(store))

    def revoked_in(self, restored: Store) -> list[str]:
        """Name the restored agents whose token or invitation has since been ended."""
        return sorted(
            old.key
            for old in restored.find(Filter(kinds=[Kind.AGENT]))
            if old.active and (new := self.agents.get(old.id)) and _has_lost_a_secret(old, new)
        )

    def purged_in(self, restored: Store) -> list[str]:
        return [node.id for node in restored.find(Filter(ids=self.purged), whole=False)] if self.purged else []


def _has_lost_a_secret(old: Node, new: Node) -> bool:
    held = (name for name in ("token_hash", "code_hash") if old.props.get(name))
    return not new.active or any(old.props[name] != new.props.get(name) for name in held)
