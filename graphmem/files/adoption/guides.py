"""Lay out the text that leaves an instruction file as guides, and say in its routing table when to read each."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, count

from graphmem.files.adoption import links, wording
from graphmem.files.adoption.model import Guide, GuideFolder
from graphmem.files.adoption.sections import Instructions, Section
from graphmem.files.workspace.layout import portable
from graphmem.gate.secrets import MASK
from graphmem.model.nodes import digest
from graphmem.text.form_values import distinct
from graphmem.text.host_files import IN_A_HOME, IN_ANY_FOLDER
from graphmem.text.markdown import slim_file
from graphmem.text.markdown.passages import Passage, bare_title
from graphmem.text.tokens import count_tokens

_LEAST_GUIDE_TOKENS = 300  # for a heading to get a guide of its own
_MOST_GUIDE_TOKENS = 2500
_MOST_HEADINGS = 6  # of a guide that gathers short sections
_ROW_DETAIL_TOKENS = 12  # tokens of a row, past its own headings
_NAME_LENGTH = 40
_GENERAL = ("general", "通用")
_AND_MORE = ("-and-more", "等")
_TAKEN_BY_HOSTS = {name.lower() for name in (*IN_ANY_FOLDER, *IN_A_HOME, "SKILL.md", "README.md")}


@dataclass(frozen=True)
class Layout:
    """The new guides of one instruction file, and the new rows of its table."""

    guides: list[Guide]
    rows: list[str]


def lay_out(files: Sequence[Instructions], folder: GuideFolder, folder_id: str) -> dict[Instructions, Layout]:
    """Plan the new guides and table rows of each instruction file."""
    taken = {path.casefold(): held for path, held in folder.taken.items()}
    documents = {file.path: file for file in files}
    layouts = {}
    for file in (each for each in files if not each.imported_by and not each.paths):
        guides = _guides(file, folder.local if file.local else folder.name, folder_id, taken)
        rows = [slim_file.write_row(guide.when, slim_file.relative(guide.path, file.path)) for guide in guides]
        for path, line in file.documents.items():
            if path in documents and path not in file.listed:
                when = _when_imported(file, line, documents[path])
                rows.append(slim_file.write_row(when, slim_file.relative(path, file.path)))
        layouts[file] = Layout(guides, rows)
    return layouts


def _guides(file: Instructions, folder: str, folder_id: str, taken: dict[str, str]) -> list[Guide]:
    """Write the guides for the text that leaves a file.

    `taken` has a digest for each path that is in use, and gains these. A file with the same text is this guide.
    """

    def write(path: str, text: str) -> str:
        opening = slim_file.guide_opening(slim_file.relative(file.path, path), folder_id, chinese=file.is_chinese)
        return f"{opening}\n\n{links.moved(text, file.path, path, anchors)}\n"

    anchors = {links.anchor_of(each.plain): file.path for each in file.passages if each.form == "heading"}
    placed, definitions = [], links.definitions_in(file.moved_text(file.sections))
    for titles, sections in _topics(file):
        text = links.with_definitions(file.moved_text(sections), definitions)
        paths = (f"{folder}/{name}" for name in _names(file, titles))
        path = next(each for each in paths if taken.get(each.casefold()) in (None, digest(write(each, text))))
        taken[path.casefold()] = ""
        placed.append((path, text, _when(file, titles, sections)))
        anchors |= {links.anchor_of(each.trail[-1].plain): path for each in sections if each.trail}
    return [Guide(path=path, source=file.path, when=when, text=write(path, text)) for path, text, when in placed]


def _topics(file: Instructions) -> Iterator[tuple[list[str], list[Section]]]:
    """Yield the headings and sections of each guide. Short sections share one."""
    moving = [each for each in file.sections if file.has_moving_text(each)]
    short: dict[str, list[Section]] = defaultdict(list)
    for title, sections in _by_heading(moving, 0):
        if title and not wording.is_generic(title) and _size(sections) >= _LEAST_GUIDE_TOKENS:
            yield [title], sections
        else:
            short[title] += sections
    titles = list(short)
    for start in range(0, len(titles), _MOST_HEADINGS):
        some = titles[start : start + _MOST_HEADINGS]
        yield some, [each for title in some for each in short[title]]


def _by_heading(sections: Sequence[Section], depth: int) -> Iterator[tuple[str, list[Section]]]:
    """Group by the outermost heading, and a long group by the next. The rows of its parts name both."""
    groups: dict[str, list[Section]] = defaultdict(list)
    for section in sections:
        groups[": ".join(section.titles[: depth + 1])].append(section)
    for title, group in groups.items():
        if (
            _size(group) > _MOST_GUIDE_TOKENS
            and not depth
            and not any(each.prose for each in group if len(each.titles) == 1)
        ):
            yield from _by_heading(group, 1)
        else:
            yield title, group


def _size(sections: Sequence[Section]) -> int:
    return sum(count_tokens(each.text) for each in sections)


def _names(file: Instructions, titles: Sequence[str]) -> Iterator[str]:
    """Yield file names, the plainest first. No host loads a file of such a name by itself."""
    first = _slug(titles[0]) if titles[0] and not wording.is_generic(titles[0]) else ""
    stem = first + _AND_MORE[wording.is_chinese(first)] * (len(titles) > 1) if first else _GENERAL[file.is_chinese]
    own = f"{_slug(file.name)}-{stem}".strip("-")
    names = (f"{each}.md" for each in chain((stem, own), (f"{own}-{number}" for number in count(2))))
    return (name for name in names if name not in _TAKEN_BY_HOSTS and portable(name) == name)


def _slug(title: str) -> str:
    slug = re.sub(r"[\W_]+", "-", re.sub("['’]", "", title.replace(MASK, "").lower())).strip("-")
    return slug if len(slug) <= _NAME_LENGTH else slug[: _NAME_LENGTH + 1].rsplit("-", 1)[0][:_NAME_LENGTH]


def _when(file: Instructions, titles: Sequence[str], sections: Sequence[Section]) -> str:
    """Name every heading of the guide, then as many of its occasions and lesser headings as fit."""
    unheaded = [each for each in sections if all(map(wording.is_generic, each.titles))]
    applies_always = any(each.titles or any(map(_instructs, each.prose)) for each in unheaded)
    named = [title[:100] for title in titles if title and not wording.is_generic(title)]
    phrases = [slim_file.ANY_TASK[file.is_chinese]] * (applies_always or not named) + named
    depth = 1 if any(each.titles[:1] == [titles[0]] for each in sections) else 2  # a long group's title has two
    lesser = (title for each in sections for title in each.titles[depth : depth + 1] if not wording.is_generic(title))
    room = _ROW_DETAIL_TOKENS if len(phrases) == 1 and named else 0
    for detail in distinct([*phrases, *lesser, *(said for each in sections for said in each.occasions)]):
        if detail not in phrases and (cost := count_tokens(detail) + 1) <= room:
            phrases.append(detail)
            room -= cost
    return ("；" if file.is_chinese else "; ").join(phrases)


def _instructs(passage: Passage) -> bool:
    return passage.form == "item" or any(map(wording.instructs, passage.sentences))


def _when_imported(file: Instructions, line: int, document: Instructions) -> str:
    """Name the headings above the import, and those of the document."""
    above = [each.title for each in file.sections if any(line in part.lines for part in each.passages)]
    own = [bare_title(document.title.plain)] if document.title else []
    outermost = [each.titles[0] for each in document.sections if each.titles]
    return _when(file, list(distinct(list(filter(None, [*above, *own, *outermost]))))[: 2 * _MOST_HEADINGS], [])
