"""What the service has promised, kept on the callers' side and held against what the store says."""

import secrets
import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from benchmarks.faults.audit import snapshots
from graphmem import Client
from graphmem.model.links import NAMED
from graphmem.model.nodes import Status, digest
from graphmem.pages.model import DOCUMENTS
from graphmem.sessions.model import MESSAGE
from graphmem.statements.model import RULE
from graphmem.store.port import Filter, Store

Facts = dict[tuple[object, ...], object]
"""By subject. What is not there is None."""


@dataclass(frozen=True)
class Write:
    """One request. `promises` hold once it is acknowledged; before that, all of them or none."""

    name: str
    send: Callable[[Client], object]
    promises: Facts
    key: str = field(default_factory=lambda: secrets.token_hex(8))


def page_facts(slug: str, version: int, text: str, status: str = Status.ACTIVE) -> Facts:
    return {("page", slug): (version, status, digest(text)), ("version", slug, version): digest(text)}


def facts_in(store: Store, since: int) -> Facts:
    """Versions and turns never change, so those up to `since` are left out."""
    pages = {page.id: page for page in store.find(Filter(kinds=DOCUMENTS))}
    turns = store.find(Filter(kinds=[MESSAGE], seq_after=since))
    return {
        **{("page", page.key): (page.version, page.status, digest(page.text)) for page in pages.values()},
        **{("version", old.key, old.version): digest(old.text) for old in snapshots(store, since)},
        **{
            ("link", pages[each.source].key, pages[each.target].key): True
            for each in store.links(pages, "out", [NAMED])
        },
        **{("turn", turn.props["message_id"]): turn.text for turn in turns},
        **{("rule", rule.id): rule.status for rule in store.find(Filter(kinds=[RULE]))},
    }


class Ledger:
    def __init__(self) -> None:
        self.acknowledged = self.landed_unanswered = self.vanished_unanswered = 0
        self._lock = threading.Lock()
        self._owed: Facts = {}
        self._unchecked: Facts = {}

    def acknowledge(self, write: Write) -> None:
        with self._lock:
            self.acknowledged += 1
            self._unchecked |= self._news(write)
            self._owed |= write.promises

    def check(self, facts: Facts, unanswered: Iterable[Write], *, everything: bool = False) -> list[str]:
        """`facts` are those since the last check, unless `everything`."""
        problems = [problem for write in unanswered for problem in self._settle(write, facts)]
        for subject in self._owed if everything else self._unchecked:
            if facts.get(subject) != self._owed[subject]:
                problems.append(f"Lost: {subject} is {facts.get(subject)}, not {self._owed[subject]}.")
        self._unchecked = {}
        return problems

    def _news(self, write: Write) -> Facts:
        return {subject: value for subject, value in write.promises.items() if self._owed.get(subject) != value}

    def _settle(self, write: Write, facts: Facts) -> Iterator[str]:
        if not (news := self._news(write)):
            return
        found = {subject: facts.get(subject) for subject in news}
        if found == news:
            self.landed_unanswered += 1
            self._owed |= news
        elif found == {subject: self._owed.get(subject) for subject in news}:
            self.vanished_unanswered += 1
        else:
            yield f"Half applied: {write.name} was to leave {news}, and left {found}."
