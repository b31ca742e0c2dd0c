"""The daily compaction and its schedule. Each step looks at what is new since it last ran, and is safe to repeat."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import date, datetime, timedelta
from functools import partial
from typing import Any

from pydantic import BaseModel, Field

from graphmem.agents.accounts import as_caller
from graphmem.agents.model import AGENT
from graphmem.core.context import Context
from graphmem.core.draft import Draft
from graphmem.core.operation import operation
from graphmem.errors import GraphmemError, Unavailable
from graphmem.experience.compaction import removals
from graphmem.experience.compaction.day_summary import COMPACT, Account, accounts
from graphmem.experience.compaction.removals import Removal, Tidied
from graphmem.experience.compaction.repeats import STATEMENTS, is_statement, merges
from graphmem.experience.compaction.slimming import candidates, no_longer_said, restorings, slimmings
from graphmem.experience.promotion import promote
from graphmem.experience.revision import catch_up
from graphmem.experience.tasks import end_idle_tasks
from graphmem.experience.traces import fade
from graphmem.files.model import RECEIPT
from graphmem.genes.model import GENE
from graphmem.model.arguments import DryRun
from graphmem.model.nodes import Node, Status, now, stamp
from graphmem.model.scopes import OWNER, SHARED, SYSTEM, is_private
from graphmem.pages.daily_records import note_in_record, record_slug, today
from graphmem.pages.model import CRYSTAL, PAGE
from graphmem.skills.model import SKILL
from graphmem.skills.tool_memory import sync_tools
from graphmem.statements.model import RULE
from graphmem.store.port import Batch, Filter, Head, Store

_KEY = "compaction"
_LEASE = timedelta(minutes=15)

State = Mapping[str, Any]


def claim(store: Store) -> bool:
    """True for one worker, once a day. If that worker dies, another has its turn when the lease ends."""

    def lease(state: State) -> State:
        return {"leased_until": stamp(now() + _LEASE)} if _is_due(state) else {}

    return _is_due(_stored(store).props) and _update(store, lease)


def read_cursors(store: Store) -> State:
    """For each step, the last Change that it has dealt with."""
    return _stored(store).props


def advance(store: Store, step: str, seq: int) -> None:
    _update(store, lambda state: {step: seq} if seq > state.get(step, 0) else {})


def finish(store: Store, day: str) -> None:
    _update(store, lambda state: {"day": day, "leased_until": ""})


def _is_due(state: State) -> bool:
    """A clock that was once far ahead does not hold it up."""
    leased = stamp(now()) < state.get("leased_until", "") <= stamp(now() + 2 * _LEASE)
    return state.get("day") != str(today()) and not leased


def _stored(store: Store) -> Node:
    for node in store.find(Filter(kinds=[RECEIPT], keys=[_KEY], scopes=[SYSTEM])):
        return node
    return Node(kind=RECEIPT, scope=SYSTEM, key=_KEY, name=_KEY, version=0)


def _update(store: Store, edit: Callable[[State], State]) -> bool:
    """Under the write lock, but as no Change: a quiet day leaves none."""
    edits: State = {}

    def work(head: Head) -> Batch:
        nonlocal edits
        node = _stored(store)
        edits = edit(node.props)
        return Batch(put=[replace(node, version=node.version + 1, props={**node.props, **edits})] if edits else [])

    store.write(work)
    return bool(edits)


log = logging.getLogger(__name__)

Step = Callable[[int], object]
"""Given the last Change that it has dealt with."""


class Recorded(BaseModel):
    day: date
    scope: str
    slug: str | None = None
    change: int | None = None


class Failure(BaseModel):
    step: str
    scope: str | None
    cause: str


class Compacted(BaseModel):
    dry_run: bool
    started_at: datetime = Field(description="With `agent`, what `undo` takes to undo the whole run.")
    agent: str
    tidied: list[Tidied] = []
    records: list[Recorded] = []
    failed: list[Failure] = Field(default=[], description="The next run tries these again.")
    changes: list[int] = Field(default=[], description="The numbers of the Changes in `tidied` and `records`.")


@operation("POST /v1/compact", "owner")
def compact(ctx: Context, *, dry_run: DryRun = False) -> Compacted:
    """Do the daily upkeep now: expire rules, merge repeats, slim long-term memory and write the daily record."""
    return _Run(replace(ctx, operation=COMPACT, retry=None), dry_run).whole()


def compact_if_due(ctx: Context) -> Compacted | None:
    """Compact, unless that is done for today or another worker is at it: to find that out takes one read."""
    return compact.run(ctx) if claim(ctx.store) else None


class _Run:
    def __init__(self, ctx: Context, dry_run: bool) -> None:
        self.ctx, self.store, self.dry_run = ctx, ctx.store, dry_run
        self.reply = Compacted(dry_run=dry_run, started_at=now(), agent=ctx.caller.name)
        self.step = ""
        self.gone: set[str] = set()
        self.unfinished: set[str] = set()
        found = self.store.find(Filter(kinds=[AGENT], statuses=[Status.ACTIVE]))
        self.agents = {caller.own_scope: caller for caller in map(as_caller, found)}

    def whole(self) -> Compacted:
        day, cursors = today(), read_cursors(self.store)
        without_dry_run: dict[str, Step] = {
            "end idle tasks": lambda _: end_idle_tasks(self.ctx),
            "review experience": lambda _: self.review_experience(),
            "fade traces": lambda _: fade(self.ctx),
            "promote strategies": lambda _: promote(self.ctx),
            "sync tools": self.sync_tools,
            "withdraw proposals": lambda _: self.withdraw(),
        }
        steps: dict[str, Step] = {
            **({} if self.dry_run else without_dry_run),
            "expire rules": lambda _: self.expire(),
            "merge repeats": self.merge,
            "slim long-term memory": self.slim,
            "write the daily record": self.record,
        }
        for step, work in steps.items():
            self.step = step
            with self.apart():
                cursor, reached = re.sub(r"\W", "_", self.step), self.store.head(settled=True).seq
                work(cursors.get(cursor, 0))
                if not self.dry_run and self.step not in self.unfinished:
                    advance(self.store, cursor, reached)
        if not self.dry_run:
            finish(self.store, str(day))
        done: list[Tidied | Recorded] = [*self.reply.tidied, *self.reply.records]
        return self.reply.model_copy(update={"changes": sorted(each.change for each in done if each.change)})

    def review_experience(self) -> None:
        for scope in self.agents:
            with self.apart(scope):
                catch_up(replace(self.ctx, caller=self.agents[scope]))

    def sync_tools(self, since: int) -> None:
        skills = self.store.find(Filter(kinds=[SKILL], seq_after=since), whole=False)
        for call, skill in self.each({skill.scope: skill for skill in skills}.values()):
            if sync_tools(call, [skill.scope]).failed:
                self.fail(skill.scope, "Tool memory is behind its skills. Today's daily record says why.")

    def withdraw(self) -> None:
        for call, proposal in self.each(removals.waiting(self.store)):
            with self.apart(proposal.scope):
                removals.withdraw_outdated(call, proposal)

    def expire(self) -> None:
        def ending(ctx: Context, rule: Node) -> Iterator[Removal]:
            ended = datetime.fromisoformat(rule.props["expires_at"]).astimezone()
            yield Removal("expired", rule, replace(rule, status=Status.SUPERSEDED), f"it ended on {ended.date()}")

        rules = self.store.find(Filter(kinds=[RULE], statuses=[Status.ACTIVE]))
        self.tidy([rule for rule in rules if rule.expired and not removals.is_spared(self.store, rule)], ending)

    def merge(self, since: int) -> None:
        self.tidy(filter(is_statement, self.new(STATEMENTS, since)), lambda _, node: merges(self.ctx, node, self.gone))

    def slim(self, since: int) -> None:
        self.tidy(no_longer_said(self.store, since), partial(restorings, since))
        self.tidy(candidates(self.store, self.new([PAGE, RULE, GENE, CRYSTAL], since)), slimmings)

    def record(self, since: int) -> None:
        for account in accounts(self.store, self.ctx.kinds, since):
            with self.apart(account.scope):
                call = self.acting_in(account.scope) or self.ctx
                written = call.commit(partial(_write, call, account), dry_run=self.dry_run, bulk=True)
                if written.slug and self.ctx.caller.may_use(account.scope):
                    self.reply.records.append(written.model_copy(update={"change": None} if self.dry_run else {}))

    def tidy(self, nodes: Iterable[Node], find: Callable[[Context, Node], Iterable[Removal]]) -> None:
        for call, node in self.each(nodes):
            with self.apart(node.scope):
                for removal in find(call, node) if node.id not in self.gone else ():
                    if tidied := removals.carry_out(call, removal, dry_run=self.dry_run):
                        self.gone.add(tidied.id)
                        self.reply.tidied += [tidied] if self.ctx.caller.may_use(node.scope) else []

    def new(self, kinds: Sequence[str], since: int) -> list[Node]:
        active, freed = Filter(kinds=kinds, statuses=[Status.ACTIVE]), removals.no_longer_in_question(self.store, since)
        found = self.store.find(replace(active, seq_after=since), order="seq", whole=False)
        return found + [node for node in self.store.find(replace(active, ids=freed), whole=False) if node.seq <= since]

    def each(self, nodes: Iterable[Node]) -> Iterator[tuple[Context, Node]]:
        return ((call, node) for node in nodes if (call := self.acting_in(node.scope)))

    def acting_in(self, scope: str) -> Context | None:
        """A private scope is its agent's to change, and rests while that agent is revoked."""
        if self.ctx.caller.may_use(scope):
            return self.ctx
        caller = self.agents.get(scope if is_private(scope) else f"agent:{OWNER}")
        return replace(self.ctx, caller=caller) if caller else None

    @contextmanager
    def apart(self, scope: str | None = None) -> Iterator[None]:
        """A failure costs only what failed. Outside one scope, its words may be about anyone's memory."""
        try:
            yield
        except Exception as error:
            may_tell = isinstance(error, GraphmemError if scope else Unavailable)
            cause = str(error) if may_tell else f"An unexpected {type(error).__name__}."
            if self.fail(scope, cause):
                log.warning("The compaction could not %s. %s", self.step, cause, exc_info=not may_tell)
            self.record_failure(scope or SHARED, cause)

    def record_failure(self, scope: str, cause: str) -> None:
        """The service's runs have no other reader."""
        account = Account(today(), scope, {"Failed in compaction": [f"Could not {self.step}. {cause}"]})
        if call := self.acting_in(scope):
            with suppress(GraphmemError):
                call.commit(partial(_write, call, account), dry_run=self.dry_run, bulk=True)

    def fail(self, scope: str | None, cause: str) -> bool:
        """Whether it is news, and the caller's to know."""
        self.unfinished.add(self.step)
        failure = Failure(step=self.step, scope=scope, cause=cause)
        if is_news := self.ctx.caller.may_use(scope or SHARED) and failure not in self.reply.failed:
            self.reply.failed.append(failure)
        return is_news


def _write(ctx: Context, account: Account, draft: Draft) -> Recorded:
    for section, lines in account.sections.items():
        note_in_record(ctx, draft, account.day, section, lines, account.scope)
    written = {} if draft.empty else {"slug": record_slug(draft, account.day, account.scope), "change": draft.seq}
    return Recorded.model_validate({"day": account.day, "scope": account.scope, **written})
