"""A brain in dictionaries, to hold the stores against. It shares no code with graphmem but the errors."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from benchmarks.faults.values import SHARED, Ask, Change, Link, Memory, State, Text, Who
from graphmem import Forbidden, InvalidInput, NotFound, StaleVersion


class Seen(NamedTuple):
    """What an agent last saw of a page or a gene. Each agent is one session."""

    text: object
    was_read: bool  # and not written since
    refused: object = None


class Model:
    """Each method returns what the reply of that name should say, or raises what it should raise."""

    def __init__(self, seq: int) -> None:
        self.seq = seq
        self.memories: dict[tuple[str, str, Any], Memory] = {}
        self.links: set[Link] = set()
        self.log: dict[int, Change] = {}
        self._seen: dict[tuple[str, Memory], Seen] = {}
        self._change = Change("")

    @property
    def last_written(self) -> Memory:
        return [*self.log[self.seq].wrote][-1]

    def perform(self, who: Who, operation: str, *arguments: Any) -> Any:
        self._change = change = Change(who.name)
        reply = getattr(self, operation)(who, *arguments)
        for memory, version in change.wrote.items():
            self._follow(who, memory, version)
        if change.wrote or change.linked or operation == "purge_page":
            self.seq += 1
            self.log[self.seq] = change
        return reply

    def put_page(self, who: Who, slug: str, text: Text, scope: str | None, expected: int | None) -> tuple[str, int]:
        page = self._at(slug, [scope] if scope else who.scopes) or Memory("page", scope or SHARED, slug)
        self._check_seen(who, page, state := _rewritten(page, text), expected)
        outcome = "unchanged" if page.active and page.now.says == text else self._save(page, state)
        return outcome, len(page.versions)

    def delete_page(self, who: Who, slug: str) -> tuple[str, int]:
        page = self._page(who, slug)
        return self._edit(page, replace(page.now, status="deleted"))

    def restore_page(self, who: Who, slug: str) -> tuple[str, int]:
        deleted = [page for page in self._all("page", who.scopes) if page.key == slug and not page.active]
        page = max(deleted, key=lambda page: page.seq) if deleted else self._page(who, slug)
        return self._edit(page, replace(page.now, status="active"))

    def revert_version(self, who: Who, slug: str, version: int) -> tuple[str, int]:
        page = self._page(who, slug, deleted=True)
        _need(version <= len(page.versions))
        self._check_seen(who, page, state := _rewritten(page, page.versions[version - 1].says))
        return self._edit(page, state)

    def add_tag(self, who: Who, slug: str, tag: str) -> tuple[str, int]:
        now = (page := self._page(who, slug)).now
        tagged = replace(now, tags=(*now.tags, tag), added_tags=(*(now.added_tags or ()), tag))
        return self._edit(page, now if tag in now.tags else tagged)

    def remove_tag(self, who: Who, slug: str, tag: str) -> tuple[str, int]:
        now = (page := self._page(who, slug)).now
        tags, added = (each and tuple(other for other in each if other != tag) for each in (now.tags, now.added_tags))
        return self._edit(page, replace(now, tags=tags, added_tags=added))

    def add_link(self, who: Who, source: str, target: str) -> str:
        link = self._page(who, source), self._page(who, target)
        _need(source != target, InvalidInput)
        return "unchanged" if link in self.links else self._link(link, True)

    def remove_link(self, who: Who, source: str, target: str) -> str:
        link = self._page(who, source), self._page(who, target, deleted=True)
        _need(link in self.links)
        return self._link(link, False)

    def purge_page(self, who: Who, slug: str, scope: str) -> str:
        _need(who.name == "owner", Forbidden)
        _need(page := self.memories.pop(("page", scope, slug), None))
        self.links = {link for link in self.links if page not in link}
        return scope

    def put_genes(self, who: Who, name: str, word: str, scope: str) -> str:
        gene = self.memories.setdefault(("gene", scope, name), Memory("gene", scope, name))
        if _is_direct(who, gene, State(word)):
            self._check_seen(who, gene, State(word))
        return self._steer(who, gene, State(word))

    def delete_gene(self, who: Who, name: str) -> str:
        _need(gene := self._genes(who).get(name))
        return self._steer(who, gene, replace(gene.now, status="deleted"))

    def settle_proposals(self, who: Who, proposal: Memory, verdict: str) -> str:
        _need(who.name == "owner", Forbidden)
        _need(proposal.active)
        if verdict == "accept":
            if proposal.key.version != len(proposal.key.gene.versions):
                return "stale"
            self._save(proposal.key.gene, proposal.key.state)
        self._save(proposal, replace(proposal.now, status=verdict))
        return f"{verdict}ed"

    def undo(self, who: Who, seq: int) -> tuple[int, int]:
        """How many things are as they were again, and how many were kept."""
        wrote, linked = self._seen_of(who, self.log[seq], who.may_use)
        _need(wrote or linked)
        _need(who.name in ("owner", self.log[seq].by), Forbidden)
        undone = [self._take_back(memory, version) for memory, version in wrote.items()]
        for link, made in linked.items():
            if (link in self.links) == made:
                self._link(link, not made)
        return sum(undone) + len(linked), undone.count(False)

    def get_page(self, who: Who, slug: str) -> tuple[object, ...]:
        page = self._page(who, slug)
        self._read(who, page)
        return page.scope, len(page.versions), str(page.now.says), list(page.now.tags)

    def get_versions(self, who: Who, slug: str) -> list[tuple[str, str]]:
        self._read(who, page := self._page(who, slug, deleted=True))
        return [(str(old.says), old.status) for old in reversed(page.versions)]

    def get_links(self, who: Who, slug: str) -> list[tuple[str, ...]]:
        return self._links_at(who, self._page(who, slug), 0)

    def get_backlinks(self, who: Who, slug: str) -> list[tuple[str, ...]]:
        return self._links_at(who, self._page(who, slug), 1)

    def list_pages(self, who: Who, tag: str | None) -> list[tuple[str, str]]:
        return sorted((page.key, page.scope) for page in self._live(who) if not tag or tag in page.now.tags)

    def search(self, who: Who, word: str) -> list[tuple[str, str]]:
        return sorted((page.key, page.scope) for page in self._live(who) if page.now.says.word == word)

    def list_genes(self, who: Who) -> list[tuple[object, ...]]:
        self._read(who, *self._genes(who).values())
        return sorted((name, gene.scope, len(gene.versions), gene.now.says) for name, gene in self._genes(who).items())

    def list_proposals(self, who: Who) -> list[tuple[object, ...]]:
        asks = [each.key for each in self.memories.values() if each.kind == "proposal" and each.active]
        own = [ask for ask in asks if who.name in ("owner", ask.by)]
        return sorted((ask.by, ask.gene.scope, ask.version != len(ask.gene.versions)) for ask in own)

    def changes(self, who: Who) -> list[tuple[int, str]]:
        seen = {seq: self._seen_of(who, change, who.scopes.__contains__) for seq, change in self.log.items()}
        return [(seq, self.log[seq].by) for seq in seen if any(seen[seq])]

    def _all(self, kind: str, scopes: list[str]) -> list[Memory]:
        """Narrowest first."""
        return [each for scope in scopes for each in self.memories.values() if (each.kind, each.scope) == (kind, scope)]

    def _live(self, who: Who) -> list[Memory]:
        return [page for page in self._all("page", who.scopes) if page.active]

    def _genes(self, who: Who) -> dict[str, Memory]:
        return {gene.key: gene for gene in reversed(self._all("gene", who.scopes)) if gene.active}

    def _at(self, slug: str, scopes: list[str]) -> Memory | None:
        pages = [page for page in self._all("page", scopes) if page.key == slug]
        return min(pages, key=lambda page: not page.active, default=None)

    def _page(self, who: Who, slug: str, *, deleted: bool = False) -> Memory:
        _need((page := self._at(slug, who.scopes)) and (deleted or page.active))
        return page

    def _links_at(self, who: Who, page: Memory, end: int) -> list[tuple[str, ...]]:
        live = self._live(who)
        written = [(each, self._at(each.now.says.links_to, [each.scope, SHARED])) for each in live]
        links = [(*link, "links_to") for link in written] + [(*link, "cites") for link in self.links]
        links = [link for link in links if link[end] is page and link[0] is not link[1] and {*link[:2]} <= {*live}]
        return sorted((source.key, target.key, name) for source, target, name in links)

    def _seen_of(
        self, who: Who, change: Change, sees: Callable[[str], bool]
    ) -> tuple[dict[Memory, int], dict[Link, bool]]:
        def shows(memory: Memory) -> bool:
            is_theirs = memory.kind != "proposal" or who.name in ("owner", memory.key.by)
            return memory in self.memories.values() and sees(memory.scope) and is_theirs

        wrote = {memory: version for memory, version in change.wrote.items() if shows(memory)}
        return wrote, {link: made for link, made in change.linked.items() if all(map(shows, link))}

    def _read(self, who: Who, *memories: Memory) -> None:
        self._seen |= {(who.name, each): Seen(_text(each.now), was_read=True) for each in memories}

    def _check_seen(self, who: Who, memory: Memory, new: State, expected: int | None = None) -> None:
        """A refusal shows the current text. A write that was made from an older one is refused each time."""
        _need(memory.versions or not expected, StaleVersion)
        if memory.versions and _text(memory.now) != _text(new):
            seen, now = self._seen.get((who.name, memory)), _text(memory.now)
            is_outdated = bool(seen and seen.text != now)
            is_repeat = bool(seen and not is_outdated and seen.refused == _text(new))
            if expected is not None:
                allowed = now in map(_text, memory.versions[expected - 1 : expected]) if expected else not memory.active
            elif memory.active:
                allowed = bool(seen) and not is_outdated and not is_repeat
            else:
                allowed = not (is_repeat or (is_outdated and seen.was_read))
            if not allowed:
                self._seen[who.name, memory] = Seen(now, True, _text(new) if is_outdated or is_repeat else None)
                raise StaleVersion("")
        self._seen[who.name, memory] = Seen(_text(new), was_read=False)

    def _follow(self, who: Who, memory: Memory, version: int) -> None:
        """Whoever knew a text, and edits it, knows the result."""
        seen, after = self._seen.get((who.name, memory)), _text(memory.now)
        if version == 1 or (seen and seen.text == _text(memory.versions[-2]) != after):
            self._seen[who.name, memory] = Seen(after, was_read=False)

    def _save(self, memory: Memory, state: State) -> str:
        if memory.versions and memory.now == state:
            return "unchanged"
        outcome = "updated" if memory.versions and memory.now.status != "deleted" else "created"
        self.memories[memory.kind, memory.scope, memory.key] = memory
        memory.versions.append(state)
        memory.seq, self._change.wrote[memory] = self.seq + 1, len(memory.versions)
        return outcome

    def _edit(self, page: Memory, state: State) -> tuple[str, int]:
        return "unchanged" if self._save(page, state) == "unchanged" else "updated", len(page.versions)

    def _link(self, link: Link, there: bool) -> str:
        self.links ^= {link}
        self._change.linked[link] = there
        return "created" if there else "updated"

    def _steer(self, who: Who, gene: Memory, state: State) -> str:
        if _is_direct(who, gene, state):
            return self._save(gene, state)
        ask = Ask(who.name, gene, len(gene.versions), state)
        proposal = self.memories.get(("proposal", gene.scope, ask)) or Memory("proposal", gene.scope, ask)
        self._save(proposal, State(says=self.seq))  # asking again renews it
        return "proposed"

    def _take_back(self, memory: Memory, version: int) -> bool:
        after = memory.versions[version - 1]
        before = memory.versions[version - 2] if version > 1 else replace(after, status="deleted")
        if memory.now == after:
            self._save(memory, before)
        return memory.now == before


def _is_direct(who: Who, gene: Memory, state: State) -> bool:
    return who.name == "owner" or gene.scope == who.scopes[0] or gene.versions[-1:] == [state]


def _text(state: State) -> object:
    return state.says, state.status


def _rewritten(page: Memory, text: Text) -> State:
    added = page.now.added_tags if page.versions else None
    return State(text, tags=tuple(dict.fromkeys([text.tag, *(added or ())])), added_tags=added)


def _need(condition: object, error: type[Exception] = NotFound) -> None:
    if not condition:
        raise error("")
