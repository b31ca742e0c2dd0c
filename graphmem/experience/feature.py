"""Declares this package's kinds of node and its operations."""

from graphmem.core.kinds import Feature, KindSpec, Specs
from graphmem.experience import episodes, feedback, lessons, promotion, tasks, turns
from graphmem.experience.compaction import compact
from graphmem.experience.model import EPISODE, LESSON, STRATEGY, TRACE, WORLD_MODEL


class Experience(Feature):
    _kinds: Specs = (
        KindSpec(kind=STRATEGY, is_memory=True, searchable="at once"),
        KindSpec(kind=LESSON, is_memory=True, searchable="at once"),
        KindSpec(kind=EPISODE, is_memory=True, searchable="at once"),
        KindSpec(kind=TRACE, is_memory=True, searchable="at once"),
        KindSpec(kind=WORLD_MODEL),
    )

    end_turn = turns.end_turn
    complete_task = tasks.complete_task
    list_strategies = promotion.list_strategies
    list_episodes = episodes.list_episodes
    share_lesson = lessons.share_lesson
    get_packet = feedback.get_packet
    compact = compact.compact
    feedback = feedback.feedback
