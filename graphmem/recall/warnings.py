"""Finds the warnings and guidance that concern a tool call, and lists all warnings for hooks to keep on disk."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Annotated

from pydantic import Field

from graphmem.agents import accounts
from graphmem.core.context import Context
from graphmem.core.operation import operation
from graphmem.errors import Unauthorized
from graphmem.experience.model import EXPERIENCE, AdviceProps
from graphmem.genes.derivation import as_linked
from graphmem.genes.model import CONSTRAINT, GENE, SIGNAL, GeneProps
from graphmem.language.failures import cause_in
from graphmem.language.prohibitions import as_warning
from graphmem.local.connection import connections
from graphmem.local.records import write_record
from graphmem.model.arguments import SessionId
from graphmem.model.links import Link, LinkType
from graphmem.model.nodes import Kind, Node, Status, digest, is_kind
from graphmem.model.scopes import narrowness, reach
from graphmem.recall import guidelines, session_state
from graphmem.recall.brief import Loaded, Opening, in_force
from graphmem.recall.experience import repair_for
from graphmem.recall.items import fingerprints, fit, item_of, new_packet_id, not_given, render
from graphmem.recall.replies import Concern, Item, Layer, Section, Warner, WarningList, Warnings
from graphmem.routing.replies import path_text
from graphmem.routing.route import route
from graphmem.routing.routing_index import steering_scopes
from graphmem.sessions.own_experience import holds_here, home_of
from graphmem.statements import rules
from graphmem.statements.model import RULE
from graphmem.store.port import Filter, Step
from graphmem.text.commands import CommandLine, is_general
from graphmem.text.mentions import rarity
from graphmem.text.sentences import whole_sentences
from graphmem.text.tool_log import only_reads

_BUDGET_TOKENS = 300
_GUIDANCE_TOKENS = 1500  # what does not fit comes with the next call that it concerns
_PURPOSE_THRESHOLD = 0.75  # for a gene that only the call's purpose triggers
_MAX_OWN_READ = 500  # of the caller's latest strategies and lessons
_CAUTIONS = re.compile(
    r"\b(?:never|not|no|avoid|forbidden|prohibited|banned|ask|confirm\w*|approv\w+|consent|permission|instead of"
    r"|rather than|back ?up)\b|n['’]t\b"
    r"|不[要得准能许可允]|别(?![的人名处])|[禁勿]|避免|确认|同意|批准|先问|先备份|而不是",
    re.IGNORECASE,
)
WARNING_KINDS: tuple[Kind, ...] = (GENE, RULE, *EXPERIENCE)
"""Lists the kinds that can hold a warning."""
_PARTS: dict[Kind, str] = {SIGNAL: "signals", CONSTRAINT: "constraints"}
_GENES_AND_PARTS = Step([LinkType.TRIGGERS, LinkType.AVOIDS], "both", fan_out=100_000)

Gene = Node[GeneProps]
Text = Annotated[str, Field(max_length=10_000)]


@operation("GET /v1/warnings")
def list_warnings(
    ctx: Context, *, version: Annotated[str, Field(max_length=100, description="That of the list that you have.")] = ""
) -> WarningList:
    """Every warning that you may meet, in any project. Hooks keep this list for when the service is away."""
    head, caller = ctx.store.head(), (ctx.caller.id, ctx.caller.grants, ctx.caller.user)
    holders = ctx.memo.of(head, (GENE, RULE), ("warning holders", caller), lambda: _warning_holders(ctx))
    genes = [node.id for node in holders if node.kind == GENE]
    # An edge that is cut or drawn in the database leaves the head as it is, so the edges are part of the key.
    which = "warnings", caller, ctx.store.links_fingerprint(genes, _GENES_AND_PARTS.types) if genes else ""
    listed = ctx.memo.of(head, WARNING_KINDS, which, lambda: _all_warnings(ctx, holders, _links_to_parts(ctx, genes)))
    return WarningList(version=version, sources=None) if version == listed.version else listed


def copy_to_hosts(ctx: Context, hosts_folder: Path) -> None:
    """Renew the list of each host on this machine, so that it is right even if the service stops next."""
    for connection in (each for each in connections(hosts_folder) if not each.url):
        try:
            as_host = replace(ctx, caller=accounts.by_token(ctx.store, connection.token))
            write_record(connection.warnings_path, list_warnings.run(as_host).model_dump())
        except (Unauthorized, OSError):  # an old list may hold what was purged
            connection.warnings_path.unlink(missing_ok=True)


@operation("POST /v1/warnings")
def warn(
    ctx: Context,
    action: Annotated[Text, Field(description="The command, or the tool and its file.")],
    *,
    purpose: Annotated[Text, Field(description="What the agent says that it is for.")] = "",
    files: Annotated[
        list[Text] | None, Field(max_length=100, description="Those that it edits, relative to the repository's root.")
    ] = None,
    content: Annotated[Text, Field(description="The start of what it writes in them. It is not stored.")] = "",
    error: Annotated[Text | None, Field(description="What it printed, if it has failed.")] = None,
    session_id: Annotated[SessionId | None, Field(description="So that nothing comes twice.")] = None,
) -> Warnings:
    """What to avoid in a tool call: the warnings that name it, and those of the genes that it triggers.

    In a session, also the rules and guidelines for that kind of work. With `error`, what mended the same error before.
    """
    if error is not None:
        return _after_failure(ctx, action, error, session_id)
    given = (session_state.given(ctx, session_id) if session_id else None) or {}
    found: dict[str, Item] = {}
    for item in _concerning(ctx, action, purpose):
        found.setdefault(_fingerprint(item), item)
    items = fit([item for key, item in found.items() if key not in given], _BUDGET_TOKENS, "")
    guidance: list[Item] = []
    if session_id:
        call, warned = guidelines.Call(action, purpose, files or (), content), {item.id for item in found.values()}
        wanted = [item for item in _guidance(ctx, call, session_id) if item.id not in warned]
        guidance = fit(not_given(wanted, given), _GUIDANCE_TOKENS, "")
        if news := dict.fromkeys(map(_fingerprint, items), "") | fingerprints(wanted, guidance):
            session_state.note_given(ctx, session_id, given | news)
    concerns = [Concern(text=item.text.removeprefix("AVOID: "), source=item.title, why=item.why) for item in items]
    return Warnings(rendered=render([*items, *guidance], ""), warnings=concerns, guidance=guidance)


def _guidance(ctx: Context, call: guidelines.Call, session_id: str) -> list[Item]:
    """Find the rules and the guidelines for a call."""
    items, opening = guidelines.for_call(ctx, call, session_id), Opening.of(ctx, session_id) if call.kinds else None
    session_state.note_in_play(ctx, session_id, (item.id for item in items))
    return [*guidelines.rules_for(ctx, call, opening.loaded if opening else Loaded()), *items]


def _after_failure(ctx: Context, action: str, error: str, session_id: str | None) -> Warnings:
    """Reply with what mended the same error before, and record it so that the task's outcome counts for it."""
    packet_id = new_packet_id()
    items = fit(repair_for(ctx, cause_in(error), action), _BUDGET_TOKENS, packet_id)
    session_state.note_in_play(ctx, session_id, (item.id for item in items))
    session_state.note_sent(ctx, packet_id, session_id, None, items, items)
    concerns = [Concern(text=item.text, source="experience", why=item.why) for item in items]
    return Warnings(rendered=render(items, packet_id), warnings=concerns)


def _concerning(ctx: Context, action: str, purpose: str) -> Iterator[Item]:
    """Yield the warnings that name a call, then those of the genes that its signals or its purpose trigger."""
    all_genes = {gene.id: gene for gene in in_force(ctx, GENE)}
    line = CommandLine(action, purpose)
    genes = _genes_lit_by(ctx, line, list(all_genes.values()))
    own = [node for node in _own_warnings(ctx) if holds_here(ctx, node)]
    holders: list[Node] = [*genes, *own, *in_force(ctx, RULE)]
    named = [(holder, text) for holder in holders for text in _warnings_of(holder) if line.is_named_by(text)]
    for holder, text in [(holder, text) for holder, text in named if not is_general(text)] or named:
        yield _item(holder, text, "it names this call")
    for gene in genes:
        for signal in filter(_is_distinctive, filter(line.holds, gene.props["signals"])):
            yield from (_item(gene, text, f'signal "{signal}"') for text in gene.props["constraints"])
    may_harm = all_genes and purpose.strip() and not only_reads(action)
    routed = route.run(ctx, purpose, 1, threshold=_PURPOSE_THRESHOLD).genes if may_harm else []
    for found in (each for each in routed if each.id in all_genes):
        yield from (_item(all_genes[found.id], text, path_text(found.path)) for text in found.constraints)


def _genes_lit_by(ctx: Context, line: CommandLine, genes: Sequence[Gene]) -> list[Gene]:
    """Walk from the signals that a call holds, and the warnings that name it, to their genes and those genes' parts."""
    if not genes:
        return []
    scopes = tuple(steering_scopes(ctx, ctx.caller.scopes))
    which = Filter(kinds=list(_PARTS), scopes=scopes, statuses=[Status.ACTIVE])
    parts = ctx.memo.of(ctx.store.head(), _PARTS, ("parts", scopes), lambda: ctx.find(which))
    lights = {"signals": cache(line.holds), "constraints": cache(line.is_named_by)}
    lit = [part.id for part in parts if lights[_PARTS[part.kind]](part.name)]
    # A gene's own words count too: genes share a part that differs only in case, and `-D` is not `-d`.
    lit += [gene.id for gene in genes if any(any(map(test, gene.listed(prop))) for prop, test in lights.items())]
    if not lit:
        return []
    graph = ctx.store.walk(lit, [_GENES_AND_PARTS, _GENES_AND_PARTS], ctx.caller.scopes)
    return _with_linked_parts([gene for gene in genes if gene.id in graph.nodes], graph.links, graph.nodes.values())


def _with_linked_parts(genes: Iterable[Gene], links: Iterable[Link], nodes: Iterable[Node]) -> list[Gene]:
    """Give each gene the signals and constraints that its edges lead to, in place of those that it lists."""
    by_id, linked = {node.id: node for node in nodes}, defaultdict(list)
    for link in links:
        is_signal = link.type == LinkType.TRIGGERS
        gene, part = (link.target, link.source) if is_signal else (link.source, link.target)
        if part in by_id and by_id[part].kind == (SIGNAL if is_signal else CONSTRAINT):
            linked[gene, by_id[part].kind].append(by_id[part])

    def relinked(gene: Gene) -> Gene:
        signals, constraints = (as_linked(gene, prop, linked[gene.id, kind]) for kind, prop in _PARTS.items())
        return replace(gene, props={**gene.props, "signals": signals, "constraints": constraints})

    return list(map(relinked, genes))


def _own_warnings(ctx: Context) -> list[Node[AdviceProps]]:
    """Find the caller's own strategies and lessons that hold a warning, the latest first."""
    own = Filter(kinds=EXPERIENCE, scopes=[ctx.caller.own_scope], statuses=[Status.ACTIVE])
    latest = ctx.find(own, order="updated_at", descending=True, limit=_MAX_OWN_READ, whole=False)
    return [node for node in latest if node.props.get("constraints")]


def _warning_holders(ctx: Context) -> list[Node]:
    """Find the genes and rules of every scope that the caller may use, whether it is in play or not."""
    found = ctx.find_everywhere(Filter(kinds=[GENE, RULE], statuses=[Status.ACTIVE, Status.PROPOSED]))
    return [node for node in found if ctx.caller.may_use(node.scope) and (node.active or node.kind == RULE)]


def _links_to_parts(ctx: Context, genes: Sequence[str]) -> list[Link]:
    """Read the AVOIDS edges of these genes, and the TRIGGERS edges of those that have any."""
    avoids = ctx.store.links(genes, "out", [LinkType.AVOIDS]) if genes else []
    return avoids + ctx.store.links({link.source for link in avoids}, "in", [LinkType.TRIGGERS]) if avoids else []


def _all_warnings(ctx: Context, holders: Sequence[Node], links: Sequence[Link]) -> WarningList:
    """Build the list from these genes and rules, the genes' edges, and the caller's own experience."""
    ends = Filter(ids={end for link in links for end in (link.source, link.target)}, statuses=[Status.ACTIVE])
    nodes = {node.id: node for node in ctx.find_everywhere(ends, whole=False) if ctx.caller.may_use(node.scope)}
    links = [link for link in links if link.source in nodes and link.target in nodes and _is_in_reach(link, nodes)]
    genes: dict[str, list[Gene]] = defaultdict(list)
    rules_by_scope = defaultdict(list)
    for gene in _with_linked_parts((node for node in holders if is_kind(node, GENE)), links, nodes.values()):
        genes[gene.key].append(gene)
    for rule in (node for node in holders if is_kind(node, RULE)):
        rules_by_scope[rule.scope].append(rule)
    applying = [rule for each in rules_by_scope.values() for rule in rules.applying(ctx.caller.name, each)]
    sources = [_warner(gene, namesakes) for namesakes in genes.values() for gene in namesakes]
    sources = [each for each in (*sources, *map(_warner, (*applying, *_own_warnings(ctx)))) if each.warnings]
    return WarningList(version=digest(*(each.model_dump_json() for each in sources)), sources=sources)


def _is_in_reach(link: Link, nodes: Mapping[str, Node]) -> bool:
    """Say whether all who see a gene also see this edge and its part, since the list gives one scope for each gene."""
    gene = nodes[link.target if link.type == LinkType.TRIGGERS else link.source]
    return {link.scope, nodes[link.source].scope, nodes[link.target].scope} <= set(reach(gene.scope))


def _warner(node: Node, namesakes: Sequence[Node] = ()) -> Warner:
    """Describe what a node warns of. `namesakes` are the genes of its name in all scopes."""
    is_gene = node.kind == GENE
    return Warner(
        source=f"gene {node.name}" if is_gene else "rule" if node.kind == RULE else "experience",
        scope=home_of(node) if is_kind(node, *EXPERIENCE) else node.scope,
        warnings=_warnings_of(node),
        signals=list(filter(_is_distinctive, node.listed("signals"))) if is_gene else [],
        overridden_in=[each.scope for each in namesakes if narrowness(each.scope) > narrowness(node.scope)],
    )


def _warnings_of(node: Node) -> list[str]:
    """Return the warnings of a gene, a rule, a strategy or a lesson."""
    return _warnings_in(node.text) if node.kind == RULE else node.listed("constraints")


def _warnings_in(rule: str) -> list[str]:
    """Find what a rule forbids, or allows only with a precaution, as "Ask before you drop a table" does."""
    sentences = [sentence for line in rule.splitlines() for sentence in whole_sentences(line)]
    return [
        warning
        for sentence in sentences
        if (warning := as_warning(sentence) or (_CAUTIONS.search(sentence) and f"breaking the rule: {sentence}"))
    ]


def _is_distinctive(signal: str) -> bool:
    """Say whether a signal can pick out a command. One everyday word, such as `test`, is in too many."""
    return " " in signal or rarity(signal) > 0.5


def _item(holder: Node, text: str, why: str) -> Item:
    """Make the item for a warning. An agent's own may quote a tool's output, so it is shown as data."""
    layer: Layer
    section: Section
    if holder.kind == GENE:
        layer, section, title, source = "strategy", "warning", holder.name, f"gene {holder.name}"
    elif holder.kind == RULE:
        layer, section, title, source = "rule", "warning", "rule", "rule"
    else:
        layer, section, title, source = "experience", "experience", "experience", holder.kind
    item = item_of(holder, layer, section, f"AVOID: {text}", source=source, date=holder.updated_at, why=why)
    return item.model_copy(update={"kind": str(CONSTRAINT), "title": title})


def _fingerprint(item: Item) -> str:
    """Identify a warning differently than recall does, since one that came with the prompt is worth repeating now."""
    return digest("before a tool call", item.text)
