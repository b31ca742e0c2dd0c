"""Writes, reads, patches and deletes skills, each of which is a `SKILL.md` with its files.

A skill's name, tags, triggers and description are signals for routing, as a gene's signals are. The words of its
body count too.
"""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Annotated

from pydantic import Field

from graphmem.core.context import Context
from graphmem.core.draft import Draft
from graphmem.core.operation import operation
from graphmem.errors import InvalidInput, Refused, TooLarge
from graphmem.gate.decision import screen
from graphmem.genes import definitions
from graphmem.genes.model import Defined
from graphmem.language.crystal import warnings_in
from graphmem.model.arguments import FULL_PAGE, Content, Limit, Name, Offset, Overwrite, Scope, page_of
from graphmem.model.names import node_key
from graphmem.model.nodes import Node, digest
from graphmem.model.scopes import SHARED
from graphmem.pages.documents import with_provenance
from graphmem.review.gate_log import log_decision
from graphmem.skills.model import (
    FILE,
    LARGEST_SKILL,
    SKILL,
    FileProps,
    Files,
    Skill,
    SkillFile,
    SkillProps,
    Skills,
    SkillSummary,
)
from graphmem.skills.skill_format import SKILL_FILE, SkillHeader, read_skill
from graphmem.store.port import Filter, Store
from graphmem.text.form_values import PHRASE_LENGTH
from graphmem.text.mentions import rarity
from graphmem.text.tokens import count_tokens

_SUMMARY_LENGTH = 240
_MOST_WARNINGS = 4  # that tool memory lists for one skill
_LONGEST_WARNING = 200
_READ_FOR_WARNINGS = 50_000  # characters
_TAG_WEIGHT = 0.5  # a tag names a field, in which most tasks are not this skill's

SkillNodes = tuple[Node[SkillProps], *tuple[Node[FileProps], ...]]
"""A skill's node, and then those of its files."""


@operation("POST /v1/skills", "writer", gated=True)
def put_skill(
    ctx: Context,
    content: Annotated[Content, Field(description=f"Its {SKILL_FILE}, with `name` and `description` in front matter.")],
    *,
    files: Annotated[Files | None, Field(description="All its other files. By default, those it has.")] = None,
    scope: Scope = None,
    overwrite: Overwrite = False,
) -> Defined:
    """Add or replace a skill by its name. Outside its private scope, an agent's change is a proposal for the owner."""
    within = ctx.caller.scope(scope or SHARED)
    _screen(ctx, within, content, files or ())

    def plan(draft: Draft) -> Defined:
        before = draft.stored(skill_nodes(content, (), within)[0].address)
        kept = files_of(ctx.store, before) if before and before.active else []
        nodes = skill_nodes(content, kept if files is None else files, within)
        reply = _save(draft, nodes, before)
        if not reply.proposal:
            ctx.seen.check([(before, nodes[0])], overwrite=overwrite)
        return reply

    return ctx.commit(plan)


@operation("POST /v1/skills/{name}/patch", "writer", gated=True)
def patch_skill(
    ctx: Context,
    name: Name,
    old: Annotated[Content, Field(description="Text that stands once in the file. Empty: the file is new.")],
    new: Annotated[Content, Field(description="What replaces it. A file that is left empty is removed.")],
    *,
    path: Annotated[str, Field(max_length=1000, description="Which of its files.")] = SKILL_FILE,
) -> Defined:
    """Replace one passage of a skill."""

    def plan(draft: Draft) -> Defined:
        before = definitions.named(ctx, SKILL, name)
        files = {file.path: file for file in files_of(ctx.store, before)}
        text = before.text if path == SKILL_FILE else files[path].content if path in files else ""
        if (times := text.count(old)) != 1 or (path in files and files[path].encoding != "text"):
            raise InvalidInput(
                f"`old` must stand once in that text file, and stands {times if old else 'no'} times. Read it again."
            )
        patched = text.replace(old, new)
        if gate := screen(patched, path):
            raise Refused(gate.reason, gate=gate.model_dump())
        if path != SKILL_FILE:
            was = files.pop(path, None)
            files |= {path: _file(path, patched, bool(was and was.executable))} if patched else {}
        nodes = skill_nodes(
            patched if path == SKILL_FILE else before.text, [*files.values()], before.scope, before.name
        )
        if nodes[0].key != before.key:
            raise InvalidInput("A patch cannot rename a skill. Put it under the new name, and delete the old.")
        return _save(draft, nodes, before)

    return ctx.commit(plan)


@operation("GET /v1/skills")
def list_skills(ctx: Context, *, tag: Name | None = None, limit: Limit = FULL_PAGE, offset: Offset = 0) -> Skills:
    """The skills in force, without their instructions."""
    nodes = definitions.visible(ctx, SKILL, whole=False)
    tagged = [node for node in nodes if not tag or node_key(tag) in map(node_key, node.props["tags"])]
    skills = [SkillSummary.model_validate(node.flat()) for node in page_of(tagged, limit, offset)]
    return Skills(skills=skills, total=len(tagged))


@operation("GET /v1/skills/{name}")
def get_skill(ctx: Context, name: Name) -> Skill:
    """A skill with all its files."""
    node = definitions.named(ctx, SKILL, name)
    ctx.seen.note_read(node)
    return Skill.model_validate({**node.flat(), "content": node.text, "files": files_of(ctx.store, node)})


@operation("DELETE /v1/skills/{name}", "writer")
def delete_skill(ctx: Context, name: Name) -> Defined:
    """Take a skill out of routing. Its history stays."""
    return definitions.delete(ctx, SKILL, name)


def skill_nodes(content: str, files: Sequence[SkillFile], scope: str, folder: str = "") -> SkillNodes:
    """Make the nodes of a skill and of its files.

    A file is keyed by its content, so only the skill's node says which files are in force.
    """
    paths = {PurePosixPath(file.path.lower()) for file in files}
    if len(paths) < len(files) or any(paths.intersection(path.parents) for path in paths):
        raise InvalidInput("Two of the skill's files have the same path, or one is where another's folder is.")
    if len(content) + sum(len(file.content) for file in files) > LARGEST_SKILL:
        raise TooLarge("A skill holds at most 10 MB with its files. Leave the large ones out.")
    header = read_skill(content, folder)
    key, weights = node_key(header.name), _signal_weights(header)
    stored = [
        Node(
            kind=FILE,
            scope=scope,
            key=digest(key, file.model_dump_json()),
            name=file.path,
            text=file.content,
            props=FileProps(skill=key, encoding=file.encoding, executable=file.executable),
        )
        for file in sorted(files, key=lambda file: file.path)
    ]
    warnings = [each for each in warnings_in(content[:_READ_FOR_WARNINGS]) if len(each) <= _LONGEST_WARNING]
    props = SkillProps(
        type="skill",
        description=header.description,
        tags=header.tags,
        triggers=header.triggers,
        summary=header.description[:_SUMMARY_LENGTH],
        tokens=count_tokens(content),
        warnings=warnings[:_MOST_WARNINGS],
        signals=list(weights),
        weights=list(weights.values()),
        files=[node.name for node in stored],
        file_keys=[node.key for node in stored],
    )
    return Node(kind=SKILL, scope=scope, key=key, name=header.name, text=content, props=props), *stored


def _signal_weights(header: SkillHeader) -> dict[str, float]:
    """Map each of a skill's signals to its weight in routing."""
    spoken_name = re.sub(r"[-_]+", " ", header.name)
    weights = dict.fromkeys(header.tags, _TAG_WEIGHT)
    weights[spoken_name] = 0.5 + 0.5 * rarity(spoken_name)  # a skill called `plan` is not meant by every plan
    return weights | dict.fromkeys([header.description[:PHRASE_LENGTH], *header.triggers], 1.0)


def files_of(store: Store, skill: Node[SkillProps]) -> list[SkillFile]:
    """Read the files of one version of a skill, sorted by path."""
    keys = skill.props["file_keys"]
    found = store.find(Filter(kinds=[FILE], keys=keys, scopes=[skill.scope])) if keys else []
    files = [SkillFile.model_validate({**node.props, "path": node.name, "content": node.text}) for node in found]
    return sorted(files, key=lambda file: file.path)


def _file(path: str, text: str, executable: bool) -> SkillFile:
    """Make a text file of a skill, or raise InvalidInput if its path is not allowed."""
    try:
        return SkillFile(path=path, content=text, executable=executable)
    except ValueError:
        raise InvalidInput("A file's path stays inside the skill's folder, and has forward slashes.") from None


def _screen(ctx: Context, scope: str, content: str, files: Sequence[SkillFile]) -> None:
    """Refuse a skill that holds a secret in any of its files or their paths, and log the refusal."""
    texts = [text for file in files for text in (file.path, file.as_bytes().decode(errors="ignore"))]
    if gate := screen(content, *texts):
        log_decision(ctx, gate, "refused", scope)
        raise Refused(gate.reason, gate=gate.model_dump())


def _save(draft: Draft, nodes: SkillNodes, before: Node | None) -> Defined:
    """Save a skill's files, and save or propose the skill."""
    skill, *files = nodes
    draft.load(file.address for file in files)
    for file in files:
        draft.save(file)
    return definitions.defined(skill, draft.save(with_provenance(skill, before)))
