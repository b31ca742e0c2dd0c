"""Genes as JSON: one object, a list of them, or `{"genes": [...]}`."""

import json
import re
from typing import Any

from pydantic import ValidationError

from graphmem.errors import InvalidInput
from graphmem.text.form_values import NAME_LENGTH, explain, is_nothing, read_phrases
from graphmem.text.gene import Gene, field_named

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
    return [(f"item {number}", _gene(draft, number)) for number, draft in enumerate(_split(text)[0], 1)]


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


def _gene(draft: Any, number: int) -> Gene:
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
