"""Show pages, crystals, notes and nodes in a terminal."""

from collections import Counter

from graphmem.agents.replies import Standing
from graphmem.cli.display.files import show_left_out
from graphmem.cli.display.parts import excerpt, moment, outcome, show, show_gate, show_list, show_notice
from graphmem.cli.drawings import as_mermaid
from graphmem.cli.terminal import remark, say, table, verbatim
from graphmem.explore.model import FoundNodes, Neighbourhood, NodeDetail, NodeEdited, Trial, Usage
from graphmem.files.workspace.model import ImportReport, SkillsExported
from graphmem.model.scopes import audience
from graphmem.pages.replies import (
    Crystallized,
    LinkAdded,
    Links,
    LinksRemoved,
    Notes,
    NoteWritten,
    Page,
    PageChanged,
    PageLink,
    PageList,
    PageVersions,
    PageWritten,
    Slugs,
    Tags,
    Timeline,
    Traversal,
)
from graphmem.skills.model import SkillSynced


@show.register
def _(reply: PageChanged) -> None:
    state = f"waits as proposal {reply.proposal}" if reply.proposal else f"version {reply.version}"
    say(outcome(reply.status), " ", (reply.slug, "cyan"), f", {state}, for {audience(reply.scope)}")
    if isinstance(reply, PageWritten):
        show_gate(reply.gate)
        show_list("Links that wait for a page", reply.waiting_links)
        show_list(
            "Ambiguous links", [f"{name} ({' or '.join(slugs)})" for name, slugs in reply.ambiguous_links.items()]
        )
        show_list("Similar", [f"{each.slug} ({each.relation})" for each in reply.similar])


@show.register
def _(reply: Page) -> None:
    remark(f"{reply.slug}: version {reply.version} by {reply.author}, {reply.status}, {reply.scope}", "dim")
    show_notice(reply.mark)
    verbatim(reply.content)


@show.register
def _(reply: PageList) -> None:
    types = ["source" if page.archived else page.type + " (stale)" * page.stale for page in reply.pages]
    rows = [
        [page.slug, page.title, page_type, page.author, moment(page.updated_at)]
        for page, page_type in zip(reply.pages, types, strict=True)
    ]
    table(["slug", "title", "type", "author", "updated"], rows, "No pages.")
    if reply.total > len(rows):
        say((f"{len(rows)} of {reply.total}. --offset and --limit show more.", "dim"))


@show.register
def _(reply: PageVersions) -> None:
    rows = [
        [old.version_id, moment(old.at), old.author, old.status, excerpt(old.content, 60)] for old in reply.versions
    ]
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
    rows = [[link.from_slug, link.link_type, link.to_slug, excerpt(link.context, 60)] for link in reply.links]
    table(["from", "link", "to", "context"], rows, "No links.")


@show.register
def _(reply: LinkAdded) -> None:
    say(outcome(reply.status), " ", _arrow(reply))


@show.register
def _(reply: LinksRemoved) -> None:
    for link in reply.links:
        say(outcome("proposed" if reply.status == "proposed" else "removed"), " ", _arrow(link))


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
    for item in reply.left_behind:
        say(
            (
                f"{item.path} no longer gives the {item.kind} {item.name}. "
                f"It stays, for {audience(item.scope)}, until you delete it.",
                "yellow",
            )
        )
    show_left_out(reply.ignored, reply.withdrawn)
    for failure in reply.failed:
        remark(f"Not imported: {failure.path}: {failure.cause}", "red")


def _arrow(link: PageLink) -> str:
    return f"{link.from_slug} -{link.link_type}-> {link.to_slug}"


@show.register
def _(reply: SkillsExported) -> None:
    say("\n".join(reply.folders) or ("There are no skills to write.", "dim"))


_MAKERS = {"draft": "from your draft", "model": "by the language model", "extraction": "by extraction"}


@show.register
def _(reply: Crystallized) -> None:
    verbatim(reply.content.rstrip() + "\n\n")
    say(outcome(reply.status), " ", (reply.slug, "cyan"), f", {_MAKERS[reply.by]}, for {audience(reply.scope)}")
    kept = f"{reply.rules - len(reply.dropped)} of {reply.rules} rules and warnings kept"
    say(f"{reply.tokens_before} tokens to {reply.tokens_after}; {kept}", indent=2)
    for each in reply.dropped:
        say((f"{each.fate.capitalize()}: ", "red" if each.fate == "reversed" else "yellow"), each.rule, indent=2)
    if reply.proposal:
        say(f"It waits as proposal {reply.proposal}. Until it is accepted, {reply.source} stays as it is.", indent=2)
    if reply.route:
        say(outcome(reply.route.status), f" the route {reply.route.name}", indent=2)
    if not reply.routed:
        say(("No route loads it. Give --signals to make one.", "yellow"), indent=2)


@show.register
def _(reply: NoteWritten) -> None:
    state = f", {reply.length} 字, version {reply.version}, for {audience(reply.scope)}"
    say(outcome(reply.status), " ", (reply.path, "cyan"), state)
    show_gate(reply.gate)
    show_list("Similar", [f"{each.slug} ({each.relation})" for each in reply.similar])


@show.register
def _(reply: Notes) -> None:
    rows = [[note.date, note.type, note.topic, excerpt(note.summary, 60)] for note in reply.notes]
    table(["date", "type", "topic", "summary"], rows, "No notes.")


@show.register
def _(reply: SkillSynced) -> None:
    say(outcome(reply.status), " ", (reply.folder, "cyan"), f": {reply.problem}" if reply.problem else "")


@show.register
def _(reply: FoundNodes) -> None:
    rows = [(node.id, node.kind, excerpt(node.name, 40), excerpt(node.summary, 60)) for node in reply.nodes]
    table(["id", "kind", "name", ""], rows, "Nothing fits.")
    show_notice(reply.notice)


@show.register
def _(node: NodeDetail) -> None:
    about = f"version {node.version}, {node.status}, {node.scope}, by {', '.join(node.authors)}"
    remark(f"{node.kind} {node.name}: {about}, {moment(node.updated_at)}", "dim")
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
def _(reply: Usage) -> None:
    say(("The brief", "bold"), f" takes {reply.brief.tokens} of {reply.brief.budget_tokens} tokens.")
    for heading, tokens in reply.brief.sections.items():
        say(f"{tokens:5}  ", (heading, "dim"), indent=2)
    rows = [(gene.name, gene.uses, gene.right, gene.wrong) for gene in reply.genes]
    table(["gene", "uses", "right", "wrong"], rows, "There are no genes yet.")


@show.register
def _(me: Standing) -> None:
    say((me.name, "bold"), f" ({me.role})", (f"  {', '.join(me.scopes)}", "dim"))
