"""Train the listener's network and the matrix for topics, after a change to the examples or the default model.

The examples in `listener_examples/` are model-written and model-labelled. Each line is a message, with `⏎` for a line
break, and `«kind: words»` gives some of its words a kind. The heading above gives the kind of all its other words, or
a group of kinds, and may add whether they concern the speaker's `life` or the `work`. Under the heading `thread`, a
line has three messages apart by ` || `: a fact, a later change to it, and a question about it.
"""

import random
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional
from tqdm import tqdm

from graphmem.language.hearing import tagger
from graphmem.language.hearing.tagger import FACTS, KINDS, LASTING, LESSONS, PASSING, PHRASE
from graphmem.language.judgment.examples import read_examples
from graphmem.search import topics
from graphmem.search.embedding import Embedder, load_embedder
from graphmem.settings import DEFAULT_MODEL, Settings

_EPOCHS, _BATCH, _RATE = 6, 64, 3e-3
_WIDTH, _SPELLING_WIDTH = 160, 32
_WITHOUT_STATES = 0.15  # the share of examples that it reads as a brain with no model would
_ROUGH_WEIGHT = 0.3  # for a lasting example whose words all have one label, though a request may be among them
_PEAK_WEIGHT = 0.7
_HARD_REPEATS = 5  # `hard.*.txt` has the messages that it once got wrong, some of which the tests hold
_WEIGHTS = {
    "unsave": 6.0,
    "save": 3.0,
    "secret": 3.0,
    "finding": 3.0,
    "once": 2.0,
    "correction": 2.0,
    "preface": 2.0,
}  # they are rare
_TOPIC_EPOCHS, _TOPIC_BATCH, _TOPIC_RATE = 3, 96, 1e-3

_MARK = re.compile(r"«(\w+): (.*?)»", re.DOTALL)
_GROUPS = {"passing": PASSING, "fact": FACTS, "asking": ("question", "lookup"), "any": KINDS}
_FROM_THE_JUDGE = {"fact": "fact", "decision": "fact", "request": "request", "question": "asking", "trouble": "detail"}
_FROM_THE_JUDGE |= {
    "output": "detail",
    "progress": "remark",
    "pleasantry": "remark",
    "remark": "remark",
    "lesson": "attempt",
}
_OF_LIFE = {"life": 1, "personal": 1} | dict.fromkeys(("work", "team", "project", "rule", "manner", *LESSONS), 0)
_UNKNOWN = -1


class Example(NamedTuple):
    spelling: Tensor
    states: Tensor
    allowed: Tensor  # for each word, the kinds that it may be
    life: Tensor  # for each word: 1, 0 or unknown
    weight: Tensor  # for each word


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.spelling = nn.Parameter(0.1 * torch.randn(tagger.BUCKETS, _SPELLING_WIDTH))
        self.meaning = nn.Sequential(nn.Linear(tagger.STATE_SIZE, _WIDTH), nn.GELU(), nn.Dropout(0.25))
        self.context = nn.LSTM(_WIDTH + _SPELLING_WIDTH, _WIDTH // 2, batch_first=True, bidirectional=True)
        self.output = nn.Sequential(nn.Dropout(0.2), nn.Linear(2 * _WIDTH, len(KINDS) + 1))

    def scores(self, spelling: Tensor, states: Tensor) -> Tensor:
        spelled = functional.embedding(spelling, self.spelling).float()
        if self.training:  # so that it copes with words that it has never seen
            spelled = spelled * (torch.rand(*spelling.shape, 1) > 0.2)
        words = self.context(torch.cat([self.meaning(states), spelled.sum(2)], -1))[0]
        return self.output(torch.cat([words, words.mean(1, keepdim=True).expand_as(words)], -1))

    def forward(self, spelling: Tensor, states: Tensor) -> Tensor:
        scores = self.scores(spelling, states)
        return torch.cat([scores[..., :-1].softmax(-1), scores[..., -1:].sigmoid()], -1)


def sections() -> Iterator[tuple[list[str], list[str]]]:
    """Yield the words of each heading, with the lines under it."""
    for file in sorted(Path(__file__).with_name("listener_examples").glob("*.txt")):
        for section in re.split("^## ", file.read_text("utf-8"), flags=re.MULTILINE)[1:]:
            heading, *lines = filter(None, section.splitlines())
            repeats = _HARD_REPEATS if file.name.startswith("hard.") else 1
            yield heading.split(), [line.replace("⏎", "\n") for line in lines] * repeats


def messages() -> Iterator[tuple[str, str, str]]:
    """Yield each marked message with its other words' kind and concern. Some of the gate's examples serve too."""
    for heading, lines in sections():
        kinds = ("passing", "passing", "lookup") if heading[0] == "thread" else heading[:1]
        for line in lines:
            parts = line.split(" || ", len(kinds) - 1)
            yield from ((each, kind, heading[-1]) for each, kind in zip(parts, kinds, strict=True))
    yield from ((each.text, kind, "") for each in read_examples() if (kind := _FROM_THE_JUDGE.get(each.kind)))


def unmarked(message: str) -> str:
    return _MARK.sub(r"\2", message)


def about_the_work() -> set[str]:
    """Return the messages that surely concern the work, and nothing of the speaker's life."""
    labels = {unmarked(each): {*rest, *(mark[1] for mark in _MARK.finditer(each))} for each, *rest in messages()}
    return {text for text, found in labels.items() if {_OF_LIFE.get(each) for each in found} - {None} == {0}}


def read(embedder: Embedder) -> dict[str, tuple[Tensor, Tensor]]:
    """Return each message's word states and vector. They take minutes to compute, so they are cached."""
    cache = Settings().cache / f"listener-examples-{embedder.fingerprint}.pt"
    known: dict[str, tuple[Tensor, Tensor]] = torch.load(cache) if cache.exists() else {}
    for text in tqdm({unmarked(message) for message, *_ in messages()} - known.keys(), "Reading", disable=None):
        states = tagger.word_states(embedder, text, tagger.word_spans(text))
        known[text] = torch.from_numpy(states).half(), torch.from_numpy(embedder.embed([text])[0])
    torch.save(known, cache)
    return known


def labelled(message: str, kind: str, concern: str, states: Tensor) -> Example:
    text = unmarked(message)
    spans = tagger.word_spans(text)
    kinds = [kind] * len(spans)
    for mark in _MARK.finditer(message):
        start = len(unmarked(message[: mark.start()]))
        kinds = [mark[1] if 0 <= at - start < len(mark[2]) else old for old, (at, _) in zip(kinds, spans, strict=True)]
    allowed = torch.tensor([[column in _GROUPS.get(each, [each]) for column in KINDS] for each in kinds])
    life = torch.tensor([float(_OF_LIFE.get(each, _OF_LIFE.get(concern, _UNKNOWN))) for each in kinds])
    weight = torch.tensor([_ROUGH_WEIGHT if kind in (*FACTS, "fact") else _WEIGHTS.get(each, 1.0) for each in kinds])
    return Example(torch.from_numpy(tagger.spelling(text, spans)), states, allowed, life, weight)


def loss(network: Network, batch: Example) -> Tensor:
    """Sum the errors on each word's kind, on its `life`, and on whether the likeliest phrase of each message lasts."""
    has_states = torch.rand(len(batch.states), 1, 1) > _WITHOUT_STATES
    scores = network.scores(batch.spelling, batch.states.float() * has_states)
    kinds, life = scores[..., :-1].log_softmax(-1), scores[..., -1]
    on_kinds = -kinds.masked_fill(~batch.allowed, -1e4).logsumexp(-1)
    on_life = functional.binary_cross_entropy_with_logits(life, batch.life.clamp(0), reduction="none")
    lasts = kinds[..., : len(LASTING)].exp().sum(-1)
    peak = functional.avg_pool1d(lasts, min(PHRASE, lasts.shape[1]), 1).amax(1).clamp(1e-5, 1 - 1e-5)
    must, may = (~batch.allowed[..., len(LASTING) :].any(-1)).any(1), batch.allowed[..., : len(LASTING)].any(-1).any(1)
    on_peak = -peak.log() * must - (1 - peak).log() * ~may
    by_word = (on_kinds + on_life * (batch.life != _UNKNOWN) / 2) * batch.weight
    return (by_word.mean(1) + _PEAK_WEIGHT * on_peak).sum() / _BATCH


def train(known: list[Example]) -> Network:
    by_length = defaultdict[int, list[Example]](list)  # so that no batch needs padding
    for example in known:
        by_length[len(example.spelling)].append(example)
    batches = []
    for _ in range(_EPOCHS):
        groups = [random.sample(group, len(group)) for group in by_length.values()]
        epoch = [group[start : start + _BATCH] for group in groups for start in range(0, len(group), _BATCH)]
        batches += random.sample(epoch, len(epoch))
    network = Network()
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, _RATE, len(batches), pct_start=0.15)
    for batch in tqdm(batches, "Training", disable=None):
        optimizer.zero_grad()
        loss(network, Example(*map(torch.stack, zip(*batch, strict=True)))).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimizer.step()
        schedule.step()
    return network.eval()


def export(network: Network, example: Example, fingerprint: str) -> None:
    network.spelling = nn.Parameter(network.spelling.half())  # it is most of the file
    names = ["spelling", "states"]
    words = (example.spelling[None], example.states.float()[None])
    lengths = {name: {1: "words"} for name in names}
    torch.onnx.export(network, words, tagger.WEIGHTS, input_names=names, dynamic_axes=lengths, dynamo=False)
    model = onnx.load(tagger.WEIGHTS)
    onnx.helper.set_model_props(model, {"fingerprint": fingerprint})
    onnx.save(model, tagger.WEIGHTS)


def fit_topics(groups: list[Tensor]) -> Tensor:
    """Fit the matrix that leads from a thread's messages to its two statements, and away from those of like threads."""
    size = groups[0].shape[-1]
    shift, sharpness = nn.Parameter(torch.zeros(size, size)), nn.Parameter(torch.tensor(2.7))
    optimizer = torch.optim.AdamW([shift, sharpness], _TOPIC_RATE, weight_decay=0.05)
    for _ in range(_TOPIC_EPOCHS):
        batches = [batch for group in groups for batch in group[torch.randperm(len(group))].split(_TOPIC_BATCH)]
        for batch in random.sample(batches, len(batches)):
            topics = functional.normalize(batch + functional.dropout(batch, 0.2) @ shift, dim=-1) * sharpness.exp()
            fits = (topics[:, start] @ batch[:, end].T for start, end in ((2, 0), (2, 1), (1, 0), (0, 1)))
            optimizer.zero_grad()
            torch.stack([functional.cross_entropy(each, torch.arange(len(batch))) for each in fits]).sum().backward()
            optimizer.step()
    return torch.eye(size) + shift.detach()


def main() -> None:
    random.seed(0)
    torch.manual_seed(0)
    torch.set_num_threads(1)
    embedder = load_embedder(DEFAULT_MODEL, Settings().cache)
    known = read(embedder)
    threads = [[line.split(" || ") for line in lines] for heading, lines in sections() if heading[0] == "thread"]
    groups = [torch.stack([known[unmarked(each)][1] for thread in group for each in thread]) for group in threads]
    matrix = fit_topics([group.unflatten(0, (-1, 3)) for group in groups])
    np.save(topics.weights_file(embedder), matrix.half().numpy())
    examples = [labelled(message, *labels, known[unmarked(message)][0]) for message, *labels in messages()]
    export(train(examples), examples[0], embedder.fingerprint)


if __name__ == "__main__":
    main()
