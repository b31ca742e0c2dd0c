"""The warnings that concern a tool call, and the list of all warnings that hooks keep on disk."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field

from graphmem.call import Call
from graphmem.errors import Unauthorized
from graphmem.graph.nodes import EXPERIENCE, Kind, Node, Status, digest
from graphmem.graph.scopes import narrowness
from graphmem.hosts.connection import connections
from graphmem.hosts.records import write_record
from graphmem.hosts.tool_log import only_reads
from graphmem.memory import agents, rules
from graphmem.memory.arguments import SessionId
from graphmem.memory.experience import holds_here, home_of
from graphmem.operation import operation
from graphmem.recall import habits
from graphmem.recall.briefing import standing
from graphmem.recall.items import Item, fit, new_packet_id, render
from graphmem.recall.repairs import repair_for
from graphmem.recall.routing import path_text, route
from graphmem.recall.sent import note_sent
from graphmem.store.port import Filter
from graphmem.text.commands import CommandLine, is_general
from graphmem.text.failures import cause_in
from graphmem.text.mentions import rarity
from graphmem.text.prohibitions import as_warning
from graphmem.text.sentences import whole_sentences

_BUDGET = 300  # tokens
_CLEAR_FIT = 0.75
_CAUTIONS = re.compile(
    r"\b(?:never|not|no|avoid|forbidden|prohibited|banned|ask|confirm\w*|approv\w+|consent|permission|instead of"
    r"|rather than|back ?up)\b|n['’]t\b"
    r"|不[要得准能许可允]|别(?![的人名处])|[禁勿]|避免|确认|同意|批准|先问|先备份|而不是",
    re.IGNORECASE,
)
WARNING_KINDS = (Kind.GENE, Kind.RULE, *EXPERIENCE)

Text = Annotated[str, Field(max_length=10_000)]


class Concern(BaseModel):
    text: str
    source: str = Field(description="The gene's name, `rule` or `experience`.")
    why: str


class Warnings(BaseModel):
    rendered: str = Field(description="For the prompt. Empty if nothing concerns the call.")
    warnings: list[Concern]


class Warner(BaseModel):
    """A gene, a rule or a piece of the agent's own experience, with what it warns of."""

    source: str = Field(description="`gene NAME`, `rule` or `experience`.")
    scope: str
    warnings: list[str]
    signals: list[str] = Field(description="A command that holds one of these gets all its warnings.")
    overridden_in: list[str] = Field(description="The narrower scopes that have a gene of the same name.")


class WarningList(BaseModel):
    version: str
    sources: list[Warner] | None = Field(description="None if `version` is the one that you gave.")


@operation("GET /v1/warnings")
def list_warnings(
    call: Call, *, version: Annotated[str, Field(max_length=100, description="That of the list that you have.")] = ""
) -> WarningList:
    """Every warning that you may meet, in any project. Hooks keep this list for when the service is away."""
    which = ("warnings", call.caller.id, call.caller.grants)
    listed = call.memo.of(call.store.head(), WARNING_KINDS, which, lambda: _all_warnings(call))
    return WarningList(version=version, sources=None) if version == listed.version else listed


def copy_to_hosts(call: Call, hosts_folder: Path) -> None:
    """Renew the list of each host on this machine, so that it is right even if the service stops next."""
    for connection in (each for each in connections(hosts_folder) if not each.url):
        try:
            as_host = replace(call, caller=agents.by_token(call.store, connection.token))
            write_record(connection.warnings_path, list_warnings.run(as_host).model_dump())
        except (Unauthorized, OSError):  # an old list may hold what was purged
            connection.warnings_path.unlink(missing_ok=True)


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
    for item in _concerning(call, action, purpose):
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
    own = [node for node in _own_warnings(call) if holds_here(call, node)]
    line = CommandLine(action, purpose)
    holders = (*genes.values(), *own, *(node for node in in_force if node.kind == Kind.RULE))
    named = [(holder, text) for holder in holders for text in _warnings_of(holder) if line.is_named_by(text)]
    for holder, text in [(holder, text) for holder, text in named if not is_general(text)] or named:
        yield _item(holder, text, "it names this call")
    for gene in genes.values():
        for signal in filter(_is_telling, filter(line.holds, gene.props["signals"])):
            yield from (_item(gene, text, f'signal "{signal}"') for text in gene.props["constraints"])
    may_harm = genes and purpose.strip() and not only_reads(action)
    routed = route.run(call, purpose, 1, threshold=_CLEAR_FIT).genes if may_harm else []
    for gene_found in (each for each in routed if each.id in genes):
        yield from (_item(genes[gene_found.id], text, path_text(gene_found.path)) for text in gene_found.constraints)


def _own_warnings(call: Call) -> list[Node]:
    own = Filter(kinds=EXPERIENCE, scopes=[call.caller.own_scope], statuses=[Status.ACTIVE])
    latest = call.store.find(own, order="updated_at", descending=True, limit=500, whole=False)
    return [node for node in latest if node.props.get("constraints")]


def _all_warnings(call: Call) -> WarningList:
    found = call.store.find(Filter(kinds=[Kind.GENE, Kind.RULE], statuses=[Status.ACTIVE, Status.PROPOSED]))
    genes: dict[str, list[Node]] = defaultdict(list)
    rules_by_scope: dict[str, list[Node]] = defaultdict(list)
    for node in (node for node in found if call.caller.may_use(node.scope)):
        if node.kind == Kind.RULE:
            rules_by_scope[node.scope].append(node)
        elif node.active:
            genes[node.key].append(node)
    applying = [rule for each in rules_by_scope.values() for rule in rules.applying(call.caller.name, each)]
    sources = [_warner(gene, namesakes) for namesakes in genes.values() for gene in namesakes]
    sources = [each for each in (*sources, *map(_warner, (*applying, *_own_warnings(call)))) if each.warnings]
    return WarningList(version=digest(*(each.model_dump_json() for each in sources)), sources=sources)


def _warner(node: Node, namesakes: Sequence[Node] = ()) -> Warner:
    is_gene, is_own = node.kind == Kind.GENE, node.kind in EXPERIENCE
    return Warner(
        source=f"gene {node.name}" if is_gene else "experience" if is_own else "rule",
        scope=home_of(node) if is_own else node.scope,
        warnings=_warnings_of(node),
        signals=list(filter(_is_telling, node.props["signals"])) if is_gene else [],
        overridden_in=[each.scope for each in namesakes if narrowness(each.scope) > narrowness(node.scope)],
    )


def _warnings_of(node: Node) -> list[str]:
    return _warnings_in(node.text) if node.kind == Kind.RULE else list(node.props["constraints"])


def _warnings_in(rule: str) -> list[str]:
    """Find what a rule forbids, or allows only with a precaution, as "Ask before you drop a table" does."""
    sentences = [sentence for line in rule.splitlines() for sentence in whole_sentences(line)]
    return [
        warning
        for sentence in sentences
        if (warning := as_warning(sentence) or (_CAUTIONS.search(sentence) and f"breaking the rule: {sentence}"))
    ]


def _is_telling(signal: str) -> bool:
    """One everyday word, such as `test`, is in too many commands to mean any."""
    return " " in signal or rarity(signal) > 0.5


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
