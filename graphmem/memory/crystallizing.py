"""`crystallize`: from the caller's draft, by the language model, or by extraction, under the same checks."""

import posixpath
import re
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from graphmem.call import Call
from graphmem.changes.draft import Draft, Outcome
from graphmem.errors import Conflict, InvalidInput, NotFound, TooLarge
from graphmem.gate.decision import screen
from graphmem.graph.links import LinkType
from graphmem.graph.names import node_key, parse_slug
from graphmem.graph.nodes import Kind, Node
from graphmem.graph.scopes import SHARED, is_private, reach
from graphmem.memory import steering
from graphmem.memory.arguments import Content, DryRun, Overwrite, Scope, Slug
from graphmem.memory.confidence import in_confidence
from graphmem.memory.crystals import distil, save_source
from graphmem.memory.documents import at_slug, drafted, named_page, revised
from graphmem.memory.routes import route_node, route_of
from graphmem.memory.steering import Defined
from graphmem.operation import operation
from graphmem.store.port import Filter
from graphmem.text.crystal import Fate, extract, lost_rules, rules_in
from graphmem.text.form_values import NAME_LENGTH, Phrases
from graphmem.text.front_matter import is_private_note, split_front_matter
from graphmem.text.generated import split_generated, with_fields, with_fields_of, with_generated
from graphmem.text.routing_table import Route
from graphmem.text.tokens import count_tokens

Maker = Literal["draft", "model", "extraction"]

_LARGEST_SOURCE, _LARGEST_DRAFT, _MOST_FOR_A_MODEL = 1_000_000, 200_000, 60_000  # characters
_ASK = """Distil a document into a crystal: short Markdown in its own language that keeps its strategy and drops its
background, stories and examples. Keep each of `rules` in nearly its own words. Add nothing."""


class Dropped(BaseModel):
    rule: str
    fate: Fate = Field(description="`reversed` if the crystal has its words and says the opposite.")


class Crystallized(BaseModel):
    slug: str
    source: str
    scope: str
    status: Outcome
    proposal: str | None = Field(description="Its id, if the crystal waits for the owner. So does the archiving.")
    by: Maker
    content: str
    tokens_before: int
    tokens_after: int
    rules: int = Field(description="How many rules and warnings the source has.")
    dropped: list[Dropped] = Field(description="Those of them that the crystal does not hold.")
    route: Defined | None = Field(description="The route that `signals` made or added to.")
    routed: bool = Field(description="A route loads it, or will. If none does, only a search finds it.")


class _Distilled(BaseModel):
    crystal: str


@operation("POST /v1/crystallize", "writer")
def crystallize(
    call: Call,
    source: Annotated[Slug, Field(description="The page to distil. A crystal's slug means its source.")],
    *,
    content: Annotated[Content | None, Field(description="The source's text, to keep under that slug.")] = None,
    draft: Annotated[
        str | None,
        Field(max_length=_LARGEST_DRAFT, description="Your crystal. By default, the language model's or an extract."),
    ] = None,
    slug: Annotated[Slug | None, Field(description="The crystal's. By default, under `crystals/`.")] = None,
    signals: Annotated[Phrases | None, Field(description="Phrases of the tasks that should load it.")] = None,
    scope: Scope = None,
    overwrite: Overwrite = False,
    dry_run: DryRun = False,
) -> Crystallized:
    """Keep a page's strategy as a crystal, and archive the page as its source. Rules that are lost are listed."""
    asked = call.caller.scope(scope) if scope else None
    page, slug = _source(call, source, slug) if content is None else (_given(call, source, content, asked), slug)
    keeps_it = draft and (is_private_note(draft) or in_confidence(call))
    within = asked or (call.caller.own_scope if keeps_it else page.scope)
    if page.scope not in reach(within):
        raise InvalidInput(f"{page.key} is in {page.scope}, and its crystal cannot be seen more widely than that.")
    original = split_generated(page.text)[0]
    text, maker = _crystal(call, original, draft, private=is_private(page.scope))
    lost, rules = lost_rules(original, text), len(rules_in(original))

    def plan(changes: Draft) -> Crystallized:
        kept = page
        if content is not None:
            was, kept = (
                drafted(changes, page.scope, page.key),
                save_source(call, changes, page.key, content, page.scope),
            )
            call.seen.check([(was, page)], overwrite=overwrite, proposed=kept.id not in changes.saved)
        key = _slug(changes, kept, slug, within)
        before = drafted(changes, within, key)
        whole = _in_full(call, text, kept, before)
        saved = distil(call, changes, kept, slug=key, text=whole, scope=within, dropped=list(lost))
        if before and saved.outcome != "proposed":
            keeps_body = call.read(before.text).body == call.read(saved.node.text).body
            call.seen.check([(before, saved.node)], overwrite=overwrite or keeps_body)
        return Crystallized(
            slug=key,
            source=kept.key,
            scope=within,
            status=saved.outcome,
            proposal=saved.node.id if saved.outcome == "proposed" else None,
            by=maker,
            content=text,
            tokens_before=count_tokens(original),
            tokens_after=count_tokens(text),
            rules=rules,
            dropped=[Dropped(rule=rule, fate=fate) for rule, fate in lost.items()],
            route=_route(changes, kept.name, key, signals, within) if signals else None,
            routed=bool(signals) or _is_loaded(call, kept, before),
        )

    return call.commit(plan, dry_run=dry_run)


def _source(call: Call, name: str, slug: str | None) -> tuple[Node, str | None]:
    page = named_page(call, name)
    if page.kind != Kind.CRYSTAL:
        return page, slug
    for found in call.store.find(Filter(ids=[page.props.get("source_id", "")], scopes=call.caller.scopes)):
        return found, slug or page.key
    raise NotFound(f"{page.key} is a crystal with no source. Name the page to distil, and this one as `slug`.")


def _given(call: Call, name: str, content: str, scope: str | None) -> Node:
    before = at_slug(call, name, scope)
    keeps_it = is_private_note(content) or (not before and in_confidence(call))
    within = scope or (call.caller.own_scope if keeps_it else before.scope if before else SHARED)
    return revised(call, None, content, slug=parse_slug(name), scope=within)


def _crystal(call: Call, source: str, draft: str | None, *, private: bool) -> tuple[str, Maker]:
    if len(source) > _LARGEST_SOURCE:
        raise TooLarge("A source holds at most a million characters. Split it, and crystallize each part.")
    if draft is not None:
        if not split_front_matter(draft)[1].strip():
            raise InvalidInput("The draft is empty. Write the crystal, or leave `draft` out to have one made.")
        return draft, "draft"
    if advised := _by_model(call, source, private=private):
        return advised, "model"
    if extracted := extract(source):
        return extracted, "extraction"
    raise InvalidInput("No rule, warning or step was found in it. Write the crystal yourself, and pass it as `draft`.")


def _by_model(call: Call, source: str, *, private: bool) -> str | None:
    """Nobody has read what it writes, so one that turns a rule round, or is no shorter, is set aside."""
    if len(source) > _MOST_FOR_A_MODEL or not call.adviser.may_see(private=private):
        return None
    advice = call.adviser.ask(_ASK, {"document": source, "rules": rules_in(source)}, _Distilled, private=private)
    text = split_front_matter(advice.crystal)[1] if advice else ""
    if not 0 < len(text.strip()) < len(source) or screen(text) or "reversed" in lost_rules(source, text).values():
        return None
    return text


def _slug(draft: Draft, source: Node, asked: str | None, scope: str) -> str:
    """The one that it has, or else one that takes no other document's place."""
    own = [each.key for each in draft.names.crystals_of(source.key) if each.scope == scope]
    usual = (f"crystals/{name}" for name in (posixpath.basename(source.key), source.key))
    for key in [parse_slug(asked)] if asked else [*own, *map(parse_slug, usual)]:
        taken = drafted(draft, scope, key)
        if not (taken and taken.active) or key in own or (asked and taken.kind == Kind.CRYSTAL):
            return key
    raise Conflict(f"Another document has the slug {key}. Give the crystal one of its own in `slug`.")


def _in_full(call: Call, text: str, source: Node, before: Node | None) -> str:
    """With a title, and with the front matter and the generated part of the crystal that it replaces."""
    text = with_fields_of(text, before.text) if before and before.active else text
    text = text if call.read(text).title else with_fields(text, {"title": source.name})
    generated = split_generated(before.text)[1] if before else ""
    return with_generated(text, generated) if generated else text


def _route(draft: Draft, title: str, slug: str, signals: list[str], scope: str) -> Defined:
    """A route of that name keeps the signals and documents that it has."""
    name = re.sub(r"\s+", " ", title)[:NAME_LENGTH]
    known = draft.stored((scope, Kind.ROUTE, node_key(name)))
    route = route_of(known) if known and known.active else Route(name=name)
    lists = {"signals": [*route.signals, *signals], "loads": [*route.loads, slug]}
    route = route.model_copy(update={name: list(dict.fromkeys(items)) for name, items in lists.items()})
    return steering.define(draft, [route_node(route, scope)])[0]


def _is_loaded(call: Call, *documents: Node | None) -> bool:
    links = call.store.links([each.id for each in documents if each], "in", [LinkType.LOADS])
    return any(link.scope in call.caller.scopes for link in links)
