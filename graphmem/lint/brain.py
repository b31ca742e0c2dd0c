"""Find what needs mending in the graph."""

import posixpath
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

from rapidfuzz import process
from rapidfuzz.distance import OSA

from graphmem.core.context import Context
from graphmem.core.operation import operation
from graphmem.files.adoption.receipts import Receipts
from graphmem.files.workspace.views import links_of
from graphmem.genes import definitions
from graphmem.genes.lint import lint, untriggered
from graphmem.genes.model import GENE, ROUTE, RouteProps
from graphmem.lint.model import CODES, Problem, Problems
from graphmem.lint.secrets import stored_secrets
from graphmem.model.arguments import FULL_PAGE, Limit, Offset, page_of
from graphmem.model.links import LinkType
from graphmem.model.names import name_key, path_key
from graphmem.model.nodes import Node, Status
from graphmem.model.scopes import reach
from graphmem.pages.crystals import stale_crystals
from graphmem.pages.links import BETWEEN_PAGES
from graphmem.pages.model import CRYSTAL, DOCUMENTS, PAGE, SOURCE, DocumentProps
from graphmem.recall.brief import brief
from graphmem.review.proposals import list_proposals
from graphmem.skills.tool_memory import tool_slugs
from graphmem.store.port import Filter
from graphmem.text.frames import one_line

_MIN_LENGTH_FOR_TYPO = 6  # a name this long that is one letter off is likely a typo
_INDEXED_TYPES = ("fact", "daily")


@operation("GET /v1/lint")
def lint_brain(ctx: Context, *, limit: Limit = FULL_PAGE, offset: Offset = 0) -> Problems:
    """Secrets, conflicts, weak genes, routes to nothing, stale crystals, budgets, broken links and orphans."""
    find = partial(_findings, ctx)  # the later pages share one run of it
    findings = ctx.memo.get(ctx.store.head().seq, ("lint", ctx.caller), find) if offset else find()
    return Problems(findings=page_of(findings, limit, offset), total=len(findings))


def _findings(ctx: Context) -> list[Problem]:
    """Run every check, and return what they find, the gravest first."""
    pages = ctx.find(Filter(kinds=DOCUMENTS, statuses=[Status.ACTIVE]), whole=False)
    routes = definitions.visible(ctx, ROUTE)
    findings = [
        *stored_secrets(ctx),
        *_conflicts(ctx),
        *_genes(ctx),
        *_routes(ctx, routes),
        *_stale(ctx),
        *_budget(ctx),
        *_links(ctx, pages),
        *_orphans(ctx, pages, [*routes, *definitions.visible(ctx, GENE)]),
        *_adoptions_without_guides(ctx),
    ]
    return sorted(findings, key=lambda each: CODES.index(each.code))


def _conflicts(ctx: Context) -> Iterator[Problem]:
    """Report each contradiction that waits for the owner."""
    for each in list_proposals.run(ctx, limit=sys.maxsize).proposals:
        if each.type == "conflict":
            said = " against ".join(repr(one_line(text)[:80]) for text in (each.after, each.before))
            yield Problem(code="conflict", subject=each.id, message=f"{said}. Settle it with `graphmem review`.")


def _genes(ctx: Context) -> Iterator[Problem]:
    """Report weak genes. One that nothing triggers is not also reported for its vague signals."""
    pool = definitions.visible(ctx, GENE)
    silent = {each.gene: each for each in untriggered(pool)}
    others = (each for each in lint(ctx.names(), pool, pool) if each.gene not in silent or each.code != "vague_signal")
    return (Problem(code=each.code, subject=each.gene, message=each.message) for each in (*silent.values(), *others))


def _routes(ctx: Context, routes: Sequence[Node[RouteProps]]) -> Iterator[Problem]:
    """Report the routes that name a missing document, or load nothing."""
    names = ctx.names()
    for route in routes:
        found = links_of(names, route)
        if lost := [name for name in route.props["loads"] if name not in found]:
            message = (
                f"Nothing is called {_first_two(lost)}. Correct its row in the routing table, or write that document."
            )
            yield Problem(code="route_to_nothing", subject=route.name, message=message)
        elif not found and not route.text:
            message = "It loads nothing. Name a document in its row, or use `graphmem routes delete`."
            yield Problem(code="route_to_nothing", subject=route.name, message=message)


def _stale(ctx: Context) -> Iterator[Problem]:
    """Report the crystals whose source has changed."""
    for crystal in stale_crystals(ctx):
        source = crystal.props["source"]
        message = f"Its source has changed. Distil it again: `graphmem crystallize {source}`."
        yield Problem(code="stale_crystal", subject=crystal.key, message=message)


def _budget(ctx: Context) -> Iterator[Problem]:
    """Report a brief that does not fit in its budget of tokens."""
    resident, budget = brief.run(ctx), ctx.settings.brief_tokens
    if resident.left_out or resident.tokens > budget:
        names = [each.name for each in resident.left_out]
        what = f"leaves out {_first_two(names)}" if names else "is past that with its pinned rules alone"
        message = f"It may take {budget} tokens, and {what}. Shorten or drop some, or raise GRAPHMEM_BRIEF_TOKENS."
        yield Problem(code="over_budget", subject="brief", message=message)


def _links(ctx: Context, pages: Sequence[Node[DocumentProps]]) -> Iterator[Problem]:
    """Report ambiguous and broken links, once for each name. The broken links that most pages use come first."""
    names, written = ctx.names(), dict[str, str]()
    broken, ambiguous = defaultdict(list), defaultdict(list)
    for page, name in ((each, name) for each in pages for name in each.props["references"]):
        fits = [each.key for each in names.resolve(name, DOCUMENTS, reach(page.scope), near=page.key)]
        name = written.setdefault(path_key(name), name)
        if not fits:
            broken[name].append(page.key)
        elif len(fits) > 1 and posixpath.dirname(fits[0]) != posixpath.dirname(page.key):
            ambiguous[name, tuple(sorted(fits))].append(page.key)
    for (name, meanings), users in ambiguous.items():
        message = f"In {_first_two(users)}, it may mean {_first_two(meanings)}. Write the path."
        yield Problem(code="ambiguous_link", subject=f"[[{name}]]", message=message)

    slugs = {page.key: posixpath.basename(page.key) for page in pages}
    for name, users in sorted(broken.items(), key=lambda item: (-len(item[1]), item[0])):
        typed = name_key(posixpath.basename(name))
        near = process.extractOne(
            typed, slugs, scorer=OSA.distance, score_cutoff=int(len(typed) >= _MIN_LENGTH_FOR_TYPO)
        )
        advice = f"Did you mean {near[2]}?" if near else "Write that page, or remove the link."
        yield Problem(code="broken_link", subject=f"[[{name}]]", message=f"In {_first_two(users)}. {advice}")


def _orphans(ctx: Context, pages: Sequence[Node[DocumentProps]], loaders: Sequence[Node]) -> Iterator[Problem]:
    """Report each page that no link joins to another, and each crystal that nothing leads to."""
    links = ctx.store.links([node.id for node in (*pages, *loaders)], "out", [*BETWEEN_PAGES, LinkType.LOADS])
    seen = {page.id for page in pages}
    links = [link for link in links if link.scope in ctx.caller.scopes and link.target in seen]
    reached, leading = {link.target for link in links}, {link.source for link in links}
    for page in (each for each in pages if each.id not in reached and not _is_indexed(each)):
        if page.kind == CRYSTAL:
            message = "No route loads this crystal, and no page links to it. Add it to the routing table."
            yield Problem(code="orphan", subject=page.key, message=message)
        elif page.id not in leading:
            yield Problem(code="orphan", subject=page.key, message="It has no links, in or out. Link it, or delete it.")


def _is_indexed(page: Node[DocumentProps]) -> bool:
    """Say whether a page is found through an index or by search, and so needs no link."""
    listed = page.kind == SOURCE or "note_type" in page.props or "generated" in page.props
    listed |= page.key in tool_slugs(page.scope)
    return listed or page.props["type"] in _INDEXED_TYPES or page.key.startswith(("facts/", "daily/"))


def _adoptions_without_guides(ctx: Context) -> Iterator[Problem]:
    """Report each adoption from a folder whose clones lack the text that was moved out."""
    receipts = Receipts(ctx.store)
    for receipt in receipts.without_guides():
        written = (each for each in receipts.written(receipt) if each.scope in ctx.caller.scopes)
        if document := min(
            (each for each in written if each.kind in (CRYSTAL, PAGE)),
            key=lambda each: each.key,
            default=None,
        ):
            message = (
                f"It was adopted on {document.created_at:%Y-%m-%d} from a folder whose clones lack the moved text. "
                "Run `graphmem adopt --apply` in that folder, and commit."
            )
            yield Problem(code="no_guides", subject=document.key, message=message)


def _first_two(names: Sequence[str]) -> str:
    """Name the first two, and count the rest."""
    distinct = list(dict.fromkeys(names))
    return ", ".join(distinct[:2]) + (f" and {len(distinct) - 2} more" if distinct[2:] else "")
