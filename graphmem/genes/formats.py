"""Read and write genes as Markdown (`## Gene: Name`, then its fields in bold) and as JSON."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from pydantic import ValidationError

from graphmem.errors import InvalidInput
from graphmem.genes.model import AVOID, Gene
from graphmem.genes.routing_table import read_loads, write_load
from graphmem.text.form_values import (
    NAME_LENGTH,
    as_typed,
    explain,
    is_nothing,
    read_name,
    read_phrases,
    unquote,
    write_phrases,
    write_value,
)
from graphmem.text.front_matter import split_front_matter
from graphmem.text.outline import BULLET, HIDDEN, RULE, Outline, hide, hide_code

_START = re.compile(r'\s*+(?:\{\s*+["}]|\[\s*+(?:\{|\]\s*+\Z))')


def is_json(text: str) -> bool:
    return bool(_START.match(text))


def holds_genes(text: str) -> bool:
    try:
        drafts = _split(text)[0]
    except InvalidInput:  # a gene file with a slip in it must be reported, not passed over
        return all(re.search(rf'"{field}"\s*+:', text, re.I) for field in ("signals", "strategy"))
    labels = ({*map(field_named, draft)} for draft in drafts if isinstance(draft, dict))
    return any({"signals", "strategy"} <= fields for fields in labels)


def read_json_genes(text: str) -> list[tuple[str, Gene]]:
    """Each gene, after the words that say where it is."""
    return [(f"item {number}", _gene_from_json(draft, number)) for number, draft in enumerate(_split(text)[0], 1)]


def without_json_genes(text: str) -> str:
    rest = _split(text)[1]
    return json.dumps(rest, ensure_ascii=False, indent=2) + "\n" if rest else ""


def _split(text: str) -> tuple[list[Any], dict[str, Any]]:
    try:
        data = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"The genes are not valid JSON: {error}.") from None
    rest = {}
    if isinstance(data, dict) and "genes" in data:
        data, rest = data.pop("genes"), data
    return data if isinstance(data, list) else [data], rest


def _gene_from_json(draft: Any, number: int) -> Gene:
    if not isinstance(draft, dict):
        raise InvalidInput(f"Gene (item {number}): expected an object with a name, signals and a strategy.")
    fields = {field_named(label) or label: value for label, value in draft.items() if value is not None}
    try:
        return Gene.model_validate({field: _shaped(field, value) for field, value in fields.items()})
    except ValidationError as error:
        name = str(fields.get("name", ""))[:NAME_LENGTH]
        raise InvalidInput(f"Gene {name!r} (item {number}): {explain(error)}.") from None


def _shaped(field: str, value: Any) -> Any:
    """People write a list as one string, and a strategy as a list of steps."""
    if field == "strategy" and isinstance(value, list) and all(isinstance(step, str) for step in value):
        return "\n".join(value)
    if field in ("name", "strategy") or not isinstance(value, str):
        return value
    return [value] if field == "constraints" and not is_nothing(value) else read_phrases(value)


_HEADING = re.compile(r" {0,3}#{1,6}\s")
_GENE_HEADING = re.compile(
    r" {0,3}#{1,6}\s*+(?:\d++[.、)]\s*+)?(?P<bold>\*\*)?(?:gene|基因)"
    r"(?:\s*+#?\d*+\s*+(?:\*\*)?[:：]|\s*+#?\d++[.、]?(?:\s++[-–—])?(?=\s)|\s++[-–—](?=\s))",
    re.I,
)
_LABEL = r"(\w[\w -]{0,30}?)"
_FIELD = re.compile(
    rf"(?P<bullet>{BULLET.pattern})?\s*+(?:"
    rf"(?P<bold>\*\*|__){_LABEL}(?:\s*+[:：]\s*+(?P=bold)|\s*+(?P=bold)\s*+(?:[:：]|[-–—](?=\s)|$))"
    rf"|{_LABEL}\s*+[:：]"
    rf"|#{{2,6}}\s++{_LABEL}[\s:：]*+$)"
)
_WARNING = re.compile(rf"(?:^|(?<=[\s.。;；,，、]))(?:(?i:(?<![a-z] ){AVOID})|{AVOID})|^AVOID\s")
_LONG_LINE = 55  # what is left of an editor's width after a label


@dataclass
class _Field:
    label: str
    name: str | None  # None: not a field that genes have
    line: int
    is_bullet: bool
    text: list[str]


@dataclass
class _Draft:
    """A gene heading and what stands under it, not yet checked. `lines` are those that the gene takes up."""

    name: str
    lines: list[int]
    fields: list[_Field] = field(default_factory=list)


def is_gene_file(text: str) -> bool:
    text = as_typed(text)
    if is_json(text):
        return holds_genes(text)
    return any(part.name in ("signals", "strategy") for draft in _drafts(text) for part in draft.fields)


def read_genes(text: str) -> list[Gene]:
    """The genes of a Markdown or JSON text. InvalidInput names the gene, its line and the cause."""
    text = as_typed(text)
    if is_json(text):
        found = read_json_genes(text)
    else:
        found = [(f"line {draft.lines[0] + 1}", _gene(draft)) for draft in _drafts(text)]
    places: dict[str, str] = {}
    for place, gene in found:
        if (first := places.setdefault(gene.name.casefold(), place)) != place:
            raise InvalidInput(f"Gene {gene.name!r} ({place}): {first} has the same name. Rename or remove one.")
    return [gene for _, gene in found]


def without_genes(text: str) -> str:
    """What else the text says."""
    text = as_typed(text)
    if is_json(text):
        return without_json_genes(text)
    taken = {number for draft in _drafts(text) for number in draft.lines}
    rest = "\n".join(line for number, line in enumerate(text.split("\n")) if number not in taken)
    return rest.strip("\n") + "\n" if rest.strip() else ""


def write_genes(genes: Sequence[Gene]) -> str:
    return "\n".join("".join(f"{line}\n" for line in _write(gene)) for gene in genes)


def _write(gene: Gene) -> Iterator[str]:
    yield f"## Gene: {write_value(gene.name, lambda name: _name(f'## Gene: {name}') == name)}"
    yield f"**SIGNALS**: {write_phrases(gene.signals)}"
    yield f"**STRATEGY**: {write_value(gene.strategy, _stands_as_strategy)}"
    warnings = [f"AVOID: {write_value(constraint, _stands_as_warning)}" for constraint in gene.constraints]
    if warnings:
        yield "**CONSTRAINTS**:" + (f" {warnings[0]}" if len(warnings) == 1 else "\n- ".join(["", *warnings]))
    for label, names in (("REQUIRES", gene.requires), ("CONFLICTS_WITH", gene.conflicts_with), ("ROUTES", gene.routes)):
        if names:
            yield f"**{label}**: {write_phrases(names)}"
    if gene.loads:
        yield f"**LOADS**: {', '.join(map(write_load, gene.loads))}"


def _stands_as_strategy(strategy: str) -> bool:
    text = f"## Gene: A\n**STRATEGY**: {strategy}"
    read = [_strategy(part.text) for draft in _drafts(text) for part in draft.fields]
    return read == [strategy] and not Outline(text).open_fence


def _stands_as_warning(constraint: str) -> bool:
    return list(_constraints(f"AVOID: {constraint}")) == [constraint]


def _drafts(text: str) -> Iterator[_Draft]:
    body = split_front_matter(text)[1]
    lines = text.split("\n")
    visible = (hide(text[: len(text) - len(body)]) + hide_code(body)).split("\n")
    starts = [number for number, line in enumerate(visible) if _GENE_HEADING.match(line)]
    for start, end in zip(starts, [*starts[1:], len(lines)], strict=False):
        yield _draft(lines, visible, start, end)


def _name(heading: str) -> str:
    found = _GENE_HEADING.match(heading)
    name = heading[found.end() :].strip() if found else ""
    return read_name(name.strip("* ") if found and found["bold"] else name)


def _draft(lines: list[str], visible: list[str], start: int, end: int) -> _Draft:
    draft = _Draft(_name(lines[start]), [start])
    held: list[int] = []  # lines after a gap: part of the last field only if the gene goes on below them
    for number in _uncommented(lines, visible, range(start + 1, end)):
        line, last = lines[number], draft.fields[-1] if draft.fields else None
        opened = _field(line, visible[number], number, last)
        if not opened and (_HEADING.match(visible[number]) or RULE.match(visible[number])):
            break
        if opened:
            _extend(draft, lines, held if last and last.name == "strategy" else [])
            draft.fields.append(opened)
            draft.lines.append(number)
            held = []
        elif last and line.strip() and (not held or _goes_on(last, line, lines[held[-1]], len(held))):
            _extend(draft, lines, [*held, number])
            held = []
        else:
            held.append(number)
    draft.lines += (number for number in held if not lines[number].strip() and number - 1 == draft.lines[-1])
    return draft


def _uncommented(lines: list[str], visible: list[str], numbers: range) -> Iterator[int]:
    in_comment = False
    for number in numbers:
        line = lines[number].strip()
        is_hidden = not visible[number].strip(f"{HIDDEN} \t")
        if is_hidden and (in_comment or line.startswith(("<!--", "%%"))):
            in_comment = not line.endswith("-->")
        else:
            in_comment = False
            yield number


def _goes_on(last: _Field, line: str, above: str, gap: int) -> bool:
    """Whether a line after a blank one belongs to the field: its first text, a list, or something indented."""
    is_attached = line.startswith((" ", "\t")) or BULLET.match(line) or not any(map(str.strip, last.text))
    return gap == 1 and not above.strip() and bool(is_attached)


def _extend(draft: _Draft, lines: list[str], numbers: list[int]) -> None:
    for number in numbers:
        draft.fields[-1].text.append(lines[number])
        draft.lines.append(number)


def _field(line: str, visible: str, number: int, last: _Field | None) -> _Field | None:
    """The field that a line opens. Any bold label does, unless it is a step in a list under the field before."""
    found = _FIELD.match(visible)
    if not found:
        return None
    label = "".join(found.groups("")[2:])
    name = field_named(label)
    is_step = found["bullet"] and last and not last.is_bullet
    if not name and (not found["bold"] or is_step):
        return None
    is_warning = name == "constraints" and re.fullmatch(AVOID, f"{label}:", re.I)
    text = ("AVOID: " if is_warning else "") + line[found.end() :].lstrip()
    return _Field(label, name, number, bool(found["bullet"]) and not is_step, [text])


def _gene(draft: _Draft) -> Gene:
    def problem(line: int, cause: str) -> InvalidInput:
        return InvalidInput(f"Gene {draft.name[:NAME_LENGTH]!r} (line {line + 1}): {cause}.")

    lists: dict[str, list[str]] = {}
    strategies: list[str] = []
    for part in draft.fields:
        if part.name in (None, "name"):
            known = "SIGNALS, STRATEGY, CONSTRAINTS, REQUIRES, CONFLICTS_WITH, ROUTES or LOADS"
            raise problem(part.line, f"{part.label!r} is not a field. Use {known}, or move it under its own heading")
        if part.name == "strategy":
            if strategies:
                raise problem(part.line, "a second STRATEGY. Join the two, or put a '## Gene: Name' heading above it")
            strategies.append(_strategy(part.text))
        elif part.name:
            read = _READERS.get(part.name, read_phrases)
            lists.setdefault(part.name, []).extend(item for line in _items(part.text) for item in read(line))
    if not lists.get("signals") or not any(strategies):
        missing = "STRATEGY" if lists.get("signals") else "SIGNALS"
        raise problem(draft.lines[0], f"it has no {missing}. Add a line that begins '**{missing}**:'")
    try:
        return Gene.model_validate({"name": draft.name, "strategy": strategies[0], **lists})
    except ValidationError as error:
        raise problem(draft.lines[0], explain(error)) from None


def _strategy(lines: list[str]) -> str:
    text = "\n".join(line.rstrip() for line in lines).strip()
    return unquote(text) or text


def _items(lines: list[str]) -> list[str]:
    """One for each line or bullet. A line after a long, unfinished one is taken to be its wrapped end."""
    items: list[list[str]] = []
    for above, line in zip(["", *lines], lines, strict=False):
        bullet = BULLET.match(line)
        if len(above) >= _LONG_LINE and not above.rstrip().endswith((".", "。")) and not bullet:
            items[-1].append(line.strip())
        else:
            items.append([line[bullet.end() if bullet else 0 :].strip()])
    return [" ".join(parts).strip() for parts in items]


def _constraints(line: str) -> Iterator[str]:
    if exact := unquote(line.removeprefix("AVOID: ")):
        yield exact
        return
    parts = _WARNING.split(line) if _WARNING.search(line) else re.split("[;；]", line)
    parts = [part.strip() for part in parts if not is_nothing(part)]
    yield from (part.rstrip(".。;；,，、 ") if len(parts) > 1 else part for part in parts)


def _loads(line: str) -> Iterable[str]:
    return () if is_nothing(line) else read_loads(line)


_READERS: dict[str, Callable[[str], Iterable[str]]] = {"constraints": _constraints, "loads": _loads}


_FIELD_NAMES = {
    "name": "name 名称 名字",
    "signals": "signals signal triggers trigger 信号 触发信号 触发词 触发条件 触发时机",
    "strategy": "strategy strategies 策略 核心策略 执行流程",
    "constraints": "constraints constraint warnings avoid 约束 约束条件 警告 警告信号 避免",
    "requires": "requires require 依赖 前置",
    "conflicts_with": "conflictswith conflicts 冲突 互斥",
    "routes": "routes route 路由",
    "loads": "loads 加载文档",  # not "load" or "加载", with which a step of a strategy may begin
}
_FIELDS = {spelling: field for field, spellings in _FIELD_NAMES.items() for spelling in spellings.split()}


def field_named(label: str) -> str | None:
    """The field that a label means, in English or Chinese and however it is spaced."""
    return _FIELDS.get(re.sub(r"[\s_-]", "", label).casefold())
