"""Read EvoMap's genes from `genes.json`, `genes.jsonl`, or a bundle of assets."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from graphmem.errors import InvalidInput
from graphmem.files.importers.findings import SharedGene
from graphmem.files.importers.model import Failure, Omission
from graphmem.files.importers.reading import Reading, guarded, json_lines, named, texts_in
from graphmem.files.provenance import origin_of
from graphmem.files.workspace.folder import read_text
from graphmem.genes.model import Gene
from graphmem.text.form_values import PHRASE_LENGTH, TEXT_LENGTH

_FOLDERS = (".", "gep", "assets/gep", ".evolver/gep")
_CARRIED = ("type", "id", "summary", "signals_match", "strategy", "constraints", "anti_patterns", "avoid")
_BESIDE_THE_STEPS = {"preconditions": "Only when", "validation": "Check with"}
_REGEX = re.compile(r"/(.*)/[a-z]*", re.DOTALL)
_ALTERNATIVES = re.compile(r"(?:\\b)?(?:\((?:\?:)?([\w |:'-]+)\)|([\w |:'-]+))(?:\\b)?")


def recognises(path: Path) -> bool:
    return any(map(_mentions_signals, _files(path)))


def read(path: Path) -> Reading:
    genes: dict[str, tuple[Path, dict[str, Any]]] = {}

    def gather(file: Path) -> Reading:
        for asset in _assets(file):
            if isinstance(asset, Failure):
                yield asset
            elif isinstance(asset, dict) and asset.get("type", "Gene") == "Gene":
                genes[str(asset.get("id") or len(genes))] = file, asset  # as in EvoMap, the later one counts
            else:
                yield Omission(where=named(file), cause="Assets that are not genes, such as capsules and events.")

    for file in _files(path):
        yield from guarded(named(file), gather(file))
    for name, (file, asset) in genes.items():
        where = f"{named(file)} ({name[:200]})"
        yield from guarded(where, _gene(where, origin_of(file.parent), asset))


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = (file for folder in _FOLDERS for file in sorted((path / folder).glob("*.json*")))
    return [file for file in files if file.stem == "genes" or _mentions_signals(file)]


def _mentions_signals(file: Path) -> bool:
    if file.suffix not in (".json", ".jsonl") or file.stem in ("events", "external_candidates") or not file.is_file():
        return False
    with file.open("rb") as data:
        return b'"signals_match"' in data.read(65536).replace(b"\0", b"")


def _assets(file: Path) -> Iterator[Any]:
    if file.suffix == ".jsonl":
        return (line if isinstance(line, Failure) else line[1] for line in json_lines(file))
    try:
        return _unwrapped(json.loads(read_text(file)))
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"It is not valid JSON: {error}.") from None


def _unwrapped(data: Any) -> Iterator[Any]:
    match data:
        case {"genes": inner} | {"assets": inner} | {"payload": inner}:
            return _unwrapped(inner)
    return iter(data if isinstance(data, list) else [data])


def _gene(where: str, source: str, asset: dict[str, Any]) -> Reading:
    lost: list[str] = []
    signals = [signal for pattern in texts_in(asset.get("signals_match")) for signal in _signals(pattern, lost)]
    signals += [summary[:PHRASE_LENGTH] for summary in texts_in(asset.get("summary"))]
    yield from (
        Omission(where=where, cause=f"The signal {pattern}, which is a regular expression.") for pattern in lost
    )
    if not (asset.get("id") and signals and (steps := texts_in(asset.get("strategy")))):
        raise InvalidInput("A gene needs an `id`, a `strategy`, and plain words in `signals_match` or a `summary`.")

    unused = [name for name, value in asset.items() if value and name not in (*_CARRIED, *_BESIDE_THE_STEPS)]
    strategy = "\n".join(f"{n}. {step}" for n, step in enumerate(steps, 1)) if len(steps) > 1 else steps[0]
    for name, label in _BESIDE_THE_STEPS.items():
        if items := texts_in(asset.get(name)):
            longer = f"{strategy}\n{label}: {'; '.join(items)}"
            strategy, unused = (longer, unused) if len(longer) <= TEXT_LENGTH else (strategy, [*unused, name])
    warnings = list(_warnings(asset, unused))
    gene = Gene(name=str(asset["id"]), signals=signals, strategy=strategy, constraints=warnings)
    yield SharedGene(where=where, origin=source, gene=gene)
    yield from (Omission(where=where, cause=f"The field `{name}`.") for name in unused)


def _signals(pattern: str, lost: list[str]) -> list[str]:
    """Split a pattern into signals: `a|b` gives two, as does a regular expression that only lists words.

    Any other regular expression is added to `lost`.
    """
    if regex := _REGEX.fullmatch(pattern):
        if not (words := _ALTERNATIVES.fullmatch(regex[1])):
            lost.append(pattern)
            return []
        pattern = words[1] or words[2]
    return [signal for signal in pattern.split("|") if signal.strip()]


def _warnings(asset: dict[str, Any], unused: list[str]) -> Iterator[str]:
    """Yield an asset's limits and things to avoid, and add to `unused` the fields that give none.

    The `anti_patterns` that EvoMap writes itself are records of failed runs, and hold no advice.
    """
    limits = asset.get("constraints")
    for name, value in limits.items() if isinstance(limits, dict) else ():
        if name == "max_files" and value:
            yield f"changing more than {value} files"
        elif name == "forbidden_paths" and texts_in(value):
            yield f"touching {', '.join(texts_in(value))}"
        elif value:
            unused.append(f"constraints.{name}")
    yield from texts_in(limits)
    for name in ("avoid", "anti_patterns"):
        yield from (warnings := texts_in(entries := asset.get(name) or []))
        if len(warnings) < (len(entries) if isinstance(entries, list) else 1):
            unused.append(name)
