"""Defines which pages are subjects."""

import posixpath

from graphmem.model.nodes import Node

FOLDER = "subjects"
"""The folder of the pages that graphmem makes for subjects which have none."""

UNTYPED = "subject"
TYPES = {
    **dict.fromkeys(("person", "people"), "person"),
    **dict.fromkeys(("project", "projects"), "project"),
    **dict.fromkeys(("system", "systems", "service", "services"), "system"),
    **dict.fromkeys(("place", "places"), "place"),
    UNTYPED: UNTYPED,
}
"""Maps each word that a page's type or folder may be to the type of subject that it means."""


def subject_type(slug: str, page_type: str) -> str | None:
    """Return the type of subject that a page is, or None. A page that names no type goes by its folder."""
    return TYPES.get(posixpath.basename(posixpath.dirname(slug)) if page_type == "note" else page_type)


def is_subject(page: Node) -> bool:
    return subject_type(page.key, str(page.props.get("type"))) is not None


def is_made(page: Node) -> bool:
    """Say whether graphmem made a subject's page, and nobody has written in its body or filed it since."""
    return posixpath.dirname(page.key) == FOLDER and "generated" in page.props


def is_fact(page: Node) -> bool:
    """Say whether a page is a statement."""
    return page.props.get("type") == "fact"
