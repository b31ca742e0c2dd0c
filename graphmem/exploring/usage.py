"""What the brief spends its tokens on, and which genes earn theirs."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from pydantic import BaseModel, Field

from graphmem.call import Call
from graphmem.graph.agents import Caller
from graphmem.graph.names import node_key
from graphmem.graph.nodes import Kind, Node, Status
from graphmem.memory import steering
from graphmem.memory.agents import as_caller
from graphmem.operation import operation
from graphmem.recall import habits
from graphmem.recall.briefing import Brief, build_brief
from graphmem.store.port import Filter
from graphmem.text.tokens import count_tokens


class BriefUsage(Brief):
    budget_tokens: int
    sections: dict[str, int] = Field(description="The tokens under each heading.")


class GeneUsage(BaseModel):
    id: str
    name: str
    scope: str
    uses: int = Field(description="How often recall chose it.")
    right: int = Field(description="The cases that speak for it: someone said so, or its task went well.")
    wrong: int = Field(description="The cases that speak against it.")


class Usage(BaseModel):
    brief: BriefUsage
    genes: list[GeneUsage] = Field(description="The most used first.")


@operation("GET /v1/usage")
def usage(call: Call) -> Usage:
    """Your brief against its budget, and genes by use and success: your own use, or for an owner all agents' sum."""
    counted = _counted(call)
    uses = sum((Counter(habits.noted(replace(call, caller=each), "uses")) for each in counted), Counter[str]())
    scopes = [*call.caller.scopes, *(each.own_scope for each in counted)]
    cases = call.store.find(Filter(kinds=[Kind.CASE], scopes=scopes, statuses=[Status.ACTIVE]), whole=False)
    right, wrong = (_verdicts(call, cases, said) for said in ("expected", "wrong"))
    genes = [
        GeneUsage(
            id=gene.id, name=gene.name, scope=gene.scope, uses=uses[gene.id], right=right[gene.id], wrong=wrong[gene.id]
        )
        for gene in steering.visible(call, Kind.GENE)
    ]
    return Usage(brief=_brief(call), genes=sorted(genes, key=lambda gene: (-gene.uses, -gene.right)))


def _counted(call: Call) -> list[Caller]:
    everyone = call.caller.has_role("owner")
    return list(map(as_caller, call.store.find(Filter(kinds=[Kind.AGENT])))) if everyone else [call.caller]


def _verdicts(call: Call, cases: Sequence[Node], said: str) -> Counter[str]:
    """By the id of the gene that each case meant, so that one about a private gene never counts for its namesake."""
    names = call.names()
    meant = (
        names.resolve(node_key(name), [Kind.GENE], case.props["scopes"]) for case in cases for name in case.props[said]
    )
    return Counter(genes[0].id for genes in meant if genes)


def _brief(call: Call) -> BriefUsage:
    current = build_brief(call)
    _, *parts = current.rendered.rpartition("\n")[0].split("\n## ")
    sections = {part.partition("\n")[0]: count_tokens(f"## {part}\n") for part in parts}
    return BriefUsage(**dict(current), budget_tokens=call.settings.brief_tokens, sections=sections)
