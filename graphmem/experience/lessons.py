"""Keeps what a task taught as its agent's own strategies and warnings, and shares a lesson when that agent asks."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, TypeVar

from pydantic import Field

from graphmem.core.context import Context
from graphmem.core.draft import Draft
from graphmem.core.operation import operation
from graphmem.errors import InvalidInput, NotFound
from graphmem.experience.commits import link_to_sources
from graphmem.experience.model import (
    EXPERIENCE,
    LESSON,
    STRATEGY,
    AdviceProps,
    EpisodeProps,
    LessonProps,
    StrategyProps,
)
from graphmem.experience.repairs import FailedCall
from graphmem.experience.traces import TITLE_LENGTH
from graphmem.language.comparison import compare
from graphmem.language.crystal import cues
from graphmem.language.prohibitions import as_warning
from graphmem.model.arguments import DryRun, Id, Scope
from graphmem.model.links import LinkType
from graphmem.model.nodes import Node, digest, is_kind
from graphmem.model.relations import Relation
from graphmem.model.scopes import is_private
from graphmem.pages.duplicates import LONGEST_STATEMENT, alike
from graphmem.sessions.own_experience import home_of, own
from graphmem.statements.filing import file_statement, short_key, statement_node
from graphmem.statements.remember import remember
from graphmem.statements.replies import Remembered
from graphmem.text.form_values import PHRASE_LENGTH, distinct
from graphmem.text.sentences import split_sentences
from graphmem.text.words import CJK

_MAX_SIGNALS = 8
_MAX_WARNINGS = 5
_MAX_INSTRUCTION_LENGTH = 200

_CHINESE = re.compile(f"[{CJK}]")
_EMPHASIS = re.compile(
    r"^(?:(?:next time|always|first|please|you (?:should|must)|remember to|make sure to|be sure to),? )+", re.IGNORECASE
)
_CHINESE_EMPHASIS = re.compile("^(?:下次|以后)|一定要|必须|务必|记得|(?<=[前时后])要")
_HAS_A_SUBJECT = re.compile(r"(?:\S+ ){1,3}(?:must|should|is|are|needs?|has|have|can)\b")  # "Build output must…"
_CONDITION_FIRST = re.compile(r"((?:before|after|when|whenever|if) [^,]+), (.+)", re.IGNORECASE)

_Advice = TypeVar("_Advice", bound=AdviceProps)


def is_advice(ctx: Context, text: str) -> bool:
    """Say whether a lesson is advice. If it is a fact or chatter, the gate decides on it."""
    judgment = ctx.gate.judge.judge(text)
    return bool(warnings_in(text)) or not (judgment.chatter or judgment.best_layer == "knowledge")


def says_what_to_do(ctx: Context, text: str) -> bool:
    """Say whether a text tells what to do or avoid. Some advice is only the story of what happened."""
    return bool(warnings_in(text)) or (is_advice(ctx, text) and ctx.gate.judge.judge(text).best_layer != "experience")


def warnings_in(text: str) -> list[str]:
    """Extract a text's prohibitions, each worded as it would follow `AVOID:`."""
    sentences = (each for each in split_sentences(text) if not each.startswith("No "))  # "No test covers it" is a fact
    return [each for each in map(as_warning, sentences) if each and len(each) <= PHRASE_LENGTH]


def mistakes_in(ctx: Context, text: str) -> list[str]:
    """Extract warnings from the lesson of a failure. If it forbids nothing, the mistake was to skip its advice."""
    if (warnings := warnings_in(text)) or not says_what_to_do(ctx, text):
        return warnings
    orders = [
        order for order in map(_instruction_in, split_sentences(text)) if 0 < len(order) < _MAX_INSTRUCTION_LENGTH
    ]
    return [f"忘记{order}" if _CHINESE.search(order) else f"forgetting to {order}" for order in orders[:1]]


def _instruction_in(sentence: str) -> str:
    """Reword `Before a release, always run the tests.` as `run the tests before a release`.

    Return an empty string if the sentence is no instruction.
    """
    order = _EMPHASIS.sub("", sentence.rstrip(".!。！"))
    if _CHINESE.search(order):
        return _CHINESE_EMPHASIS.sub("", order) if cues.RULE.search(order) or cues.INSTRUCTION.match(order) else ""
    if parts := _CONDITION_FIRST.fullmatch(order):
        order = f"{_EMPHASIS.sub('', parts[2])} {parts[1][0].lower()}{parts[1][1:]}"
    opens_with_a_verb = cues.INSTRUCTION.match(order.partition(" ")[0]) or sentence.lower().startswith("always ")
    return order[0].lower() + order[1:] if opens_with_a_verb and not _HAS_A_SUBJECT.match(order) else ""


@dataclass(frozen=True)
class LessonWriter:
    """Drafts the strategies and lessons that one episode taught."""

    ctx: Context
    draft: Draft
    episode: Node[EpisodeProps]

    def add_strategy(self, text: str, warnings: Sequence[str]) -> Node[StrategyProps]:
        """Draft a strategy. A repeat is merged, and what it contradicts is superseded."""
        scope = self.episode.scope
        new = statement_node(self.ctx, STRATEGY, text, scope)
        if self.draft.current(new.address):  # another lesson of this task opens with the same words
            new = replace(new, key=f"{new.key}-{digest(text)[:4]}")
        similar = (each for each in alike(self.ctx, text, scope) if each.node.kind == STRATEGY)
        known = [each for each in similar if self.draft.newest(each.node).active]
        filed = self._drafted_repeat(text) or file_statement(self.draft, new, known).node
        assert is_kind(filed, STRATEGY)  # `known` holds only strategies, and a private one is never a proposal
        strategy = self.add_signal(filed, warnings)
        self.link_to_episode(strategy)
        return strategy

    def add_failed_call(self, call: FailedCall) -> Node[StrategyProps] | None:
        """Draft a warning that the command and its error find. For a substitute, draft and return a strategy too."""
        failed = f"failed with: {call.error}" if call.error else "failed"
        worked = f"; `{call.substitute}` worked" if call.substitute else ""
        warning = f"running `{call.command}`, which {failed}{worked}"
        props: LessonProps = {"command": call.command, "repair": call.substitute, "constraints": [warning]}
        lesson = self._lesson(call.command, f"`{call.command}` {failed}{worked}.", props)
        known = self.draft.current(lesson.address)
        if known and known.active and known.props["repair"] and not call.substitute:  # it keeps its earlier repair
            self.link_to_episode(known)
        else:
            self.link_to_episode(self._save_with_error(lesson, known, call))
        if not call.substitute:
            return None
        strategy = self.add_strategy(f"Use `{call.substitute}` instead of `{call.command}`.", [warning])
        return self._save_with_error(strategy, strategy, call)

    def add_failed_task(self) -> None:
        """Record a failure that taught nothing more, so that the next similar task at least hears how this one went."""
        task = self.episode.name
        text = f"{task}：失败。" if _CHINESE.search(task) else f"{task.rstrip('.')}: this failed. "
        lesson = self._lesson(task, text + self.episode.text, {"signals": [task], "failed_task": True})
        self.link_to_episode(self.draft.save(lesson).node)

    def add_signal(self, strategy: Node[StrategyProps], warnings: Sequence[str] = ()) -> Node[StrategyProps]:
        """Make this episode's task a signal of a strategy, and give the strategy these warnings.

        Only the agent's own words for a task become a signal. The user's stay in the traces.
        """
        strategy = self.draft.newest(strategy)
        words = [] if self.episode.props["idle"] else [self.episode.name]
        signals = distinct([*strategy.props.get("signals", ()), *words])[-_MAX_SIGNALS:]
        constraints = _one_for_each_command([*strategy.props.get("constraints", ()), *warnings])[-_MAX_WARNINGS:]
        return self.draft.amend(strategy, props={"signals": signals, "constraints": constraints}).node

    def link_to_episode(self, node: Node) -> None:
        self.draft.link(node, LinkType.LEARNED_FROM, self.episode)

    def _lesson(self, subject: str, text: str, props: LessonProps) -> Node[LessonProps]:
        key, scope = f"{short_key(subject)}-{digest(subject)[:6]}", self.episode.scope
        return Node(kind=LESSON, scope=scope, key=key, name=text[:TITLE_LENGTH], text=text, props=props)

    def _save_with_error(self, node: Node[_Advice], known: Node[_Advice] | None, call: FailedCall) -> Node[_Advice]:
        """Save advice with the call's error. It holds in the projects that saw it, and is purged with its turns."""
        projects = {*(known.listed("projects") if known else ()), self.episode.props.get("project")}
        props = {"error": call.run.error, "projects": sorted(filter(None, projects))}
        node = self.draft.amend(replace(node, author=self.ctx.caller.name), props=props).node
        link_to_sources(self.draft, node, (turn.id for turn in call.turns))
        return node

    def _drafted_repeat(self, text: str) -> Node[StrategyProps] | None:
        drafted = (node for node in self.draft.saved.values() if is_kind(node, STRATEGY) and node.active)
        embedder = self.ctx.index.embedder
        return next((node for node in drafted if compare(text, node.text, embedder) == Relation.REPEAT), None)


def without_output(warning: str) -> str:
    """Cut a tool's output from a warning. It is part of a private turn, and varies from one run to the next."""
    command, quoted, _ = warning.partition("`, which failed")
    return f"{command}`" if quoted else warning


def _one_for_each_command(warnings: Sequence[str]) -> list[str]:
    return list({without_output(warning).casefold(): warning for warning in warnings}.values())


@operation("POST /v1/lessons/{id}/share", "writer", gated=True)
def share_lesson(
    ctx: Context,
    id: Id,
    *,
    text: Annotated[str | None, Field(max_length=LONGEST_STATEMENT, description="Other words for it.")] = None,
    scope: Scope = None,
    dry_run: DryRun = False,
) -> Remembered:
    """Offer one of your lessons or strategies to the gate as knowledge. Its evidence stays private."""
    lesson = next(iter(own(ctx, *EXPERIENCE, ids=[id])), None)
    if not lesson:
        raise NotFound("None of your lessons or strategies has that id. Take one from `recall` or `list_strategies`.")
    scope = scope or home_of(lesson)
    if is_private(ctx.caller.scope(scope)):
        raise InvalidInput("It is private already. Leave out `scope`, or name a wider one.")
    words = text or _without_evidence(lesson)
    return remember.run(ctx, words, reasons=["changes_behavior"], layer="knowledge", scope=scope, dry_run=dry_run)


def _without_evidence(lesson: Node) -> str:
    """Word a lesson for other agents, with no tool's output and no task's name."""
    if not is_kind(lesson, LESSON):
        return lesson.text
    if lesson.props.get("repair"):
        return f"Use `{lesson.props['repair']}` instead of `{lesson.props['command']}`."
    if "command" in lesson.props or lesson.props.get("failed_task"):
        raise InvalidInput("That only records a failure, in its own words. Say in `text` what others should learn.")
    return lesson.text
