"""One bounded step, repeated: propose an edit, and keep it only if the cases agree. It is given no sealed case."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

from pydantic import BaseModel

from graphmem.call import Call
from graphmem.changes.draft import Draft
from graphmem.errors import Conflict
from graphmem.graph.links import LinkType
from graphmem.graph.nodes import Node, now
from graphmem.graph.scopes import is_private
from graphmem.store.port import Filter
from graphmem.tuning.bench import NO_EDIT, Attempt, Bench, Trial, mean_credit, passing
from graphmem.tuning.cases import part_of
from graphmem.tuning.edits import Edit, clusters, proposals
from graphmem.tuning.guard import small_talk, stirs

_SAVE_EVERY = 50  # steps that keep nothing: done again, they end the same
_NOISE = 1e-9


class State(BaseModel):
    """What a run's node holds while it lasts."""

    steps: int = 0
    tried: list[str] = []  # in this sweep over the failures
    helped: bool = False  # in this sweep, so another is worth making


class _Changed(BaseModel):
    ids: set[str] = set()


def helps(before: Sequence[float], after: Sequence[float]) -> bool:
    """Neither score falls, and one rises."""
    gains = [new - old for old, new in zip(before, after, strict=True)]
    return min(gains) > -_NOISE and max(gains) > _NOISE


class Harness:
    def __init__(self, call: Call, run: Node, cases: Sequence[Node], learned: Sequence[Node]) -> None:
        self._call, self.run, self.state = call, run, State.model_validate(run.props)
        talk = {case.id: case for case in small_talk({case.scope for case in cases})}
        self.bench = Bench(call, [*cases, *talk.values()], learned)
        self._talk = [trial for trial in self.bench.trials if trial.case.id in talk]
        self.held_in, self.held_out = (
            [trial for trial in self.bench.trials if trial.case.id not in talk and part_of(trial.case) == part]
            for part in ("held_in", "held_out")
        )

    def go_on(self, cap: int) -> bool:
        """Until nothing helps, or the cap: then False."""
        while self._sweep(cap):
            if not self.state.helped:
                return True
            self.state = State(steps=self.state.steps)
        return False

    def _sweep(self, cap: int) -> bool:
        """Over the failures, which are clustered anew whenever they may have become others."""
        spent: set[Hashable] = set()
        waiting = clusters(self.held_in)
        while cluster := next((each for each in waiting if each.key not in spent), None):
            for edit in (each for each in proposals(cluster, self.held_in) if each.mark not in self.state.tried):
                if self.state.steps >= cap:
                    return False
                if self._step(edit):
                    waiting = clusters(self.held_in)
                    break
            else:
                spent.add(cluster.key)
        return True

    def _step(self, edit: Edit) -> bool:
        """Whether the failures may now be others."""
        state = self.state
        state.steps, state.tried = state.steps + 1, [*state.tried, edit.mark]
        attempt = self.bench.attempt(edit.nodes(self.run.key, state.steps, self._call.index.embedder))
        held_in, held_out, talk = (self._judges(edit, part) for part in (self.held_in, self.held_out, self._talk))
        before, after = ([mean_credit(part, each) for part in (held_in, held_out)] for each in (NO_EDIT, attempt))
        if not helps(before, after) or _breaks_cases(attempt, held_in, held_out) or stirs(attempt, talk):
            if not state.steps % _SAVE_EVERY:
                self._save(edit, [], state)
            return False
        entry, *examples = attempt.nodes
        entry = replace(entry, props={**entry.props, "before": before, "after": after})
        if changed := self._save(edit, [entry, *examples], state.model_copy(update={"helped": True})):
            self.held_in = [trial for trial in self.held_in if trial.case.id not in changed]
        else:
            self.bench.accept(attempt)
        return True

    def _judges(self, edit: Edit, trials: Sequence[Trial]) -> list[Trial]:
        """What another agent keeps to itself has no say in an edit for others."""
        heard = (edit.scope, self._call.caller.own_scope)
        return [each for each in trials if each.case.scope in heard or not is_private(each.case.scope)]

    def _save(self, edit: Edit, nodes: Sequence[Node], state: State) -> set[str]:
        """Saves nothing if the edit's gene or cases have changed meanwhile, and returns their ids."""

        def plan(draft: Draft) -> _Changed:
            if changed := _changed(draft, [edit.gene, *(trial.case for trial in edit.evidence)]):
                return _Changed(ids=changed)
            draft.know_absent(node.address for node in nodes)
            for node in nodes:
                draft.link(draft.save(node).node, LinkType.ABOUT, edit.gene)
            move_on(draft, self.run, moved)
            return _Changed()

        moved = revised(self.run, dict(state))
        if not (changed := self._call.commit(plan).ids):
            self.run, self.state = moved, state
        return changed


def _breaks_cases(attempt: Attempt, held_in: Sequence[Trial], held_out: Sequence[Trial]) -> bool:
    """No rise in a score makes up for fewer held-out cases passing, or fewer of those that say what must not come."""
    forbidding = [trial for trial in held_in if trial.wrong or not trial.expected]
    return any(passing(part, attempt) < passing(part) for part in (held_out, forbidding))


def revised(run: Node, props: dict[str, object]) -> Node:
    return replace(run, version=run.version + 1, updated_at=now(), props={**run.props, **props})


def move_on(draft: Draft, run: Node, moved: Node) -> None:
    """A run's state has no history."""
    if not (stored := draft.stored(run.address)) or stored.version != run.version:
        raise Conflict("Another process has taken over this run of `tune`. Let it finish.")
    draft.log.put.append(replace(moved, seq=draft.seq))


def _changed(draft: Draft, nodes: Sequence[Node]) -> set[str]:
    """A case that was purged during the run must not come back as an example."""
    stored = {node.id: node.version for node in draft.find(Filter(ids=[node.id for node in nodes]))}
    return {node.id for node in nodes if stored.get(node.id) != node.version}
