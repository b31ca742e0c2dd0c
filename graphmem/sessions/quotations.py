"""Finds what else holds a statement's words: the turns that said it, and what was copied from those."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import timedelta
from functools import cached_property
from typing import Any, Final

from graphmem.agents.accounts import agents_in
from graphmem.experience.model import EXPERIENCE
from graphmem.language.content_words import content_words
from graphmem.language.periods import without_dates
from graphmem.model.links import LinkType
from graphmem.model.nodes import Kind, Node, Props, Status
from graphmem.model.scopes import is_agents_own, is_private
from graphmem.pages.model import PAGE
from graphmem.sessions.model import MESSAGE, MessageProps
from graphmem.sessions.privacy import LONGEST_TURN
from graphmem.statements.model import RULE
from graphmem.store.port import Filter, Store
from graphmem.text.words import UNIT, commonness, fold, query_terms, terms

FORGOTTEN_WITH: Final = "forgotten_with"
"""The prop of a turn, or of a copy of one, that lists the forgotten statements which it holds."""

_RARE_WORD = 3.3  # on the Zipf scale: about two in a million words
_RARE_NAME = 3.9  # a word that may be a name counts as rare sooner
_YEAR = re.compile(r"20\d\d")
_FEWEST_WORDS = 3  # fewer are met by chance
_MOST_TERMS = 30
_MOST_OTHER_TEXT = 500  # characters, beside the statement, in a turn that counts as saying it
_LONGEST_ANSWER = 300  # turns, with those of tools
_LEARNED_FROM_WORK = {"command", "commands", "error", "failed_task", "retired_at"}


def is_statement(node: Node) -> bool:
    """Say whether a node is a sentence that someone said, and not a named page or something learned of commands."""
    if node.kind in EXPERIENCE:
        return not _LEARNED_FROM_WORK & node.props.keys()
    return node.kind == RULE or "turn" in node.props or (node.kind == PAGE and node.props.get("type") == "fact")


def is_forgotten(node: Node) -> bool:
    """Say whether someone deleted a node. What the compaction removed is still said, by a gene or crystal."""
    return node.status == Status.DELETED and "said_by" not in node.props


def words_of(text: str) -> str:
    """Drop case, spacing and punctuation, so that one text is in another if it is quoted there word for word."""
    return f" {' '.join(UNIT.findall(fold(text)))} "


class Wording:
    """Searches for the words of a statement, in each of the versions that are given."""

    def __init__(self, *versions: Node[Any]) -> None:
        self.node, self.texts = (
            versions[0],
            {text for each in versions for text in (each.text, without_dates(each.text))},
        )
        self.heard_in: set[str] = {each.props["turn"] for each in versions if "turn" in each.props}

    @cached_property
    def _quotable(self) -> dict[str, list[str]]:
        """Map the words of each text that is long enough to be recognised by them to the terms that find it."""
        found = {words_of(text): query_terms(text)[:_MOST_TERMS] for text in self.texts}
        return {words: terms for words, terms in found.items() if terms and _length(words) >= _FEWEST_WORDS}

    def is_in(self, text: str) -> bool:
        """Say whether a text quotes the statement word for word."""
        words = words_of(text)
        return any(each in words for each in self._quotable)

    @cached_property
    def clues(self) -> list[list[str]]:
        """List the groups of terms that give it away in other words: each rare word, and its two rarest together."""
        groups = []
        for text in self.texts:
            words = sorted(content_words(text), key=commonness)
            rare = " ".join(word for word in words if _is_rare(word, text))
            groups += [[term] for term in query_terms(rare)[:_MOST_TERMS]]
            groups += [query_terms(" ".join(words[:2]))] if len(words) > 1 else []
        return groups

    def is_hinted_in(self, text: str) -> bool:
        """Say whether a text quotes the statement, or holds its distinctive words."""
        held = set(terms(text))
        return bool(held) and (self.is_in(text) or any(map(held.issuperset, self.clues)))

    def turns_when_written(self, store: Store) -> list[Node[MessageProps]]:
        """Find the user's turn during which an agent remembered the statement, and the answers to it."""
        if self.heard_in or not is_statement(self.node):
            return []
        at, log = self.node.created_at, [f"agent:{self.node.author}"]
        users = Filter(kinds=[MESSAGE], scopes=log, props={"role": "user"})
        earlier = replace(users, updated_after=at - LONGEST_TURN, updated_before=at)
        last_of_session = {each.props["session"]: each for each in store.find(earlier, order="updated_at", whole=False)}
        exchanges = [[turn, *answers_to(store, [turn])] for turn in last_of_session.values()]
        if during := [each for each in exchanges if len(each) == 1 or each[-1].created_at >= at]:
            return [turn for each in during for turn in each]
        # A host without hooks logs a request only with its answer, after all that the agent did about it.
        later = replace(users, updated_after=at, updated_before=at + LONGEST_TURN)
        request = store.find(later, order="updated_at", limit=1, whole=False)
        answers = [each for each in answers_to(store, request) if each.seq == request[0].seq]
        return [*request, *answers] if answers else []

    def holders(self, store: Store, *kinds: Kind[Props]) -> list[Node[Props]]:
        """Find the nodes that quote it word for word. A private one is not looked for in others' private scopes."""
        groups = list(self._quotable.values())
        found = (node for kind in kinds for node in store.holding(kind, groups)) if groups else ()
        scope, reached = self.node.scope, list(found)
        if is_agents_own(scope):
            reached = [node for node in reached if node.scope == scope]
        elif is_private(scope):
            own = {scope, *(agent.own_scope for agent in agents_in(store, scope))}
            reached = [node for node in reached if node.scope in own or not is_private(node.scope)]
        return [node for node in reached if self.is_in(f"{node.name}\n{node.text}")]

    def turns(self, store: Store) -> list[Node[MessageProps]]:
        """Find the turn that it was heard in, those that quote it and say little else, and the answers to them."""
        longest = max(map(len, self.texts)) + _MOST_OTHER_TEXT
        quoting = {turn.id for turn in self.holders(store, MESSAGE) if len(turn.text) <= longest}
        said = _whole_turns(store, self.heard_in | quoting)
        return said + _whole_turns(store, {each.id for each in answers_to(store, said)} - self.heard_in - quoting)


def answers_to(store: Store, turns: Iterable[Node[MessageProps]]) -> Iterator[Node[MessageProps]]:
    """Find what the assistant said after each of the user's turns among these, up to the user's next."""
    for turn in (each for each in turns if each.props["role"] == "user"):
        since, session = turn.created_at - timedelta(microseconds=1), {"session": turn.props["session"]}
        which = Filter(kinds=[MESSAGE], scopes=[turn.scope], props=session, updated_after=since)
        later = store.find(which, order="updated_at", limit=_LONGEST_ANSWER, whole=False)
        by_place, place = {each.props["place"]: each for each in later}, turn.props["place"] + 1
        while (following := by_place.get(place)) and following.props["role"] != "user":
            if following.props["role"] == "assistant":
                yield following
            place += 1


def about(store: Store, nodes: Sequence[Node], kinds: Collection[Kind[Props]] | None = None) -> list[Node[Props]]:
    """Find the nodes that have an ABOUT link to any of these."""
    ids = {link.source for link in store.links([each.id for each in nodes], "in", [LinkType.ABOUT])} if nodes else ()
    return store.find(Filter(ids=ids, kinds=kinds)) if ids else []


def _whole_turns(store: Store, ids: Collection[str]) -> list[Node[MessageProps]]:
    return store.find(Filter(ids=ids, kinds=[MESSAGE])) if ids else []


def _is_rare(word: str, text: str) -> bool:
    """Say whether a folded word of a text is rare. One that is capitalised there, or Chinese, may be a name."""
    may_be_name = not word.isascii() or word not in text
    return commonness(word) < (_RARE_NAME if may_be_name else _RARE_WORD) and not _YEAR.fullmatch(word)


def _length(words: str) -> float:
    """Count words, taking two Chinese characters for one."""
    return sum(1 if unit.isascii() or len(unit) > 1 else 0.5 for unit in words.split())
