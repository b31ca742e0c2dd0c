"""Fit the weights in `graphmem/recall/guideline_model.py`, and print them.

python -m scripts.fit_guidelines FOLDER DATA [HOMES]

FOLDER has instruction files with sessions, and DATA the workspaces, both as `benchmarks/adoption.py` describes. The
list of tasks that is held out there is not used.
"""

import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from benchmarks import adoption
from benchmarks.hosted import Host
from benchmarks.vectors import kept_vectors
from graphmem.recall.guideline_model import Column, Guidelines, Work
from graphmem.text.words import query_terms

_SOON = 0.6  # how much a need of the next step counts for this one
_PENALTY = 30  # on the squared weights of standardised features


class Step(NamedTuple):
    """Holds the features of each guideline for a prompt or a call, and whether it was needed then or soon."""

    features: dict[str, Column]
    needed: Column


def fitted(steps: list[Step]) -> dict[str, float]:
    rows = np.concatenate([np.column_stack(list(step.features.values())) for step in steps]).astype(float)
    needed, penalty = np.concatenate([step.needed for step in steps]), _PENALTY * rows.var(axis=0)

    def loss(weights: Column) -> tuple[float, Column]:
        logits = rows @ weights
        value = np.sum(np.logaddexp(0, logits) - needed * logits) + penalty @ weights**2 / 2
        return value, rows.T @ (expit(logits) - needed) + penalty * weights

    best = minimize(loss, np.zeros(rows.shape[1]), jac=True, method="BFGS").x
    return dict(zip(steps[0].features, best.round(2).tolist(), strict=True))


def observed(host: Host, event: str | dict[str, Any]) -> Iterator[tuple[Guidelines, Work]]:
    """Send a prompt or a call, and yield what the model was asked about it, if anything."""
    with patch.object(Guidelines, "chances", autospec=True, side_effect=Guidelines.chances) as asked:
        if isinstance(event, str):
            host.send("UserPromptSubmit", prompt=event)
        else:
            host.call(event["tool"], event["input"])
    yield from (call.args for call in asked.call_args_list)


def session_steps(host: Host, turns: list[dict[str, Any]]) -> Iterator[Step]:
    """Yield a session's steps, the last first. A prompt needs all that its turn does."""
    seen = []
    for turn in turns:
        calls = [(call, call.get("needs", [])) for call in turn.get("calls", ())]
        in_turn = [*turn.get("needs", ()), *(need for _, needs in calls for need in needs)]
        seen += [
            (*each, needs) for event, needs in [(turn["prompt"], in_turn), *calls] for each in observed(host, event)
        ]
        host.send("Stop", last_assistant_message="Done.")
    soon = np.zeros(1)
    for known, work, needs in reversed(seen):
        needed = [any(adoption.holds(node.name + node.text, need) for need in needs) for node in known.nodes]
        yield Step(known.features(work), soon := np.maximum(needed, _SOON * soon))


def task_steps(host: Host, workspace: Path) -> Iterator[Step]:
    for name in ("first", "second"):
        for number, task in enumerate(adoption.tasks(adoption.LISTS[name], workspace)):
            host.session = f"{name} {number}"
            for known, work in observed(host, task.text):
                needed = [task.is_met_by(set(query_terms(node.text))) for node in known.nodes]
                yield Step(known.features(work), np.array(needed, float))


def main(folder: Path, data: Path, homes: Path) -> None:
    steps: list[Step] = []
    for listed in sorted(folder.glob("*/sessions.jsonl")):
        for session in adoption.sessions_in(listed):
            with adoption.fresh_host(listed.parent, homes) as host:
                steps += session_steps(host, session["turns"])
    for workspace in sorted(filter(Path.is_dir, (data / "workspaces").iterdir())):
        with adoption.fresh_host(workspace, homes) as host:
            steps += task_steps(host, workspace)
    print(json.dumps(fitted(steps), indent=4))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, kept_vectors():
        main(*map(Path, [*sys.argv[1:], scratch][:3]))
