"""Keeps a crystal and its source marked as such: (Crystal)-[:DISTILLED_FROM]->(Source).

A crystal's front matter names its source, and holds a fingerprint of it. The rest is derived here whenever either is
saved, through any interface. A page is a source for as long as an active crystal of its scope names it.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from graphmem.core.draft import Overlay
from graphmem.model.nodes import Node, Status, digest
from graphmem.model.scopes import reach
from graphmem.pages.model import CRYSTAL, DOCUMENTS, PAGE, SOURCE, DocumentProps
from graphmem.text.markdown.front_matter import split_front_matter
from graphmem.text.markdown.generated import split_generated
from graphmem.text.markdown.references import LINK, link_target

MARK = "【crystal源】"
_MARKED_LINE = re.compile(f"^[> *]*+{MARK}.*", re.M)


def fingerprint(source: str) -> str:
    """Make a fingerprint of what a source says.

    Front matter, spacing, the spelling of links and what graphmem adds do not count.
    """
    body = split_front_matter(split_generated(source)[0])[1]
    return digest(*LINK.sub(_link_text, _MARKED_LINE.sub("", body)).split())


def _link_text(link: re.Match[str]) -> str:
    """Reduce a link to the text that it shows, since an export, and Obsidian after a rename, spell links anew."""
    if not (target := link_target(link)):
        return link[0]
    return (link["wiki"].partition("|")[2] or target) if link["wiki"] else link["label"]


def unmarked(node: Node[DocumentProps]) -> Node[DocumentProps]:
    """Return a document as its author left it, without the kind and the props that `marked` gives it."""
    props = node.props.copy()
    props.pop("mark", None)
    props.pop("stale", None)
    props.pop("source_id", None)
    return replace(node, kind=PAGE if node.kind == SOURCE else node.kind, props=props)


def marked(view: Overlay, node: Node[DocumentProps]) -> Node[DocumentProps]:
    """Mark a page as a source if a crystal names it. Give a crystal its source's id, and mark it as stale if it is."""
    node = unmarked(node)
    if node.kind == PAGE:
        slugs = [each.key for each in view.names.summaries_of(node.key) if each.scope == node.scope]
        mark = f"{MARK} The source of {', '.join(f'[[{slug}]]' for slug in slugs)}, kept whole for deep queries."
        return replace(node, kind=SOURCE, props={**node.props, "mark": mark}) if slugs else node
    found = [*_sources(view, node)] or _renamed_source(view, node)
    if not (source := next((each for each in found if each.status != Status.DELETED), None)):
        return node
    props: DocumentProps = {**node.props, "source": source.key, "source_id": source.id}
    if node.props.get("source_digest") not in (None, fingerprint(source.text)):
        props |= {"stale": True, "mark": f"Stale: its source {source.key} has changed since it was distilled."}
    return replace(node, props=props)


def counterparts(view: Overlay, node: Node[DocumentProps]) -> Iterator[Node]:
    """Find the documents whose marks depend on this one: its source, and its crystals."""
    yield from (each for each in _sources(view, node) if each.scope == node.scope)
    yield from view.latest([each.id for each in view.names.summaries_of(node.key) if node.scope in reach(each.scope)])


def _sources(view: Overlay, crystal: Node[DocumentProps]) -> Iterator[Node[DocumentProps]]:
    """Find the pages at the slug that a crystal names as its source, in the narrowest scope first."""
    if "source" in crystal.props:
        places = [(scope, kind, crystal.props["source"]) for scope in reach(crystal.scope) for kind in DOCUMENTS]
        view.load(places)
        yield from (each for each in map(view.current, places) if each and each.kind != CRYSTAL)


def _renamed_source(view: Overlay, crystal: Node[DocumentProps]) -> list[Node[DocumentProps]]:
    """Find the source that a crystal had, if the crystal still calls it as before, or by any name that leads to it."""
    before, name, scopes = view.current(crystal.address), crystal.props.get("source"), reach(crystal.scope)
    if not (name and before and (known := before.props.get("source_id"))):
        return []
    meant = [each.id for each in view.names.resolve(name, [PAGE, SOURCE], scopes)]
    found = view.latest([known], *DOCUMENTS) if name == before.props["source"] or known in meant else []
    return [each for each in found if each.scope in scopes and each.kind != CRYSTAL]
