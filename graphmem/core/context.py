"""Defines the context of one call of an operation: who makes it, what it can read, and its one way to write."""

from collections.abc import Callable, Collection
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace
from functools import cache
from typing import TypedDict, Unpack, cast

from pydantic import BaseModel

from graphmem.core import history
from graphmem.core.cache import Memo
from graphmem.core.derivation import derive
from graphmem.core.draft import Draft
from graphmem.core.kinds import Kinds
from graphmem.core.name_index import NameIndex, Names
from graphmem.core.read_versions import ReadVersions
from graphmem.errors import Conflict, InvalidInput, Unavailable
from graphmem.gate.decision import Gate
from graphmem.language.llm import LanguageModel
from graphmem.model.nodes import CHANGE, ChangeProps, Node, Props, digest
from graphmem.model.scopes import Caller
from graphmem.model.wire import Reply
from graphmem.search.index import Index
from graphmem.settings import Settings
from graphmem.store.port import Batch, Filter, Head, Order, Store
from graphmem.text.markdown.document import Document, read_document


@dataclass(frozen=True)
class Retry:
    """Identifies a request that has an idempotency key, so that a repeat of it gets the first reply."""

    key: str
    request: str
    reply: type[BaseModel]


class FindOptions(TypedDict, total=False):
    """Lists the options of `Store.find`."""

    order: Order
    descending: bool
    limit: int | None
    offset: int
    whole: bool


class Hooks:
    """Lets the layers above add to every commit and purge. By itself it adds nothing."""

    def before_commit(self, ctx: "Context", draft: Draft) -> Callable[[], None] | None:
        """Add to the draft what follows from it, and return what is to be done once it has been committed."""

    def after_purge(self, ctx: "Context", ids: Collection[str]) -> list[str]:
        """Take these nodes out of what lies beside the store, and name the places where they may remain."""
        return []


@dataclass(frozen=True)
class Context:
    """Holds all that an operation needs for one call. It reads with `find` and writes with `commit`."""

    store: Store
    kinds: Kinds
    index: Index
    name_index: NameIndex
    gate: Gate
    llm: LanguageModel
    settings: Settings
    memo: Memo
    caller: Caller
    operation: str
    seen: ReadVersions
    retry: Retry | None = None
    read: Callable[[str], Document] = field(default_factory=lambda: cache(read_document))
    hooks: Hooks = field(default_factory=Hooks)

    def find(self, which: Filter[Props], **options: Unpack[FindOptions]) -> list[Node[Props]]:
        """Find nodes in the caller's scopes: those in play, or those of the filter's that the caller may use."""
        return self.store.find(self._scoped(which), **options)

    def count(self, which: Filter) -> dict[str, int]:
        """Count, by kind, the nodes that `find` would return."""
        return self.store.count(self._scoped(which))

    def find_everywhere(self, which: Filter[Props], **options: Unpack[FindOptions]) -> list[Node[Props]]:
        """Find nodes in every scope, private ones too. They must not reach the caller unchecked."""
        return self.store.find(which, **options)

    def count_everywhere(self, which: Filter) -> dict[str, int]:
        """Count, by kind, the nodes that `find_everywhere` would return."""
        return self.store.count(which)

    def _scoped(self, which: Filter[Props]) -> Filter[Props]:
        caller = self.caller
        return replace(
            which, scopes=caller.scopes if which.scopes is None else list(filter(caller.may_use, which.scopes))
        )

    def names(self) -> Names:
        """Return the index of the nodes' names as it stands now."""
        return self.name_index.at(self.store.head())

    def step(self, name: str, reply: type[BaseModel]) -> "Context":
        """Return a context for one of an operation's several commits, so that a repeated request finds each done."""
        return replace(self, retry=self.retry and Retry(f"{self.retry.key} {name}", self.retry.request, reply))

    def draft(self, head: Head, *, settled: bool = False) -> Draft:
        """Start an empty draft at this head."""
        return Draft(self.store, head, self.name_index.at(head, settled=settled), self.caller, self.read)

    def commit(self, plan: Callable[[Draft], Reply], *, dry_run: bool = False, bulk: bool = False) -> Reply:
        """Run `plan` and write what it drafted as one Change. A `bulk` write leaves its vectors to be filled in.

        The slow work (parsing, embedding, comparing) is done before the lock. Only if another write lands meanwhile is
        the plan run again under it, from warm caches, so a plan must do nothing but read and draft.
        """
        drafts: list[Draft] = []

        def recording_plan(draft: Draft) -> Reply:
            reply, drafts[:] = plan(draft), [draft]
            return reply

        with nullcontext() if dry_run else self.seen.committing():
            reply = self._commit(recording_plan, dry_run=dry_run, bulk=bulk)
            if drafts and not dry_run:
                with suppress(Unavailable):  # the write has landed; at worst, the caller's next one is refused
                    self.seen.note_written(drafts[0], bulk=bulk)
        return reply

    def _commit(self, plan: Callable[[Draft], Reply], *, dry_run: bool, bulk: bool) -> Reply:
        planned_at = self.store.head(settled=True)
        # Even a refusal, or "nothing to do", holds only if no write landed between the plan's reads.
        try:
            reply, batch, after_commit = self._plan_batch(plan, planned_at, embed=not bulk and not dry_run)
        except Exception as error:
            if dry_run or isinstance(error, Unavailable) or self._is_at(planned_at):
                raise
        else:
            if dry_run or (not batch.head and self._is_at(planned_at)):
                return reply

        def work(head: Head) -> Batch:
            nonlocal planned_at, reply, batch, after_commit
            if head.seq != planned_at.seq:
                planned_at, (reply, batch, after_commit) = head, self._plan_batch(plan, head, embed=not bulk)
            entries = batch.index if self.index.vectors_fit(head) else [replace(e, vector=None) for e in batch.index]
            return replace(batch, index=entries, head=batch.head and replace(batch.head, model=head.model))

        self.store.write(work)
        if any(entry.vector is None for entry in batch.index):
            self.index.fill_behind()
        if after_commit:
            after_commit()
        return reply

    def _is_at(self, head: Head) -> bool:
        return self.store.head(settled=True).seq == head.seq

    def _plan_batch(
        self, plan: Callable[[Draft], Reply], head: Head, *, embed: bool
    ) -> tuple[Reply, Batch, Callable[[], None] | None]:
        """Run a plan. Return its reply, all that is to be written, and what is to be done after that."""
        key = digest(self.caller.id, self.retry.key) if self.retry else ""
        if self.retry and (done := self.store.find(Filter(kinds=[CHANGE], keys=[key]))):
            return cast(Reply, _earlier_reply(done[0], self.retry)), Batch(), None
        draft = self.draft(head, settled=True)
        reply = plan(draft)
        if draft.empty:
            return reply, Batch(), None

        asked = set(draft.saved)
        after_commit = self.hooks.before_commit(self, draft)
        kept: ChangeProps = {"request": self.retry.request, "reply": reply.model_dump_json()} if self.retry else {}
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
        return reply, batch, after_commit


def _earlier_reply(change: Node[ChangeProps], retry: Retry) -> BaseModel:
    if "reply" not in change.props:
        raise Conflict("This request was carried out, and what it wrote has since been purged.")
    if change.props["request"] != retry.request:
        raise InvalidInput("This idempotency key was used for a different request. Use a new key for each.")
    return retry.reply.model_validate_json(change.props["reply"])
