"""What tool memory says of each skill: one line, so that a purge can take it out of history too."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from graphmem.changes.draft import Draft
from graphmem.changes.history import strike
from graphmem.graph.names import node_key
from graphmem.graph.nodes import DOCUMENTS, Node
from graphmem.graph.scopes import SHARED
from graphmem.store.port import Filter
from graphmem.text.frames import one_line
from graphmem.text.tokens import count_tokens

_MOST_LISTED = 200
_CRYSTAL_TOKENS = 800
_LINKING = re.compile(r"\[\[|\]\(|<!--|(?<!\S)#(?=\w)")  # a skill's links and tags are not this page's


def tool_slugs(scope: str) -> tuple[str, str]:
    """Of the source and the crystal. Each scope has its own, so that none hides the shared ones."""
    name = "tool-experience" if scope == SHARED else f"tool-experience-{node_key(scope)}"
    return f"sources/{name}", f"crystals/{name}"


def source_listing(skills: Sequence[Node]) -> str:
    listed = sorted(_newest_first(skills)[:_MOST_LISTED], key=lambda skill: skill.key)
    lines = [_line(skill, skill.props["summary"], *skill.props.get("warnings", ())) for skill in listed]
    return _listing(
        f"The skills here ({len(skills)}), each with its first warnings.", lines, len(skills), "`list_skills`"
    )


def crystal_listing(skills: Sequence[Node], source_slug: str) -> str:
    lines, room = [], _CRYSTAL_TOKENS
    for skill in _newest_first(skills):
        line = _line(
            skill, re.split(r"(?<=\.)\s|(?<=。)", skill.props["summary"])[0], *skill.props.get("warnings", ())[:2]
        )
        if (room := room - count_tokens(line)) < 0:
            break
        lines.append(line)
    return _listing("The newest skills, and what to beware of in each.", lines, len(skills), f"[[{source_slug}]]")


def unlist_in_history(draft: Draft, *skills: Node) -> None:
    """Take skills that are being purged, or made private, out of tool memory and its earlier versions."""
    for scope in {skill.scope for skill in skills}:
        openings = "|".join(re.escape(_line(skill)) for skill in skills if skill.scope == scope)
        documents = draft.find(Filter(kinds=DOCUMENTS, scopes=[scope], keys=tool_slugs(scope)))
        strike(draft, documents, partial(_without, re.compile(rf"^(?:{openings}).*\n", re.M)))


def _without(line: re.Pattern[str], document: Node) -> Node:
    return replace(document, text=line.sub("", document.text))


def _newest_first(skills: Sequence[Node]) -> list[Node]:
    return sorted(skills, key=lambda skill: (-skill.seq, skill.key))


def _line(skill: Node, *said: str) -> str:
    return f"- **{skill.key}**: " + _LINKING.sub(
        lambda found: f"{found[0][0]}\\{found[0][1:]}", one_line(" ⚠ ".join(said))
    )


def _listing(opening: str, lines: list[str], total: int, elsewhere: str) -> str:
    rest = [f"{total - len(lines)} more: see {elsewhere}."] if total > len(lines) else []
    return "\n\n".join([opening, "\n".join(lines), *rest]) if total else "There are no skills here."
