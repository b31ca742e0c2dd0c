"""A state machine that sends the same operations to each store and to the model. All must answer alike."""

from collections import Counter
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from itertools import product
from typing import Any

import hypothesis
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule, run_state_machine_as_test

from benchmarks.faults import Broken, demand_none
from benchmarks.faults.audit import at_rest, audit
from benchmarks.faults.model import Model
from benchmarks.faults.values import Memory, Text, Who
from graphmem import Brain, GraphmemError

Opener = Callable[[], AbstractContextManager[Brain]]
"""Gives an empty brain."""

SLUGS, WORDS, TAGS, GENES = ("alpha", "bravo", "值班表"), ("quartz", "walrus", "部署"), ("red", "蓝"), ("Tidy", "Check")
CALLERS = [Who(name, project) for name in ("owner", "ana", "bo") for project in (None, "billing")]

callers, slugs, words, tags, genes = map(st.sampled_from, (CALLERS, SLUGS, WORDS, TAGS, GENES))
texts = st.builds(Text, words, slugs, tags)
widths = st.sampled_from([-1, 0, 1])  # which of the caller's scopes
recently = st.integers(0, 5)


def _changed(reply: Any) -> tuple[str, int]:
    return reply.status, reply.version


def _links(reply: Any) -> list[tuple[str, ...]]:
    return sorted((link.from_slug, link.to_slug, link.link_type) for link in reply.links)


def _gene(name: str, word: str) -> dict[str, object]:
    return {"name": name, "signals": [f"{word} is due", "the week ends"], "strategy": word, "constraints": ["Haste"]}


# For each method of the model: the same asked of a brain, with its reply cut down to what the model says.
_ASKING: dict[str, Callable[..., object]] = {
    "put_page": lambda brain, slug, text, scope, expected: _changed(
        brain.put_page(slug, str(text), scope=scope, expect_version=expected)
    ),
    "delete_page": lambda brain, slug: _changed(brain.delete_page(slug)),
    "restore_page": lambda brain, slug: _changed(brain.restore_page(slug)),
    "revert_version": lambda brain, slug, version: _changed(brain.revert_version(slug, version)),
    "add_tag": lambda brain, slug, tag: _changed(brain.add_tag(slug, tag)),
    "remove_tag": lambda brain, slug, tag: _changed(brain.remove_tag(slug, tag)),
    "add_link": lambda brain, source, target: brain.add_link(source, target, "cites").status,
    "remove_link": lambda brain, source, target: brain.remove_link(source, target, "cites").status,
    "purge_page": lambda brain, slug, scope: brain.purge_page(slug, scope=scope).scope,
    "delete_gene": lambda brain, name: brain.delete_gene(name),
    "put_genes": lambda brain, name, word, scope: brain.put_genes([_gene(name, word)], scope=scope).genes[0],
    "undo": lambda brain, seq: (len((reply := brain.undo(seq)).undone), len(reply.kept)),
    "get_page": lambda brain, slug: ((page := brain.get_page(slug)).scope, page.version, page.content, page.tags),
    "get_versions": lambda brain, slug: [
        (old.content, old.status) for old in brain.get_versions(slug, limit=500).versions
    ],
    "get_links": lambda brain, slug: _links(brain.get_links(slug)),
    "get_backlinks": lambda brain, slug: _links(brain.get_backlinks(slug)),
    "list_pages": lambda brain, tag: sorted((page.slug, page.scope) for page in brain.list_pages(tag=tag).pages),
    "search": lambda brain, word: sorted((hit.slug, hit.scope) for hit in brain.search(word).results),
    "list_genes": lambda brain: sorted((g.name, g.scope, g.version, g.strategy) for g in brain.list_genes().genes),
    "list_proposals": lambda brain: sorted((p.author, p.scope, p.stale) for p in brain.list_proposals().proposals),
    "changes": lambda brain: [(change.seq, change.agent) for change in brain.changes(limit=1000).changes],
}


class Machine(RuleBasedStateMachine):
    def __init__(self, openers: list[Opener], tally: Counter[tuple[str, str]]) -> None:
        super().__init__()
        self.opened, self.tally, self.has_failed = ExitStack(), tally, False
        self.brains = [self.opened.enter_context(opener()) for opener in openers]
        for brain, name in product(self.brains, ("ana", "bo")):
            brain.add_agent(name)
        self.model = Model(seq=at_rest(self.brains[0], lambda call, head: head.seq))
        self.proposals: dict[Memory, dict[Brain, str]] = {}

    def teardown(self) -> None:
        with self.opened:
            if not self.has_failed:
                for who in CALLERS[1::2]:
                    self.look_around(who)
                demand_none([problem for brain in self.brains for problem in at_rest(brain, audit)])

    def compare(self, who: Who, operation: str, *arguments: object) -> None:
        self.has_failed = True
        due = _outcome(self.model.perform, who, operation, *arguments)
        for brain in self.brains:
            if (told := _outcome(self._ask, brain, who, operation, *arguments)) != due:
                raise Broken(f"{operation}{arguments} by {who}: {brain.where} says {told}, and the model {due}.")
        self.has_failed = False
        self.tally[operation, due.__name__ if isinstance(due, type) else "ok"] += 1

    def _ask(self, brain: Brain, who: Who, operation: str, *arguments: Any) -> object:
        acting = brain.acting(who.name, project=who.project)
        if operation == "settle_proposals":
            settled = acting.settle_proposals([self.proposals[arguments[0]][brain]], arguments[1])
            return next(name for name, ids in settled if ids)
        reply: Any = _ASKING[operation](acting, *arguments)
        if operation not in ("put_genes", "delete_gene"):
            return reply
        if reply.proposal:
            self.proposals.setdefault(self.model.last_written, {})[brain] = reply.proposal
        return reply.status

    @initialize(first=st.tuples(texts, texts, texts))
    def write_the_first_pages(self, first: tuple[Text, ...]) -> None:
        for slug, text in zip(SLUGS, first, strict=True):
            self.compare(CALLERS[0], "put_page", slug, text, None, None)

    @rule(
        who=callers, slug=slugs, text=texts, width=st.none() | widths, expected=st.sampled_from([None] * 4 + [0, 1, 2])
    )
    def put_page(self, who: Who, slug: str, text: Text, width: int | None, expected: int | None) -> None:
        self.compare(who, "put_page", slug, text, None if width is None else who.scopes[width], expected)

    @rule(who=callers, slug=slugs, operation=st.sampled_from(["delete_page", "restore_page"]))
    def delete_or_restore(self, who: Who, slug: str, operation: str) -> None:
        self.compare(who, operation, slug)

    @rule(who=callers, slug=slugs, version=st.integers(1, 3))
    def revert(self, who: Who, slug: str, version: int) -> None:
        self.compare(who, "revert_version", slug, version)

    @rule(who=callers, slug=slugs, tag=tags, operation=st.sampled_from(["add_tag", "remove_tag"]))
    def tag(self, who: Who, slug: str, tag: str, operation: str) -> None:
        self.compare(who, operation, slug, tag)

    @rule(who=callers, ends=st.permutations(SLUGS))
    def link(self, who: Who, ends: list[str]) -> None:
        self.compare(who, "add_link", *ends[:2])

    @precondition(lambda self: self.model.links)
    @rule(who=callers, which=recently)
    def unlink(self, who: Who, which: int) -> None:
        links = sorted((source.key, target.key) for source, target in self.model.links)
        self.compare(who, "remove_link", *links[which % len(links)])

    @rule(by=st.sampled_from(["owner", "owner", "ana"]), whose=callers, slug=slugs, width=widths)
    def purge(self, by: str, whose: Who, slug: str, width: int) -> None:
        self.compare(Who(by), "purge_page", slug, whose.scopes[width])

    @rule(who=callers, back=recently, by_its_author=st.booleans())
    def undo(self, who: Who, back: int, by_its_author: bool) -> None:
        seq = max(self.model.seq - back, min(self.model.log))
        self.compare(Who(self.model.log[seq].by) if by_its_author else who, "undo", seq)

    @rule(who=callers, name=genes, word=words, width=widths)
    def put_gene(self, who: Who, name: str, word: str, width: int) -> None:
        self.compare(who, "put_genes", name, word, who.scopes[width])

    @rule(who=callers, name=genes)
    def delete_gene(self, who: Who, name: str) -> None:
        self.compare(who, "delete_gene", name)

    @precondition(lambda self: self.proposals)
    @rule(back=recently, verdict=st.sampled_from(["accept", "accept", "reject"]))
    def settle(self, back: int, verdict: str) -> None:
        self.compare(CALLERS[0], "settle_proposals", [*self.proposals][-1 - back % len(self.proposals)], verdict)

    @rule(who=callers, slug=slugs, word=words)
    def read(self, who: Who, slug: str, word: str) -> None:
        self.compare(who, "get_page", slug)
        self.compare(who, "get_links", slug)
        self.compare(who, "search", word)

    def look_around(self, who: Who) -> None:
        for operation, slug in product(("get_page", "get_versions", "get_links", "get_backlinks"), SLUGS):
            self.compare(who, operation, slug)
        for operation, argument in (*product(["list_pages"], (None, *TAGS)), *product(["search"], WORDS)):
            self.compare(who, operation, argument)
        for operation in ("list_genes", "list_proposals", "changes"):
            self.compare(who, operation)


def agree(openers: list[Opener], sequences: int, steps: int, seed: int) -> Counter[tuple[str, str]]:
    """How often each operation had each outcome. The first difference is raised with its steps, unshrunk."""
    tally: Counter[tuple[str, str]] = Counter()
    settings = hypothesis.settings(
        max_examples=sequences,
        stateful_step_count=steps,
        deadline=None,
        database=None,
        derandomize=False,
        phases=[hypothesis.Phase.generate],
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    run_state_machine_as_test(hypothesis.seed(seed)(lambda: Machine(openers, tally)), settings=settings)
    return tally


def _outcome(perform: Callable[..., object], *arguments: object) -> object:
    try:
        return perform(*arguments)
    except GraphmemError as error:
        if error.status >= 500:
            raise
        return type(error)
