"""The public data sets, as `corpus.jsonl.gz` and `queries.jsonl.gz` in a folder each; and our own lists."""

import gzip
import json
from pathlib import Path
from typing import Any

Row = dict[str, Any]
LISTS = Path(__file__).with_name("lists")


def corpus(data: Path, name: str) -> list[Row]:
    return _rows(data / name / "corpus.jsonl.gz")


def queries(data: Path, name: str) -> list[Row]:
    return _rows(data / name / "queries.jsonl.gz")


def tuning_half(data: Path, name: str) -> list[Row]:
    """The questions to choose defaults on."""
    return queries(data, name)[::2]


def held_out(data: Path, name: str) -> list[Row]:
    """Every second question. The defaults were chosen on the others."""
    return queries(data, name)[1::2]


def labelled(name: str) -> list[tuple[list[str], str]]:
    """One of our own model-labelled lists: the right answers, none for `-`, and the text."""
    lines = (LISTS / name).read_text("utf-8").splitlines()[1:]
    return [(right.strip("-").split(), text) for right, text in (line.split("\t") for line in lines)]


def translations(name: str) -> dict[str, dict[str, str]]:
    """One of our lists of model-labelled translations, by set and id."""
    sets: dict[str, dict[str, str]] = {}
    for line in (LISTS / name).read_text("utf-8").splitlines()[1:]:
        of, row, text = line.split("\t")
        sets.setdefault(of, {})[row] = text
    return sets


def _rows(path: Path) -> list[Row]:
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]
