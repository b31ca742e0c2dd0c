"""Keep each scope's tool memory, a list of its skills and a crystal of their warnings, in line with those skills.

Only the generated part of each is ours. It repeats what the skills of that very scope say, so it shows nobody more,
and has had their consent.
"""

import logging
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial

from pydantic import BaseModel

from graphmem.core.context import Context
from graphmem.core.draft import Draft
from graphmem.core.history import strike
from graphmem.errors import Conflict, GraphmemError
from graphmem.model.arguments import page_sized
from graphmem.model.names import node_key
from graphmem.model.nodes import Node, Status
from graphmem.model.scopes import SHARED
from graphmem.pages.crystals import with_lineage
from graphmem.pages.daily_records import note_in_record, today
from graphmem.pages.documents import drafted, revised
from graphmem.pages.model import CRYSTAL, DOCUMENTS
from graphmem.skills.model import SKILL
from graphmem.store.port import Filter
from graphmem.text.frames import one_line
from graphmem.text.generated import with_generated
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


log = logging.getLogger(__name__)


class ToolsSynced(BaseModel):
    updated: int = 0
    failed: int = 0


@contextmanager
def following_skills(ctx: Context) -> Iterator[None]:
    """Around a write: whatever it does to a skill reaches tool memory, in a Change of its own."""
    since = ctx.store.head().seq
    yield
    with suppress(GraphmemError):  # the write stands, and compaction catches up
        if ctx.store.count(Filter(kinds=[SKILL], seq_after=since)):
            sync_tools(ctx, None if ctx.caller.has_role("owner") else [ctx.caller.own_scope])


def sync_tools(ctx: Context, scopes: Collection[str] | None = None) -> ToolsSynced:
    """Bring these scopes up to date, or all. Safe to repeat. A failure goes into that scope's daily record."""
    ctx, synced = replace(ctx, operation="sync_tools", retry=None), ToolsSynced()
    for scope in _scopes_with_tools(ctx) if scopes is None else scopes:
        try:
            synced.updated += ctx.commit(partial(_sync, ctx, scope), bulk=True).updated
        except GraphmemError as error:
            synced.failed += 1
            record_failure(ctx, scope, f"Tool memory is behind its skills, and will be tried again. {error.detail}")
    return synced


def record_failure(ctx: Context, scope: str, line: str) -> None:
    def plan(draft: Draft) -> ToolsSynced:
        note_in_record(ctx, draft, today(), "Failed tool syncs", [line], scope)
        return ToolsSynced(failed=1)

    try:
        ctx.commit(plan, bulk=True)
    except GraphmemError as error:
        log.warning("A failed tool sync could not be recorded: %s", error.detail)


def _scopes_with_tools(ctx: Context) -> list[str]:
    """Those of its crystals too: a scope's last skill may have moved out."""
    skills = ctx.store.find(Filter(kinds=[SKILL]), whole=False)
    crystals = ctx.store.find(Filter(kinds=[CRYSTAL]), whole=False)
    return sorted({node.scope for node in skills} | {n.scope for n in crystals if n.key == tool_slugs(n.scope)[1]})


def _sync(ctx: Context, scope: str, draft: Draft) -> ToolsSynced:
    skills = ctx.store.find(Filter(kinds=[SKILL], scopes=[scope], statuses=[Status.ACTIVE]), whole=False)
    source_slug, crystal_slug = tool_slugs(scope)
    source, crystal = drafted(draft, scope, source_slug), drafted(draft, scope, crystal_slug)
    if not skills and not any(each and each.active for each in (source, crystal)):
        return ToolsSynced()
    if source and source.active and source.kind == CRYSTAL:
        raise Conflict(f"{source_slug} is a crystal, and must be a page. Move or delete it.")

    def write(before: Node | None, slug: str, text: str, listing: str) -> Node:
        node = revised(ctx, before, page_sized(with_generated(text, listing)), slug=slug, scope=scope)
        return draft.save(node, was=before, consented=True).node

    where = "" if scope == SHARED else f" ({scope})"
    source = write(source, source_slug, _own_text(source, f"Installed skills{where}"), source_listing(skills))
    text = _own_text(crystal, f"Tool experience{where}")
    if not (crystal and crystal.active and "source" in crystal.props):
        text = with_lineage(text, source, may_go_stale=False)  # it follows the skills by itself
    write(drafted(draft, scope, crystal_slug), crystal_slug, text, crystal_listing(skills, source_slug))
    return ToolsSynced(updated=not draft.empty)


def _own_text(document: Node | None, title: str) -> str:
    return document.text if document and document.active else f"# {title}\n"
