"""Keep what a task taught as its agent's own strategies and warnings, and share a lesson when that agent asks."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated

from pydantic import Field

from graphmem.core.context import Context
from graphmem.core.draft import Draft
from graphmem.core.operation import operation
from graphmem.errors import InvalidInput, NotFound
from graphmem.experience.model import EXPERIENCE, LESSON, STRATEGY
from graphmem.experience.repairs import Mishap
from graphmem.experience.traces import derived_link
from graphmem.language.comparison import compare
from graphmem.language.crystal import cues
from graphmem.language.prohibitions import as_warning
from graphmem.model.arguments import DryRun, Id, Scope
from graphmem.model.links import LinkType
from graphmem.model.nodes import Node, Status, digest
from graphmem.model.relations import Relation
from graphmem.model.scopes import is_private
from graphmem.pages.duplicates import LONGEST_STATEMENT, Alike, alike
from graphmem.sessions.own_experience import home_of, own
from graphmem.statements.filing import file_statement, short_key, statement_node
from graphmem.statements.remember import remember
from graphmem.statements.replies import Remembered
from graphmem.text.form_values import PHRASE_LENGTH, distinct
from graphmem.text.sentences import split_sentences
from graphmem.text.words import CJK

_MOST_SIGNALS, _MOST_WARNINGS = 8, 5
_TITLE_LENGTH, _LONGEST_ORDER = 80, 200

_CHINESE = re.compile(f"[{CJK}]")
_STRESS = re.compile(
    r"^(?:(?:next time|always|first|please|you (?:should|must)|remember to|make sure to|be sure to),? )+", re.IGNORECASE
)
_CHINESE_STRESS = re.compile("^(?:下次|以后)|一定要|必须|务必|记得|(?<=[前时后])要")
_HAS_A_SUBJECT = re.compile(r"(?:\S+ ){1,3}(?:must|should|is|are|needs?|has|have|can)\b")  # "Build output must…"
_CONDITION_FIRST = re.compile(r"((?:before|after|when|whenever|if) [^,]+), (.+)", re.IGNORECASE)


def is_advice(ctx: Context, text: str) -> bool:
    """As against a fact or chatter, on which the gate decides."""
    judgment = ctx.gate.judge.judge(text)
    return bool(warnings_in(text)) or not (judgment.chatter or judgment.best_layer == "knowledge")


def says_what_to_do(ctx: Context, text: str) -> bool:
    """Some advice is only the story of what happened."""
    return bool(warnings_in(text)) or (is_advice(ctx, text) and ctx.gate.judge.judge(text).best_layer != "experience")


def warnings_in(text: str) -> list[str]:
    """Its prohibitions, each as it would follow `AVOID:`."""
    sentences = (each for each in split_sentences(text) if not each.startswith("No "))  # "No test covers it" is a fact
    return [each for each in map(as_warning, sentences) if each and len(each) <= PHRASE_LENGTH]


def mistakes_in(ctx: Context, text: str) -> list[str]:
    """For the lesson of a failure. If it forbids nothing, the mistake was to leave its advice undone."""
    if (warnings := warnings_in(text)) or not says_what_to_do(ctx, text):
        return warnings
    orders = [order for order in map(_order_in, split_sentences(text)) if 0 < len(order) < _LONGEST_ORDER]
    return [f"忘记{order}" if _CHINESE.search(order) else f"forgetting to {order}" for order in orders[:1]]


def _order_in(sentence: str) -> str:
    """`Before a release, always run the tests.` as `run the tests before a release`. Empty if it orders nothing."""
    order = _STRESS.sub("", sentence.rstrip(".!。！"))
    if _CHINESE.search(order):
        return _CHINESE_STRESS.sub("", order) if cues.RULE.search(order) or cues.INSTRUCTION.match(order) else ""
    if parts := _CONDITION_FIRST.fullmatch(order):
        order = f"{_STRESS.sub('', parts[2])} {parts[1][0].lower()}{parts[1][1:]}"
    opens_with_a_verb = cues.INSTRUCTION.match(order.partition(" ")[0]) or sentence.lower().startswith("always ")
    return order[0].lower() + order[1:] if opens_with_a_verb and not _HAS_A_SUBJECT.match(order) else ""


@dataclass(frozen=True)
class Notebook:
    """Drafts what one episode taught."""

    ctx: Context
    draft: Draft
    episode: Node

    def add_strategy(self, text: str, warnings: Sequence[str]) -> Node:
        """A repeat is merged, and what it contradicts is superseded."""
        scope = self.episode.scope
        new = statement_node(self.ctx, STRATEGY, text, scope)
        if self.draft.current(new.address):  # another lesson of this task opens with the same words
            new = replace(new, key=f"{new.key}-{digest(text)[:4]}")
        known = [each for each in alike(self.ctx, text, scope) if each.node.kind == STRATEGY]
        strategy = self._drafted_repeat(text) or file_statement(self.draft, new, self._standing(known)).node
        return self.learned(self.widen(strategy, warnings))

    def add_mishap(self, mishap: Mishap) -> Node | None:
        """A warning, found by the command and its error. A stand-in is also a strategy, found by like tasks."""
        failed = f"failed with: {mishap.error}" if mishap.error else "failed"
        worked = f"; `{mishap.stand_in}` worked" if mishap.stand_in else ""
        warning = f"running `{mishap.command}`, which {failed}{worked}"
        props = {"command": mishap.command, "repair": mishap.stand_in, "constraints": [warning]}
        lesson = self._lesson(mishap.command, f"`{mishap.command}` {failed}{worked}.", props)
        known = self.draft.current(lesson.address)
        keeps_its_repair = known and known.active and known.props["repair"] and not mishap.stand_in
        self.learned(known if known and keeps_its_repair else self._from_tools(lesson, known, mishap))
        if not mishap.stand_in:
            return None
        strategy = self.add_strategy(f"Use `{mishap.stand_in}` instead of `{mishap.command}`.", [warning])
        return self._from_tools(strategy, strategy, mishap)

    def add_failure(self) -> None:
        """For a failure that taught nothing more: the next like task at least hears how this one went."""
        task = self.episode.name
        text = f"{task}：失败。" if _CHINESE.search(task) else f"{task.rstrip('.')}: this failed. "
        self.learned(
            self.draft.save(self._lesson(task, text + self.episode.text, {"signals": [task], "failed_task": True})).node
        )

    def widen(self, strategy: Node, warnings: Sequence[str] = ()) -> Node:
        """A strategy is found by its latest tasks, in its agent's words. The user's stay in the traces."""
        strategy = self.draft.saved.get(strategy.id, strategy)
        words = [] if self.episode.props["idle"] else [self.episode.name]
        signals = distinct([*strategy.props.get("signals", ()), *words])[-_MOST_SIGNALS:]
        constraints = _one_for_each_command([*strategy.props.get("constraints", ()), *warnings])[-_MOST_WARNINGS:]
        return self.draft.amend(strategy, props={"signals": signals, "constraints": constraints}).node

    def learned(self, node: Node) -> Node:
        self.draft.link(node, LinkType.LEARNED_FROM, self.episode)
        return node

    def quotes(self, node: Node, turn_ids: Iterable[str]) -> None:
        self.draft.log.link += [derived_link(node.id, LinkType.ABOUT, turn, node) for turn in turn_ids]

    def _lesson(self, subject: str, text: str, props: Mapping[str, object]) -> Node:
        key, scope = f"{short_key(subject)}-{digest(subject)[:6]}", self.episode.scope
        return Node(kind=LESSON, scope=scope, key=key, name=text[:_TITLE_LENGTH], text=text, props=props)

    def _from_tools(self, node: Node, known: Node | None, mishap: Mishap) -> Node:
        """It holds where it was seen, and is purged with the turns that it quotes."""
        projects = {*(known.props.get("projects", ()) if known else ()), self.episode.props.get("project")}
        props = {**node.props, "error": mishap.run.error, "projects": sorted(filter(None, projects))}
        node = self.draft.save(replace(node, props=props)).node
        self.quotes(node, {turn.id for turn in mishap.turns})
        return node

    def _drafted_repeat(self, text: str) -> Node | None:
        drafted = (node for node in self.draft.saved.values() if node.kind == STRATEGY and node.active)
        embedder = self.ctx.index.embedder
        return next((node for node in drafted if compare(text, node.text, embedder) == Relation.REPEAT), None)

    def _standing(self, known: Sequence[Alike]) -> list[Alike]:
        return [each for each in known if self.draft.saved.get(each.node.id, each.node).status == Status.ACTIVE]


def without_output(warning: str) -> str:
    """What a tool printed is part of a private turn, and varies from one run to the next."""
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
    if lesson.props.get("repair"):
        return f"Use `{lesson.props['repair']}` instead of `{lesson.props['command']}`."
    if "command" in lesson.props or lesson.props.get("failed_task"):
        raise InvalidInput("That only records a failure, in its own words. Say in `text` what others should learn.")
    return lesson.text
