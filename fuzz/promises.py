"""What must hold of any input, beyond not crashing. Each takes bytes, as a file holds them."""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import PurePosixPath, PureWindowsPath

from pydantic import ValidationError

from fuzz.readers import READERS
from graphmem.errors import GraphmemError
from graphmem.files.workspace import marks
from graphmem.files.workspace.layout import portable, within
from graphmem.gate.secrets import find_secrets, mask_secrets
from graphmem.genes.case_format import read_cases, write_cases
from graphmem.genes.formats import read_genes, write_genes
from graphmem.genes.routing_table import read_routes, write_routes
from graphmem.model.names import parse_slug
from graphmem.skills.model import SkillFile
from graphmem.text.decoding import clean, decode, encode
from graphmem.text.markdown.document import read_document
from graphmem.text.markdown.front_matter import split_front_matter
from graphmem.text.markdown.passages import read_passages
from graphmem.text.markdown.timeline import Entry, add_entry, read_timeline, split_timeline


def _text(data: bytes) -> str:
    return clean(data.decode(errors="replace"))


def _is_read_or_refused(read: Callable[[str], object], data: bytes) -> None:
    with suppress(GraphmemError):
        read(_text(data))


def _comes_back(read: Callable[[str], list], write: Callable[[list], str], data: bytes) -> None:
    try:
        found = read(_text(data))
    except GraphmemError:
        return
    assert read(write(found)) == found


def _bytes_come_back(data: bytes) -> None:
    with suppress(GraphmemError):
        file = decode(data)
        assert encode(file.text, file.encoding, file.newline, file.quirks) == data


def _a_page_can_be_stored(data: bytes) -> None:
    page = read_document(_text(data))
    names = [page.title, page.summary, *page.tags, *page.aliases, *(each.target for each in page.references)]
    assert rb"\u0000" not in json.dumps(names, ensure_ascii=False).encode().replace(b"\\\\", b"")
    json.dumps(page.front_matter, ensure_ascii=False, allow_nan=False).encode()


def _no_line_is_lost(data: bytes) -> None:
    text = _text(data)
    taken = {number for passage in read_passages(text) for number in passage.lines}
    assert {number for number, line in enumerate(text.split("\n"), 1) if any(map(str.isalnum, line))} <= taken


def _an_added_entry_is_read(data: bytes) -> None:
    page = add_entry(_text(data), Entry("2026-03-02", "Promoted"))
    assert "Promoted" in [entry.summary for entry in read_timeline(split_timeline(split_front_matter(page)[1])[1])]


def _our_marks_cannot_be_forged(data: bytes) -> None:
    assert marks.unmarked(marks.escaped(_text(data))) == _text(data)


def _masking_leaves_nothing(data: bytes) -> None:
    assert not find_secrets(mask_secrets(_text(data)))


def _a_path_stays_inside(data: bytes) -> None:
    paths = [within(portable(_text(data)))]
    with suppress(GraphmemError):
        paths.append(within(portable(parse_slug(_text(data)))))
    with suppress(ValidationError):
        paths.append(SkillFile(path=_text(data), content="").path)
    for path in (system(each) for each in paths for system in (PurePosixPath, PureWindowsPath)):
        assert not path.anchor
        assert all(part.strip(". ") for part in path.parts)  # Windows drops these from the end of a name


PROMISES: dict[str, Callable[[bytes], None]] = {
    **{name: partial(_is_read_or_refused, read) for name, read in READERS.items()},
    "encodings": _bytes_come_back,
    "page": _a_page_can_be_stored,
    "genes": partial(_comes_back, read_genes, write_genes),
    "routing table": partial(_comes_back, read_routes, write_routes),
    "cases": partial(_comes_back, read_cases, write_cases),
    "passages": _no_line_is_lost,
    "timeline entries": _an_added_entry_is_read,
    "escaping": _our_marks_cannot_be_forged,
    "secrets": _masking_leaves_nothing,
    "paths": _a_path_stays_inside,
}
