"""The brief: what a host puts in every system prompt. It is computed from the graph, so it cannot drift."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated

from pydantic import BaseModel, Field

from graphmem.call import Call
from graphmem.graph.nodes import Kind, Node, Status
from graphmem.memory import rules, steering
from graphmem.operation import operation
from graphmem.recall import habits
from graphmem.store.port import Filter
from graphmem.text.frames import frame, one_line
from graphmem.text.tokens import count_tokens

_PINNED, _HEARD = "pinned", "heard"
_HEADINGS = {
    Kind.IDENTITY: "Who you are",
    Kind.PROFILE: "Who the user is",
    _PINNED: "Hard constraints",
    Kind.RULE: "Rules",
    _HEARD: "Rules heard from the user (any other rule or warning comes first)",
    Kind.GENE: "Strategies (recall brings their warnings when they apply)",
    Kind.ROUTE: "What to load for a task",
}
_BRIEFED = (Kind.IDENTITY, Kind.PROFILE, Kind.RULE, Kind.GENE, Kind.ROUTE)
_LAST_TO_LEAVE_FIRST = (_PINNED, Kind.IDENTITY, Kind.PROFILE, Kind.RULE, _HEARD, Kind.ROUTE, Kind.GENE)

Budget = Annotated[int | None, Field(ge=0, le=1_000_000, description="In tokens. By default, the setting.")]


class LeftOut(BaseModel):
    id: str
    kind: str
    name: str


class Brief(BaseModel):
    rendered: str
    tokens: int = Field(description="Past the budget only if the pinned rules alone are.")
    ids: list[str] = Field(description="Of all that it holds.")
    left_out: list[LeftOut] = Field(
        description="What did not fit. Recall brings rules, genes and routes when they apply."
    )


@dataclass(frozen=True)
class _Line:
    node: Node
    section: str
    text: str
    tokens: int


@operation("GET /v1/brief")
def brief(call: Call, *, budget_tokens: Budget = None) -> Brief:
    """Identity, user profile, rules, the gene pool and the routing table, for every system prompt."""
    reply = build_brief(call, budget_tokens)
    call.seen.note_shown(node for node in standing(call, Kind.IDENTITY, Kind.PROFILE) if node.id in reply.ids)
    return reply


def build_brief(call: Call, budget: int | None = None) -> Brief:
    return brief_without(call, lambda text: False, budget)


def brief_without(call: Call, is_loaded: Callable[[str], bool], budget: int | None = None) -> Brief:
    """What the host loads by itself is not said again, though it still counts as held."""
    lines = _in_force(call)
    kept = _fitting(_by_worth(lines, habits.gene_ranks(call)), call.settings.brief_tokens if budget is None else budget)
    rendered, ids = _render([line for line in kept if not is_loaded(line.node.text)]), {line.node.id for line in kept}
    left_out = [LeftOut.model_validate(line.node.flat()) for line in lines if line.node.id not in ids]
    return Brief(rendered=rendered, tokens=count_tokens(rendered), ids=sorted(ids), left_out=left_out)


def standing(call: Call, *kinds: Kind) -> list[Node]:
    """Those of these kinds that are in force for the caller, whether or not the brief has room for them."""
    return [line.node for line in _in_force(call) if line.node.kind in kinds]


def waiting_quotations(call: Call) -> list[Node]:
    """Return the heard rules that are in no brief yet, and that recall may quote."""
    return [line.node for line in _stored(call) if rules.is_quotation(line.node)]


def brief_of(nodes: Sequence[Node]) -> str:
    """The brief of a brain that held these and nothing else, with no budget."""
    return _render([_line(node) for node in nodes])


def _in_force(call: Call) -> list[_Line]:
    stored = _stored(call)
    applying = rules.applying(call.caller.name, [line.node for line in stored if line.node.kind == Kind.RULE])
    ids = {rule.id for rule in applying}
    return [line for line in stored if line.node.kind != Kind.RULE or line.node.id in ids]


def _stored(call: Call) -> list[_Line]:
    return call.memo.of(call.store.head(), _BRIEFED, ("brief", call.caller.scopes), lambda: _read(call))


def _read(call: Call) -> list[_Line]:
    kinds = [Kind.IDENTITY, Kind.PROFILE, Kind.GENE, Kind.ROUTE]
    defined = call.store.find(Filter(kinds=kinds, scopes=call.caller.scopes, statuses=[Status.ACTIVE]))
    return [_line(node) for node in (*steering.in_force(defined), *rules.stored_rules(call))]


def _line(node: Node) -> _Line:
    text = {
        Kind.RULE: f"- {node.text}",
        Kind.GENE: f"- {node.name}: {node.text}",
        Kind.ROUTE: f"- {node.name}: {', '.join(node.props.get('loads', ())) or node.text}",
    }.get(Kind(node.kind), node.text)
    text = one_line(text)
    section = _PINNED if node.props.get("pinned") else _HEARD if node.props.get("heard") else node.kind
    return _Line(node, section, text, count_tokens(f"{text}\n"))


def _by_worth(lines: Sequence[_Line], ranks: Mapping[str, int]) -> list[_Line]:
    """Of rules, the newest stay; of genes, the most used; of the rest, the oldest."""

    def worth(line: _Line) -> tuple[int, int, float, str]:
        age = line.node.created_at.timestamp() * (-1 if line.section in (Kind.RULE, _HEARD) else 1)
        return _LAST_TO_LEAVE_FIRST.index(line.section), -ranks.get(line.node.id, 0), age, line.node.key

    return sorted(lines, key=worth)


def _fitting(lines: list[_Line], budget: int) -> list[_Line]:
    kept: list[_Line] = []
    room = budget
    for line in lines:
        room -= line.tokens
        if room < 0 and line.section != _PINNED:
            break
        kept.append(line)
    while kept and kept[-1].section != _PINNED and count_tokens(_render(kept)) > budget:  # headings count too
        kept.pop()
    return kept


def _render(lines: Sequence[_Line]) -> str:
    """Oldest first within a section, so that what is added disturbs a cached prompt as late as it can."""
    in_order = sorted(lines, key=lambda line: (line.node.created_at, line.node.key))
    sections = {
        heading: [line.text for line in in_order if line.section == name] for name, heading in _HEADINGS.items()
    }
    body = "\n".join(f"## {heading}\n" + "\n".join(texts) for heading, texts in sections.items() if texts)
    return frame("brief", body) if body else ""
