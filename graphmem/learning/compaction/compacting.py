"""The daily compaction. Each step looks at what is new since it last went through, and is safe to repeat."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import date, datetime
from functools import partial

from pydantic import BaseModel, Field

from graphmem.call import Call
from graphmem.changes.draft import Draft
from graphmem.errors import GraphmemError, Unavailable
from graphmem.graph.agents import OWNER
from graphmem.graph.nodes import Kind, Node, Status, now
from graphmem.graph.scopes import SHARED, is_private
from graphmem.learning.compaction import removals, schedule
from graphmem.learning.compaction.day_account import COMPACT, Account, accounts
from graphmem.learning.compaction.removals import Removal, Tidied
from graphmem.learning.compaction.repeats import STATEMENTS, is_statement, merges
from graphmem.learning.compaction.slimming import candidates, no_longer_said, restorings, slimmings
from graphmem.learning.experience.fading import fade
from graphmem.learning.experience.following import catch_up
from graphmem.learning.idleness import end_idle_tasks
from graphmem.learning.promotion.promoting import promote
from graphmem.memory import agents
from graphmem.memory.arguments import DryRun
from graphmem.memory.daily_records import note_in_record, record_slug, today
from graphmem.memory.tool_memory import sync_tools
from graphmem.operation import operation
from graphmem.store.port import Filter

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
def compact(call: Call, *, dry_run: DryRun = False) -> Compacted:
    """Do the daily upkeep now: expire rules, merge repeats, slim long-term memory and write the daily record."""
    return _Run(replace(call, operation=COMPACT, retry=None), dry_run).whole()


def compact_if_due(call: Call) -> Compacted | None:
    """Compact, unless that is done for today or another worker is at it: to find that out takes one read."""
    return compact.run(call) if schedule.claim(call.store) else None


class _Run:
    def __init__(self, call: Call, dry_run: bool) -> None:
        self.call, self.store, self.dry_run = call, call.store, dry_run
        self.reply = Compacted(dry_run=dry_run, started_at=now(), agent=call.caller.name)
        self.step = ""
        self.gone: set[str] = set()
        self.unfinished: set[str] = set()
        found = self.store.find(Filter(kinds=[Kind.AGENT], statuses=[Status.ACTIVE]))
        self.agents = {caller.own_scope: caller for caller in map(agents.as_caller, found)}

    def whole(self) -> Compacted:
        day, cursors = today(), schedule.cursors(self.store)
        without_dry_run: dict[str, Step] = {
            "end idle tasks": lambda _: end_idle_tasks(self.call),
            "review experience": lambda _: self.review_experience(),
            "fade traces": lambda _: fade(self.call),
            "promote strategies": lambda _: promote(self.call),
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
                    schedule.advance(self.store, cursor, reached)
        if not self.dry_run:
            schedule.finish(self.store, str(day))
        done: list[Tidied | Recorded] = [*self.reply.tidied, *self.reply.records]
        return self.reply.model_copy(update={"changes": sorted(each.change for each in done if each.change)})

    def review_experience(self) -> None:
        for scope in self.agents:
            with self.apart(scope):
                catch_up(replace(self.call, caller=self.agents[scope]))

    def sync_tools(self, since: int) -> None:
        skills = self.store.find(Filter(kinds=[Kind.SKILL], seq_after=since), whole=False)
        for call, skill in self.each({skill.scope: skill for skill in skills}.values()):
            if sync_tools(call, [skill.scope]).failed:
                self.fail(skill.scope, "Tool memory is behind its skills. Today's daily record says why.")

    def withdraw(self) -> None:
        for call, proposal in self.each(removals.waiting(self.store)):
            with self.apart(proposal.scope):
                removals.withdraw_outdated(call, proposal)

    def expire(self) -> None:
        def ending(call: Call, rule: Node) -> Iterator[Removal]:
            ended = datetime.fromisoformat(rule.props["expires_at"]).astimezone()
            yield Removal("expired", rule, replace(rule, status=Status.SUPERSEDED), f"it ended on {ended.date()}")

        rules = self.store.find(Filter(kinds=[Kind.RULE], statuses=[Status.ACTIVE]))
        self.tidy([rule for rule in rules if rule.expired and not removals.is_spared(self.store, rule)], ending)

    def merge(self, since: int) -> None:
        self.tidy(
            filter(is_statement, self.new(STATEMENTS, since)), lambda _, node: merges(self.store, node, self.gone)
        )

    def slim(self, since: int) -> None:
        self.tidy(no_longer_said(self.store, since), partial(restorings, since))
        self.tidy(candidates(self.store, self.new([Kind.PAGE, Kind.RULE, Kind.GENE, Kind.CRYSTAL], since)), slimmings)

    def record(self, since: int) -> None:
        for account in accounts(self.store, since):
            with self.apart(account.scope):
                call = self.acting_in(account.scope) or self.call
                written = call.commit(partial(_write, call, account), dry_run=self.dry_run, bulk=True)
                if written.slug and self.call.caller.may_use(account.scope):
                    self.reply.records.append(written.model_copy(update={"change": None} if self.dry_run else {}))

    def tidy(self, nodes: Iterable[Node], find: Callable[[Call, Node], Iterable[Removal]]) -> None:
        for call, node in self.each(nodes):
            with self.apart(node.scope):
                for removal in find(call, node) if node.id not in self.gone else ():
                    if tidied := removals.carry_out(call, removal, dry_run=self.dry_run):
                        self.gone.add(tidied.id)
                        self.reply.tidied += [tidied] if self.call.caller.may_use(node.scope) else []

    def new(self, kinds: Sequence[str], since: int) -> list[Node]:
        active, freed = Filter(kinds=kinds, statuses=[Status.ACTIVE]), removals.no_longer_in_question(self.store, since)
        found = self.store.find(replace(active, seq_after=since), order="seq", whole=False)
        return found + [node for node in self.store.find(replace(active, ids=freed), whole=False) if node.seq <= since]

    def each(self, nodes: Iterable[Node]) -> Iterator[tuple[Call, Node]]:
        return ((call, node) for node in nodes if (call := self.acting_in(node.scope)))

    def acting_in(self, scope: str) -> Call | None:
        """A private scope is its agent's to change, and rests while that agent is revoked."""
        if self.call.caller.may_use(scope):
            return self.call
        caller = self.agents.get(scope if is_private(scope) else f"agent:{OWNER}")
        return replace(self.call, caller=caller) if caller else None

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
        if is_news := self.call.caller.may_use(scope or SHARED) and failure not in self.reply.failed:
            self.reply.failed.append(failure)
        return is_news


def _write(call: Call, account: Account, draft: Draft) -> Recorded:
    for section, lines in account.sections.items():
        note_in_record(call, draft, account.day, section, lines, account.scope)
    written = {} if draft.empty else {"slug": record_slug(draft, account.day, account.scope), "change": draft.seq}
    return Recorded.model_validate({"day": account.day, "scope": account.scope, **written})
