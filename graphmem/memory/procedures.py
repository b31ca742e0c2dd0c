"""Steps that an agent tells in one breath, kept as a skill that is named by their first words."""

from graphmem.call import Call
from graphmem.changes.draft import Draft
from graphmem.gate.comparison import Relation, compare
from graphmem.graph.nodes import Kind, digest
from graphmem.memory.skills import skill_nodes
from graphmem.memory.statements import Filed, short_key
from graphmem.search.seeds import find_seeds
from graphmem.store.port import Filter
from graphmem.text.frames import one_line
from graphmem.text.front_matter import split_front_matter
from graphmem.text.skill_form import write_skill

_CANDIDATES = 3


def file_procedure(call: Call, draft: Draft, text: str, scope: str) -> Filed:
    """One that contradicts a skill of a few lines becomes its next version. One that may is named beside it."""
    seeds = find_seeds(call.index, text, [Kind.SKILL], [scope], limit=_CANDIDATES)[Kind.SKILL]
    near = call.store.find(Filter(ids=[seed.node.id for seed in seeds]))
    relations = [(compare(text, split_front_matter(old.text)[1].strip(), call.index.embedder), old) for old in near]
    for old in (old for relation, old in relations if relation == Relation.REPEAT):
        return Filed("merged", old)

    name = short_key(text)
    if draft.stored((scope, Kind.SKILL, name)):
        name = f"{name}-{digest(text)[:6]}"
    replaced = [old for relation, old in relations if relation == Relation.CONTRADICTION and not old.props["files"]]
    (node,) = skill_nodes(write_skill(replaced[0].name if replaced else name, one_line(text)[:500], text), (), scope)
    saved = draft.save(node)
    return Filed(
        saved.outcome, saved.node, conflicts=[old for relation, old in relations if relation == Relation.UNSURE]
    )
