"""Declares the kinds and operations of pages, crystals and their sources."""

from graphmem.core.kinds import Feature, KindSpec, Specs
from graphmem.model.links import LinkType
from graphmem.pages import annotations, crystals, links, notes, operations
from graphmem.pages.derivation import REFERENCES, TAGS, document_edges, document_parts, document_phrases
from graphmem.pages.instructions import why_it_steers
from graphmem.pages.model import CHUNK, CRYSTAL, DOCUMENTS, GUIDELINE, SOURCE, TAG
from graphmem.pages.notes import check_note
from graphmem.pages.sources import counterparts, marked


class Pages(Feature):
    """The feature that stores Markdown documents, with their chunks, guidelines, tags and links."""

    _kinds: Specs = (
        *(
            KindSpec(
                kind=kind,
                is_memory=True,
                steers=kind == CRYSTAL,
                authored=[],
                is_named=True,
                is_document=True,
                phrases=document_phrases,
                has_summary=kind == SOURCE,
                pointers={"references": REFERENCES},
                shared_parts={"tags": TAGS},
                own_parts=document_parts,
                edges=document_edges,
                edge_targets={
                    LinkType.HAS_CHUNK: [CHUNK, GUIDELINE],
                    **dict.fromkeys((LinkType.LINKS_TO, LinkType.MENTIONS, LinkType.DISTILLED_FROM), DOCUMENTS),
                },
                prepare=marked,
                check=check_note,
                why_it_steers=why_it_steers,
                dependents=counterparts,
            )
            for kind in DOCUMENTS
        ),
        KindSpec(kind=CHUNK, searchable="in bulk", owner_prop="page"),
        KindSpec(kind=GUIDELINE, searchable="in bulk"),
        KindSpec(kind=TAG),
    )

    crystallize = crystals.crystallize
    put_note = notes.put_note
    list_notes = notes.list_notes
    put_page = operations.put_page
    get_page = operations.get_page
    get_document = operations.get_document
    list_pages = operations.list_pages
    resolve_slugs = operations.resolve_slugs
    delete_page = operations.delete_page
    restore_page = operations.restore_page
    get_versions = operations.get_versions
    revert_version = operations.revert_version
    get_tags = annotations.get_tags
    add_tag = annotations.add_tag
    remove_tag = annotations.remove_tag
    get_timeline = annotations.get_timeline
    add_timeline_entry = annotations.add_timeline_entry
    add_link = links.add_link
    remove_link = links.remove_link
    get_links = links.get_links
    get_backlinks = links.get_backlinks
    traverse_graph = links.traverse_graph
    find_orphans = links.find_orphans
