"""One call of an operation: who makes it, what it can reach, and its one way to write."""

from collections.abc import Callable, Collection
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace
from functools import cache
from typing import TypeVar, cast

from pydantic import BaseModel

from graphmem.changes import history
from graphmem.changes.derivation import derive
from graphmem.changes.directory import Directory, Names
from graphmem.changes.draft import Draft
from graphmem.changes.memo import Memo
from graphmem.changes.read_versions import ReadVersions
from graphmem.errors import Conflict, InvalidInput, Unavailable
from graphmem.gate.adviser import Adviser
from graphmem.gate.decision import Gate
from graphmem.graph.agents import Caller
from graphmem.graph.nodes import Kind, Node, digest
from graphmem.search.index import Index
from graphmem.settings import Settings
from graphmem.store.port import Batch, Filter, Head, Store
from graphmem.text.markdown import Document, read_document

Reply = TypeVar("Reply", bound=BaseModel)


@dataclass(frozen=True)
class Retry:
    """What tells a request from its repeat."""

    key: str
    request: str
    reply: type[BaseModel]


class Hooks:
    """What the layers above add to every commit and purge. By itself it adds nothing."""

    def before_commit(self, call: "Call", draft: Draft) -> Callable[[], None] | None:
        """Add to the draft what follows from it, and return what is to be done once it has been committed."""

    def after_purge(self, call: "Call", ids: Collection[str]) -> list[str]:
        """Take these nodes out of what lies beside the store, and name the places where they may remain."""
        return []


@dataclass(frozen=True)
class Call:
    store: Store
    index: Index
    directory: Directory
    gate: Gate
    adviser: Adviser
    settings: Settings
    memo: Memo
    caller: Caller
    operation: str
    seen: ReadVersions
    retry: Retry | None = None
    read: Callable[[str], Document] = field(default_factory=lambda: cache(read_document))
    hooks: Hooks = field(default_factory=Hooks)

    def names(self) -> Names:
        return self.directory.at(self.store.head())

    def step(self, name: str, reply: type[BaseModel]) -> "Call":
        """For one of the several commits of an operation, each of which a repeated request must find done."""
        return replace(self, retry=self.retry and Retry(f"{self.retry.key} {name}", self.retry.request, reply))

    def draft(self, head: Head, *, settled: bool = False) -> Draft:
        return Draft(self.store, head, self.directory.at(head, settled=settled), self.caller, self.read)

    def commit(self, plan: Callable[[Draft], Reply], *, dry_run: bool = False, bulk: bool = False) -> Reply:
        """Run `plan` and write what it drafted as one Change. A `bulk` write leaves its vectors to be filled in.

        The slow work (parsing, embedding, comparing) is done before the lock. Only if another write lands meanwhile is
        the plan run again under it, from warm caches, so a plan must do nothing but read and draft.
        """
        drafts: list[Draft] = []

        def noted(draft: Draft) -> Reply:
            reply, drafts[:] = plan(draft), [draft]
            return reply

        with nullcontext() if dry_run else self.seen.committing():
            reply = self._commit(noted, dry_run=dry_run, bulk=bulk)
            if drafts and not dry_run:
                with suppress(Unavailable):  # the write has landed; at worst, the caller's next one is refused
                    self.seen.note_written(drafts[0], bulk=bulk)
        return reply

    def _commit(self, plan: Callable[[Draft], Reply], *, dry_run: bool, bulk: bool) -> Reply:
        rehearsed = self.store.head(settled=True)
        # Even a refusal, or "nothing to do", holds only if no write landed between the plan's reads.
        try:
            reply, batch, then = self._rehearse(plan, rehearsed, embed=not bulk and not dry_run)
        except Exception as error:
            if dry_run or isinstance(error, Unavailable) or self._is_at(rehearsed):
                raise
        else:
            if dry_run or (not batch.head and self._is_at(rehearsed)):
                return reply

        def work(head: Head) -> Batch:
            nonlocal rehearsed, reply, batch, then
            if head.seq != rehearsed.seq:
                rehearsed, (reply, batch, then) = head, self._rehearse(plan, head, embed=not bulk)
            entries = batch.index if self.index.vectors_fit(head) else [replace(e, vector=None) for e in batch.index]
            return replace(batch, index=entries, head=batch.head and replace(batch.head, model=head.model))

        self.store.write(work)
        if any(entry.vector is None for entry in batch.index):
            self.index.fill_behind()
        if then:
            then()
        return reply

    def _is_at(self, head: Head) -> bool:
        return self.store.head(settled=True).seq == head.seq

    def _rehearse(
        self, plan: Callable[[Draft], Reply], head: Head, *, embed: bool
    ) -> tuple[Reply, Batch, Callable[[], None] | None]:
        key = digest(self.caller.id, self.retry.key) if self.retry else ""
        if self.retry and (done := self.store.find(Filter(kinds=[Kind.CHANGE], keys=[key]))):
            return cast(Reply, _earlier_reply(done[0], self.retry)), Batch(), None
        draft = self.draft(head, settled=True)
        reply = plan(draft)
        if draft.empty:
            return reply, Batch(), None

        asked = set(draft.saved)
        then = self.hooks.before_commit(self, draft)
        kept = {"request": self.retry.request, "reply": reply.model_dump_json()} if self.retry else {}
        change, change_links = history.record(draft, self.operation, key, kept, asked)
        derived, (unlinked, linked) = derive(draft), draft.final_links()
        nodes = [*draft.saved.values(), *derived.put, *draft.log.put]
        batch = Batch(
            delete=[*draft.purged, *derived.delete, *draft.log.delete],
            unlink=[*derived.unlink, *draft.log.unlink, *unlinked],
            put=[*nodes, change, *history.without_purged(draft)],
            link=[*derived.link, *draft.log.link, *linked, *change_links],
            index=self.index.entries(nodes, embed=embed),
            head=replace(head, seq=draft.seq, last_purge=draft.seq if draft.purged else head.last_purge),
        )
        return reply, batch, then


def _earlier_reply(change: Node, retry: Retry) -> BaseModel:
    if "reply" not in change.props:
        raise Conflict("This request was carried out, and what it wrote has since been purged.")
    if change.props["request"] != retry.request:
        raise InvalidInput("This idempotency key was used for a different request. Use a new key for each.")
    return retry.reply.model_validate_json(change.props["reply"])
