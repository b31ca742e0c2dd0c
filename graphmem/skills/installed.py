"""Takes in the skills that an agent's host has installed.

The host keeps their other files, and only that agent sees them.
"""

import posixpath
from dataclasses import replace
from typing import Annotated

from pydantic import Field

from graphmem.core.context import Context
from graphmem.core.draft import Draft
from graphmem.core.operation import operation
from graphmem.errors import GraphmemError
from graphmem.gate.secrets import mask_secrets
from graphmem.model.arguments import Content
from graphmem.model.nodes import Node, Status
from graphmem.model.scopes import SHARED
from graphmem.skills.model import SKILL, SkillProps, SkillSynced
from graphmem.skills.operations import skill_nodes
from graphmem.skills.skill_format import SKILL_FILE
from graphmem.skills.tool_memory import record_failure
from graphmem.store.port import Filter


@operation("POST /v1/installed-skills", "writer", gated=True)
def sync_installed_skill(
    ctx: Context,
    folder: Annotated[str, Field(min_length=1, max_length=1000, description="Within the host's folder of skills.")],
    *,
    content: Annotated[Content | None, Field(description=f"Its {SKILL_FILE}. None: it was uninstalled.")] = None,
    problem: Annotated[str | None, Field(max_length=1000, description="Why it could not be read.")] = None,
) -> SkillSynced:
    """Take in a skill that your host has installed, changed or removed, in your private scope. Secrets are masked."""
    folder, scope = mask_secrets(folder), ctx.caller.own_scope
    try:
        nodes = (
            [] if content is None else [skill_nodes(mask_secrets(content), (), scope, posixpath.basename(folder))[0]]
        )
    except GraphmemError as error:
        problem = error.detail
    if problem:
        problem = mask_secrets(problem)
        record_failure(ctx, scope, f"The skill in {folder} was not taken in, and will be tried again. {problem}")
        return SkillSynced(folder=folder, status="refused", problem=problem)

    def plan(draft: Draft) -> SkillSynced:
        wanted = [node for node in nodes if not _is_copy_of_shared(draft, node)]
        known = Filter(kinds=[SKILL], scopes=[scope], statuses=[Status.ACTIVE], props={"installed": folder})
        gone = [old for old in draft.find(known) if old.key not in {node.key for node in wanted}]
        for old in gone:
            draft.amend(old, Status.DELETED)
        outcomes = [draft.save(_installed(draft, node, folder)).outcome for node in wanted]
        return SkillSynced(folder=folder, status=outcomes[0] if outcomes else "updated" if gone else "unchanged")

    return ctx.commit(plan, bulk=True)


def _is_copy_of_shared(draft: Draft, skill: Node) -> bool:
    """Say whether a skill is the shared one, as `export-skills` writes it.

    A private copy would hide the shared skill, and its later versions.
    """
    shared = draft.stored((SHARED, SKILL, skill.key))
    return bool(shared and shared.active and shared.text == skill.text)


def _installed(draft: Draft, skill: Node[SkillProps], folder: str) -> Node[SkillProps]:
    """Note the folder that a skill is installed in. It keeps the files that the brain already has for it."""
    props: SkillProps = {**skill.props, "installed": folder}
    if (before := draft.stored(skill.address)) and before.active:
        props |= {"files": before.props["files"], "file_keys": before.props["file_keys"]}
    return replace(skill, props=props)
