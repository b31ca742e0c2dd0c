"""Pages, links and folders."""

from collections import Counter

from graphmem.cli.display.parts import excerpt, moment, outcome, show, show_gate, show_list, show_notice
from graphmem.cli.display.workspace import show_left_out
from graphmem.cli.terminal import remark, say, table, verbatim
from graphmem.graph.scopes import audience
from graphmem.memory.links import LinkAdded, Links, LinksRemoved, PageLink, Traversal
from graphmem.memory.pages import Page, PageChanged, PageList, PageWritten, Slugs
from graphmem.memory.tags import Tags
from graphmem.memory.timelines import Timeline
from graphmem.memory.versions import PageVersions
from graphmem.workspace.importing import ImportReport
from graphmem.workspace.skill_folders import SkillsExported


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
