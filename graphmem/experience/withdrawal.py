"""A repair that was forgotten or called wrong is withdrawn, with the advice that was made of it."""

from graphmem.core.context import Context
from graphmem.experience import traces
from graphmem.experience.model import EXPERIENCE, TRACE
from graphmem.language.failures import likeness
from graphmem.model.nodes import Node
from graphmem.recall.session_state import sent_as
from graphmem.sessions.own_experience import own
from graphmem.store.port import Batch, Filter


def note_verdicts(ctx: Context, packet_id: str) -> bool:
    """Mark a packet's traces as its feedback has judged them. False if it judged none."""
    if not (sent := sent_as(ctx, packet_id)):
        return False
    judged = Filter(ids=[*sent.wrong, *sent.helpful], kinds=[TRACE], scopes=sent.scopes[:1])

    def edit(batch: Batch) -> None:
        for trace in ctx.store.find(judged):
            traces.put(batch, trace, trace, wrong=trace.id in sent.wrong)

    if found := bool(judged.ids and ctx.store.find(judged, whole=False)):
        traces.write(ctx, "judge_traces", edit)
    return found


def discredited(ctx: Context) -> list[Node]:
    """The caller's strategies and lessons that recommend a withdrawn repair, but for those restored since."""
    advice = [each for each in own(ctx, *EXPERIENCE) if "error" in each.props and "retired_at" not in each.props]
    repairs = Filter(kinds=[TRACE], scopes=[ctx.caller.own_scope], props={"type": "repair"})
    found = ctx.store.find(repairs) if advice else []
    withdrawn = [each for each in found if not each.active or each.props.get("wrong")]
    return [each for each in advice if any(_recommends(each, repair) for repair in withdrawn)]


def _recommends(advice: Node, repair: Node) -> bool:
    names_it = any(f"`{command}`" in advice.text for command in repair.props["commands"][-1:])
    return names_it and bool(likeness(advice.props["error"], repair.props["error"]))
