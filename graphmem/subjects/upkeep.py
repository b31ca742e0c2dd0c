"""Makes and removes the pages of subjects, inside every commit, so that they follow the statements that name them.

A page that graphmem made is in the scope of its statements. It goes with the last of them, and gives way to any other
page that has its name. So forgetting, purging, undoing, merging and splitting need no code of their own here.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from graphmem.core import history
from graphmem.core.context import Context
from graphmem.core.derivation import links_by_name
from graphmem.core.draft import Draft
from graphmem.core.name_index import Listing
from graphmem.model.links import NAMED, LinkType
from graphmem.model.names import name_key, node_key
from graphmem.model.nodes import Node, Status, is_kind
from graphmem.model.scopes import narrowest, narrowness, reach
from graphmem.model.wire import Input
from graphmem.pages.daily_records import strike_from_records
from graphmem.pages.documents import document_node, drafted
from graphmem.pages.instructions import why_it_steers
from graphmem.pages.model import DOCUMENTS, PAGE, DocumentProps
from graphmem.store.port import Batch, Filter, Head
from graphmem.subjects import names
from graphmem.subjects.model import FOLDER, UNTYPED, is_fact, is_made, is_subject
from graphmem.text.markdown.generated import with_fields, with_generated

Page = Node[DocumentProps]

_ENOUGH_STATEMENTS = 3  # that hold a name, for it to become a subject unasked
_MOST_GUESSES = 5  # of the possible names in one statement
_BODY = "Statements name this subject. `get_page` and `get_timeline` show them."


def follow_statements(ctx: Context, draft: Draft) -> None:
    """Add to a draft the subjects that its statements call for, and take away those that it leaves with no reason."""
    written = [node for node in draft.saved.values() if is_kind(node, *DOCUMENTS)]
    purged = [node for node in draft.purged.values() if is_kind(node, *DOCUMENTS)]
    upkeep = _Upkeep(ctx, draft, [node for node in written if is_fact(node)])
    for statement in filter(is_fact, purged):
        upkeep.release(statement, purging=True)
    for page in written:
        if is_fact(page) and page.version > 1:
            upkeep.release(page)
        elif not is_fact(page):
            upkeep.follow_names(page)
    unlinked = {end for link in draft.final_links()[0] if link.named for end in (link.source, link.target)}
    for subject in filter(is_made, draft.latest(unlinked, PAGE)):
        upkeep.drop_if_unused(subject)
    for statement in upkeep.statements:
        if "origin" not in statement.props:  # a folder brings its own subjects
            upkeep.make_for(statement)


def link_statements(ctx: Context) -> None:
    """Derive all mentions anew, and make the subjects that statements keep naming. Format 1 needs this once."""

    def relink(head: Head) -> Batch:
        draft = ctx.draft(head, settled=True)
        documents = draft.find(Filter(kinds=DOCUMENTS, statuses=[Status.ACTIVE]))
        if not any(is_fact(each) or is_subject(each) for each in documents):
            return Batch()
        stored = ctx.store.links([each.id for each in documents], "out", [LinkType.MENTIONS])
        have = {link.address: link for link in stored if link.derived}
        wanted = {link.address: link for each in documents for link in links_by_name(draft, each)}
        new = [link for address, link in wanted.items() if link.type == LinkType.MENTIONS and have.get(address) != link]
        return Batch(unlink=[link for address, link in have.items() if address not in wanted], link=new)

    def plan(draft: Draft) -> Input:
        upkeep = _Upkeep(ctx, draft, [])
        for statement in draft.find(Filter(kinds=[PAGE], statuses=[Status.ACTIVE], props={"type": "fact"})):
            upkeep.make_for(statement)
        return Input()

    ctx.store.write(relink)
    ctx.commit(plan, bulk=True)


class _Upkeep:
    """Keeps the made subjects of one draft in line with its `statements` and its other pages."""

    def __init__(self, ctx: Context, draft: Draft, statements: Sequence[Page]) -> None:
        self._ctx, self._draft, self.statements = ctx, draft, statements
        self._holders_found: dict[tuple[str, str], list[Page]] = {}

    def make_for(self, statement: Page) -> None:
        """Make the subjects that a statement is about, and those that it and enough others name."""
        if statement.status not in names.SAID:
            return
        scope = statement.scope
        for entry in statement.listed("about"):
            subject_type, name = names.parse_about(entry)
            if not (known := names.meant_by(self._draft.names, entry, self._in_sight(scope))):
                self._make(scope, name, subject_type, asked=True)
            elif known.type == UNTYPED != subject_type and known.scope == scope:
                for subject in filter(is_made, self._draft.latest([known.id], PAGE)):
                    self._save(subject, with_fields(subject.text, {"type": subject_type}), subject.name)
        for name in [*dict.fromkeys(names.possible_names(statement.text))][:_MOST_GUESSES]:
            self._make_if_named_enough(scope, name)

    def release(self, statement: Page, *, purging: bool = False) -> None:
        """Remove the subjects that only an earlier version of this statement called for."""
        earlier = [each.node for each in history.versions(self._draft.store, statement.id).values()]
        earlier = earlier if purging else earlier[-1:]
        if not purging and all(_naming(each) == _naming(statement) for each in earlier):
            return
        for subject in self._made_in({each.scope for each in earlier}):
            if any(names.holds(each, name) for each in earlier for name in _names_of(subject)):
                for whole in self._draft.latest([subject.id], PAGE):
                    self.drop_if_unused(whole, purging=purging or statement.scope not in reach(subject.scope))

    def follow_names(self, page: Page) -> None:
        """Merge into a page the made subjects whose names it has gained, and split off those that it has lost."""
        before, after = self._draft.names_before.get(page.id), self._draft.names.get(page.id)
        if before and after and before.answers_like(after):
            return
        if after:
            for name in {*after.names, *(" ".join(each.written) for each in after.phrases)}:
                for other in self._made_under(name):
                    self._merge(other, page)
        if before and (after or not is_made(page)):
            for statement in self._mentioning(page):
                self.make_for(statement)

    def drop_if_unused(self, subject: Page, *, purging: bool = False) -> None:
        """Delete or purge a made subject, unless a statement or a typed link of its own scope still names it."""
        draft = self._draft
        if not (subject.active or purging):
            return
        holders = [each for name in _names_of(subject) for each in self._holders(subject.scope, name)]
        holders += [each for each in self._mentioning(subject) if each.id not in draft.saved]
        gone = {link.address for link in draft.final_links()[0]}
        links = [link for way in ("in", "out") for link in draft.store.links([subject.id], way, [NAMED])]
        held = [link for link in links if link.address not in gone and subject.active]
        if any(each.scope == subject.scope for each in holders) or any(link.scope == subject.scope for link in held):
            return
        if purging:
            draft.purge(subject)
            strike_from_records(self._ctx, draft, subject)
        else:
            self._withdraw(subject)

    def _merge(self, listing: Listing, into: Page) -> None:
        """Withdraw a made subject if the other page now answers to its title. That page gets its typed links."""
        draft = self._draft
        if listing.id == into.id or not draft.names.get(into.id):
            return
        if into.id not in {each.id for each in names.bearers(draft.names, listing.title, reach(listing.scope))}:
            return
        for subject in filter(is_made, draft.latest([listing.id], PAGE)):
            self._withdraw(subject)
            for link in (link for way in ("in", "out") for link in draft.store.links([subject.id], way, [NAMED])):
                source, target = (into.id if end == subject.id else end for end in (link.source, link.target))
                props, scope = {**link.props, "merged_from": subject.id}, narrowest(link.scope, into.scope)
                copy = replace(link, source=source, target=target, scope=scope, props=props)
                if source != target and not draft.link_at(copy):
                    draft.links.append((None, copy))

    def _make_if_named_enough(self, scope: str, name: str) -> None:
        if self._draft.names.mentioned(name, self._in_sight(scope)):
            return
        holders = (each for each in self._holders(scope, name) if name in names.possible_names(each.text))
        texts = {each.name: each.text for each in holders}.values()  # one that was said again counts once
        if len(texts) >= _ENOUGH_STATEMENTS and any(names.is_written_as_a_name(name, text) for text in texts):
            self._make(scope, name, UNTYPED, asked=False)

    def _make(self, scope: str, name: str, subject_type: str, *, asked: bool) -> None:
        """Make a subject's page, or bring it back. One that a caller deleted comes back only if `asked`."""
        draft, slug = self._draft, f"{FOLDER}/{node_key(name)}"
        if not name_key(name) or names.bearers(draft.names, name, self._in_sight(scope)):
            return
        if not (old := drafted(draft, scope, slug)) or (asked and is_made(old) and "withdrawn" not in old.props):
            text = with_generated(with_fields("", {"title": name, "type": subject_type}), _BODY)
            self._save(old or Node(kind=PAGE, scope=scope, key=slug, name=name), text, name)
        elif "withdrawn" in old.props:
            self._save(old, old.text, old.name)
            self._take_back_links(old)

    def _take_back_links(self, subject: Page) -> None:
        """Remove the copies of a subject's typed links that a merge gave to another page."""
        store = self._draft.store
        links = [link for way in ("in", "out") for link in store.links([subject.id], way, [NAMED])]
        others = {end for link in links for end in (link.source, link.target)}
        copies = [link for way in ("in", "out") for link in store.links(others, way, [NAMED])] if others else []
        for link in copies:
            if link.props.get("merged_from") == subject.id and self._draft.link_at(link):
                self._draft.links.append((link, None))

    def _save(self, old: Page, text: str, title: str) -> None:
        node = document_node(self._draft.read(text), text, slug=old.key, scope=old.scope, title=title, kept={})
        if not why_it_steers(self._draft, node):  # it must not stand in for a missing page that a gene loads
            self.follow_names(self._draft.save(node).node)

    def _withdraw(self, subject: Page) -> None:
        self._draft.amend(subject, Status.DELETED, props={"withdrawn": True}, consented=True)

    def _in_sight(self, scope: str) -> list[str]:
        """List the scopes whose pages a new subject in this scope must not hide."""
        wider = (each for each in self._ctx.caller.scopes if narrowness(each) < narrowness(scope))
        return list(dict.fromkeys([*reach(scope), *wider]))

    def _holders(self, scope: str, name: str) -> list[Page]:
        """Find the statements of one scope that hold a name, as the draft leaves them."""
        if (scope, name) not in self._holders_found:
            found = self._said(names.search_for(self._ctx, name, [scope], names.SAID) - self._draft.saved.keys())
            found += [each for each in self.statements if each.status in names.SAID]
            self._holders_found[scope, name] = [s for s in found if s.scope == scope and names.holds(s, name)]
        return self._holders_found[scope, name]

    def _mentioning(self, page: Page) -> list[Page]:
        """Find the statements that mentioned a page before this draft."""
        return self._said({link.source for link in self._draft.store.links([page.id], "in", [LinkType.MENTIONS])})

    def _said(self, ids: set[str]) -> list[Page]:
        """Fetch those of these pages that are statements, and that count for a subject."""
        ids = {each for each in ids if not (listing := self._draft.names.get(each)) or listing.type == "fact"}
        return [each for each in self._draft.latest(ids, PAGE) if is_fact(each) and each.status in names.SAID]

    def _made_under(self, name: str) -> list[Listing]:
        """List the pages among the made subjects that have a name. A thousand files may share one, so this is kept."""
        if (key := ("made under", name)) not in self._draft.lookups:
            called = self._draft.names.called(name)
            self._draft.lookups[key] = sorted((each for each in called if each.key.startswith(f"{FOLDER}/")), key=str)
        return list(self._draft.lookups[key])

    def _made_in(self, scopes: set[str]) -> Iterator[Page]:
        """Yield the made subjects of these scopes, deleted ones too."""
        for scope in scopes:
            if (key := ("made subjects", scope)) not in self._draft.lookups:
                generated = Filter(kinds=[PAGE], scopes=[scope], props={"generated": True})
                self._draft.lookups[key] = list(filter(is_made, self._draft.store.find(generated, whole=False)))
            yield from self._draft.lookups[key]


def _naming(statement: Page) -> object:
    """Return all that decides which subjects a statement calls for."""
    return statement.scope, statement.text, statement.listed("about"), statement.status in names.SAID


def _names_of(subject: Page) -> list[str]:
    return [subject.name, *subject.props["aliases"]]
