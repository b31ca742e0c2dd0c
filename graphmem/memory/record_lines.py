"""A line of a daily record names the Change that it tells of, so that it can follow the memories of that Change."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from graphmem.call import Call
from graphmem.changes.draft import Draft
from graphmem.changes.history import strike
from graphmem.gate.secrets import mask_secrets
from graphmem.graph.links import LinkType
from graphmem.graph.nodes import DOCUMENTS, Kind, Node, Status
from graphmem.memory.daily_records import record_day, record_slugs
from graphmem.memory.documents import rewritten
from graphmem.memory.quotations import is_forgotten
from graphmem.store.port import Filter
from graphmem.text.frames import one_line

_LINE = re.compile(r"^- .* \(\S+, change (\d+)\)\n", re.M)
_FORGOTTEN = re.compile(r"\bforgotten \w+ ([0-9a-f]{16})\b")
_LINKING = re.compile(r"[\[\]<>]|(?<!\S)#+(?=\w)")  # what is quoted brings no links or tags into the record
_ANY_ZONE = [timedelta(days=days) for days in (-1, 0, 1)]


def signed(line: str, change: Node) -> str:
    return f"{line} ({change.author}, change {change.seq})"


def label(node: Node) -> str:
    """Name a memory as a daily record does."""
    kind = _kind(node)
    if kind in (Kind.PROFILE, Kind.HANDOFF):
        return f"the {kind}"
    if kind in ("fact", Kind.RULE):
        return _LINKING.sub("", f"{kind} “{node.name}{'…' * (len(node.text) > len(node.name))}”")
    return _LINKING.sub("", f"{kind} {(node.key if node.kind in DOCUMENTS else node.name)[:120]}")


def follow_in_records(call: Call, draft: Draft, changed: Sequence[Node]) -> None:
    """Make the daily records name each of these by its id alone if it is forgotten, and in words if it is not."""
    been = _versions(draft, changed)
    _relabel(call, draft, _records_of(draft, been), changed, been)


def check_record(call: Call, draft: Draft, record: Node) -> None:
    """Bring a record that is being saved into line. Its text may come from history, or from a file that is behind."""
    if day := record_day(record):
        since = datetime(day.year, day.month, day.day, tzinfo=UTC) + _ANY_ZONE[0]
        deleted = Filter(scopes=[record.scope], statuses=[Status.DELETED], updated_after=since)
        ids = {*(node.id for node in draft.store.find(deleted, whole=False)), *_FORGOTTEN.findall(record.text)}
        named = [node for node in draft.latest(ids) if node.scope == record.scope]
        _relabel(call, draft, [record], named, _versions(draft, named))


def strike_from_records(call: Call, draft: Draft, *gone: Node) -> None:
    """Take the lines about what is purged, or made private, out of the daily records and their earlier versions."""
    been = _versions(draft, gone)
    numbers, ids = {str(each.seq) for each in been}, {node.id for node in gone}
    records = [record for record in _records_of(draft, been) if record.id not in ids]
    strike(draft, records, _editing(call, lambda line: "" if line[1] in numbers else line[0]))


def _relabel(call: Call, draft: Draft, records: Sequence[Node], nodes: Sequence[Node], been: Sequence[Node]) -> None:
    forgotten = {node.id for node in nodes if is_forgotten(node)}
    swaps = defaultdict[str, list[tuple[str, str]]](list)
    for version in (each for each in been if each.kind not in (Kind.PROFILE, Kind.HANDOFF)):
        by_id, plain = f"forgotten {_kind(version)} {version.id}", one_line(label(version))
        shown = one_line(mask_secrets(plain))
        swaps[str(version.seq)] += [(plain, by_id), (shown, by_id)] if version.id in forgotten else [(by_id, shown)]

    def swapped(line: re.Match[str]) -> str:
        text = line[0]
        for old, new in (swap for swap in swaps.get(line[1], ()) if swap[0] in text):
            whole_name = rf"(?:(?<=^- )|(?<=, )){re.escape(old)}(?=, | and \d+ more| \(\S+, change )"
            text = new.join(re.split(whole_name, text))
        return text

    for record in map(_editing(call, swapped), records):
        draft.save(record, author=record.author, consented=True)


def _editing(call: Call, edit: Callable[[re.Match[str]], str]) -> Callable[[Node], Node]:
    def edited(record: Node) -> Node:
        text = _LINE.sub(edit, record.text)
        return record if text == record.text else replace(record, text=text, props=rewritten(call, record, text).props)

    return edited


def _versions(draft: Draft, nodes: Sequence[Node]) -> list[Node]:
    touches = draft.store.links([node.id for node in nodes], "in", [LinkType.TOUCHED]) if nodes else []
    return [Node.from_flat(json.loads(touch.props["after"])) for touch in touches if "after" in touch.props]


def _records_of(draft: Draft, versions: Iterable[Node]) -> list[Node]:
    days = {(each.updated_at + shift).date() for each in versions for shift in _ANY_ZONE}
    slugs = [slug for day in days for slug in record_slugs(day)]
    found = draft.find(Filter(kinds=DOCUMENTS, keys=slugs)) if slugs else []
    return [draft.saved.get(each.id, each) for each in found if each.id not in draft.purged]


def _kind(node: Node) -> str:
    return "fact" if node.props.get("type") == "fact" else node.kind
