"""Acts on what was heard in a user's turn: keeps the sure, logs the unsure, and takes back what the user withdraws."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from pydantic import BaseModel

from graphmem.core.context import Context
from graphmem.core.draft import Draft
from graphmem.gate.decision import doubted
from graphmem.gate.secrets import MASK, mask_secrets
from graphmem.language.confidentiality import is_confidential
from graphmem.language.hearing import RULES, Heard, Told, Voice, own_words
from graphmem.language.periods import with_dates
from graphmem.model.nodes import Node, Status, digest
from graphmem.model.scopes import SHARED, is_agents_own
from graphmem.model.wire import Reason
from graphmem.pages.duplicates import nearby
from graphmem.pages.model import PAGE
from graphmem.review import gate_log
from graphmem.search.dictionary import CHINESE
from graphmem.sessions import handoffs
from graphmem.sessions.model import MESSAGE, MessageProps
from graphmem.sessions.privacy import wrote_privately
from graphmem.sessions.quotations import FORGOTTEN_WITH, Wording, is_statement
from graphmem.statements.model import RULE
from graphmem.statements.placement import default_scope
from graphmem.statements.remember import NamedLayer, keep_statement
from graphmem.statements.replies import Listened, Remembered
from graphmem.statements.user_consent import Hearing, hearing_of, owners_on_subject
from graphmem.store.port import Filter
from graphmem.text.frames import one_line
from graphmem.text.sentences import split_sentences
from graphmem.text.tool_log import SUCCEEDED
from graphmem.text.words import fold, jaccard

_TURNS_READ = 20  # back from the newest, to find the exchange before
_CANDIDATES = 4  # sentences of each of its turns
_LONGEST_CONTEXT = 160  # characters
_LONGEST_SHOWN = 60
_NEAR = 0.3  # on the embedder's scale of closeness
_NEAR_BY_SPELLING = 0.05
_SAME_MATTER = 0.6


@dataclass(frozen=True)
class Turn:
    """A user's logged turn, with what was heard in it and how it may be kept."""

    node: Node[MessageProps]
    heard: Heard
    mask: Callable[[str], str]  # removes the secrets that the session has met
    private: bool
    shares_manner: bool  # even if it is private: "answer in Chinese" gives nothing away


class _Notices(NamedTuple):
    """The lines that tell the user what became of their words, in one language."""

    kept: str
    more: str
    waits: str
    forgot: str
    made_private: str


_ENGLISH = _Notices(
    'graphmem kept "{}"{}.{} To take it back, say "don\'t save that" next.',
    " and {} more",
    " A proposal waits in `graphmem review`.",
    "graphmem forgot that.",
    "graphmem made that private.",
)
_CHINESE = _Notices(
    "graphmem 记下了“{}”{}。{}要撤回，请接着说“刚才那条别记”。",
    "和另外 {} 条",
    "有一条提议在 `graphmem review` 等待审核。",
    "graphmem 已忘掉那一条。",
    "graphmem 已把那一条设为私密。",
)


class _TakenBack(BaseModel):
    count: int


def listen(ctx: Context, turn: Turn) -> Listened:
    """Keep what a turn surely tells, log what it may tell, and write the line that tells the user."""
    heard = turn.heard
    if not (heard.sure or heard.unsure or heard.unsaved or heard.of_last_turn):
        return Listened()
    # Nobody chose to keep these, so they are written as a writer's even if the token is an owner's.
    ctx = replace(ctx, caller=replace(ctx.caller, role="writer"))
    before = _exchange_before(ctx, turn.node)
    wording = _CHINESE if CHINESE.search(turn.node.text) else _ENGLISH
    if heard.unsaved:  # the agent may have remembered some of this very turn
        withdrawn = before if before and heard.of_last_turn else [turn.node]
        return Listened(notice=wording.forgot if _take_back(ctx, withdrawn, forget=True) else None)
    if before and heard.of_last_turn == "secret":
        return Listened(notice=wording.made_private if _take_back(ctx, before, forget=False) else None)

    if before and ctx.gate.listener.hear(before[0].text).announces_text:
        return Listened()

    hearing, unsure = hearing_of(ctx, turn.node), []
    kept: list[tuple[str, Remembered]] = []
    for n, told in enumerate([*heard.sure, *heard.unsure]):
        if turn.mask(told.text) != mask_secrets(told.text):  # it holds a secret's bare copy, which the gate cannot see
            continue
        scope = _scope(ctx, turn, told)
        context = _what_it_is_about(ctx, told.text, before) if told.needs_context else ""
        text = f'{told.text} (in reply to: "{context}")' if context else told.text
        text = text if told.kind in RULES else with_dates(text, turn.node.created_at.astimezone().date())
        stands_alone = context or told.asked or not told.needs_context
        if stands_alone and _is_to_keep(ctx, told, hearing, is_sure=told in heard.sure):
            kept.append((told.text, _keep(ctx.step(f"told {n}", Remembered), told, text, scope, hearing)))
        elif (text := mask_secrets(text)) and MASK not in text:
            where = ctx.caller.scope(scope) if scope else default_scope(ctx.caller, "knowledge", text)
            gate_log.log_decision(ctx, doubted(), "refused", where, text=text, about=turn.node.id)
            unsure.append(text)
    return Listened(remembered=[each for _, each in kept], unsure=unsure, notice=_notice(kept, wording))


def _scope(ctx: Context, turn: Turn, told: Told) -> str | None:
    """Return the scope that the turn calls for, or None to leave that to the gate."""
    if turn.private and not (turn.shares_manner and told.kind == "manner"):
        return "private"
    # All that is told beside a private matter stays with it, since "the release is on 9 March" may be more of that.
    if told.is_personal or ctx.gate.listener.is_sensitive(own_words(turn.node.text)):
        return "personal"
    return ctx.caller.project if told.kind in ("project", "rule", "correction") and not told.asked else None


def _is_to_keep(ctx: Context, told: Told, hearing: Hearing, *, is_sure: bool) -> bool:
    """Say whether to keep words without the agent's help.

    A doubtful fact is kept if it is on the matter of a known statement, since dropping a change would leave that as
    the truth. A doubtful rule is kept as something that the user said, unless that might stand against the owner's.
    """
    if told.kind in RULES:
        is_own = hearing.voice != Voice.RELAYED
        return is_sure and (told.steers or (is_own and not owners_on_subject(ctx, told.text, SHARED)))
    near = [] if is_sure else nearby(ctx, told.text, SHARED, also=ctx.caller.scopes, wanted=is_statement)
    return is_sure or any(each.nearness >= _SAME_MATTER for each in near)


def _keep(ctx: Context, told: Told, text: str, scope: str | None, hearing: Hearing) -> Remembered:
    """Offer one of the user's statements to the gate, as a rule or as knowledge.

    The gate places what the user asked to keep, unless it is a fact among other words: as a rule, that would wait.
    """
    is_open = told.asked and (told.steers or hearing.voice == Voice.ALONE)
    layer: NamedLayer = None if is_open else "rule" if told.steers else "knowledge"
    reason: Reason = "user_asked" if told.asked else "changes_behavior" if told.steers else "stable_fact"
    return keep_statement(ctx, text, [reason], at=hearing.turn.created_at, layer=layer, scope=scope, hearing=hearing)


def _notice(kept: Sequence[tuple[str, Remembered]], wording: _Notices) -> str | None:
    """Write the line that says what is new, and how to take it back."""
    if not (new := [text for text, each in kept if each.status in ("created", "proposed")]):
        return None
    first = one_line("".join(each for each in new[0] if each.isprintable() or each.isspace()))
    shown = first if len(first) <= _LONGEST_SHOWN else f"{first[:_LONGEST_SHOWN]}…"
    more = wording.more.format(len(new) - 1) * (len(new) > 1)
    waits = wording.waits * any(each.status == "proposed" for _, each in kept)
    return wording.kept.format(shown, more, waits)


def _exchange_before(ctx: Context, turn: Node[MessageProps]) -> list[Node[MessageProps]]:
    """Return the user's turn before this one, and then the last calls and answers that followed it."""
    place, session = turn.props["place"], {"session": turn.props["session"]}
    found: dict[int, Node[MessageProps]] = {}
    for props in (session, {**session, "role": "user"}):  # a long run of calls may hide the user's turn
        which = Filter(kinds=[MESSAGE], scopes=[turn.scope], props=props)
        latest = ctx.find(which, order="seq", descending=True, limit=_TURNS_READ)
        found |= {each.props["place"]: each for each in latest}
    start = max((n for n, each in found.items() if n < place and each.props["role"] == "user"), default=place)
    return [found[n] for n in sorted(found) if start <= n < place]


def _what_it_is_about(ctx: Context, text: str, before: Sequence[Node[MessageProps]]) -> str:
    """Find the sentence or command of the exchange before that is nearest to a text, if any may be repeated."""
    if not before or any(FORGOTTEN_WITH in each.props for each in before) or wrote_privately(ctx, since=before[0]):
        return ""
    if is_confidential(before[0].text) or ctx.gate.listener.hear(before[0].text).unsaved:
        return ""
    # A failed call holds a tool's output, which is nobody's word.
    spoken = [split_sentences(own_words(each.text)) for each in before if not each.props.get("failed")][-_CANDIDATES:]
    candidates = [each for sentences in spoken for each in sentences[-_CANDIDATES:] if each != SUCCEEDED]
    candidates = [each for each in candidates if len(each) <= _LONGEST_CONTEXT and MASK not in each]
    pairs = _pairs(text)
    scores = {each: jaccard(pairs, _pairs(each)) for each in candidates}
    if (embedder := ctx.index.embedder) and candidates:
        for each, cosine in zip(candidates, embedder.embed(candidates) @ embedder.embed([text])[0], strict=True):
            scores[each] += embedder.closeness(float(cosine))
    best = max(scores, key=scores.__getitem__, default="")
    is_near = best and scores[best] >= (_NEAR if embedder else _NEAR_BY_SPELLING)
    return best if is_near and not ctx.gate.listener.tells_of_life(best) else ""


def _pairs(text: str) -> set[str]:
    """Return a text's pairs of letters, by which `pnpm` is near `npm install`."""
    folded = fold(text)
    return {pair for n in range(len(folded) - 1) if (pair := folded[n : n + 2]).isalnum()}


def _take_back(ctx: Context, exchange: Sequence[Node[MessageProps]], *, forget: bool) -> int:
    """Forget, or make private, what the caller kept of an exchange, and take it out of the handoff. Count those."""
    turn, own = exchange[0], ctx.caller.own_scope

    def is_from_it(node: Node) -> bool:
        if not is_statement(node) or node.authors != [ctx.caller.name] or node.created_at < turn.created_at:
            return False
        return node.props.get("turn") == turn.id if "turn" in node.props else Wording(node).is_hinted_in(turn.text)

    def plan(draft: Draft) -> _TakenBack:
        since = Filter(kinds=[PAGE, RULE], statuses=[Status.ACTIVE, Status.PROPOSED], seq_after=turn.seq - 1)
        kept = [node for node in ctx.find(since) if is_from_it(node) and (forget or not is_agents_own(node.scope))]
        for node in kept:
            status = Status.ACTIVE if node.active and not forget else Status.DELETED
            key = f"{node.key}-{digest(node.id)[:4]}" if not is_agents_own(node.scope) else node.key
            draft.save(replace(node, scope=own, key=key, status=status), was=node, consented=True)
        notes = [note for note in handoffs.all_notes(draft) if ctx.caller.may_use(note.scope)]
        handoffs.strike_lines(draft, notes, handoffs.quoting(draft.store, [], exchange))
        return _TakenBack(count=len(kept))

    ctx.store.erase(about=[turn.id])  # what waited in the gate's log
    return ctx.step("take back", _TakenBack).commit(plan).count
