"""Read and write what `adopt` adds: a slimmed instruction file's headings and routing table, and a guide's first line.

A guide is a Markdown file that holds text which was moved out of an instruction file.
"""

import posixpath
import re
from collections.abc import Sequence

from graphmem.text.markdown.passages import Passage, read_passages

# Each in English, then in Chinese.
IDENTITY = ("Who you are", "你是谁")
PROFILE = ("Who the user is", "用户是谁")
CONSTRAINTS = ("Hard constraints", "硬约束")
ELSEWHERE = ("Other guidance", "其他指引")
HEADINGS = (*IDENTITY, *PROFILE, *CONSTRAINTS, *ELSEWHERE)
ANY_TASK = ("Any task", "任何任务")
POINTERS = (
    "Before a task, read its files (relative to this one), unless graphmem just gave you their rules.",
    "开始任务前，先读下表中对应的文件（路径相对于本文件）；graphmem 刚给出其规则的可不读。",
)
COLUMNS = ("Task | Read", "任务 | 阅读")
BACKUP_POINTERS = (
    "`recall` it from graphmem before each task, or else read it in `.graphmem-backup/`.",
    "每个任务前先用 graphmem 的 `recall`；没有此工具则读 `.graphmem-backup/` 里的全文。",
)
"""A file that ends with one of these has no routing table, and its moved text is in no tracked file."""

_GUIDE_OPENINGS = (
    "> This is part of `{}`. A path that is not a link starts from the folder of that file.",
    "> 本文是 `{}` 的一部分，除链接外，文中的路径都从该文件所在的目录算起。",
)
_GUIDE_MARK = re.compile(r"^.*<!-- graphmem:guide ([0-9a-f]{8,64}) -->$", re.M)
_PATH = re.compile(r"`([^`|]++)`[ |]*+$|\]\(<?([^()<>|]++)>?\)[ |]*+$")


def write_row(when: str, path: str) -> str:
    cell = when.replace("|", r"\|")
    return f"| {cell} | `{path}` |"


def write_table(rows: Sequence[str], *, chinese: bool) -> list[str]:
    """Return the lines of the routing table, with the sentence that says how to use it."""
    return [POINTERS[chinese], "", f"| {COLUMNS[chinese]} |", "|---|---|", *rows]


def table_rows(passages: Sequence[Passage]) -> list[Passage]:
    """Return the rows of the routing table. A table of the author's own under another heading is not it."""
    ours = (each for each in passages if each.heading and each.heading.words in ELSEWHERE)
    return [each for each in ours if each.form == "row" and each.lead and each.lead.words in COLUMNS]


def listed_files(text: str) -> list[str]:
    """Return the paths that a slimmed file's routing table names, as they are written."""
    if not any(heading in text for heading in ELSEWHERE):
        return []
    return [found[1] or found[2] for row in table_rows(read_passages(text)) if (found := _PATH.search(row.text))]


def lacks_guides(text: str) -> bool:
    """Tell whether a file was slimmed without a routing table, so that a clone has none of its moved text."""
    return ".graphmem-backup/" in text and any(each.words in BACKUP_POINTERS for each in read_passages(text))


def relative(path: str, start: str) -> str:
    """Return `path` as the file `start` would name it. Both are relative to one folder."""
    ups = "/up" * (path.count("..") + 1)  # `relpath` would ask for the working folder, and stop at the root
    return posixpath.relpath(f"{ups}/{path}", f"{ups}/{posixpath.dirname(start)}")


def guide_opening(source: str, folder_id: str, *, chinese: bool) -> str:
    """Write a guide's first line.

    The id is the same in every clone of the folder, so a brain knows its earlier adoption by it.
    """
    return f"{_GUIDE_OPENINGS[chinese].format(source)} <!-- graphmem:guide {folder_id} -->"


def folder_id_in(text: str) -> str | None:
    """Return the id in a guide's opening line, or None for any other text."""
    return found[1] if "graphmem:guide" in text and (found := _GUIDE_MARK.search(text)) else None


def without_opening(guide: str) -> str:
    return _GUIDE_MARK.sub("", guide, count=1)
