"""Writes, lists and checks knowledge notes, which are short, typed, and filed by date and topic.

Every save is checked, so that a note stays short, keeps its type, and never becomes a gene. The index is worked out
from the notes each time, so it cannot drift.
"""

import posixpath
import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import groupby
from typing import Annotated

from pydantic import Field
from rapidfuzz import fuzz

from graphmem.core.context import Context
from graphmem.core.draft import Draft
from graphmem.core.operation import operation
from graphmem.errors import InvalidInput
from graphmem.model.arguments import FULL_PAGE, Content, DryRun, Limit, Name, Offset, Overwrite, Reasons, Scope, page_of
from graphmem.model.names import name_key
from graphmem.model.nodes import Node, Status, is_kind
from graphmem.model.scopes import SHARED, reach
from graphmem.pages.daily_records import today
from graphmem.pages.model import DOCUMENTS, PAGE, SOURCE, DocumentProps
from graphmem.pages.note_format import NOTE_TYPES, Language, note_fault, note_length, note_type, parse_note_slug
from graphmem.pages.operations import write_page
from graphmem.pages.replies import Note, Notes, NoteWritten
from graphmem.sessions.privacy import in_confidence
from graphmem.store.port import Filter
from graphmem.text.frames import one_line
from graphmem.text.markdown.front_matter import is_private_note, split_front_matter
from graphmem.text.markdown.generated import with_fields
from graphmem.text.words import UNIT, fold

_LONGEST_TOPIC = 60  # characters: in Chinese, with its date and type, a file's name of 255 bytes
_INDEX_TITLES: dict[Language, str] = {"zh": "知识索引", "en": "Knowledge index"}
_LONGEST_GIST = 80
_SAME_TEXT_PERCENT = 85  # from this similarity on, a strategy counts as a copy of a note

_NOTES = Filter(kinds=[PAGE, SOURCE], statuses=[Status.ACTIVE], props={"memory_class": "knowledge"})

Type = Annotated[
    Name, Field(description="concept, method, experience, technique or process; 概念, 方法, 经验, 技术, 流程.")
]


@operation("POST /v1/notes", "writer", gated=True)
def put_note(
    ctx: Context,
    topic: Annotated[str, Field(max_length=200, description="What it is about, in a few words.")],
    type: Type,
    content: Annotated[Content, Field(description="At most 500 字: characters in Chinese, words in English.")],
    *,
    reasons: Reasons = None,
    scope: Scope = None,
    expect_version: Annotated[int | None, Field(ge=0, description="Of the note that this replaces.")] = None,
    overwrite: Overwrite = False,
    dry_run: DryRun = False,
) -> NoteWritten:
    """File a short knowledge note, through the write gate. One of the same topic and type becomes its next version."""
    kind, topic, language = note_type(type), one_line(topic), ctx.settings.note_language
    name = re.sub(r"[\W_]+", "-", topic.replace("+", "p").replace("#", "-sharp"))[:_LONGEST_TOPIC].strip("-")
    if not name or not split_front_matter(content)[1].strip():
        raise InvalidInput("A note needs a topic with a letter or a digit, and some content.")
    text = with_fields(content, {"title": topic, "type": kind.names[language]})
    if fault := note_fault(text, kind):
        raise InvalidInput(fault, length=note_length(text))

    within = ctx.caller.scope(scope or ("private" if is_private_note(content) or in_confidence(ctx) else SHARED))
    path = kind.path(today(), name, language)
    for known in ctx.find(replace(_NOTES, scopes=[within])):
        if (filed := parse_note_slug(known.key)) and (filed.type, filed.topic) == (kind, name_key(name)):
            path = _path(known)
    slug = path.removesuffix(".md")
    written = write_page(
        ctx, slug, text, reasons, within, expect_version, overwrite=overwrite, dry_run=dry_run, path=path
    )
    return NoteWritten(**dict(written), path=path, length=note_length(text))


@operation("GET /v1/notes")
def list_notes(ctx: Context, *, type: Type | None = None, limit: Limit = FULL_PAGE, offset: Offset = 0) -> Notes:
    """The knowledge notes by folder, newest first, and their index in Markdown."""
    wanted = note_type(type).name if type else None
    nodes = [node for node in ctx.find(_NOTES) if wanted in (None, node.props["note_type"])]
    notes = page_of(listed := _listed(nodes), limit, offset)
    path, markdown = _index(notes, ctx.settings.note_language)
    return Notes(notes=notes, path=path, markdown=markdown, total=len(listed))


def note_index(nodes: Iterable[Node], language: Language) -> tuple[str, str]:
    """Return the path and the text of an index of the notes among these nodes."""
    return _index(_listed(nodes), language)


def _index(listed: list[Note], language: Language) -> tuple[str, str]:
    lines = [f"# {_INDEX_TITLES[language]}"]
    for folder, notes in groupby(listed, key=lambda note: note_type(note.type).folders[language]):
        lines += ["", f"## {folder}", "", *map(_index_line, notes)]
    return f"{name_key(_INDEX_TITLES[language])}.md", "\n".join(lines) + "\n"


def refuse_knowledge(ctx: Context, strategy: str) -> None:
    """Refuse a strategy that says what one of the caller's notes says: knowledge never enters the gene pool."""
    _check_not_knowledge(strategy, ctx.find(_NOTES))


def _listed(nodes: Iterable[Node]) -> list[Note]:
    """Describe the notes among these nodes, by folder and then newest first."""
    notes = [
        Note.model_validate(
            {**node.flat(), "slug": node.key, "topic": node.name, "date": filed.day, "path": _path(node)}
        )
        for node in nodes
        if is_kind(node, *DOCUMENTS) and "note_type" in node.props and (filed := parse_note_slug(node.key))
    ]
    folders = [each.folders["en"] for each in NOTE_TYPES]
    newest_first = sorted(notes, key=lambda note: note.date, reverse=True)
    return sorted(newest_first, key=lambda note: folders.index(note_type(note.type).folders["en"]))


def _path(note: Node[DocumentProps]) -> str:
    return note.props.get("path", f"{note.key}.md")


def _index_line(note: Note) -> str:
    topic, gist = (re.sub(r"[\[\]|]", " ", text) for text in (note.topic, note.summary))
    gist = gist if len(gist) <= _LONGEST_GIST else f"{gist[: _LONGEST_GIST - 1]}…"
    return f"- {note.date} [[{posixpath.splitext(note.path)[0]}|{topic}]] ({note.type}): {gist}"


def check_note(draft: Draft, node: Node, before: Node | None) -> None:
    """Refuse a page that is filed as a note and cannot be one.

    A file that is too long when it is first imported becomes an ordinary page instead, so that an import loses nothing.
    """
    filed = parse_note_slug(node.key)
    must_be_a_note = "origin" not in node.props or (before and "note_type" in before.props)
    if filed and must_be_a_note and (fault := note_fault(node.text, filed.type)):
        raise InvalidInput(fault)


def check_gene(draft: Draft, gene: Node, before: Node | None) -> None:
    """Refuse a gene whose strategy is a knowledge note."""
    if (key := ("notes", gene.scope)) not in draft.lookups:
        draft.lookups[key] = draft.store.find(replace(_NOTES, scopes=reach(gene.scope)))
    _check_not_knowledge(gene.text, draft.lookups[key])


def _check_not_knowledge(strategy: str, notes: Iterable[Node]) -> None:
    """Raise InvalidInput if a strategy has nearly the same words as one of these notes."""
    said = _words(strategy)
    for note in notes:
        if fuzz.ratio(said, _words(split_front_matter(note.text)[1]), score_cutoff=_SAME_TEXT_PERCENT):
            raise InvalidInput(
                f"That is the knowledge note {note.key}, and knowledge never enters the gene pool. Have a route load"
                " the note, or delete it if it is really a strategy."
            )


def _words(text: str) -> list[str]:
    return UNIT.findall(fold(text))
