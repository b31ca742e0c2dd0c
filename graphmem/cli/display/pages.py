"""Show pages, links, crystals and notes in a terminal."""

from graphmem.cli.display.parts import excerpt, moment, outcome, show, show_gate, show_list, show_notice
from graphmem.cli.terminal import remark, say, table, verbatim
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

_MAKERS = {"draft": "from your draft", "model": "by the language model", "extraction": "by extraction"}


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
    for each in reply.statements:  # as remarks, so that a pipe gets only the page
        remark(f"{each.said_at.astimezone():%Y-%m-%d}  {each.text}  [{each.id}; {each.author}]", "none")


@show.register
def _(reply: PageList) -> None:
    types = ["source" if page.archived else page.type + " (stale)" * page.stale for page in reply.pages]
    rows = [
        [page.slug, page.title, page_type, page.author, moment(page.updated_at)]
        for page, page_type in zip(reply.pages, types, strict=True)
    ]
    table(["slug", "title", "type", "author", "updated"], rows, "No pages.")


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


def _arrow(link: PageLink) -> str:
    return f"{link.from_slug} -{link.link_type}-> {link.to_slug}"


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
    rows = [[note.slug, note.date, note.type, note.topic, excerpt(note.summary, 60)] for note in reply.notes]
    table(["slug", "date", "type", "topic", "summary"], rows, "No notes.")
