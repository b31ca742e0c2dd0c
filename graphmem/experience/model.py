"""Defines how an agent's experience is stored: episodes, traces, strategies, lessons and world models."""

from typing import NotRequired

from graphmem.model.nodes import CommonProps, Kind
from graphmem.sessions.model import CopyProps
from graphmem.statements.model import StatementProps


class ProjectProps(CommonProps, total=False):
    """The props of anything that may hold only in the project where it was learned."""

    projects: list[str]  # the scopes of the projects in which it was seen


class AdviceProps(StatementProps, ProjectProps, total=False):
    """The props that strategies and lessons share. One that came through `remember` or an import may have none."""

    signals: list[str]  # the latest tasks that it served, by which it is found
    constraints: list[str]  # its warnings
    error: str  # the tool's error that it was learned from
    retired_at: str  # when it was last deleted for failing, or for recommending a withdrawn repair


class StrategyProps(AdviceProps, total=False):
    """The props of a strategy, which is a way of working whose results are counted."""

    commands: list[str]  # if it was induced from traces: the commands that they had in common
    topic: str  # if it was induced from requests: the words that they had in common


class LessonProps(AdviceProps, total=False):
    """The props of a lesson, which tells what was tried and what came of it."""

    command: str  # the command that failed
    repair: str  # the command that worked in its place, or empty
    failed_task: bool  # it only records that a task failed


class EpisodeProps(CopyProps):
    """The props of one attempt at a task. The node's name is the task, and its text is the agent's summary."""

    task: str  # the key of the first episode of this task, which all retries share
    outcome: str
    reward: float  # from -1 to 1
    request: str  # the first thing that the user asked for, or empty
    began_at: str
    ended_at: str
    last_seq: int  # the last Change whose turns it has learned from
    idle: bool  # it ended because its session fell idle, and not by a report
    private: bool  # none of its words may leave its agent's scope
    session: NotRequired[str]
    project: NotRequired[str]
    report: NotRequired[str]  # a digest of the agent's report, by which a repeated one is known
    helpful: NotRequired[list[str]]  # the ids of the recalled items that feedback called helpful
    wrong: NotRequired[list[str]]  # and of those that it called wrong


class TraceProps(CopyProps, ProjectProps):
    """The props of one step of an episode."""

    type: str  # "request" or "repair"
    session: str
    place: int  # the position of its first turn in the session
    description: str  # the request or the error, shortened
    commands: list[str]  # those that worked
    evidence: str  # what followed it: "thanked", "corrected", "passed", "failed" or nothing
    value: float  # its share in the episode's reward, from -1 to 1
    episode: NotRequired[str]  # its id; a repair is traced before its episode ends
    strategy: NotRequired[str]  # the id of the strategy that it taught or followed
    used_at: NotRequired[str]  # when a task for which it was recalled last ended
    wrong: NotRequired[bool]  # feedback called it wrong

    # Of a request:
    edits: NotRequired[bool]  # files were edited
    answered: NotRequired[bool]  # the agent's reply is logged

    # Of a repair:
    command: NotRequired[str]  # the one that failed
    error: NotRequired[str]
    steps: NotRequired[str]  # a digest of the calls that fixed it
    stands_in: NotRequired[bool]  # another command worked in its place


class WorldModelProps(ProjectProps):
    """The props of a world model, which sums up the strategies that work in one domain."""

    members: list[str]  # the strategies' ids
    summary: NotRequired[str]  # by the language model, if there is one


STRATEGY = Kind("strategy", StrategyProps)
LESSON = Kind("lesson", LessonProps)
EXPERIENCE: tuple[Kind[AdviceProps], ...] = (STRATEGY, LESSON)
"""The kinds of statement that only their own agent sees."""

EPISODE = Kind("episode", EpisodeProps)
TRACE = Kind("trace", TraceProps)
WORLD_MODEL = Kind("world_model", WorldModelProps)
