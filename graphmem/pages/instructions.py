"""Finds the pages that steer agents, as most pages do not. Their text changes only with the owner's consent."""

import posixpath
from collections.abc import Iterator

from graphmem.core.draft import Overlay
from graphmem.core.name_index import Listing, Names
from graphmem.genes.model import GENE, ROUTE
from graphmem.model.names import path_key
from graphmem.model.nodes import Node, digest, is_kind
from graphmem.model.scopes import is_private, reach
from graphmem.pages.model import DOCUMENTS, SOURCE, DocumentProps
from graphmem.skills.model import FILE
from graphmem.text.host_files import is_loaded_by_hosts, page_imports

_DEEPEST_IMPORT = 5


def why_it_steers(view: Overlay, page: Node) -> str | None:
    """Say what makes a page an instruction, in words that follow "which". Return None for an ordinary page."""
    if not is_kind(page, *DOCUMENTS):
        return None
    if page.kind == SOURCE:
        return "a crystal was distilled from"
    if _shares_a_file_with_steering(view, page):
        return "shares a file with genes or routes"
    if loader := _loader(view, page):
        is_near = loader.scope in reach(page.scope)
        return f"the {loader.kind} {loader.name} loads" if is_near else f"a project's {loader.kind} loads"
    return "hosts load as instructions" if _is_loaded_by_hosts(view, page) else None


def _loader(view: Overlay, page: Node) -> Node | None:
    """Find a gene or a route that loads a page.

    It goes by name, so that a new page cannot take the place of one that is loaded, or that is missing.
    """
    names = Names(view.kinds, view.names)
    names.update(page.id, page)
    wanting = names.wanting(Listing.of(page, view.kinds[page.kind]).names)
    ids = {each.id for each in wanting if each.kind in (GENE, ROUTE) and not is_private(each.scope)}
    for loader in sorted(view.latest(ids), key=lambda loader: loader.address):
        targets = (names.named_by(loader, "loads", name) for name in loader.listed("loads"))
        if any(target and target.id == page.id for target in targets):
            return loader
    return None


def _shares_a_file_with_steering(view: Overlay, page: Node[DocumentProps]) -> bool:
    """Say whether a page was imported from a file that also defines genes or routes."""
    if "origin" not in page.props:
        return False
    whole = view.current((page.scope, FILE, digest(page.props["origin"], page.props["path"])))
    return bool(whole and whole.active)


def _is_loaded_by_hosts(view: Overlay, page: Node[DocumentProps]) -> bool:
    """Say whether hosts load a page's file as instructions, by itself or through a chain of imports."""
    pages = [page]
    for _ in range(_DEEPEST_IMPORT + 1):
        if any(is_loaded_by_hosts(each.props.get("path", "")) for each in pages):
            return True
        pages = list({importer.id: importer for each in pages for importer in _importers(view, each)}.values())
    return False


def _importers(view: Overlay, page: Node[DocumentProps]) -> Iterator[Node[DocumentProps]]:
    """Find the pages that import this one. An import is among a page's references, so only those are read."""
    place = _path_key(page)
    for other in view.latest({each.id for each in view.names.wanting([posixpath.basename(place)])}, *DOCUMENTS):
        folder = posixpath.dirname(_path_key(other))
        if any(path_key(posixpath.normpath(posixpath.join(folder, to))) == place for to in page_imports(other.text)):
            yield other


def _path_key(page: Node[DocumentProps]) -> str:
    """Return the path of a page's file without its extension, or else the page's slug."""
    return path_key(posixpath.splitext(page.props["path"])[0]) if "path" in page.props else page.key
