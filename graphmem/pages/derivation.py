"""Derives a document's chunks, guidelines, tags and links from its text."""

from collections.abc import Iterator

from graphmem.core.draft import Draft
from graphmem.core.kinds import Edge, Pointer, SharedPart
from graphmem.model.links import LinkType
from graphmem.model.names import node_key
from graphmem.model.nodes import Node, Status, digest
from graphmem.model.scopes import reach
from graphmem.pages.model import (
    CHUNK,
    CRYSTAL,
    DOCUMENTS,
    GUIDELINE,
    SOURCE,
    TAG,
    ChunkProps,
    DocumentProps,
    GuidelineProps,
)
from graphmem.search.index import passage
from graphmem.subjects.model import is_fact, is_subject
from graphmem.subjects.names import meant_by, parse_about
from graphmem.text.markdown.document import Document
from graphmem.text.markdown.generated import split_generated
from graphmem.text.markdown.guidelines import cut_guidelines
from graphmem.text.mentions import Phrase, phrases

TAGS = SharedPart(TAG, LinkType.TAGGED, node_key)
REFERENCES = Pointer(LinkType.LINKS_TO, [DOCUMENTS])
_MOST_KEYWORDS = 50  # every chunk of the page carries them
_FIRST_CHUNKS = 4


def document_parts(draft: Draft, document: Node[DocumentProps]) -> Iterator[Node]:
    """Make a document's chunks, and a crystal's guidelines too."""
    yield from _chunks(draft, document)
    if document.kind == CRYSTAL and document.active:
        yield from _guidelines(draft, document)


def document_phrases(document: Node[DocumentProps]) -> frozenset[Phrase]:
    """Give the names by which a document is mentioned. A statement has none: its title would hide the names in it."""
    if is_fact(document):
        return frozenset()
    return phrases(document.name, document.props["aliases"], proper=is_subject(document))


def document_edges(draft: Draft, document: Node[DocumentProps]) -> Iterator[Edge]:
    """Find the sentence around each of a document's links, its source, and the documents that it only mentions."""
    contexts = {each.target: {"context": each.context} for each in draft.read(document.text).references}
    linked = set()
    for name in document.props["references"]:
        if target := draft.names.named_by(document, "references", name):
            linked.add(target.id)
            yield Edge(LinkType.LINKS_TO, target.id, props=contexts.get(name, {}))
    if "source_id" in document.props:
        yield Edge(LinkType.DISTILLED_FROM, document.props["source_id"])
    mentioned = draft.names.mentioned(draft.read(split_generated(document.text)[0]).prose, reach(document.scope))
    about = (meant_by(draft.names, entry, reach(document.scope)) for entry in document.listed("about"))
    mentioned |= {subject.id: 1.0 for subject in about if subject}
    yield from (Edge(LinkType.MENTIONS, target, weight) for target, weight in mentioned.items() if target not in linked)


def _chunks(draft: Draft, page: Node[DocumentProps]) -> Iterator[Node[ChunkProps]]:
    """Make a page's chunks. They are keyed by content, so that an edit embeds only those that it touched."""
    about = (parse_about(entry)[1] for entry in page.listed("about"))
    keywords = [*about, *page.props["aliases"], *page.props["tags"]][:_MOST_KEYWORDS]
    for status, heading, text in list(_pieces(draft, page)) or [(page.status, "", "")]:
        name = _chunk_name(page.name, heading)
        key = digest(page.id, status, name, text, *keywords)
        props = ChunkProps(page=page.id, keywords=keywords)
        yield Node(kind=CHUNK, scope=page.scope, key=key, name=name, text=text, props=props, status=status)


def first_passages(document: Document, title: str) -> list[str]:
    """Return the texts that will be embedded for a page's first chunks. All that needs its meaning reuses those."""
    chunks = document.chunks[:_FIRST_CHUNKS]
    return [passage(_chunk_name(document.title or title, chunk.heading), chunk.text) for chunk in chunks]


def _chunk_name(title: str, heading: str) -> str:
    return heading if heading.startswith(title) else " > ".join(filter(None, (title, heading)))


def _pieces(draft: Draft, page: Node[DocumentProps]) -> Iterator[tuple[str, str, str]]:
    """Yield the status, heading and text of each chunk.

    Search filters by status before it takes the top k, so archived chunks cannot displace active ones.
    """
    own, generated = split_generated(page.text)
    for status, part in ((Status.ACTIVE, "" if page.props.get("generated") else own), (Status.GENERATED, generated)):
        filed_as = page.status if not page.active else Status.ARCHIVED if page.kind == SOURCE else status
        yield from ((filed_as, chunk.heading, chunk.text) for chunk in (draft.read(part).chunks if part else ()))


def _guidelines(draft: Draft, crystal: Node) -> Iterator[Node[GuidelineProps]]:
    """Make a crystal's guidelines: its rules and steps, each of which recall can offer by itself."""
    props = GuidelineProps(page=crystal.id, slug=crystal.key)
    if paths := crystal.listed("paths"):
        props["paths"] = paths
    for each in cut_guidelines(draft.read(crystal.text)):
        key, name = digest(crystal.id, crystal.key, each.heading, each.text, *paths), each.heading or crystal.name
        yield Node(kind=GUIDELINE, scope=crystal.scope, key=key, name=name, text=each.text, props=props)
