"""Show nodes, neighbourhoods, trials and statistics in a terminal."""

from graphmem.cli.display.parts import excerpt, moment, outcome, show, show_notice
from graphmem.cli.drawings import as_mermaid
from graphmem.cli.terminal import remark, say, table, verbatim
from graphmem.explore.model import (
    FoundNodes,
    GeneTrial,
    Known,
    KnownItem,
    Neighbourhood,
    NodeDetail,
    NodeEdited,
    NodeSummary,
    Stats,
    Trial,
    Usage,
)
from graphmem.model.scopes import audience


@show.register
def _(reply: Known) -> None:
    if subject := reply.subject:
        say((subject.name, "bold"), (f"  {_kind_of(subject)}, {subject.slug}", "dim"))
    for item in reply.items:
        _show_known(item)
    everything = sum(reply.counts.values()) - reply.counts["me"]  # the other kinds hold all of that
    if not reply.items:
        advice = "Nothing is known yet. Tell a connected agent, or use `graphmem remember`."
        say(("None." if everything else advice, "dim"))
    if everything and not subject and reply.total in (0, everything):
        say((f"By kind: {', '.join(f'{kind} {count}' for kind, count in reply.counts.items() if count)}.", "dim"))


def _kind_of(node: NodeSummary) -> str:
    return "fact" if node.fact else node.subject or node.kind


def _show_known(item: KnownItem) -> None:
    """Print a memory with its id, and under it its kind, its source and what it replaced."""
    status = "" if item.status == "active" else f" ({item.status})"
    say((item.id, "cyan"), "  ", excerpt(item.text or item.name, 200), (status, "yellow"))
    source = f"{'heard' if item.heard else 'written'} by {', '.join(item.authors)}"
    about = f"{_kind_of(item)}, {source} on {item.at.astimezone():%Y-%m-%d}, for {audience(item.scope)}"
    say((about, "dim"), indent=4)
    for label, others in {"replaces": item.replaced, "may be changed by": item.updated_by}.items():
        for other in others:
            say((f"{label}: ", "yellow"), excerpt(other.text, 100), indent=4)


@show.register
def _(reply: FoundNodes) -> None:
    rows = [(node.id, node.kind, excerpt(node.name, 40), excerpt(node.summary, 60)) for node in reply.nodes]
    table(["id", "kind", "name", ""], rows, "Nothing fits.")
    show_notice(reply.notice)


@show.register
def _(node: NodeDetail) -> None:
    about = f"version {node.version}, {node.status}, {node.scope}, by {', '.join(node.authors)}"
    remark(f"{node.kind} {node.name}: {node.id}, {about}, {moment(node.updated_at)}", "dim")
    verbatim(node.content)
    for link in node.links:
        remark(f"{'→' if link.direction == 'out' else '←'} {link.type} {excerpt(link.node.name, 80)}", "dim")


@show.register
def _(reply: NodeEdited) -> None:
    say(outcome(reply.status), f" {reply.name}, now at version {reply.version}.")


@show.register
def _(reply: Neighbourhood) -> None:
    verbatim(as_mermaid(reply))


@show.register
def _(trial: Trial) -> None:
    show(trial.routing)
    show(trial.packet)
    if not trial.with_private:
        remark(f"This leaves out what is private to {trial.agent}.", "dim")


@show.register
def _(reply: GeneTrial) -> None:
    tried = [*reply.asked, *reply.taken]
    rows = [(excerpt(each.task, 70), "yes" if each.takes else "no", ", ".join(each.others)) for each in tried]
    table(["task", "taken", "other genes"], rows, "It would take none of the known tasks.")


@show.register
def _(reply: Usage) -> None:
    say(("The brief", "bold"), f" takes {reply.brief.tokens} of {reply.brief.budget_tokens} tokens.")
    for heading, tokens in reply.brief.sections.items():
        say(f"{tokens:5}  ", (heading, "dim"), indent=2)
    rows = [(gene.name, gene.uses, gene.right, gene.wrong) for gene in reply.genes]
    table(["gene", "uses", "right", "wrong"], rows, "There are no genes yet.")


@show.register
def _(reply: Stats) -> None:
    show_notice(reply.notice)
    table(["kind", "count"], [[kind, count] for kind, count in reply.nodes.items()], "The brain is empty.")
    say((f"{reply.store}, format {reply.format}; {reply.pending_embeddings} awaiting a vector", "dim"))
