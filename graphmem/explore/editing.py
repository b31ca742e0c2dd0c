"""An owner's edit of whatever they are looking at."""

from typing import Annotated

from pydantic import Field

from graphmem.core.context import Context
from graphmem.core.draft import Draft
from graphmem.core.operation import operation
from graphmem.errors import InvalidInput, StaleVersion
from graphmem.explore.model import NodeEdited
from graphmem.explore.nodes import EDITABLE, Reference, meant, reworded, written
from graphmem.model.arguments import Content


@operation("PUT /v1/node", "owner")
def edit_node(
    ctx: Context,
    node: Reference,
    content: Content,
    expect_version: Annotated[int, Field(ge=1, description="The version that you read.")],
) -> NodeEdited:
    """Give a page, crystal, gene, route, skill, rule or profile a new text, or one from its history again."""
    if not content.strip():
        raise InvalidInput("The content is empty. To be rid of it, use `forget`.")

    def plan(draft: Draft) -> NodeEdited:
        old = meant(ctx, node)
        if old.kind not in EDITABLE:
            raise InvalidInput(f"A {old.kind} is not edited by itself. Edit what it comes from, or `forget` it.")
        if not old.active:
            raise InvalidInput(f"This {old.kind} is {old.status}, and only what is in force can be edited.")
        if old.version != expect_version:
            raise StaleVersion(
                f"It is at version {old.version}, not {expect_version}. Make your change to the text in `current`.",
                current={"version": old.version, "author": old.author, "status": old.status, "content": written(old)},
            )
        saved = draft.save(reworded(ctx, old, content), was=old)
        ctx.seen.check([(old, saved.node)], expected=expect_version)
        return NodeEdited.model_validate({**saved.node.flat(), "status": saved.outcome})

    return ctx.commit(plan)
