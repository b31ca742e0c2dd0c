"""Declares the kinds and operations of skills."""

from graphmem.core.draft import Draft
from graphmem.core.kinds import Edge, Feature, KindSpec, Specs
from graphmem.experience.model import STRATEGY
from graphmem.genes.derivation import PARTS
from graphmem.model.links import LinkType
from graphmem.model.nodes import Node
from graphmem.pages.derivation import TAGS
from graphmem.skills import installed, operations
from graphmem.skills.model import FILE, SKILL, SkillProps


def _strategy_edge(draft: Draft, skill: Node[SkillProps]) -> list[Edge]:
    """Link a skill to the learned strategy that it was made from, if any."""
    return [Edge(LinkType.PROMOTED_FROM, skill.props["strategy"])] if "strategy" in skill.props else []


class Skills(Feature):
    """The feature that stores skills and their files."""

    _kinds: Specs = (
        KindSpec(
            kind=SKILL,
            is_memory=True,
            steers=True,
            searchable="at once",
            authored=["signals", "file_keys"],
            is_named=True,
            shared_parts={"signals": PARTS["signals"], "tags": TAGS},
            edges=_strategy_edge,
            edge_targets={LinkType.PROMOTED_FROM: [STRATEGY]},
        ),
        KindSpec(kind=FILE),
    )

    put_skill = operations.put_skill
    patch_skill = operations.patch_skill
    get_skill = operations.get_skill
    list_skills = operations.list_skills
    delete_skill = operations.delete_skill
    sync_installed_skill = installed.sync_installed_skill
