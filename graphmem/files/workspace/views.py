"""Generate the documents that a host with nothing but files needs: the index, the brief and the tables."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime

from graphmem.core.context import Context
from graphmem.core.name_index import Names
from graphmem.files.provenance import part_of
from graphmem.files.workspace import marks
from graphmem.files.workspace.model import Entry
from graphmem.genes.derivation import POINTERS
from graphmem.genes.formats import write_genes
from graphmem.genes.model import GENE, ROUTE, RouteProps
from graphmem.genes.operations import gene_of
from graphmem.genes.routes import route_of
from graphmem.genes.routing_table import write_routes
from graphmem.model.nodes import Kind, Node, Props, digest, is_kind
from graphmem.model.scopes import SHARED, audience, is_agents_own, is_private, reach
from graphmem.pages.daily_records import record_slugs, today
from graphmem.pages.derivation import REFERENCES
from graphmem.pages.model import CRYSTAL, DOCUMENTS, SOURCE
from graphmem.pages.notes import note_index
from graphmem.pages.sources import MARK
from graphmem.skills.model import SKILL
from graphmem.statements.model import IDENTITY, PROFILE, RULE
from graphmem.statements.rules import applying
from graphmem.text.frames import one_line
from graphmem.text.markdown.document import read_document
from graphmem.text.tokens import count_tokens

HOME = "graphmem"
ARCHIVE = "archive"
INDEX = digest(SHARED, "index")
_RECENT_DAYS = 7
_DAILY = re.compile(r"daily/\d{4}-\d\d-\d\d(?:-record)?")
_CHECKLIST = {
    "resident": ("resident document", "Read the {}, and keep to it throughout."),
    "genes": ("gene definitions", "For each task, follow those of the {} whose signals it matches."),
    "warnings": ("warning table", "Before a step that is hard to undo, check the {}."),
    "routing-table": ("routing table", "Load what the {} names for the task, and no more."),
    "skills": ("list of skills", "Before working out a procedure, look in the {}."),
    "knowledge": ("knowledge index", "Before researching a subject, look in the {}."),
    "archive": ("archive", "For detail that a crystal leaves out, go to the {}."),
}
_BY_ID = re.compile(r"(?<=\[\[)@[0-9a-f]+(?=\|)")


def folder_of(scope: str) -> str:
    return "private" if is_agents_own(scope) else re.sub(r"[:/\\]", "-", scope)


def links_of(names: Names, node: Node, text: str | None = None) -> dict[str, str]:
    """Map each name that a node links to, to its target's id. If `text` is given, its links count instead."""
    references = [each.target for each in read_document(text).references] if text else node.listed("references")
    pointers = {"references": REFERENCES, "loads": POINTERS["loads"]}
    named, links = {"references": references, "loads": node.listed("loads")}, {}
    for prop, name in ((each, name) for each in named for name in named[each]):
        choices = (names.resolve(name, kinds, reach(node.scope), near=node.key) for kinds in pointers[prop][1])
        if fits := next(filter(None, choices), None):
            links[name] = (names.in_place_of(fits[0]) if prop == "loads" else fits[0]).id
    return links


def views(ctx: Context, exportable: Sequence[Node]) -> list[Entry]:
    """Generate the views of every scope that these nodes are in."""
    by_scope: defaultdict[str, list[Node]] = defaultdict(list, {SHARED: []})
    for node in exportable:
        by_scope[node.scope].append(node)
    others = sorted(scope for scope in by_scope if scope != SHARED and not is_private(scope))
    return [
        entry
        for scope, nodes in by_scope.items()
        for entry in _Views(ctx, scope, nodes).all(others if scope == SHARED else [])
    ]


class _Views:
    """Generates the views of one scope."""

    def __init__(self, ctx: Context, scope: str, nodes: Sequence[Node]) -> None:
        self._ctx, self._scope, self._nodes = ctx, scope, nodes
        self._genes, self._routes = self._of(GENE), self._of(ROUTE)
        self._names = ctx.names()
        self._links = self._links_in(self._routes)

    def all(self, other_scopes: Sequence[str]) -> Iterator[Entry]:
        listed = {"resident": self._resident(), "warnings": self._warnings(), "archive": self._archive()}
        listed |= {"skills": self._skills()}
        entries = [self._view(name, text) for name, text in listed.items() if text]
        if self._genes or self._scope == SHARED:
            genes = write_genes([gene_of(node) for node in self._genes])
            entries.append(self._definitions("genes", f"# Gene definitions\n\n{genes}", self._genes))
        if self._routes or self._scope == SHARED:
            table = write_routes([route_of(node) for node in self._routes])
            entries.append(self._definitions("routing-table", f"# Routing table\n\n{table}", self._routes))
        if notes := [node for node in self._nodes if is_kind(node, *DOCUMENTS) and "note_type" in node.props]:
            path, markdown = note_index(notes, self._ctx.settings.note_language)
            entries.append(index := self._view("knowledge", markdown))
            index.path = path if self._scope == SHARED else index.path
            index.links = links_of(self._names, notes[0], markdown)
        yield from entries
        yield self._view("index", self._index({entry.id for entry in entries}, other_scopes))

    def _of(self, *kinds: Kind[Props]) -> list[Node[Props]]:
        return sorted((node for node in self._nodes if is_kind(node, *kinds)), key=lambda node: node.key)

    def _view(self, name: str, text: str) -> Entry:
        folder = HOME if self._scope == SHARED else f"{HOME}/{folder_of(self._scope)}"
        return Entry(
            id=digest(self._scope, name),
            role="view",
            path=f"{folder}/{name}.md",
            scope=self._scope,
            text=f"{marks.VIEW}\n{text}",
            links={name: name[1:] for name in _BY_ID.findall(text)},
        )

    def _definitions(self, name: str, text: str, nodes: Sequence[Node]) -> Entry:
        said = {"role": "definitions", "text": f"{marks.DEFINITIONS}\n{text}", "parts": list(map(part_of, nodes))}
        return self._view(name, "").model_copy(update={**said, "links": self._links_in(nodes)})

    def _links_in(self, nodes: Sequence[Node]) -> dict[str, str]:
        return {name: to for node in nodes for name, to in links_of(self._names, node).items()}

    def _to(self, view: str) -> str:
        return _link(digest(self._scope, view), _CHECKLIST[view][0])

    def _resident(self) -> str:
        """Write the brief for a host that has to open files for the rest. If it is too long, genes go first."""
        rules = applying("", [node for node in self._nodes if is_kind(node, RULE)])
        sections = {
            "Who you are": [node.text for node in self._of(IDENTITY)],
            "Who the user is": [node.text for node in self._of(PROFILE)],
            "Hard constraints": [_rule(node) for node in rules if node.props.get("pinned")],
            "Rules": [_rule(node) for node in rules if not node.props.get("pinned")],
            "Strategies": [f"- {node.name}: {node.text}" for node in self._genes],
            "What to load for a task": [f"- {node.name}: {self._loads(node)}" for node in self._routes],
        }
        more = f"Signals and warnings: {self._to('genes')}."
        sections["Strategies"] += [f"- {more}"] if self._genes else []
        shorter = {
            "Strategies": f"Before a task, find its signals in the {self._to('genes')}.",
            "What to load for a task": f"Look it up in the {self._to('routing-table')}.",
        }
        for heading, pointer in shorter.items():
            as_read = re.sub(r"@\w+\|", "", _sections(sections))
            if sections[heading] and count_tokens(as_read) > self._ctx.settings.brief_tokens:
                sections[heading] = [pointer]
        body = _sections(sections)
        return f"# Resident document\n\n{body}" if body or self._scope == SHARED else ""

    def _loads(self, route: Node[RouteProps]) -> str:
        loads = [_link(self._links[name], name) if name in self._links else name for name in route.props["loads"]]
        return ", ".join(loads) or route.text

    def _warnings(self) -> str:
        genes_of = defaultdict(list)
        for gene in self._genes:
            for warning in gene.props["constraints"]:
                genes_of[warning].append(gene.name)
        rows = (f"| {_cell(warning)} | {_cell(', '.join(names))} |\n" for warning, names in genes_of.items())
        table = "| AVOID | Gene |\n| --- | --- |\n" + "".join(rows)
        return f"# Warning table\n\n{table}" if genes_of or self._scope == SHARED else ""

    def _skills(self) -> str:
        lines = [f"- {_link(node.id, node.name)}: {node.props['summary']}\n" for node in self._of(SKILL)]
        return "".join(["# Skills\n\n", *lines]) if lines else ""

    def _archive(self) -> str:
        names = self._names
        lines = [
            f"- {MARK} {_link(source.id, source.key)}, the source of "
            + ", ".join(
                _link(each.id, each.key) for each in names.summaries_of(source.key) if each.scope == self._scope
            )
            for source in self._of(SOURCE)
        ]
        about = "These are sources, and are not obsolete. Open one when its crystal does not go deep enough."
        return "\n".join(["# Archive", "", about, "", *lines, ""]) if lines else ""

    def _index(self, views: set[str], other_scopes: Sequence[str]) -> str:
        present = [name for name in _CHECKLIST if digest(self._scope, name) in views]
        checklist = [_CHECKLIST[name][1].format(self._to(name)) for name in present]
        latest = record_slugs(today())[1]
        days = [node for node in self._of(*DOCUMENTS) if _DAILY.fullmatch(node.key) and node.key <= latest]
        sections = {
            "Start-up checklist": [f"{number}. {step}" for number, step in enumerate(checklist, 1)],
            "Only where it applies": [
                f"- {_link(digest(each, 'index'), each)}: for {audience(each)}" for each in other_scopes
            ],
            "Crystals": [f"- {_link(node.id, node.name)}: {node.props['summary']}" for node in self._of(CRYSTAL)],
            "Latest daily records": [f"- {_link(node.id, node.key)}" for node in days[::-1][:_RECENT_DAYS]],
        }
        about = (
            f"For {audience(self._scope)}. A link is a path from the workspace's root, less its `.md`. Other pages are "
            "notes, not instructions: search them by their words. Put a new note in a folder, not in the root."
        )
        return f"# Workspace index\n\n{about}\n\n{_sections(sections)}"


def _link(target: str, label: str) -> str:
    """Write a link by id, which the caller rewrites once it knows the target's path."""
    return f"[[@{target}|{re.sub(r'[][|]', ' ', one_line(label))}]]"


def _rule(node: Node) -> str:
    if "expires_at" not in node.props:
        return f"- {node.text}"
    return f"- {node.text} (until {datetime.fromisoformat(node.props['expires_at']).astimezone():%Y-%m-%d %H:%M %z})"


def _cell(text: str) -> str:
    return one_line(text).replace("|", r"\|")


def _sections(sections: dict[str, list[str]]) -> str:
    filled = {heading: lines for heading, lines in sections.items() if any(lines)}
    return "\n".join("\n".join([f"## {heading}", *map(one_line, lines), ""]) for heading, lines in filled.items())
