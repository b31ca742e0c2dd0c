"""What an agent or the owner says of a packet, or of a task."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from graphmem.call import Call
from graphmem.changes.directory import Listing, Names
from graphmem.changes.draft import Draft
from graphmem.errors import InvalidInput, NotFound
from graphmem.graph.nodes import DOCUMENTS, Kind, Node
from graphmem.memory.arguments import Id, Name, Scope
from graphmem.memory.quotations import FORGOTTEN_WITH
from graphmem.operation import operation
from graphmem.recall.sent import Sent, sent_as
from graphmem.store.port import Filter
from graphmem.text.case_form import TASK_LENGTH, task_line
from graphmem.tuning.cases import CaseSaved, case_node, genes_named, save_cases, stated

Verdict = Literal["helpful", "wrong"]
Several = Annotated[list[Name] | None, Field(max_length=50)]

_LOGGED_WITHIN = timedelta(minutes=30)
_NO_TASK = "The message was not logged, so routing learns nothing from this. Send it again with `task`."


class Noted(BaseModel):
    case: CaseSaved | None = Field(description="What `tune` will learn from.")
    notice: str | None = Field(default=None, description="Why there is no case, if there is none.")


class SentItem(BaseModel):
    id: str
    kind: str
    name: str
    verdict: Verdict | None


class SentPacket(BaseModel):
    id: str
    agent: str
    at: datetime
    task: str | None = Field(description="If it is in your own session log.")
    items: list[SentItem] = Field(description="Those that you can see, with the genes that the agent had already.")


@operation("POST /v1/feedback", "writer", gated=True)
def feedback(
    call: Call,
    *,
    task: Annotated[str | None, Field(max_length=TASK_LENGTH, description="What was asked.")] = None,
    expected: Annotated[Several, Field(description="The genes that should have come; empty if none should.")] = None,
    packet_id: Annotated[Id | None, Field(description="From `recall`.")] = None,
    verdict: Verdict | None = None,
    items: Annotated[Several, Field(description="What the verdict is about, by id or name. By default, all.")] = None,
    scope: Scope = None,
) -> Noted:
    """Say what helped, what was wrong, or what should have come. It becomes a case for `tune`."""
    task, names = str(task_line(task or "")), call.names()
    if not (task or packet_id) or (expected is None and not verdict) or (items and not verdict):
        raise InvalidInput("Give `task` and `expected`, or `packet_id` and `verdict`.")
    if verdict and not (packet_id or items):
        raise InvalidInput("A verdict needs the `packet_id` that it is about, or the genes' names in `items`.")
    sent = _sent(call, packet_id) if packet_id else None
    in_play = [*filter(call.caller.may_use, sent.scopes if sent else call.caller.scopes)]
    right = genes_named(names, expected or (), in_play)
    meant = _meant(names, sent, items, in_play) if sent and verdict else []
    judged = (
        [gene for gene in genes_of(names, sent) if gene.id in meant]
        if sent
        else genes_named(names, items or (), in_play)
    )
    judged = [gene for gene in judged if gene.scope in in_play]
    if verdict == "helpful" and expected is None:
        right = judged if items else judged[:1]
    wrong = [gene for gene in judged if verdict == "wrong" and gene not in right and expected != []]

    node = stated(call, task, right, wrong, scope, in_play) if task else sent and logged_case(call, sent, right, wrong)
    if sent:
        _note_verdict(call, sent, verdict, meant)
    if not (right or wrong or expected == []):
        return Noted(case=None, notice="It concerns no gene. If one should have come, name it in `expected`.")
    if not node:
        return Noted(case=None, notice=_NO_TASK)
    return call.commit(lambda draft: Noted(case=save_cases(draft, [_added_to(draft, node)])[0]))


@operation("GET /v1/packets/{id}")
def get_packet(call: Call, id: Id) -> SentPacket:
    """What a packet of the last 90 days held: one of your own, or for an owner anyone's."""
    sent = _sent(call, id)
    ids = list(dict.fromkeys([*sent.genes, *sent.items]))
    found = {node.id: node for node in call.store.find(Filter(ids=ids), whole=False) if call.caller.may_use(node.scope)}
    verdicts = dict.fromkeys(sent.helpful, "helpful") | dict.fromkeys(sent.wrong, "wrong")
    items = [
        SentItem.model_validate({**found[each].flat(), "verdict": verdicts.get(each)}) for each in ids if each in found
    ]
    turn = _turn(call, sent) if sent.agent == call.caller.name else None
    return SentPacket(id=id, agent=sent.agent, at=sent.at, task=turn.text if turn else None, items=items)


def genes_of(names: Names, sent: Sent) -> list[Listing]:
    return list(filter(None, map(names.get, sent.genes)))


def logged_case(call: Call, sent: Sent, expected: Sequence[Listing], wrong: Sequence[Listing]) -> Node | None:
    """Its words come from a private log, so it is that agent's whoever gave the verdict."""
    turn = _turn(call, sent)
    return turn and case_node(turn.text, expected, wrong, turn.scope, sent.scopes)


def _sent(call: Call, packet_id: str) -> Sent:
    sent = sent_as(call, packet_id)
    if not sent or not (sent.agent == call.caller.name or call.caller.has_role("owner")):
        raise NotFound("None of your packets has that id. It stands in the opening tag of each, and lasts 90 days.")
    return sent


def _turn(call: Call, sent: Sent) -> Node | None:
    around = Filter(
        kinds=[Kind.MESSAGE],
        scopes=sent.scopes[:1],
        props={"role": "user"},
        updated_after=sent.at - _LOGGED_WITHIN,
        updated_before=sent.at + 8 * _LOGGED_WITHIN,  # some hosts log a turn when it ends
    )
    turns = call.store.find(around, whole=False)
    ids = [turn.id for turn in turns if sent.answers(turn.text) and FORGOTTEN_WITH not in turn.props]
    return next(iter(call.store.find(Filter(ids=ids[:1]))), None)  # whole, as a purge will read it


def _meant(names: Names, sent: Sent, items: Sequence[str] | None, scopes: Sequence[str]) -> list[str]:
    held = list(dict.fromkeys([*sent.genes, *sent.items]))

    def item(name: str) -> str:
        named = names.resolve(name, [Kind.GENE, Kind.SKILL, *DOCUMENTS], scopes)
        for each in (name, *(listing.id for listing in named)):
            if each in held:
                return each
        raise InvalidInput("One of `items` was not in that packet. `get_packet` shows what was.")

    return list(map(item, items)) if items else held


def _note_verdict(call: Call, sent: Sent, verdict: Verdict | None, meant: Sequence[str]) -> None:
    verdicts = dict.fromkeys(sent.helpful, "helpful") | dict.fromkeys(sent.wrong, "wrong")
    verdicts |= dict.fromkeys(meant, verdict or "")
    helpful, wrong = ([each for each in verdicts if verdicts[each] == said] for said in ("helpful", "wrong"))
    replace(sent, helpful=helpful, wrong=wrong, counted=True).keep(call)


def _added_to(draft: Draft, case: Node) -> Node:
    """To say that one gene is wrong takes back nothing else that was said of the task."""
    before = draft.current(case.address)
    if not (before and before.active and before.props["source"] == "stated") or not case.props["wrong"]:
        return case
    if not (before.props["expected"] or before.props["wrong"] or case.props["expected"]):
        return before
    expected = case.props["expected"] or [name for name in before.props["expected"] if name not in case.props["wrong"]]
    wrong = [name for name in dict.fromkeys([*before.props["wrong"], *case.props["wrong"]]) if name not in expected]
    return replace(case, props={**case.props, "expected": expected, "wrong": wrong})
