"""How an agent's experience is stored."""

from graphmem.model.nodes import CommonProps, Kind


class StrategyProps(CommonProps):
    signals: list[str]
    constraints: list[str]


class LessonProps(CommonProps, total=False):
    signals: list[str]
    failed_task: bool


class EpisodeProps(CommonProps):
    task: str
    outcome: str
    request: str
    idle: bool
    private: bool


class TraceProps(CommonProps):
    type: str
    session: str
    place: int


class WorldModelProps(CommonProps, total=False):
    members: list[str]
    projects: list[str]


STRATEGY = Kind("strategy", StrategyProps)
LESSON = Kind("lesson", LessonProps)
EXPERIENCE = (STRATEGY, LESSON)
"""The kinds of statement that only their own agent sees."""

EPISODE = Kind("episode", EpisodeProps)
TRACE = Kind("trace", TraceProps)
WORLD_MODEL = Kind("world_model", WorldModelProps)
