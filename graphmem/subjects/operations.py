"""Sets a subject's other names, which is also how subjects are merged and split."""

from typing import Annotated

from pydantic import Field

from graphmem.core.context import Context
from graphmem.core.draft import Draft, Saved
from graphmem.core.operation import operation
from graphmem.errors import InvalidInput
from graphmem.model.arguments import Slug, page_sized
from graphmem.model.nodes import Node
from graphmem.pages.documents import named_page, rewritten
from graphmem.pages.model import DocumentProps
from graphmem.pages.operations import edit_page
from graphmem.pages.replies import PageChanged
from graphmem.subjects.model import is_fact
from graphmem.text.markdown.generated import with_fields

Aliases = Annotated[
    list[Annotated[str, Field(max_length=100, pattern=r"\w")]],
    Field(max_length=50, description="All its other names, in any language. They replace those that it had."),
]


@operation("PUT /v1/aliases/{slug}", "writer")
def set_aliases(ctx: Context, slug: Slug, aliases: Aliases) -> PageChanged:
    """Give a page its other names. A subject made under one is merged into it, and splits off if that is taken away."""

    def rename(draft: Draft, page: Node[DocumentProps]) -> Saved:
        if is_fact(page):
            raise InvalidInput("That is a statement, which has no names. Give the slug or the name of a subject.")
        if aliases == page.props["aliases"]:
            return Saved("unchanged", page)
        fields = {"aliases": aliases}
        if "alias" in ctx.read(page.text).front_matter:  # which is read as well
            fields["alias"] = []
        return draft.save(rewritten(ctx, page, page_sized(with_fields(page.text, fields))))

    return edit_page(ctx, lambda: named_page(ctx, slug), rename)
