"""Parts of the sets, small enough for the slowest peer to ingest."""

from dataclasses import replace
from pathlib import Path

from benchmarks.baselines import bm25
from benchmarks.tasks import Task

CONVERSATIONS = 2
QUESTIONS = 50


def sample(task: Task) -> Task:
    return replace(_conversations(task) if task.form == "turns" else _pages(task), name=f"{task.name}-sample")


def _conversations(task: Task) -> Task:
    """A question is searched within its conversation, so these are as hard as in the whole set."""
    groups = sorted({each.group for each in task.documents})[:CONVERSATIONS]
    return replace(
        task,
        documents=[each for each in task.documents if each.group in groups],
        questions=[each for each in task.questions if each.group in groups],
    )


def _pages(task: Task) -> Task:
    """Questions from all over the set, with their right pages and those most easily taken for them."""
    questions = task.questions[:: max(len(task.questions) // QUESTIONS, 1)][:QUESTIONS]
    rivals = bm25(replace(task, questions=questions), Path())
    kept = {page for each, found in zip(questions, rivals, strict=True) for page in (*each.relevant, *found.ids)}
    return replace(task, documents=[each for each in task.documents if each.id in kept], questions=questions)
