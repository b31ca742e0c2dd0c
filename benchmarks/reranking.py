"""Whether a cross-encoder, which graphmem does not ship, would earn its time."""

import time
from dataclasses import replace
from pathlib import Path

from benchmarks import product
from benchmarks.figures import Results, lead, share, shown, signed, table
from benchmarks.samples import sample
from benchmarks.tasks import Found, Task, whole
from benchmarks.vectors import kept_vectors
from graphmem.search.embedding.encoders import disable_telemetry

MODEL = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"
_SETS = {"locomo": "LoCoMo, sample", "hotpotqa": "HotpotQA, sample"}
_QUESTIONS = 20


@kept_vectors()
def measure(data: Path, homes: Path) -> Results:
    """It reorders twice as many results as count."""
    disable_telemetry()
    from sentence_transformers import CrossEncoder  # brings torch, which no other part needs

    model = CrossEncoder(MODEL, max_length=256, device="cpu")

    def reranked(task: Task, question: str, found: Found) -> Found:
        texts = {each.id: f"{each.title}\n{each.text}" for each in task.documents}
        order = model.rank(question, [texts[each] for each in found.ids], batch_size=1)  # padding would cost more
        return Found([found.ids[each["corpus_id"]] for each in order])

    def comparison(task: Task) -> Results:
        task = replace(task, questions=task.questions[:: len(task.questions) // _QUESTIONS][:_QUESTIONS])
        answers = product.graphmem(replace(task, limit=2 * task.limit), homes)
        started = time.process_time()
        after = [reranked(task, each.text, found) for each, found in zip(task.questions, answers, strict=True)]
        milliseconds = round(1000 * (time.process_time() - started) / len(after))
        ours, theirs = task.recalls(answers), task.recalls(after)
        return {"ours": share(ours), "reranked": share(theirs), "change": lead(theirs, ours), "ms": milliseconds}

    return {title: comparison(sample(whole(data, name))) for name, title in _SETS.items()}


def tables(results: Results) -> dict[str, str]:
    rows = [
        [name, shown(each["ours"]), shown(each["reranked"]), signed(each["change"]), f"{each['ms']:,}"]
        for name, each in results.items()
    ]
    return {"reranking": table([f"{_QUESTIONS} questions of", "graphmem", "Reranked", "Change", "Added ms"], rows)}
