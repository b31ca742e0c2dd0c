"""What needs mending in the graph."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator, Sequence

from rapidfuzz import process
from rapidfuzz.distance import OSA

from graphmem.call import Call
from graphmem.graph.links import LinkType
from graphmem.graph.names import name_key, path_key
from graphmem.graph.nodes import DOCUMENTS, Kind, Node, Status
from graphmem.graph.scopes import reach
from graphmem.lint.adoptions import adoptions_without_guides
from graphmem.lint.problems import Problem, Problems
from graphmem.lint.secrets import stored_secrets
from graphmem.memory import gene_lint, steering
from graphmem.memory.crystals import stale_crystals
from graphmem.memory.links import BETWEEN_PAGES
from graphmem.memory.proposals import list_proposals
from graphmem.memory.tool_listing import tool_slugs
from graphmem.operation import operation
from graphmem.recall.briefing import brief
from graphmem.store.port import Filter
from graphmem.text.frames import one_line
from graphmem.workspace.views import links_of

_LONG_NAME = 6  # from here on, a name that is one letter off is likely a typo
_FOUND_OTHERWISE = ("fact", "daily")


@operation("GET /v1/lint")
def lint_brain(call: Call) -> Problems:
    """Secrets, conflicts, weak genes, routes to nothing, stale crystals, budgets, broken links and orphans."""
    pages = call.store.find(Filter(kinds=DOCUMENTS, scopes=call.caller.scopes, statuses=[Status.ACTIVE]), whole=False)
    routes = steering.visible(call, Kind.ROUTE)
    checks = _conflicts(call), _genes(call), _routes(call, routes), _stale(call), _budget(call), _links(call, pages)
    orphans = _orphans(call, pages, [*routes, *steering.visible(call, Kind.GENE)])
    return Problems(
        findings=[
            problem
            for check in (stored_secrets(call), *checks, orphans, adoptions_without_guides(call))
            for problem in check
        ]
    )


def _conflicts(call: Call) -> Iterator[Problem]:
    for each in list_proposals.run(call).proposals:
        if each.type == "conflict":
            said = " against ".join(repr(one_line(text)[:80]) for text in (each.after, each.before))
            yield Problem(code="conflict", subject=each.id, message=f"{said}. Settle it with `graphmem review`.")


def _genes(call: Call) -> Iterator[Problem]:
    pool = steering.visible(call, Kind.GENE)
    silent = {each.gene: each for each in gene_lint.untriggered(pool)}
    others = (
        each
        for each in gene_lint.lint(call.names(), pool, pool)
        if each.gene not in silent or each.code != "vague_signal"
    )
    return (Problem(code=each.code, subject=each.gene, message=each.message) for each in (*silent.values(), *others))


def _routes(call: Call, routes: Sequence[Node]) -> Iterator[Problem]:
    names = call.names()
    for route in routes:
        found = links_of(names, route)
        if lost := [name for name in route.props["loads"] if name not in found]:
            message = f"Nothing is called {_few(lost)}. Correct its row in the routing table, or write that document."
            yield Problem(code="route_to_nothing", subject=route.name, message=message)
        elif not found and not route.text:
            message = "It loads nothing. Name a document in its row, or use `graphmem routes delete`."
            yield Problem(code="route_to_nothing", subject=route.name, message=message)


def _stale(call: Call) -> Iterator[Problem]:
    for crystal in stale_crystals(call):
        source = crystal.props["source"]
        message = f"Its source has changed. Distil it again: `graphmem crystallize {source}`."
        yield Problem(code="stale_crystal", subject=crystal.key, message=message)


def _budget(call: Call) -> Iterator[Problem]:
    resident, budget = brief.run(call), call.settings.brief_tokens
    if resident.left_out or resident.tokens > budget:
        names = [each.name for each in resident.left_out]
        what = f"leaves out {_few(names)}" if names else "is past that with its pinned rules alone"
        message = f"It may take {budget} tokens, and {what}. Shorten or drop some, or raise GRAPHMEM_BRIEF_TOKENS."
        yield Problem(code="over_budget", subject="brief", message=message)


def _links(call: Call, pages: Sequence[Node]) -> Iterator[Problem]:
    """One for each name, however many pages use it, the most wanted first."""
    names, written = call.names(), dict[str, str]()
    broken, torn = defaultdict(list), defaultdict(list)
    for page, name in ((each, name) for each in pages for name in each.props["references"]):
        fits = [each.key for each in names.resolve(name, DOCUMENTS, reach(page.scope), near=page.key)]
        name = written.setdefault(path_key(name), name)
        if not fits:
            broken[name].append(page.key)
        elif len(fits) > 1 and posixpath.dirname(fits[0]) != posixpath.dirname(page.key):
            torn[name, tuple(sorted(fits))].append(page.key)
    for (name, meanings), users in torn.items():
        message = f"In {_few(users)}, it may mean {_few(meanings)}. Write the path."
        yield Problem(code="ambiguous_link", subject=f"[[{name}]]", message=message)

    slugs = {page.key: posixpath.basename(page.key) for page in pages}
    for name, users in sorted(broken.items(), key=lambda item: (-len(item[1]), item[0])):
        typed = name_key(posixpath.basename(name))
        near = process.extractOne(typed, slugs, scorer=OSA.distance, score_cutoff=int(len(typed) >= _LONG_NAME))
        cure = f"Did you mean {near[2]}?" if near else "Write that page, or remove the link."
        yield Problem(code="broken_link", subject=f"[[{name}]]", message=f"In {_few(users)}. {cure}")


def _orphans(call: Call, pages: Sequence[Node], loaders: Sequence[Node]) -> Iterator[Problem]:
    """A page that no link joins to another, and a crystal that nothing leads to."""
    links = call.store.links([node.id for node in (*pages, *loaders)], "out", [*BETWEEN_PAGES, LinkType.LOADS])
    seen = {page.id for page in pages}
    links = [link for link in links if link.scope in call.caller.scopes and link.target in seen]
    reached, leading = {link.target for link in links}, {link.source for link in links}
    for page in (each for each in pages if each.id not in reached and not _is_indexed(each)):
        if page.kind == Kind.CRYSTAL:
            message = "No route loads this crystal, and no page links to it. Add it to the routing table."
            yield Problem(code="orphan", subject=page.key, message=message)
        elif page.id not in leading:
            yield Problem(code="orphan", subject=page.key, message="It has no links, in or out. Link it, or delete it.")


def _is_indexed(page: Node) -> bool:
    """Such a page is not meant to be reached by a link."""
    listed = page.kind == Kind.SOURCE or "note_type" in page.props or "generated" in page.props
    listed |= page.key in tool_slugs(page.scope)
    return listed or page.props["type"] in _FOUND_OTHERWISE or page.key.startswith(("facts/", "daily/"))


def _few(names: Sequence[str]) -> str:
    distinct = list(dict.fromkeys(names))
    return ", ".join(distinct[:2]) + (f" and {len(distinct) - 2} more" if distinct[2:] else "")
