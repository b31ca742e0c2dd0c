"""Turns feedback on a packet, and the outcome of a task, into routing cases."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Annotated, NamedTuple

from pydantic import Field

from graphmem.core.context import Context
from graphmem.core.draft import Draft
from graphmem.core.name_index import Listing, Names
from graphmem.core.operation import operation
from graphmem.core.read_versions import last_loaded
from graphmem.errors import InvalidInput, NotFound
from graphmem.experience.commits import commit_as
from graphmem.experience.replies import Noted, SentItem, SentPacket, Verdict
from graphmem.genes.case_format import TASK_LENGTH, task_line
from graphmem.genes.model import GENE
from graphmem.model.arguments import Id, Name, Scope
from graphmem.model.links import LinkType
from graphmem.model.nodes import Node, now
from graphmem.pages.model import DOCUMENTS
from graphmem.recall.session_state import PacketRecord, sent_as, sent_in
from graphmem.routing.model import CaseProps
from graphmem.routing.tuning.cases import case_node, genes_named, save_cases, stated
from graphmem.sessions.model import MESSAGE
from graphmem.skills.model import SKILL
from graphmem.store.port import Filter, Step

_Names = Annotated[list[Name] | None, Field(max_length=50)]

_LOGGED_BEFORE_PACKET = timedelta(minutes=30)
_LOGGED_AFTER_PACKET = timedelta(hours=4)  # some hosts log a turn when it ends
_MAX_PACKET_AGE = timedelta(hours=12)  # for a task's outcome to judge it
_MAX_PACKETS = 5  # that one outcome judges
_NO_TASK = "The message was not logged, so routing learns nothing from this. Send it again with `task`."


@operation("POST /v1/feedback", "writer", gated=True)
def feedback(
    ctx: Context,
    *,
    task: Annotated[str | None, Field(max_length=TASK_LENGTH, description="What was asked.")] = None,
    expected: Annotated[_Names, Field(description="The genes that should have come; empty if none should.")] = None,
    packet_id: Annotated[Id | None, Field(description="From `recall`.")] = None,
    verdict: Verdict | None = None,
    items: Annotated[_Names, Field(description="What the verdict is about, by id or name. By default, all.")] = None,
    scope: Scope = None,
) -> Noted:
    """Say what helped, what was wrong, or what should have come. It becomes a case for `tune`."""
    task, names = str(task_line(task or "")), ctx.names()
    if not (task or packet_id) or (expected is None and not verdict) or (items and not verdict):
        raise InvalidInput("Give `task` and `expected`, or `packet_id` and `verdict`.")
    if verdict and not (packet_id or items):
        raise InvalidInput("A verdict needs the `packet_id` that it is about, or the genes' names in `items`.")
    sent = _sent(ctx, packet_id) if packet_id else None
    in_play = [*filter(ctx.caller.may_use, sent.scopes if sent else ctx.caller.scopes)]
    right = genes_named(names, expected or (), in_play)
    meant = _judged_ids(names, sent, items, in_play) if sent and verdict else []
    judged = (
        [gene for gene in _routed_genes(names, sent) if gene.id in meant]
        if sent
        else genes_named(names, items or (), in_play)
    )
    judged = [gene for gene in judged if gene.scope in in_play]
    if verdict == "helpful" and expected is None:
        right = judged if items else judged[:1]
    wrong = [gene for gene in judged if verdict == "wrong" and gene not in right and expected != []]

    node = stated(ctx, task, right, wrong, scope, in_play) if task else sent and _logged_case(ctx, sent, right, wrong)
    if sent:
        _note_verdict(ctx, sent, verdict, meant)
    if not (right or wrong or expected == []):
        return Noted(case=None, notice="It concerns no gene. If one should have come, name it in `expected`.")
    if not node:
        return Noted(case=None, notice=_NO_TASK)
    return ctx.commit(lambda draft: Noted(case=save_cases(draft, [_merged_with_stored(draft, node)])[0]))


@operation("GET /v1/packets/{id}")
def get_packet(ctx: Context, id: Id) -> SentPacket:
    """What a packet of the last 90 days held: one of your own, or for an owner anyone's."""
    sent = _sent(ctx, id)
    ids = list(dict.fromkeys([*sent.genes, *sent.items]))
    items_anywhere = ctx.find_everywhere(Filter(ids=ids), whole=False)  # the packet's project need not be in play
    found = {node.id: node for node in items_anywhere if ctx.caller.may_use(node.scope)}
    verdicts = _verdicts_by_id(sent)
    items = [
        SentItem.model_validate({**found[each].flat(), "verdict": verdicts.get(each)}) for each in ids if each in found
    ]
    turn = _user_turn(ctx, sent) if sent.agent == ctx.caller.name else None
    return SentPacket(id=id, agent=sent.agent, at=sent.at, task=turn.text if turn else None, items=items)


def _routed_genes(names: Names, sent: PacketRecord) -> list[Listing]:
    return list(filter(None, map(names.get, sent.genes)))


def _logged_case(
    ctx: Context, sent: PacketRecord, expected: Sequence[Listing], wrong: Sequence[Listing]
) -> Node[CaseProps] | None:
    """Make a case from the logged turn that a packet answered. It is that agent's own, whoever gave the verdict."""
    turn = _user_turn(ctx, sent)
    return case_node(turn.text, expected, wrong, turn.scope, sent.scopes) if turn else None


def _sent(ctx: Context, packet_id: str) -> PacketRecord:
    """Find a packet that the caller may judge, or raise NotFound."""
    sent = sent_as(ctx, packet_id)
    if not sent or not (sent.agent == ctx.caller.name or ctx.caller.has_role("owner")):
        raise NotFound("None of your packets has that id. It stands in the opening tag of each, and lasts 90 days.")
    return sent


def _user_turn(ctx: Context, sent: PacketRecord) -> Node | None:
    """Find the turn that a packet answered. It is in that agent's private log, and only they may see it."""
    around = Filter(
        kinds=[MESSAGE],
        scopes=sent.scopes[:1],
        props={"role": "user"},
        updated_after=sent.at - _LOGGED_BEFORE_PACKET,
        updated_before=sent.at + _LOGGED_AFTER_PACKET,
    )
    turns = ctx.find_everywhere(around, whole=False)
    ids = [turn.id for turn in turns if sent.answers(turn.text) and "forgotten_with" not in turn.props]
    return next(iter(ctx.find_everywhere(Filter(ids=ids[:1]))), None)  # whole, as a purge will read it


def _judged_ids(names: Names, sent: PacketRecord, items: Sequence[str] | None, scopes: Sequence[str]) -> list[str]:
    """Return the ids of the packet's items that these names mean, or of all its items if none is named."""
    held = list(dict.fromkeys([*sent.genes, *sent.items]))

    def item(name: str) -> str:
        named = names.resolve(name, [GENE, SKILL, *DOCUMENTS], scopes)
        for each in (name, *(listing.id for listing in named)):
            if each in held:
                return each
        raise InvalidInput("One of `items` was not in that packet. `get_packet` shows what was.")

    return list(map(item, items)) if items else held


def _verdicts_by_id(sent: PacketRecord) -> dict[str, str]:
    return dict.fromkeys(sent.helpful, "helpful") | dict.fromkeys(sent.wrong, "wrong")


def _note_verdict(ctx: Context, sent: PacketRecord, verdict: Verdict | None, meant: Sequence[str]) -> None:
    verdicts = _verdicts_by_id(sent) | dict.fromkeys(meant, verdict or "")
    helpful, wrong = ([each for each in verdicts if verdicts[each] == said] for said in ("helpful", "wrong"))
    replace(sent, helpful=helpful, wrong=wrong, counted=True).save(ctx)


def _merged_with_stored(draft: Draft, case: Node[CaseProps]) -> Node[CaseProps]:
    """Merge a case with the one stated before. Calling one gene wrong takes back nothing else said of the task."""
    before = draft.current(case.address)
    if not (before and before.active and before.props["source"] == "stated") or not case.props["wrong"]:
        return case
    if not (before.props["expected"] or before.props["wrong"] or case.props["expected"]):
        return before
    expected = case.props["expected"] or [name for name in before.props["expected"] if name not in case.props["wrong"]]
    wrong = [name for name in dict.fromkeys([*before.props["wrong"], *case.props["wrong"]]) if name not in expected]
    return replace(case, props={**case.props, "expected": expected, "wrong": wrong})


class Verdicts(NamedTuple):
    helpful: set[str]
    wrong: set[str]


def verdicts(ctx: Context, session_id: str | None, *, since: datetime | None = None) -> Verdicts:
    """Collect the ids of the items that feedback judged in a session's packets."""
    packets = [each for each in sent_in(ctx, session_id) if not since or each.at >= since]
    return Verdicts(
        helpful={item for each in packets for item in each.helpful},
        wrong={item for each in packets for item in each.wrong},
    )


def note_outcome(ctx: Context, session_id: str | None, outcome: str, *, private: bool = False) -> None:
    """Make routing cases of the packets since the last task ended. A private task's packets never become cases.

    It commits, so no plan may call it.
    """
    packets = [each for each in sent_in(ctx, session_id) if each.genes and not each.counted]
    recent = [] if private else [each for each in packets[:_MAX_PACKETS] if each.at > now() - _MAX_PACKET_AGE]
    if cases := [case for each in recent if (case := _outcome_case(ctx, each, outcome))]:
        commit_as(ctx, ctx.operation, lambda draft: save_cases(draft, cases))
    for each in packets:
        replace(each, counted=True).save(ctx)


def _outcome_case(ctx: Context, sent: PacketRecord, outcome: str) -> Node[CaseProps] | None:
    """Make a packet's case from its task's outcome. A gene whose document was loaded was wanted, whatever that is."""
    genes = _routed_genes(ctx.names(), sent)
    followed = [gene for gene in genes if _was_followed(ctx, sent, gene.id)]
    if not (followed or (genes and outcome in ("success", "failure"))):
        return None
    judged = followed or genes[:1]
    case = (
        _logged_case(ctx, sent, judged, []) if followed or outcome == "success" else _logged_case(ctx, sent, [], judged)
    )
    return case and replace(case, props={**case.props, "source": "loaded" if followed else "outcome"})


def _was_followed(ctx: Context, sent: PacketRecord, gene: str) -> bool:
    """Say whether the caller has loaded one of a gene's documents since the packet was sent."""
    reached = ctx.store.walk([gene], [Step([LinkType.DISPATCHES]), Step([LinkType.LOADS])], sent.scopes)
    loads = (link.target for link in reached.links if link.type == LinkType.LOADS)
    times = (last_loaded(ctx.store, ctx.caller, each) for each in loads)
    return any(time and time >= sent.at for time in times)
