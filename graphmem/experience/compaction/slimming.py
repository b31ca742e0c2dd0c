"""Remove from long-term memory what genes and crystals already say to all of its readers."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import chain, groupby, pairwise

from graphmem.core.context import Context
from graphmem.core.history import open_versions
from graphmem.experience.compaction.day_summary import COMPACT
from graphmem.experience.compaction.redundancy import Saying, sayings_of, says, telltales
from graphmem.experience.compaction.removals import Removal, is_spared, is_tied
from graphmem.experience.compaction.repeats import holders, is_statement
from graphmem.genes.model import GENE, ROUTE
from graphmem.model.nodes import CHANGE, PROPOSAL, Node, Status
from graphmem.model.scopes import narrowness, reach
from graphmem.pages.documents import rewritten
from graphmem.pages.model import CRYSTAL, DOCUMENTS, PAGE
from graphmem.recall.brief import brief_of
from graphmem.statements.model import IDENTITY, PROFILE, RULE
from graphmem.store.port import Filter, Store
from graphmem.text.generated import split_generated
from graphmem.text.passages import Passage, read_passages
from graphmem.text.tokens import count_tokens

_NAMES = ("long-term-memory", "长期记忆")
_KEPT_SECTION = re.compile(
    r"\b(?:index|projects|milestones?|timeline|preferences?|profile|apis?|config\w*|settings|daily)\b"
    r"|索引|项目档案|里程碑|时间线|偏好|喜好|画像|配置|每日|(?<![a-z])api(?![a-z])",
    re.I,
)
_KEPT_ANYWHERE = re.compile(
    r"\b(?:prefer\w*|likes|dislikes|milestones?)\b|偏好|喜欢|里程碑|(?<![a-z])api(?![a-z])|https?://|\d{4}[-/年]\d\d?",
    re.I,
)
_TITLE = re.compile(r"\bmemory\b|记忆", re.I)
_TO_DO_OR_LINK = re.compile(r"[\s>]*+(?:[-*+]|\d++[.)])?[\s*]*+\[")
_NUMBERED = re.compile(r"\s*+\d++[.)、]")
_REFERS_BACK = re.compile(
    r"\W*+(?:(?:it|its|they|this|that|these|but|except\w*|unless|however|otherwise|then|because|why)\b"
    r"|它|这|但|不过|除非|例外|否则|然后|因为|原因)",
    re.I,
)


def is_long_term_memory(page: Node) -> bool:
    """A vault's note on memory is not."""
    named = posixpath.basename(page.props["path"]) == "MEMORY.md" if "path" in page.props else page.key == "memory"
    return page.kind == PAGE and (named or page.props["type"] == "memory" or page.key.endswith(_NAMES))


def is_kept(text: str) -> bool:
    """A preference, a milestone or how to reach an API stays, whoever else says it."""
    return bool(_KEPT_ANYWHERE.search(text))


def movable(text: str) -> dict[Passage, Saying]:
    """The passages that could go, if something else says them."""
    return _movable(read_passages(text), split_generated(text)[1])


def slimmed(text: str, is_said: Callable[[Passage, Saying], bool]) -> tuple[str, list[Passage]]:
    """The text without what is said elsewhere and the headings left empty; and those passages."""
    passages = read_passages(text)
    going = {each for each, saying in _movable(passages, split_generated(text)[1]).items() if is_said(each, saying)}
    while needed := going & _needed(passages, going):
        going -= needed
    emptied = {above for each in going for above in (*each.trail, *each.leads) if not _is_title(above, passages)}
    emptied -= {above for each in passages if each not in going | emptied for above in (*each.trail, *each.leads)}
    labels = {each for each in emptied if each.is_label}
    return _without(text, going | labels), [each for each in passages if each in going]


def put_back(text: str, before: str, after: str, is_wanted: Callable[[Saying], bool]) -> tuple[str, list[Passage]]:
    """Give a text the wanted ones among the passages that left it between two earlier versions, and name those."""
    present = {each.text for version in (text, after) for each in read_passages(version)}
    slim, missing = slimmed(before, lambda passage, _: passage.text not in present)
    full, unwanted = slimmed(before, lambda passage, saying: passage.text not in present and not is_wanted(saying))
    lines, base, fuller = (each.split("\n") for each in (text, slim, full))
    blocks = SequenceMatcher(None, base, lines, autojunk=False).get_matching_blocks()
    places = {old + n: new + n for old, new, size in blocks for n in range(size)}
    for step, start, _, first, last in reversed(SequenceMatcher(None, base, fuller, autojunk=False).get_opcodes()):
        if step in ("insert", "replace"):  # after the nearest line above it that is still there
            place = next((places[above] + 1 for above in reversed(range(start)) if above in places), 0)
            lines[place:place] = fuller[first:last]
    return "\n".join(lines), [each for each in missing if each.lines not in [other.lines for other in unwanted]]


def _movable(passages: Sequence[Passage], generated: str) -> dict[Passage, Saying]:
    found = {}
    for passage in passages:
        if passage.form in ("text", "item") and not passage.is_label and passage.text not in generated:
            trail = tuple(each for each in passage.trail if not _is_title(each, passages))
            saying = Saying.of(replace(passage, trail=trail))
            in_kept_section = any(map(_KEPT_SECTION.search, saying.context))
            if not (in_kept_section or is_kept(passage.text) or _TO_DO_OR_LINK.match(passage.text)):
                found[passage] = saying
    return found


def _is_title(heading: Passage, passages: Sequence[Passage]) -> bool:
    return heading is next((each for each in passages if each.form == "heading"), None) and (
        heading.text.startswith("# ") and bool(_TITLE.search(heading.text))
    )


def _needed(passages: Sequence[Passage], going: Collection[Passage]) -> set[Passage]:
    """What stays must still make sense: it keeps what it hangs from or refers to, and the rest of its steps."""
    needed = {lead for each in passages if _stays([each], going) for lead in each.leads}
    for pair in pairwise(passages):
        belong_together = "code" in (each.form for each in pair) or _REFERS_BACK.match(pair[1].words)
        if belong_together and all(each.form != "heading" for each in pair) and _stays(pair, going):
            needed.update(pair)
    for numbered, run in groupby(passages, _is_step):
        steps = list(run)
        if numbered and _stays(steps, going):
            needed.update(steps)
    return needed


def _stays(passages: Sequence[Passage], going: Collection[Passage]) -> bool:
    return any(each not in going and not each.is_label for each in passages)


def _is_step(passage: Passage) -> bool:
    return any(_NUMBERED.match(each.text) for each in (*passage.leads, passage))


def _without(text: str, going: Collection[Passage]) -> str:
    numbers = {number for passage in going for number in passage.lines}
    kept: list[str] = []
    for number, line in enumerate(text.split("\n"), 1):
        if number - 1 in numbers and not line.strip() and not (kept and kept[-1].strip()):
            numbers.add(number)  # the blank line that set it apart
        if number not in numbers:
            kept.append(line)
    return "\n".join(kept)


_EVIDENCE = re.compile(r"^It worked in: .*", re.M)  # promotion adds it, and its proposal keeps it
_IN_THE_BRIEF = (IDENTITY, PROFILE, RULE, ROUTE, GENE)


def candidates(store: Store, new: Sequence[Node]) -> list[Node]:
    """Of long-term memory, what is new itself and what a new gene or crystal may say."""
    found = list(new)
    sources = [node.id for node in new if node.kind in (GENE, CRYSTAL) and _may_speak(node)]
    for source in store.find(Filter(ids=sources)) if sources else ():
        groups = [group for saying in sayings_of(source) for group in telltales(saying.text)]
        found += [*holders(store, PAGE, groups), *holders(store, RULE, groups)]
    return list({node.id: node for node in found if _is_long_term(node)}.values())


def slimmings(ctx: Context, candidate: Node) -> Iterator[Removal]:
    for node in ctx.store.find(Filter(ids=[candidate.id], statuses=[Status.ACTIVE])):
        yield from _passages(ctx, node) if is_long_term_memory(node) else _whole(ctx, node)


def no_longer_said(store: Store, since: int) -> list[Node]:
    """Find what gave way to a gene or crystal that was deleted since that Change, and documents that may have."""
    deleted = Filter(statuses=[Status.DELETED])
    if not (sources := _deleted_sources(store, since)):
        return []
    whole = (store.find(replace(deleted, kinds=[PAGE, RULE], props={"said_by": each.id})) for each in sources)
    pages = store.find(Filter(kinds=[PAGE], statuses=[Status.ACTIVE]), whole=False)
    untouched = [node for node in chain(*whole) if node.version == node.props["slimmed_in"]]
    return [*untouched, *filter(is_long_term_memory, pages)]


def restorings(since: int, ctx: Context, node: Node) -> Iterator[Removal]:
    why = "what said it has been deleted"
    if not node.active:
        props = {name: value for name, value in node.props.items() if name not in ("said_by", "slimmed_in")}
        yield Removal("restored", node, replace(node, status=Status.ACTIVE, props=props), why)
        return
    sources = [each for each in _deleted_sources(ctx.store, since) if each.scope in reach(node.scope)]
    been = [each.node for each in open_versions(ctx.store, node).values()]
    text, passages = been[-1].text, list[str]()
    for before, after in reversed(list(pairwise(been))):
        if len(after.text) < len(before.text) and _was_slimmed(ctx.store, after):
            text, back = put_back(text, before.text, after.text, lambda it: any(says(s, it) for s in sources))
            passages += [each.text for each in back]
    if passages:
        yield Removal("restored", been[-1], rewritten(ctx, been[-1], text), why, passages=passages)


def _deleted_sources(store: Store, since: int) -> list[Node]:
    return store.find(Filter(kinds=[GENE, CRYSTAL], statuses=[Status.DELETED], seq_after=since))


def _was_slimmed(store: Store, version: Node) -> bool:
    """Tell the work of the compaction, or of its accepted proposal, from an edit that someone meant."""
    (change,) = store.find(Filter(kinds=[CHANGE], seq_after=version.seq - 1), order="seq", limit=1, whole=False)
    accepted = Filter(kinds=[PROPOSAL], props={"removes": version.id, "verdict": "accept"})
    return change.name == COMPACT or any(each.seq == version.seq for each in store.find(accepted, whole=False))


def _is_long_term(node: Node) -> bool:
    if node.kind == RULE:
        return not node.props.get("pinned") and "expires_at" not in node.props
    if node.kind != PAGE or node.props.get("generated"):
        return False
    return is_statement(node) or node.props["type"] == "strategy" or is_long_term_memory(node)


def _whole(ctx: Context, node: Node) -> Iterator[Removal]:
    """A rule gives way only to what the brief holds: a gene's strategy, and not its warnings."""
    is_rule, sayings = node.kind == RULE, _sayings(node)
    if not sayings or is_kept("\n".join(each.text for each in sayings)):
        return
    for source in _sources(ctx.store, node, sayings, genes_only=is_rule or not is_statement(node)):
        if all(says(source, saying, warnings=not is_rule) for saying in sayings):
            if is_tied(ctx.store, node) or is_spared(ctx.store, node) or (is_rule and not _briefs_fit(ctx, node)):
                return
            props = {**node.props, "said_by": source.id, "slimmed_in": node.version + 1}
            yield Removal("slimmed", node, replace(node, status=Status.DELETED, props=props), _why([source]), [source])
            return


def _sayings(node: Node) -> list[Saying]:
    if is_statement(node):
        return [Saying(node.text)]
    said = read_passages(_EVIDENCE.sub("", node.text))
    passages = [each for each in said if each.form != "markup" and not each.is_label]
    untitled = (
        replace(each, trail=tuple(above for above in each.trail if above.plain != node.name)) for each in passages
    )
    return list(map(Saying.of, untitled))


def _passages(ctx: Context, page: Node) -> Iterator[Removal]:
    sources = _sources(ctx.store, page, list(movable(page.text).values()))
    said_by: dict[Passage, Node] = {}

    def is_said(passage: Passage, saying: Saying) -> bool:
        source = next((each for each in sources if says(each, saying)), None)
        if source and not is_spared(ctx.store, page, passage.text):
            said_by[passage] = source
        return passage in said_by

    text, going = slimmed(page.text, is_said)
    if going:
        grounds = list({said_by[each].id: said_by[each] for each in going}.values())
        after = rewritten(ctx, page, text)
        yield Removal("slimmed", page, after, _why(grounds), grounds, [each.text for each in going])


def _sources(store: Store, node: Node, sayings: Sequence[Saying], *, genes_only: bool = False) -> Sequence[Node]:
    """The genes and crystals that may say these, and that every reader of the node sees."""
    active = Filter(scopes=reach(node.scope), statuses=[Status.ACTIVE])
    found = store.find(replace(active, kinds=[GENE]))
    groups = [] if genes_only else [group for saying in sayings for group in telltales(saying.text)]
    ids = [crystal.id for crystal in holders(store, CRYSTAL, groups) if _may_speak(crystal)]
    found += store.find(replace(active, ids=ids)) if ids else []
    keys = {source.key for source in found}
    namesakes = store.find(Filter(kinds=[GENE, *DOCUMENTS], keys=keys, statuses=[Status.ACTIVE]), whole=False)
    return [source for source in found if not any(_hides(other, source, node.scope) for other in namesakes)]


def _may_speak(source: Node) -> bool:
    return not source.props.get("stale") and not source.props.get("generated")


def _hides(other: Node, source: Node, scope: str) -> bool:
    """From some reader of this scope. A call has one project, one machine and one agent in play."""
    is_namesake = (other.key, other.kind == GENE) == (source.key, source.kind == GENE)
    meets = other.scope == scope or narrowness(other.scope) != narrowness(scope)
    return is_namesake and meets and narrowness(other.scope) > narrowness(source.scope)


def _briefs_fit(ctx: Context, rule: Node) -> bool:
    """Genes are the first to leave a full brief, so even the fullest that any reader can have must hold them all."""
    by_scope = defaultdict(list)
    for node in ctx.store.find(Filter(kinds=_IN_THE_BRIEF, statuses=[Status.ACTIVE, Status.PROPOSED])):
        by_scope[node.scope].append(node)
    fullest: dict[int, int] = defaultdict(int)
    for scope, nodes in by_scope.items():
        if scope == rule.scope or narrowness(scope) != narrowness(rule.scope):
            fullest[narrowness(scope)] = max(fullest[narrowness(scope)], count_tokens(brief_of(nodes)))
    return sum(fullest.values()) <= ctx.settings.brief_tokens


def _why(sources: Sequence[Node]) -> str:
    names = [f"the {each.kind} {each.name if each.kind == GENE else each.key}" for each in sources]
    return f"said by {', '.join(names[:3])}" + (f" and {len(names) - 3} more" if len(names) > 3 else "")
