"""Show the results of import, export, sync, lint and adopt in a terminal."""

from collections import Counter, defaultdict
from itertools import groupby

from graphmem.cli.display.parts import show, show_list
from graphmem.cli.terminal import remark, say, table
from graphmem.files.adoption.model import Adoption, Place, Restored
from graphmem.files.importers.model import Intake, Omission
from graphmem.files.workspace.folder import OURS
from graphmem.files.workspace.model import Imported, ImportReport, Passed, SkillsExported, SyncReport
from graphmem.lint.model import Problems
from graphmem.model.scopes import SHARED, audience

_MAX_LINES = 8
_MAX_LEFT_OUT = 30
_PLACES: dict[Place, str] = {
    "constraint": "hard constraints",
    "identity": "identity",
    "profile": "profile",
    "gene": "genes",
    "warning": "warnings",
    "crystal": "crystals",
    "page": "pages",
    "repeat": "repeats",
    "file": "left in place",
    "private": "private",
}
_MAX_FAILURES = 20
_IMPORT_STATUSES = {
    "created": "new",
    "updated": "changed",
    "unchanged": "here already",
    "forgotten": "left forgotten",
    "withdrawn": "forgotten as in the source",
}


@show.register
def _(reply: SyncReport) -> None:
    moves = {
        "came in": [_item(each, each.status) for each in reply.came_in],
        "deleted in the brain": [_item(each, "deleted") for each in reply.deleted],
        "written": reply.written,
        "moved to .trash": reply.trashed,
    }
    for label, lines in ((label, lines) for label, lines in moves.items() if lines):
        say((f"{len(lines)} {label}", "green"))
        _show_some(lines)
    _show_left_out(reply.ignored, reply.withdrawn)
    _show_masked(reply.masked)
    for label, troubles in {"Conflict": reply.conflicts, "Left alone": reply.held_back}.items():
        for each in troubles:
            say((f"{label}: ", "yellow"), f"{reply.folder if each.path == '.' else each.path}: {each.cause}")
    for each in reply.failed:
        remark(f"Failed: {each.path}: {each.cause}", "red")
    if not (reply.held_back or reply.failed):
        ways = (
            "in step with the brain" if reply.two_way else "in the brain (`--out` also writes the brain's changes here)"
        )
        say((f"{reply.folder} is {ways}. {reply.unchanged} unchanged.", "dim"))


@show.register
def _(reply: Problems) -> None:
    for code, group in groupby(reply.findings, key=lambda each: each.code):
        lines = [f"{each.subject}: {each.message}" for each in group]
        say((code, "bold yellow"), (f" ({len(lines)})", "dim"))
        _show_some(lines)
    if count := len(reply.findings):
        say((f"{count} to mend. `--ignore CODE` skips a check.", "dim"))
    else:
        say(("Nothing to mend.", "dim"))


def _show_left_out(ignored: list[Passed], withdrawn: list[Imported]) -> None:
    if lines := [f"{each.path}: {each.cause}" for each in ignored if each.cause != OURS]:
        say((f"{len(lines)} left out", "yellow"))
        _show_some(lines, _MAX_LEFT_OUT)
    if withdrawn:
        say((f"{len(withdrawn)} no longer shared, with their history", "yellow"))
        _show_some([f"{each.path}: {each.kind} {each.name}" for each in withdrawn], _MAX_LEFT_OUT)


def _show_masked(masked: dict[str, int]) -> None:
    for path, count in masked.items():
        say((f"{path}: {count} secret{'s' * (count > 1)} masked in our copy.", "yellow"))


def _item(item: Imported, status: str) -> str:
    seen_by = f", for {audience(item.scope)}" if item.scope != SHARED else ""
    return f"{item.path}: {item.kind} {item.name} {status}{seen_by}. {item.note or ''}".rstrip()


def _show_some(lines: list[str], most: int = _MAX_LINES) -> None:
    """Print the first lines, and count the rest."""
    for line in lines[:most]:
        say(line, indent=2)
    if len(lines) > most:
        say((f"and {len(lines) - most} more; --json lists them", "dim"), indent=2)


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
    """Print where each passage of the adopted files goes."""
    rows = []
    for (file, went, to), run in groupby(reply.passages, lambda each: (each.file, each.went, each.to)):
        lines = [line for each in run for line in (each.first_line, each.last_line)]
        rows.append((file, f"{lines[0]}-{lines[-1]}" if lines[0] < lines[-1] else lines[0], _PLACES[went], to))
    table(["file", "lines", "went to", ""], rows, "No passages.")
    say()


def _show_contents(reply: Adoption) -> None:
    """Print what an adoption makes of the files: constraints, genes, guides and documents."""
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
        say("A connected agent can draft more genes, for you to review, by the MCP prompt `draft_genes`.\n")
        table(["guide", "read for"], [(guide.path, guide.when) for guide in reply.guides], "")
        say()
    routes = {slug: route.name for route in reply.routes for slug in route.loads}
    rows = [
        (each.slug, each.kind, each.tokens, routes.get(each.slug, ", ".join(each.paths))) for each in reply.documents
    ]
    table(["document", "kind", "tokens", "route, or paths"], rows, "No documents.")
    counts = Counter(each.went for each in reply.passages)
    shares = ", ".join(
        f"{counts[place]} {'' if place in ('file', 'private') else 'into '}{name}"
        for place, name in _PLACES.items()
        if counts[place]
    )
    say(f"\nOf {len(reply.passages)} passages (--passages lists them): {shares}.\n")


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
        say((f"{1 - reply.tokens_after / reply.tokens_before:.0%} fewer at the start of a session.", "bold"))
    if reply.tokens_before and reply.tokens_on_one_subject:
        one, twelve = (
            f"{tokens:,} tokens ({tokens / reply.tokens_before:.0%} of before)"
            for tokens in (reply.tokens_on_one_subject, reply.tokens_on_twelve_subjects)
        )
        say(f"After twelve prompts, a session has had about {one} on one subject, or {twelve} on twelve.")


@show.register
def _(reply: Intake) -> None:
    counts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for item in reply.items:
        counts[item.scope, item.kind][_IMPORT_STATUSES[item.status]] += item.count
    rows = [
        [_plural(kind), ", ".join(f"{n:,} {status}" for status, n in statuses.items()), audience(scope)]
        for (scope, kind), statuses in sorted(counts.items())
    ]
    table(["what", "how many", "who will see them"], rows, "Nothing to import.")
    if reply.new_agent and any(item.scope == f"agent:{reply.agent}" for item in reply.items):
        say(f"{reply.agent} is a new agent. Commands see its private memory with `--as {reply.agent}`.")
    for item in (each for each in reply.items if each.note):
        say(f"{item.where} is {item.name}. {item.note}")
    if reply.masked:
        masked = [
            Omission(where=where, cause="Secrets are masked in our copy.", count=count)
            for where, count in reply.masked.items()
        ]
        say((_by_cause(masked)[0], "yellow"))
    if reply.left_out:
        say(("Not carried over:", "yellow"))
    for line in _by_cause(reply.left_out):
        say(line, indent=2)
    for failure in reply.failed[:_MAX_FAILURES]:
        remark(f"Not imported: {failure.where}: {failure.cause}", "red")
    if len(reply.failed) > _MAX_FAILURES:
        remark(f"And {len(reply.failed) - _MAX_FAILURES:,} more; --json lists them.", "red")


def _plural(kind: str) -> str:
    return f"{kind[:-1]}ies" if kind.endswith("y") else f"{kind}s"


def _by_cause(omissions: list[Omission]) -> list[str]:
    """Return one line for each cause of omission, with where it occurred."""
    groups: dict[str, list[Omission]] = defaultdict(list)
    for omission in omissions:
        groups[omission.cause].append(omission)
    return [f"{cause} {_places(group)}" for cause, group in groups.items()]


def _places(group: list[Omission]) -> str:
    count = sum(each.count for each in group)
    where = group[0].where if len(group) == 1 else f"{len(group):,} places, which --json lists"
    return f"In {where}." if count == len(group) else f"{count:,} in {where}."


@show.register
def _(reply: ImportReport) -> None:
    rows = []
    for scope, kind in sorted({(item.scope, item.kind) for item in reply.items}):
        counts = Counter(item.status for item in reply.items if (item.scope, item.kind) == (scope, kind))
        rows.append([f"{kind}s", ", ".join(f"{n} {status}" for status, n in counts.items()), audience(scope)])
    table(["what", "how many", "who will see them"], rows, "Nothing to import.")
    for item in (each for each in reply.items if each.note):
        say(f"{item.path} is {item.name}. {item.note}")
    _show_masked(reply.masked)
    for item in reply.left_behind:
        say(
            (
                f"{item.path} no longer gives the {item.kind} {item.name}. "
                f"It stays, for {audience(item.scope)}, until you delete it.",
                "yellow",
            )
        )
    _show_left_out(reply.ignored, reply.withdrawn)
    for failure in reply.failed:
        remark(f"Not imported: {failure.path}: {failure.cause}", "red")


@show.register
def _(reply: SkillsExported) -> None:
    say("\n".join(reply.folders) or ("There are no skills to write.", "dim"))
