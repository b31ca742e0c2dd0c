"""Pages that steer, though pages as a rule do not. What they say changes only with the owner's consent."""

import posixpath
from collections.abc import Iterator

from graphmem.core.draft import Overlay
from graphmem.core.name_index import Listing, Names
from graphmem.genes.model import GENE, ROUTE
from graphmem.model.names import path_key
from graphmem.model.nodes import Node, digest
from graphmem.model.scopes import is_private, reach
from graphmem.pages.model import DOCUMENTS, SOURCE
from graphmem.skills.model import FILE
from graphmem.text.host_files import is_loaded_by_hosts, page_imports

_DEEPEST_IMPORT = 5


def why_it_steers(view: Overlay, page: Node) -> str | None:
    """Say what makes a page an instruction, in words that follow "which". Return None for an ordinary page."""
    if page.kind not in DOCUMENTS:
        return None
    if page.kind == SOURCE:
        return "a crystal was distilled from"
    if _shares_a_file_with_steering(view, page):
        return "shares a file with genes or routes"
    if loader := _loader(view, page):
        is_near = loader.scope in reach(page.scope)
        return f"the {loader.kind} {loader.name} loads" if is_near else f"a project's {loader.kind} loads"
    return "hosts load as instructions" if _is_loaded(view, page) else None


def _loader(view: Overlay, page: Node) -> Node | None:
    """Find a gene or a route that loads a page.

    It goes by name, so that a new page cannot take the place of one that is loaded, or that is missing.
    """
    names = Names(view.kinds, view.names)
    names.update(page.id, page)
    wanting = names.wanting(Listing.of(page, view.kinds[page.kind]).names)
    ids = {each.id for each in wanting if each.kind in (GENE, ROUTE) and not is_private(each.scope)}
    for loader in sorted(view.latest(ids), key=lambda loader: loader.address):
        targets = (names.named_by(loader, "loads", name) for name in loader.props.get("loads", ()))
        if any(target and target.id == page.id for target in targets):
            return loader
    return None


def _shares_a_file_with_steering(view: Overlay, page: Node) -> bool:
    if "origin" not in page.props:
        return False
    whole = view.current((page.scope, FILE, digest(page.props["origin"], page.props["path"])))
    return bool(whole and whole.active)


def _is_loaded(view: Overlay, page: Node) -> bool:
    pages = [page]
    for _ in range(_DEEPEST_IMPORT + 1):
        if any(is_loaded_by_hosts(each.props.get("path", "")) for each in pages):
            return True
        pages = list({importer.id: importer for each in pages for importer in _importers(view, each)}.values())
    return False


def _importers(view: Overlay, page: Node) -> Iterator[Node]:
    """An import is among a page's references, so only those that name this one are read."""
    place = _place(page)
    for other in view.latest({each.id for each in view.names.wanting([posixpath.basename(place)])}):
        folder = posixpath.dirname(_place(other))
        if any(path_key(posixpath.normpath(posixpath.join(folder, to))) == place for to in page_imports(other.text)):
            yield other


def _place(page: Node) -> str:
    return path_key(posixpath.splitext(page.props["path"])[0]) if "path" in page.props else page.key
