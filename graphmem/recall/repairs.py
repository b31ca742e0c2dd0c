"""When a tool fails, what mended the same error before."""

from graphmem.call import Call
from graphmem.graph.nodes import Kind, Node
from graphmem.hosts.tool_log import bare
from graphmem.memory.experience import holds_here, home_of, standing
from graphmem.memory.sessions import latest_turns
from graphmem.memory.tool_runs import Run, program_of, runs_in, verb_of
from graphmem.recall.asking import Ask
from graphmem.recall.items import Item
from graphmem.store.port import Filter
from graphmem.text.commands import destroys, script_of
from graphmem.text.failures import error_in, is_generic, is_unmistakable, likeness

_MOST_READ = 2000
_LAST_EXCHANGE = 3  # turns: the call, the reply, and the message if it is logged already
_NEAR_THE_BEST = 0.8
_CAUTION = "That deletes or stops something, so check first that the cause is the same."


def repairs(ask: Ask) -> list[Item]:
    """For the error that the message holds, and for the session's last tool call if that failed."""
    if ask.as_of:
        return []
    found = repair_for(ask.call, error_in(ask.text))
    if last := _last_failure(ask):
        found += repair_for(ask.call, last.error, last.command)
    return list({item.id: item for item in found}.values())


def repair_for(call: Call, error: str, command: str = "") -> list[Item]:
    """At most one: of the closest, this project's latest."""
    known = Filter(kinds=[Kind.TRACE], scopes=[call.caller.own_scope], props={"type": "repair"})
    traces = call.store.find(known, order="created_at", descending=True, limit=_MOST_READ) if error else []
    fits = {each.id: fit for each in traces if (fit := _fit(call, each, error, command))}
    same = [each for each in traces if each.id in fits]
    rejected = {each.props["steps"] for each in same if not each.active or each.props.get("wrong")}
    sound = standing(call, [each for each in same if each.props["steps"] not in rejected])
    best = max((fits[each.id] for each in sound), default=0)
    closest = [each for each in sound if fits[each.id] >= _NEAR_THE_BEST * best]
    return [_item(call, each) for each in sorted(closest, key=lambda each: not holds_here(call, each))[:1]]


def _last_failure(ask: Ask) -> Run | None:
    turns = latest_turns(ask.call, ask.session_id, _LAST_EXCHANGE) if ask.session_id else []
    return next((run for run in list(runs_in(turns))[-1:] if run.failed), None)


def _fit(call: Call, trace: Node, error: str, command: str) -> float:
    known = trace.props["error"]
    if not trace.props["commands"] and not holds_here(call, trace):  # another project's files were edited
        return 0
    fit = likeness(known, error)
    if fit and (harmful := list(filter(destroys, trace.props["commands"]))):
        fit *= _has_the_same_target(call, trace, harmful, command)
    if fit and command and is_generic(known) and script_of(command) != script_of(trace.props["command"]):
        return 0
    if fit and command and program_of(command) != program_of(trace.props["command"]):
        return fit if is_unmistakable(known, error) else 0
    return fit


def _has_the_same_target(call: Call, trace: Node, harmful: list[str], command: str) -> bool:
    """A like call in the same project, unless the steps name what only the earlier call was about."""
    earlier, here = trace.props["command"], [call.caller.project] if call.caller.project else []
    if trace.props["projects"] != here or verb_of(command) != verb_of(earlier):
        return False
    only_then = set(earlier.split()) - set(bare(command).split())
    return not any(word.strip("'\"") in step for word in only_then for step in harmful)


def _item(call: Call, trace: Node) -> Item:
    source = "repair" if holds_here(call, trace) else f"repair in {home_of(trace)}"
    shown = {"layer": "experience", "section": "repair", "title": trace.name, "source": source}
    found = {"date": trace.created_at, "score": 1, "why": "the same error was mended before"}
    text = f"{trace.text}\n{_CAUTION}" if any(map(destroys, trace.props["commands"])) else trace.text
    return Item.model_validate({**trace.flat(), **shown, **found, "text": text})
