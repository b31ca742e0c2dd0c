"""Chooses the guidelines for a prompt or a tool call, and the rules and preferences that a call should bring back."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import compress, takewhile

import numpy as np
from pathspec import GitIgnoreSpec
from rapidfuzz import process
from rapidfuzz.distance import OSA

from graphmem.core.context import Context
from graphmem.language.work import CODE, OCCASIONS, kinds_done_by, kinds_spoken_of
from graphmem.model.nodes import Node, Status
from graphmem.pages.model import GUIDELINE, GuidelineProps
from graphmem.recall import session_state, sources
from graphmem.recall.brief import Loaded, Opening, in_force, outline
from graphmem.recall.guideline_model import Column, Guidelines, Work
from graphmem.recall.items import item_of
from graphmem.recall.replies import Item
from graphmem.recall.request import GUIDELINE_CANDIDATES, Request
from graphmem.recall.statements import with_updates
from graphmem.search.seeds import find_seeds
from graphmem.statements.model import RULE
from graphmem.store.port import Filter
from graphmem.text.commands.shell import Command, commands_in
from graphmem.text.mentions import rarity, spoken
from graphmem.text.tokens import clip, count_tokens
from graphmem.text.tool_log import only_reads
from graphmem.text.words import commonness

# A guideline is worth its chance of being needed for each 100 of its tokens, and comes if that reaches a bar.
_FOR_CALL, _FOR_PROMPT = (0.0028, 0.02), (0.009, 0.05)  # the bar, and a share of the best below which it does not go
_RISE = 18  # how many times higher it is once a session has had all guidelines
_ALL_TOKENS = 2000, 10_000  # the least and the most that count as all
_UNRELATED_TO_RELATED = 0.18, 0.4  # the evidence of the guideline that a prompt finds best
_LEAST_TRUST = 0.3  # in the search for a prompt of everyday words
_OVERHEAD = 30  # tokens of a packet's frame, and about what a guideline's heading and place in it cost
_MOST_CHOSEN = 40
_REMINDER = 10  # tokens of a line that are enough to tell which it is

_MOST_COMMANDS = 20
_MOST_RULES = 3
_LONGEST_TEXT = 2000  # characters
_FILING = ("mkdir", "cp", "mv", "rm", "chmod", "curl", "tar")  # whose words are names, and no subcommands
_WRITERS = ("edit", "multiedit", "write", "notebookedit", "delete", ">", "sed", "tee", "touch")
_SUBCOMMAND = re.compile(r"[a-z][\w:-]*")
_MAY_BE_MISSPELT = re.compile(r"\b[a-z]{4,20}\b", re.ASCII)


class Call:
    """Holds what a tool call works on: its commands without their arguments, its files, and its kinds of work."""

    def __init__(self, action: str, purpose: str, files: Sequence[str], content: str) -> None:
        parsed = () if files else commands_in(action)[:_MOST_COMMANDS]
        acting = [each for each in parsed if not only_reads(" ".join(each.words))]
        written = (each.words[-1] for each in acting if each.program in _WRITERS)
        self.files = [path.replace("\\", "/") for path in (*files, *written) if not path.startswith("/dev/")]
        running = [each for each in acting if each.program not in _WRITERS]
        self.commands = list(map(_without_arguments, running))
        self.kinds = kinds_done_by([*self.commands, *(" ".join(each.runner[:1]) for each in running)], self.files)
        said = [" ".join(word for word in each.words if " " not in word)[:200] for each in running]  # but no messages
        said += [re.sub(r"[\W_]+", " ", each) for each in self.files]
        self.text = "\n".join([purpose, *said]).strip()[:_LONGEST_TEXT] if said else ""
        content = content or action.partition(" ")[2] * (running != acting)  # such as what `sed` puts in
        self.words = "\n".join([self.text, *self.files, content])[: 2 * _LONGEST_TEXT]


def _without_arguments(command: Command) -> str:
    """Reduce a command to its program and up to two subcommands: `git commit`, `pnpm test`."""
    words = () if command.program in _FILING else command.words[1:6]
    return " ".join([command.program, *[word for word in words if _SUBCOMMAND.fullmatch(word)][:2]])


def _all(ctx: Context) -> Guidelines | None:
    """Return the guidelines in the caller's scopes, if there are any."""

    def read() -> Guidelines | None:
        nodes = ctx.find(Filter(kinds=[GUIDELINE], statuses=[Status.ACTIVE]))
        return Guidelines(ctx, sorted(nodes, key=lambda node: (node.name, node.text))) if nodes else None

    return ctx.memo.of(ctx.store.head(), [GUIDELINE], ("guidelines", ctx.caller.scopes), read)


def for_prompt(request: Request) -> list[Item]:
    """Find the guidelines for a task. The less it has to do with any of them, the lower are the chances of all."""
    if not (known := _all(request.ctx)):
        return []
    text = _respelt(request.text[:_LONGEST_TEXT], known)
    work = Work(text, kinds_spoken_of(text) - {CODE}, request.seeds(GUIDELINE), is_prompt=True)
    # All the words of "run it" or "fix #12" are in many a guideline, which shows nothing.
    best = max(rarity(re.sub(r"\d", "", text)), _LEAST_TRUST) * max((each.evidence for each in work.seeds), default=0)
    is_named = known.by_kind.keys() & work.kinds or text != request.text[:_LONGEST_TEXT]
    if not (relevance := 1 if is_named else np.interp(best, _UNRELATED_TO_RELATED, (0, 1))):
        return []
    return _chosen(request.ctx, request.session_id, known, work, relevance * known.chances(work))


def for_call(ctx: Context, call: Call, session_id: str) -> list[Item]:
    """Find the guidelines for a call: all that are for its files, and the likely ones of those that are for any."""
    known = _all(ctx) if call.text else None
    if not (known and (call.kinds or call.files or any(map(known.names, call.commands)))):
        return []
    seeds = find_seeds(ctx.index, call.text, [GUIDELINE], ctx.caller.scopes, limit=GUIDELINE_CANDIDATES)
    chances = known.chances(work := Work(call.words, call.kinds, seeds[GUIDELINE]))
    for row, node in enumerate(known.nodes):
        if globs := node.listed("paths"):
            chances[row] = _covers(tuple(globs), call.files)
    return _chosen(ctx, session_id, known, work, chances)


def _chosen(ctx: Context, session_id: str | None, known: Guidelines, work: Work, chances: Column) -> list[Item]:
    """Make the items for the guidelines that are worth their tokens, the best first.

    The bar rises with the share of all guidelines that the session has had, so that doubtful ones do not add up to more
    than the file that they came from.
    """
    given = (session_id and session_state.given(ctx, session_id)) or {}
    had = np.array([Item.key_of(node.id, "guideline") in given for node in known.nodes])
    spent = min(known.tokens[had].sum() / np.clip(known.tokens.sum(), *_ALL_TOKENS), 1)
    worth, asked = 100 * chances / (known.tokens + _OVERHEAD), known.terms_of(work)
    bar, share = _FOR_PROMPT if work.is_prompt else _FOR_CALL
    bar *= 1 + _RISE * spent**2
    bar = max(bar, share * worth.max(where=chances < 1, initial=0))

    def item(row: int) -> Item:
        words = ", ".join([term for term in asked if row in known.by_term[term]][:6])
        why = f"chance: {chances[row]:.3f}" + f"; words: {words}" * bool(words)
        return _item(known.nodes[row], min(worth[row], 1) ** 0.25, why if chances[row] < 1 else "it is for this file")

    likely = np.argsort(-worth, kind="stable")[: np.count_nonzero(worth >= bar)]
    rows = list(dict.fromkeys([*np.flatnonzero(chances == 1), *likely]))
    new = [row for row in rows if not had[row]][: _MOST_CHOSEN + np.count_nonzero(chances == 1)]
    in_use = [row for row in rows if had[row]][:_MOST_CHOSEN]  # they are in play, though they are not given again
    opening, earlier = Opening.of(ctx, session_id), (_item(node, 0, "") for node in compress(known.nodes, had))
    items = unsaid(map(item, new), outline(ctx).rendered, opening.loaded if opening else Loaded(), earlier)
    surplus = (worth / bar - 1) * (known.tokens + _OVERHEAD)
    is_worth_a_frame = sum(surplus[known.rows[each.id]] for each in items) >= _OVERHEAD or chances.max() == 1
    return sorted([*(items if is_worth_a_frame else ()), *map(item, in_use)], key=lambda item: -item.score)


def unsaid(items: Iterable[Item], brief: str, loaded: Loaded, earlier: Iterable[Item] = ()) -> list[Item]:
    """Drop the lines that the brief, the host's files or an earlier guideline under the same heading have said.

    A line that leads to a new one is only shortened, since it may be its condition. A guideline with nothing new goes.
    """
    briefed, given = spoken(brief), {(each.title, line) for each in earlier for line in each.text.split("\n")}

    def is_held(title: str, line: str) -> bool:
        return (title, line) in given or spoken(line.lstrip("0123456789. ")) in briefed or line in loaded

    kept = []
    for item in {(each.title, each.text): each for each in items}.values():
        held = {line: is_held(item.title, line) for line in item.text.split("\n")}
        if not all(held.values()):
            leads = list(takewhile(held.get, lines := item.text.split("\n")))
            reminders = (f"{clip(line, _REMINDER)}…" if count_tokens(line) > 2 * _REMINDER else line for line in leads)
            rest = (line for line in lines[len(leads) :] if not held[line] or count_tokens(line) <= _REMINDER)
            kept.append(item.model_copy(update={"text": "\n".join([*reminders, *rest])}))
    return kept


def rules_for(ctx: Context, call: Call, loaded: Loaded) -> list[Item]:
    """Find the rules and the stated preferences about an occasion such as a commit, though the brief may hold them.

    A rule that stands in the host's own files comes again only if it names the very command.
    """
    if not (occasions := call.kinds & OCCASIONS):
        return []
    request, why = Request(ctx, " ".join([*sorted(occasions), *call.commands]), 0, None), ["it is about this call"]

    def concerns(text: str) -> bool:
        return bool(occasions & kinds_spoken_of(text))

    def is_due(text: str) -> bool:
        return text not in loaded or any(" ".join(command.split()[:2]) in text for command in call.commands)

    due = (rule for rule in in_force(ctx, RULE) if concerns(rule.text) and is_due(rule.text))
    rules = [sources.statement(request, rule, 1, why) for rule in due]
    rules.sort(key=lambda item: item.date, reverse=True)
    told = [item for item in sources.knowledge(request) if item.source.startswith("facts/") and concerns(item.text)]
    return with_updates(request, [*rules[:_MOST_RULES], *told[:_MOST_RULES]])


def without_wholes(request: Request, items: Sequence[Item]) -> list[Item]:
    """Drop the quotations of crystals that are cut into guidelines, and in a session also the offers to load them."""
    cut = {node.props["page"] for node in known.nodes} if (known := _all(request.ctx)) else set()
    return [item for item in items if item.id not in cut or (item.section == "document" and not request.session_id)]


def with_ids(ctx: Context, ids: Iterable[str]) -> list[Item]:
    """Make the items for those of these ids that are guidelines, in their order."""
    known = _all(ctx)
    return [_item(known.nodes[known.rows[each]], 1, "it was in use") for each in ids if known and each in known.rows]


def _item(node: Node[GuidelineProps], score: float, why: str) -> Item:
    """Make the item for a guideline. One that is only for certain files says which."""
    slug, date, paths = node.props["slug"], node.created_at, ", ".join(node.listed("paths")[:5])
    item = item_of(node, "skill", "guideline", node.text, source=slug, date=date, score=score, why=why)
    item.title += f", in {paths}" if paths else ""
    return item


def _covers(globs: tuple[str, ...], files: Sequence[str]) -> bool:
    return any(_spec(globs).match_file(file) for file in files if not re.match(r"/|\w:", file))


@lru_cache(maxsize=1024)
def _spec(globs: tuple[str, ...]) -> GitIgnoreSpec:
    with suppress(ValueError, re.error):
        return GitIgnoreSpec.from_lines(globs)
    return GitIgnoreSpec.from_lines([])


def _respelt(text: str, known: Guidelines) -> str:
    """Mend each unknown word that is one slip from a word of the guidelines, as `pnmp` is from `pnpm`."""
    if not (rare := {word for word in _MAY_BE_MISSPELT.findall(text) if commonness(word) < 3}):
        return text
    words = sorted({word for node in known.nodes for word in _MAY_BE_MISSPELT.findall(node.text.lower())})
    nearest = {word: process.extractOne(word, words, scorer=OSA.distance, score_cutoff=1) for word in sorted(rare)[:20]}
    return _MAY_BE_MISSPELT.sub(lambda word: found[0] if (found := nearest.get(word[0])) else word[0], text)
