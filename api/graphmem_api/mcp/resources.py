"""Offers the brief, the documents and the skills as MCP resources."""

from urllib.parse import quote, unquote

from mcp_types import ListResourcesResult, Resource, ResourceTemplate

from graphmem.errors import InvalidInput, NotFound
from graphmem.model.wire import every
from graphmem.operations import Operations

MARKDOWN = "text/markdown"
_BRIEF, _PAGES, _SKILLS = "graphmem://brief", "graphmem://pages/", "graphmem://skills/"
_PAGE_SIZE = 500

TEMPLATES = [
    ResourceTemplate(
        uri_template=f"{_PAGES}{{+slug}}", name="page", description="A page or crystal.", mime_type=MARKDOWN
    ),
    ResourceTemplate(uri_template=f"{_SKILLS}{{name}}", name="skill", description="A SKILL.md.", mime_type=MARKDOWN),
]


def list_resources(brain: Operations, cursor: str | None) -> ListResourcesResult:
    """List one page of resources. The first also has the brief and the skills."""
    if cursor and not cursor.isdecimal():
        raise InvalidInput("That cursor is not one of ours. List again from the start.")
    offset = int(cursor or 0)
    found = brain.list_pages(limit=_PAGE_SIZE, offset=offset, sort="slug")
    named = [(_PAGES + quote(page.slug), page.slug, page.title) for page in found.pages]
    if not offset:
        skills = [
            (_SKILLS + quote(each.name), each.name, each.name)
            for each in every(brain.list_skills, lambda page: page.skills)
        ]
        named = [(_BRIEF, "brief", "Identity, rules, strategies and routes: for every prompt"), *skills, *named]
    return ListResourcesResult(
        resources=[Resource(uri=uri, name=name, title=title, mime_type=MARKDOWN) for uri, name, title in named],
        next_cursor=str(found.next_offset) if found.next_offset else None,
    )


def read_resource(brain: Operations, uri: str) -> str:
    """Return the Markdown at a resource's URI."""
    if uri == _BRIEF:
        return brain.brief().rendered
    if uri.startswith(_PAGES):
        return brain.get_page(unquote(uri.removeprefix(_PAGES))).content
    if uri.startswith(_SKILLS):
        return brain.get_skill(unquote(uri.removeprefix(_SKILLS))).content
    raise NotFound(f"A resource is {_BRIEF}, {_PAGES}SLUG or {_SKILLS}NAME.")
