"""Each kind of reply as people read it."""

import difflib
from collections import Counter
from datetime import datetime
from functools import singledispatch

from pydantic import BaseModel

from graphmem.cli.terminal import remark, say, table, verbatim
from graphmem.gate.decision import Decision
from graphmem.graph.scopes import audience
from graphmem.memory.agents import Agent, Agents, NewAgent
from graphmem.memory.gate_log import GateLog
from graphmem.memory.genes import Findings, Genes, GenesDefined
from graphmem.memory.links import LinkAdded, Links, LinksRemoved, PageLink, Traversal
from graphmem.memory.pages import Page, PageChanged, PageList, PageWritten, Slugs
from graphmem.memory.proposals import Proposal, Proposals, Settled
from graphmem.memory.purging import Purged
from graphmem.memory.remembering import Remembered
from graphmem.memory.routes import Routes, RoutesDefined
from graphmem.memory.stats import Stats
from graphmem.memory.steering import Defined
from graphmem.memory.tags import Tags
from graphmem.memory.timelines import Timeline
from graphmem.memory.versions import PageVersions
from graphmem.recall.knowledge import Results
from graphmem.recall.routing import PathStep, Routing
from graphmem.workspace.importing import ImportReport

_COLOURS = {"refused": "red", "proposed": "yellow", "unchanged": "dim"}


@singledispatch
def show(reply: BaseModel) -> None:
    raise NotImplementedError(type(reply).__name__)


@show.register
def _(reply: Routing) -> None:
    _notice(reply.notice)
    if not reply.genes and not reply.documents:
        say(("Nothing applies to this task.", "dim"))
    for gene in reply.genes:
        say((gene.name, "bold"), (f"  {gene.score:.2f}", "dim"))
        say(gene.strategy, indent=2)
        for constraint in gene.constraints:
            say(("AVOID: ", "yellow"), constraint, indent=2)
        say((_path(gene.path), "dim"), indent=2)
    for document in reply.documents:
        say("Load ", (document.title, "bold"), (f"  {document.tokens} tokens, {document.slug}", "dim"))
        say(document.summary, indent=2)
        say((_path(document.path), "dim"), indent=2)
    for loser, winner in reply.dropped.items():
        say((f"{loser} was dropped: it conflicts with {winner}.", "dim"))


@show.register
def _(reply: Results) -> None:
    _notice(reply.notice)
    if not reply.results:
        say(("No page fits.", "dim"))
    for hit in reply.results:
        say((hit.title, "bold"), "  ", (hit.slug, "cyan"), (f"  {hit.score:.2f}", "dim"))
        say(_line(hit.chunk_text, 200), indent=2)
        say((hit.why, "dim"), indent=2)


@show.register
def _(reply: Remembered) -> None:
    where = f" in {reply.layer}, as {reply.slug or reply.id}, for {audience(reply.scope)}" if reply.scope else ""
    say(_status(reply.status), where)
    _gate(reply.gate)
    _list("Supersedes", reply.superseded)
    _list("May contradict (see `graphmem review`)", reply.conflicts)


@show.register
def _(reply: PageChanged) -> None:
    state = f"waits as proposal {reply.proposal}" if reply.proposal else f"version {reply.version}"
    say(_status(reply.status), " ", (reply.slug, "cyan"), f", {state}, for {audience(reply.scope)}")
    if isinstance(reply, PageWritten):
        _gate(reply.gate)
        _list("Links that wait for a page", reply.waiting_links)
        _list("Ambiguous links", [f"{name} ({' or '.join(slugs)})" for name, slugs in reply.ambiguous_links.items()])
        _list("Similar", [f"{each.slug} ({each.relation})" for each in reply.similar])


@show.register
def _(reply: Page) -> None:
    remark(f"{reply.slug}: version {reply.version} by {reply.author}, {reply.status}, {reply.scope}", "dim")
    verbatim(reply.content)


@show.register
def _(reply: PageList) -> None:
    rows = [[page.slug, page.title, page.type, page.author, _time(page.updated_at)] for page in reply.pages]
    table(["slug", "title", "type", "author", "updated"], rows, "No pages.")
    if reply.total > len(rows):
        say((f"{len(rows)} of {reply.total}. --offset and --limit show more.", "dim"))


@show.register
def _(reply: PageVersions) -> None:
    rows = [[old.version_id, _time(old.at), old.author, old.status, _line(old.content, 60)] for old in reply.versions]
    table(["version", "when", "by", "status", "text"], rows, "No versions.")


@show.register
def _(reply: Slugs | Tags) -> None:
    say("\n".join(reply.slugs if isinstance(reply, Slugs) else reply.tags) or ("None.", "dim"))


@show.register
def _(reply: Timeline) -> None:
    rows = [[entry.date, entry.summary, entry.source] for entry in reply.entries]
    table(["date", "what", "source"], rows, "No entries.")


@show.register
def _(reply: Links | Traversal) -> None:
    rows = [[link.from_slug, link.link_type, link.to_slug, _line(link.context, 60)] for link in reply.links]
    table(["from", "link", "to", "context"], rows, "No links.")


@show.register
def _(reply: LinkAdded) -> None:
    say(_status(reply.status), " ", _arrow(reply))


@show.register
def _(reply: LinksRemoved) -> None:
    for link in reply.links:
        say(_status("proposed" if reply.status == "proposed" else "removed"), " ", _arrow(link))


@show.register
def _(reply: Purged) -> None:
    say(_status("purged"), ". Its text may remain in:")
    for place in reply.out_of_reach:
        say(f"- {place}", indent=2)


@show.register
def _(reply: Genes | Routes) -> None:
    if reply.genes if isinstance(reply, Genes) else reply.routes:
        verbatim(reply.markdown)
    else:
        remark("None yet. `graphmem import` reads them from Markdown; `graphmem gene starters` adds ten genes.", "dim")


@show.register
def _(reply: Defined) -> None:
    say(_status(reply.status), f" {reply.name}", (f"  proposal {reply.proposal}" if reply.proposal else "", "dim"))


@show.register
def _(reply: GenesDefined | RoutesDefined) -> None:
    defined = reply.genes if isinstance(reply, GenesDefined) else reply.routes
    for each in defined:
        show(each)
    if not defined:
        say(("You have them all already.", "dim"))
    if isinstance(reply, GenesDefined) and reply.findings:
        show(Findings(findings=reply.findings))


@show.register
def _(reply: Findings) -> None:
    table(["gene", "warning"], [[each.gene, each.message] for each in reply.findings], "Nothing to mend.")


@show.register
def _(reply: Agent) -> None:
    say(_status("revoked" if reply.revoked else "added"), f" {reply.name}, {reply.role}")
    if isinstance(reply, NewAgent):
        say("Its token, shown only now: ", (reply.token, "bold"))


@show.register
def _(reply: Agents) -> None:
    rows = [[each.name, "revoked" if each.revoked else each.role, " ".join(each.scopes)] for each in reply.agents]
    table(["name", "role", "scopes"], rows, "No agents.")


@show.register
def _(reply: Proposal) -> None:
    about = f"  {reply.id}, by {reply.author}, {_time(reply.created_at)}, {reply.scope}"
    say((reply.summary, "bold"), (about, "dim"), ("  out of date" * reply.stale, "red"))
    for line in list(difflib.unified_diff(reply.before.splitlines(), reply.after.splitlines(), lineterm=""))[3:]:
        say((line, {"+": "green", "-": "red"}.get(line[:1], "dim")), indent=2)


@show.register
def _(reply: Proposals) -> None:
    for proposal in reply.proposals:
        show(proposal)
    if not reply.proposals:
        say(("Nothing waits for review.", "dim"))


@show.register
def _(reply: Settled) -> None:
    counts = [f"{len(ids)} {name.replace('_', ' ')}" for name, ids in reply if ids and name != "stale"]
    say(", ".join(counts) or "Nothing was settled", ".")
    _list("Out of date, so reject these", reply.stale)


@show.register
def _(reply: GateLog) -> None:
    rows = [
        [_time(each.at), each.agent, each.status, _line(each.text or each.slug or "", 50), each.gate.reason]
        for each in reply.entries
    ]
    table(["when", "agent", "status", "what", "why"], rows, "The gate has decided nothing yet.")


@show.register
def _(reply: Stats) -> None:
    _notice(reply.notice)
    table(["kind", "count"], [[kind, count] for kind, count in reply.nodes.items()], "The brain is empty.")
    say((f"{reply.store}, format {reply.format}; {reply.pending_embeddings} awaiting a vector", "dim"))


@show.register
def _(reply: ImportReport) -> None:
    rows = []
    for scope, kind in sorted({(item.scope, item.kind) for item in reply.items}):
        counts = Counter(item.status for item in reply.items if (item.scope, item.kind) == (scope, kind))
        rows.append([f"{kind}s", ", ".join(f"{n} {status}" for status, n in counts.items()), audience(scope)])
    table(["what", "how many", "who will see them"], rows, "Nothing to import.")
    for item in (each for each in reply.items if each.note):
        say(f"{item.path} is {item.name}. {item.note}")
    for path, count in reply.masked.items():
        say((f"{path}: {count} secret{'s' * (count > 1)} masked in our copy.", "yellow"))
    if reply.ignored:
        say((f"{len(reply.ignored)} left out on purpose; --json lists them.", "dim"))
    for failure in reply.failed:
        remark(f"Not imported: {failure.path}: {failure.cause}", "red")


def _status(status: str) -> tuple[str, str]:
    return status.capitalize(), _COLOURS.get(status, "green")


def _gate(gate: Decision) -> None:
    say(gate.reason, indent=2)
    answers = (f"{name}: {'yes' if each.answer else 'no'} ({each.by})" for name, each in gate.answers.items())
    say((", ".join(answers), "dim"), indent=2)


def _list(label: str, items: list[str]) -> None:
    if items:
        say((f"{label}: ", "yellow"), ", ".join(items), indent=2)


def _notice(notice: str | None) -> None:
    if notice:
        remark(notice)


def _path(path: list[PathStep]) -> str:
    first, *rest = path
    return f'{first.kind} "{first.name}" (by {first.via})' + "".join(f" → {step.kind} {step.name}" for step in rest)


def _arrow(link: PageLink) -> str:
    return f"{link.from_slug} -{link.link_type}-> {link.to_slug}"


def _line(text: str, length: int) -> str:
    line = " ".join(text[: 4 * length].split())
    return line if len(line) <= length else f"{line[: length - 1]}…"


def _time(time: datetime) -> str:
    return time.astimezone().strftime("%Y-%m-%d %H:%M")
