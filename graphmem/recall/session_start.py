"""Starts a session, or what is left of one after its host has compacted it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated

from pydantic import Field

from graphmem.core.context import Context
from graphmem.core.operation import operation
from graphmem.model.arguments import SessionId
from graphmem.model.nodes import PROPOSAL, Status
from graphmem.recall import guidelines, session_state, sources
from graphmem.recall.adopted_guides import edited_guides
from graphmem.recall.brief import Loaded, Opening, build_brief, in_force
from graphmem.recall.items import fingerprints, fit, new_packet_id, render
from graphmem.recall.replies import SessionStart
from graphmem.sessions.handoffs import current_handoff, handoff_of
from graphmem.statements.model import RULE
from graphmem.store.port import Filter
from graphmem.text.frames import frame, one_line
from graphmem.text.markdown.slim_file import lacks_guides
from graphmem.text.tokens import count_tokens

_HANDOFF_TOKENS = 400
_IN_USE_TOKENS = 600
_MOST_IN_USE = 30

LoadedTexts = Annotated[
    list[Annotated[str, Field(max_length=250_000)]] | None,
    Field(
        max_length=1000,
        description="Texts and skill names that the host loads itself. None is given. By default, as before.",
    ),
]
Guides = Annotated[
    dict[Annotated[str, Field(max_length=1000)], Annotated[str, Field(max_length=300_000)]] | None,
    Field(max_length=1000, description="The text of each guide that `adopt` wrote in the working folder, by path."),
]


@operation("POST /v1/sessions/{session_id}/start")
def start_session(
    ctx: Context,
    session_id: SessionId,
    *,
    compacted: Annotated[bool, Field(description="The host has just compacted this session's context.")] = False,
    parent: Annotated[SessionId | None, Field(description="For a subagent, the session that started it.")] = None,
    loaded: LoadedTexts = None,
    guides: Guides = None,
) -> SessionStart:
    """For when a context is new or compacted: the brief and the project's handoff note. Recall then starts afresh.

    After a compaction, and for a subagent, the guidelines that were last in use come too. A compaction is also the only
    time when the genes of your brief are ranked anew, by how often you have used them.
    """
    if compacted:
        session_state.update_gene_ranks(ctx)
    before = Opening.of(ctx, session_id) if loaded is None else None
    rules = frozenset(rule.id for rule in in_force(ctx, RULE))
    hosts_own = before.loaded if before else Loaded.of(loaded or ())
    brief = build_brief(ctx, loaded=hosts_own)
    Opening(frozenset(brief.ids), rules, hosts_own).save(ctx, session_id)

    note, packet_id = None if parent else current_handoff(ctx, anywhere=False), new_packet_id()
    offered = [sources.handoff(note)] if note else []
    items = fit(offered, _HANDOFF_TOKENS, packet_id)
    if earlier := parent or (compacted and session_id):
        in_use = guidelines.with_ids(ctx, session_state.lately_in_play(ctx, earlier))[:_MOST_IN_USE]
        offered += (in_use := guidelines.unsaid(in_use, brief.rendered, hosts_own))
        items += fit(in_use, _IN_USE_TOKENS, packet_id)
    session_state.note_given(ctx, session_id, fingerprints(offered, items))
    notes = "\n".join(_notes_on_files(ctx, loaded or (), guides or {}))
    of_files = notes and frame("brief", f"## Instruction files\n{notes}")
    rendered = "\n".join(filter(None, (brief.rendered, of_files, render(items, packet_id))))
    waiting = ctx.count(Filter(kinds=[PROPOSAL], statuses=[Status.ACTIVE]))
    return SessionStart(
        rendered=rendered,
        tokens=count_tokens(rendered),
        brief=brief,
        handoff=note and handoff_of(note),
        proposals=sum(waiting.values()),
    )


def _notes_on_files(ctx: Context, loaded: Sequence[str], guides: Mapping[str, str]) -> Iterator[str]:
    """Say where an adopted folder needs `adopt` again. Only an owner may run that, so the agent tells the user."""
    if edited := edited_guides(ctx, guides):
        yield (
            f"- These guides were edited after graphmem took them in: {one_line(', '.join(edited))}. Read them for "
            "their tasks, and follow them where recall differs. Tell the user to run `graphmem adopt . --apply`."
        )
    if any(map(lacks_guides, loaded)):
        yield (
            "- The text that graphmem moved out of this folder's instruction files is in no tracked file, so a clone "
            "lacks it. Tell the user to run `graphmem adopt . --apply` in the clone that was adopted, and to commit."
        )
