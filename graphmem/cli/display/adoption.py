"""The plan of an adoption, and its undoing."""

from collections import Counter
from itertools import groupby

from graphmem.adoption.folder import Restored
from graphmem.adoption.plan import Adoption, Place
from graphmem.cli.display.parts import show, show_list
from graphmem.cli.terminal import remark, say, table
from graphmem.graph.scopes import audience

_PLACES: dict[Place, str] = {
    "constraint": "hard constraints",
    "identity": "identity",
    "profile": "profile",
    "gene": "genes",
    "warning": "warnings",
    "crystal": "crystals",
    "page": "pages",
    "source": "archived sources",
    "repeat": "repeats",
    "file": "left in place",
    "private": "private",
}


@show.register
def _(reply: Adoption) -> None:
    if reply.status in ("planned", "applied"):
        _show_contents(reply)
    _show_tokens(reply)
    for each in reply.ignored:
        remark(f"Left out: {each.path}. {each.cause}")
    for path, secrets in reply.masked.items():
        remark(f"{path}: {secrets} secret{'s' * (secrets > 1)} masked in the brain's copy, and left in the file.")
    for path, run in groupby((each for each in reply.passages if each.went == "private"), lambda each: each.file):
        lines = ", ".join(str(each.first_line) for each in run)
        remark(f"{path}: what is private stays in the file, and out of the brain (line {lines}).")
    if reply.mended and reply.status == "planned":
        remark(f"A clone lacks the text that was moved out of {', '.join(reply.mended)}. --apply writes it as guides.")
    if reply.unignored:
        remark(f"Git would ignore the guides, so .gitignore gains: {' '.join(reply.unignored)}")
    if reply.status == "unchanged":
        say("There is nothing new to adopt.")
    elif reply.status == "too_short":
        say("These files are too short to gain by it, so they are left as they are.")
    elif reply.status == "planned":
        say(f"This is a plan, for {audience(reply.scope)}. Nothing has changed: --apply carries it out.")
    else:
        say(("Adopted", "green"), f" for {audience(reply.scope)}. The files as they were are in {reply.backup}.")
        if folders := sorted({guide.path.partition("/")[0] + "/" for guide in reply.guides}):
            say(f"The moved text is in {' and '.join(folders)}. Commit with `git add -A`, so that every clone has it.")
        say("--undo restores the files. With `graphmem connect`, a host is given each rule when it applies.")


@show.register
def _(reply: Restored) -> None:
    for path, outcome in reply.files.items():
        verb = "Removed " if outcome == "removed" else "Restored "
        say((verb, "green"), path, ", with the edits made since" * (outcome == "merged"))
    if reply.backup:
        say(f"The edited files are also in {reply.backup}, as they were found.")
    if reply.brain is None:
        remark("This brain does not hold that adoption, so it was left as it is.")
    else:
        say(f"Took {len(reply.brain.undone)} memories back out of the brain.")
        show_list("Changed since, so kept", reply.brain.kept)


def show_passages(reply: Adoption) -> None:
    rows = []
    for (file, went, to), run in groupby(reply.passages, lambda each: (each.file, each.went, each.to)):
        lines = [line for each in run for line in (each.first_line, each.last_line)]
        rows.append((file, f"{lines[0]}-{lines[-1]}" if lines[0] < lines[-1] else lines[0], _PLACES[went], to))
    table(["file", "lines", "went to", ""], rows, "No passages.")
    say()


def _show_contents(reply: Adoption) -> None:
    _show_part("Hard constraints, which stay in the files", reply.constraints)
    _show_part("No longer in the files, so unpinned", reply.unpinned)
    _show_part("Worded as absolute, but with no room: recall brings them when they apply", reply.no_room)
    _show_part("Identity", reply.identity.splitlines())
    _show_part("User profile", reply.profile.splitlines())
    for gene in reply.genes:
        say((f"Gene {gene.name}", "bold"))
        say(("signals: ", "dim"), "; ".join(gene.signals), indent=2)
        say(gene.strategy, indent=2)
        for warning in gene.constraints:
            say(("AVOID: ", "yellow"), warning, indent=2)
        say()
    if reply.guides:
        table(["guide", "read for"], [(guide.path, guide.when) for guide in reply.guides], "")
        say()
    routes = {slug: route.name for route in reply.routes for slug in route.loads}
    rows = [(each.slug, each.kind, each.tokens, routes.get(each.slug, "")) for each in reply.documents]
    table(["document", "kind", "tokens", "route"], rows, "No documents.")
    counts = Counter(each.went for each in reply.passages)
    shares = ", ".join(f"{counts[place]} {name}" for place, name in _PLACES.items() if counts[place])
    say(f"\n{len(reply.passages)} passages (--passages lists them): {shares}.\n")


def _show_part(title: str, lines: list[str]) -> None:
    if lines:
        say((title, "bold"))
        for line in lines:
            say(f"- {line}", indent=2)
        say()


def _show_tokens(reply: Adoption) -> None:
    rows: list[tuple[str, int | str, int]] = [
        (each.path, each.tokens_before, each.tokens_after) for each in reply.files if each.tokens_before
    ]
    rows.append(("added to the brief", "", reply.tokens_after - sum(each.tokens_after for each in reply.files)))
    table(["resident tokens", "before", "after"], [*rows, ("all", reply.tokens_before, reply.tokens_after)], "")
    if reply.status != "unchanged" and reply.tokens_after < reply.tokens_before:
        say((f"{1 - reply.tokens_after / reply.tokens_before:.0%} fewer.", "bold"))
