"""Adds to a packet what the graph of subjects answers: typed links, a second step, lists and what has changed."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, time
from functools import cached_property

from graphmem.language.content_words import content_words
from graphmem.language.periods import dated_period, relative_period
from graphmem.model.links import NAMED, Link, LinkType, Subgraph
from graphmem.model.nodes import Node, Status, digest, now
from graphmem.model.scopes import narrowest, reach
from graphmem.pages.model import CHUNK, PAGE
from graphmem.recall.items import item_of
from graphmem.recall.replies import Item
from graphmem.recall.request import Request
from graphmem.recall.sources import fact
from graphmem.statements.updates import said
from graphmem.store.port import Filter, Step
from graphmem.subjects.model import is_fact, subject_type
from graphmem.subjects.names import SAID
from graphmem.text.frames import one_line
from graphmem.text.tokens import clip
from graphmem.text.words import fold, query_terms, terms

_ASKS = re.compile(r"[?？]|^\W*(?:who|what|which|where|when|how|list|show|tell)\b|谁|什么|哪|吗|列出")
_EARLIER = re.compile(r"\b(?:before|previous|former|earlier|used to)|之前|以前|原来|前任|上一")
_CHANGED = re.compile(r"\b(?:chang|happen|new\b|updat)\w*|变[化动更了]|改[动变了]|发生|新")
_LISTS = {
    "person": re.compile(r"\bpeople\b|哪些人|所有人"),
    "project": re.compile(r"\bprojects\b|(?:哪些|所有|全部)的?项目"),
    "system": re.compile(r"\b(?:systems|services)\b|(?:哪些|所有|全部)的?(?:系统|服务)"),
    "place": re.compile(r"\bplaces\b|(?:哪些|所有|全部)的?地[点方]"),
}
_NO_TOPIC = re.compile(
    r"\b(?:list|show|tell|know|please|everything|anything|current|currently|last|yesterday|today|week|month|year)\b"
    r"|列出|一下|哪些|什么|所有|全部|知道|关于|[这本上]个?(?:月|周|星期)|[今昨去][天年]"
)

_LONGEST_QUESTION = 300  # characters: a longer message is a task, and names many things in passing
_MOST_WALKED = 20  # links from each node
_MOST_LINKS = 5
_MOST_PER_STEP = 3
_MOST_LISTED = 50
_MOST_OF_A_SUBJECT = 12
_MOST_READ = 500
_CONTEXT_TOKENS = 40
_RARE_NAME = 0.3  # a mention of this weight needs no capital
_SCORE = 0.4  # below all that a search lets through, so these items get the room that is left


def overview(request: Request) -> list[Item]:
    """Answer a question that asks for a list of subjects, or for what changed in a period, and for nothing else."""
    question = _Question(request)
    if not question.asks or request.as_of:
        return []
    return [*question.listed(), *question.changed()]


def walked(request: Request, message: str, items: Sequence[Item]) -> list[Item]:
    """Add the typed links and statements that lie within two steps of a message's subjects and of the items found."""
    if request.as_of or len(message) > _LONGEST_QUESTION:
        return list(items)
    question = _Question(request, message)
    found = [*items, *question.around(items)]
    found += question.earlier(found)
    known = {item.id for item in items}
    return [*items, *{item.id: item for item in found if item.id not in known}.values()]


class _Question:
    """Reads a message for the subjects that it names and for what it asks of them."""

    def __init__(self, request: Request, message: str | None = None) -> None:
        self._request, self._ctx, self._text = request, request.ctx, message or request.text
        self._folded = fold(self._text[:_LONGEST_QUESTION])
        self.asks = len(self._text) <= _LONGEST_QUESTION and bool(_ASKS.search(self._folded))

    @cached_property
    def _named(self) -> dict[str, bool]:
        """Map each page that the message may name to whether it surely does: `search` may be only a word."""
        names, scopes = self._ctx.names(), self._ctx.caller.scopes
        as_written, in_any_case = (names.mentioned(text, scopes) for text in (self._text, self._text.upper()))
        return {page_id: weight >= _RARE_NAME for page_id, weight in in_any_case.items()} | dict.fromkeys(
            as_written, True
        )

    def _topic(self, *answered: re.Pattern[str]) -> set[str]:
        """Return the terms of what the message asks, beyond its subjects and what these patterns match."""
        text, names = self._folded, self._ctx.names()
        for pattern in (*answered, _NO_TOPIC):
            text = pattern.sub(" ", text)
        for listing in filter(None, map(names.get, self._named)):
            for each in sorted(listing.phrases, key=lambda each: -len(each.units)):
                text = re.sub(r"\W*".join(map(re.escape, each.units)), " ", text)
        return set(query_terms(" ".join(content_words(text))))

    def listed(self) -> Iterator[Item]:
        """List the subjects of the types that are asked for."""
        ctx = self._ctx
        asked = {name: pattern for name, pattern in _LISTS.items() if pattern.search(self._folded)}
        for name in asked if asked and not self._named and not self._topic(*asked.values()) else ():
            visible = (each for each in ctx.names().listings() if each.scope in ctx.caller.scopes)
            ids = [each.id for each in visible if subject_type(each.key, each.type) == name]
            if pages := ctx.find(Filter(ids=ids), limit=_MOST_LISTED, whole=False) if ids else []:
                more = f", and {len(ids) - len(pages)} more" * (len(ids) > len(pages))
                text, newest = ", ".join(page.name for page in pages) + more, max(pages, key=lambda page: page.seq)
                source, why = f"the subjects of type {name}", "the message asks for a list"
                item = item_of(newest, "knowledge", "knowledge", text, source=source, date=newest.updated_at, why=why)
                scope = narrowest(*(page.scope for page in pages))
                yield item.model_copy(update={"id": digest(source), "kind": "list", "title": source, "scope": scope})

    def changed(self) -> list[Item]:
        """Find the statements of the period that is asked about, newest first, on the subjects named if any are."""
        if not _CHANGED.search(self._folded):
            return []
        ctx, today = self._ctx, now().astimezone().date()
        dated = dated_period(self._text)
        if not (period := dated or relative_period(self._text, today)):
            return []
        dates = re.compile(rf"\d+ ?[年月日号]?|{'|'.join(fold(period.words).split())}" if dated else r"\d+|\w+ ago|.前")
        if self._topic(dates, _CHANGED):
            return []
        since = None if period.yearly else datetime.combine(period.first, time.min).astimezone()
        which = Filter(kinds=[PAGE], statuses=[Status.ACTIVE], props={"type": "fact"}, updated_after=since)
        found = ctx.find(which, order="created_at", descending=True, limit=_MOST_READ, whole=False)
        found = [each for each in found if period.nearness(said(each).astimezone().date()) == 1]
        types = [LinkType.MENTIONS] if self._named else [LinkType.UPDATES, LinkType.SUPERSEDES]
        links = ctx.store.links([each.id for each in found], "out", types) if found else []
        first = {link.source for link in links if not self._named or link.target in self._named}
        found = [each for each in found if each.id in first or not self._named]
        found.sort(key=lambda each: (each.id in first, said(each)), reverse=True)  # changes before mere news
        return [self._item(each, "it was said in the period asked about") for each in found[:_MOST_OF_A_SUBJECT]]

    def around(self, items: Sequence[Item]) -> list[Item]:
        """Walk from the named pages and the statements found, and keep what bears on the message."""
        names = self._ctx.names()
        found = [item.id for item in items if self.asks and self._may_lead_on(item)]
        listings = filter(None, map(names.get, self._named))
        subjects = {each.id for each in listings if self.asks and subject_type(each.key, each.type)}
        if not (found or subjects or self._request.with_typed_links.intersection(self._named)):
            return []
        step = Step([NAMED, LinkType.MENTIONS] if found or subjects else [NAMED], "both", _MOST_WALKED)
        graph = self._ctx.store.walk([*self._named, *found], [step, step], self._ctx.caller.scopes)
        topic = self._topic()

        sure = {page_id for page_id, surely in self._named.items() if surely and self.asks}
        links = [each for each in _typed(graph, self._named, topic) if _shared(each.type, topic) or _ends(each) & sure]
        fitting = [each for each in links if _shared(each.type, topic)]
        links = (fitting or links)[:_MOST_LINKS]
        leads = [graph.nodes[each] for each in found if each in graph.nodes]
        about = self._statements(graph, subjects & sure, topic)
        if not topic:
            leads += about[:_MOST_OF_A_SUBJECT]
        elif not leads and not fitting:
            leads += about[:_MOST_PER_STEP]
        first = [
            *(_link_item(graph, each, "a typed link of a page that the message names") for each in links),
            *(self._item(each, "it is about a subject that the message names") for each in leads),
        ]

        if not self.asks or not (topic := topic - set(terms(" ".join(item.text for item in first)))):
            return first
        best = {each.id for each in leads[:_MOST_PER_STEP]}
        reached = {link.target for link in graph.links if link.source in best}
        reached = reached.union(*map(_ends, links)) - self._named.keys()
        why = f"a second step, through {', '.join(sorted(graph.nodes[each].name for each in reached))}"
        further = [each for each in self._statements(graph, reached, topic) if each not in leads]
        further_links = [each for each in _typed(graph, reached, topic) if each not in links]
        return [
            *first,
            *(_link_item(graph, each, why) for each in further_links[:_MOST_PER_STEP]),
            *(self._item(each, why) for each in further[:_MOST_PER_STEP]),
        ]

    def earlier(self, items: Sequence[Item]) -> list[Item]:
        """Find what the statements among these items changed, if the message asks how things were before."""
        ids = [item.id for item in items if item.kind == PAGE]
        if not (ids and self.asks and _EARLIER.search(self._folded)):
            return []
        links = self._ctx.store.links(ids, "out", [LinkType.SUPERSEDES, LinkType.UPDATES])
        which = Filter(kinds=[PAGE], ids={link.target for link in links}, statuses=SAID, props={"type": "fact"})
        found = []
        for old in sorted(self._ctx.find(which, whole=False) if links else [], key=said, reverse=True)[:_MOST_PER_STEP]:
            found.append(item := self._item(old, "the message asks how it was before"))
            item.source += "" if old.active else "; no longer true"
        return found

    def _may_lead_on(self, item: Item) -> bool:
        """Say, without asking the store, whether an item is a statement that may mention a page."""
        names = self._ctx.names()
        if not (listing := names.get(item.id)) or listing.type != "fact":
            return False
        chunks = (seed.node.props for seed in self._request.seeds(CHUNK))
        has_about = any(chunk["page"] == item.id and chunk.get("keywords") for chunk in chunks)
        return has_about or bool(names.mentioned(item.text, reach(item.scope)))

    def _statements(self, graph: Subgraph, subjects: set[str], topic: set[str]) -> list[Node]:
        """List the statements that mention these subjects: by the topic's words, by the search's evidence, by date."""
        ids = {link.source for link in graph.links if link.type == LinkType.MENTIONS and link.target in subjects}
        seeds = self._request.seeds(CHUNK) if ids and topic else []
        evidence = {seed.node.props["page"]: round(seed.evidence, 2) for seed in seeds}
        found = filter(is_fact, (graph.nodes[each] for each in ids))
        return sorted(found, key=lambda s: (_shared(s.text, topic), evidence.get(s.id, 0), said(s)), reverse=True)

    def _item(self, statement: Node, why: str) -> Item:
        return fact(self._request, statement, _SCORE, why)


def _typed(graph: Subgraph, pages: Iterable[str], topic: set[str]) -> list[Link]:
    """List the typed links of these pages. Those whose type has words of the topic come first, and then the newest."""
    ends = set(pages)
    links = (link for link in graph.links if link.named and _ends(link) & ends)
    links = (link for link in links if not any(is_fact(graph.nodes[end]) for end in _ends(link)))
    return sorted(links, key=lambda link: (_shared(link.type, topic), link.created_at), reverse=True)


def _ends(link: Link) -> set[str]:
    return {link.source, link.target}


def _shared(text: str, topic: set[str]) -> int:
    return len(topic.intersection(terms(text)))


def _link_item(graph: Subgraph, link: Link, why: str) -> Item:
    """Make the item that states a typed link as a sentence, with the reason that its author gave."""
    source, target = graph.nodes[link.source], graph.nodes[link.target]
    sentence = f"{source.name} {link.type.replace('_', ' ')} {target.name}"
    context = clip(one_line(link.props.get("context", "")), _CONTEXT_TOKENS)
    text, credit = f"{sentence}: {context}" if context else f"{sentence}.", f"link from {source.key} to {target.key}"
    item = item_of(source, "knowledge", "knowledge", text, source=credit, date=link.created_at, score=_SCORE, why=why)
    own = {"id": digest(*link.address), "kind": "link", "title": sentence, "scope": link.scope, "author": link.author}
    return item.model_copy(update=own)
