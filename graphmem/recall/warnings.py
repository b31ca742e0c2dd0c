"""The warnings that concern a tool call. It is asked before every one, so it says little and says it once."""

import re
from collections.abc import Iterator
from typing import Annotated

from pydantic import BaseModel, Field

from graphmem.call import Call
from graphmem.graph.nodes import EXPERIENCE, Kind, Node, Status, digest
from graphmem.hosts.tool_log import only_reads
from graphmem.memory.arguments import SessionId
from graphmem.memory.experience import holds_here
from graphmem.operation import operation
from graphmem.recall import habits
from graphmem.recall.briefing import standing
from graphmem.recall.items import Item, fit, new_packet_id, render
from graphmem.recall.repairs import repair_for
from graphmem.recall.routing import path_text, route
from graphmem.recall.sent import note_sent
from graphmem.store.port import Filter
from graphmem.text.commands import names_command, quotes_phrase
from graphmem.text.failures import cause_in
from graphmem.text.prohibitions import as_warning

_BUDGET = 300  # tokens
_CLEAR_FIT = 0.75
_COMMENT = re.compile(r"\s+#.*")

Text = Annotated[str, Field(max_length=10_000)]


class Concern(BaseModel):
    text: str
    source: str = Field(description="The gene's name, `rule` or `experience`.")
    why: str


class Warnings(BaseModel):
    rendered: str = Field(description="For the prompt. Empty if nothing concerns the call.")
    warnings: list[Concern]


@operation("POST /v1/warnings")
def warn(
    call: Call,
    action: Annotated[Text, Field(description="The command, or the tool and its file.")],
    *,
    purpose: Annotated[Text, Field(description="What the agent says that it is for.")] = "",
    error: Annotated[Text | None, Field(description="What it printed, if it has failed.")] = None,
    session_id: Annotated[SessionId | None, Field(description="So that no warning comes twice.")] = None,
) -> Warnings:
    """What to avoid in a tool call: the warnings that name it, and those of the genes that it triggers.

    With `error`, what mended the same error before.
    """
    if error is not None:
        return _after_failure(call, action, error, session_id)
    given = (habits.given(call, session_id) if session_id else None) or {}
    found: dict[str, Item] = {}
    for item in _concerning(call, _COMMENT.sub("", action), purpose):
        found.setdefault(_mark(item), item)
    packet_id = new_packet_id()
    items = fit([item for mark, item in found.items() if mark not in given], _BUDGET, packet_id)
    if session_id and items:
        habits.note_given(call, session_id, given | dict.fromkeys(map(_mark, items), ""))
    concerns = [Concern(text=item.text.removeprefix("AVOID: "), source=item.title, why=item.why) for item in items]
    return Warnings(rendered=render(items, packet_id), warnings=concerns)


def _after_failure(call: Call, action: str, error: str, session_id: str | None) -> Warnings:
    packet_id = new_packet_id()
    items = fit(repair_for(call, cause_in(error), action), _BUDGET, packet_id)
    habits.note_in_play(call, session_id, (item.id for item in items))
    note_sent(call, packet_id, session_id, None, items, items)
    concerns = [Concern(text=item.text, source="experience", why=item.why) for item in items]
    return Warnings(rendered=render(items, packet_id), warnings=concerns)


def _concerning(call: Call, action: str, purpose: str) -> Iterator[Item]:
    in_force = standing(call, Kind.GENE, Kind.RULE)
    genes = {node.id: node for node in in_force if node.kind == Kind.GENE and node.props["constraints"]}
    for holder in (*genes.values(), *_own_warnings(call)):
        named = (text for text in holder.props["constraints"] if names_command(text, action, purpose))
        yield from (_item(holder, text, "it names this call") for text in named)
    for rule in (node for node in in_force if node.kind == Kind.RULE):
        if (text := as_warning(rule.text)) and names_command(text, action, purpose):
            yield _item(rule, text, "it names this call")
    for gene in genes.values():
        for signal in (signal for signal in gene.props["signals"] if quotes_phrase(action, signal)):
            yield from (_item(gene, text, f'signal "{signal}"') for text in gene.props["constraints"])
    may_harm = genes and purpose.strip() and not only_reads(action)
    routed = route.run(call, purpose, 1, threshold=_CLEAR_FIT).genes if may_harm else []
    for gene_found in (each for each in routed if each.id in genes):
        yield from (_item(genes[gene_found.id], text, path_text(gene_found.path)) for text in gene_found.constraints)


def _own_warnings(call: Call) -> list[Node]:
    own = Filter(kinds=EXPERIENCE, scopes=[call.caller.own_scope], statuses=[Status.ACTIVE])
    latest = call.store.find(own, order="updated_at", descending=True, limit=500, whole=False)
    return [node for node in latest if node.props.get("constraints") and holds_here(call, node)]


def _item(holder: Node, text: str, why: str) -> Item:
    """An agent's own warning may quote a tool's output, so it is shown as data."""
    shown = {
        Kind.GENE: {"layer": "strategy", "section": "warning", "title": holder.name, "source": f"gene {holder.name}"},
        Kind.RULE: {"layer": "rule", "section": "warning", "title": "rule", "source": "rule"},
    }.get(
        Kind(holder.kind),
        {"layer": "experience", "section": "experience", "title": "experience", "source": holder.kind},
    )
    found = {"kind": Kind.CONSTRAINT, "text": f"AVOID: {text}", "date": holder.updated_at, "score": 1, "why": why}
    return Item.model_validate({**holder.flat(), **shown, **found})


def _mark(item: Item) -> str:
    """Apart from recall's: a warning that came with the prompt is worth repeating at the moment when it matters."""
    return digest("before a tool call", item.text)
