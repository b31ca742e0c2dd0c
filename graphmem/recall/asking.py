"""What a recall asks of each of its sources, and the one search that they share."""

import threading
from dataclasses import dataclass, field
from datetime import datetime

from graphmem.call import Call
from graphmem.graph.nodes import EXPERIENCE, Kind, Node
from graphmem.memory.experience import own
from graphmem.search.seeds import Seed, find_seeds, widening

POOL = 15
_CANDIDATES: dict[str, int] = {
    Kind.CHUNK: next(widening(POOL)),
    Kind.GUIDELINE: 48,
    **dict.fromkeys((Kind.RULE, *EXPERIENCE), POOL),
    **dict.fromkeys((Kind.TRACE, Kind.EPISODE), 20),
}


@dataclass(frozen=True)
class Ask:
    call: Call
    text: str
    budget: int
    as_of: datetime | None
    session_id: str | None = None
    _found: dict[str, list[Seed]] = field(default_factory=dict, init=False)
    _searching: threading.Lock = field(default_factory=threading.Lock, init=False)

    def seeds(self, kind: Kind) -> list[Seed]:
        """Active ones. The first source to ask searches for them all."""
        call = self.call
        with self._searching:
            if not self._found:
                kinds, scopes = list(_CANDIDATES), call.caller.scopes
                self._found.update(
                    find_seeds(call.index, self.text, kinds, scopes, limit=_CANDIDATES, store=call.store)
                )
        return self._found[kind]

    def own(self, kind: Kind) -> list[Node]:
        """All of the caller's that are active, oldest first. For the kinds that seldom change."""
        call = self.call
        return call.memo.of(call.store.head(), [kind], ("own", kind, call.caller.own_scope), lambda: own(call, kind))
