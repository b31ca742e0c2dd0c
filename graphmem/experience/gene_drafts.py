"""Drafts a gene from a strategy, and offers a failed task's warnings to the gene that serves such tasks."""

import re
from collections.abc import Iterator, Sequence

from pydantic import BaseModel

from graphmem.core.context import Context
from graphmem.core.draft import Draft
from graphmem.genes.model import GENE, Gene
from graphmem.language.comparison import compare
from graphmem.language.prohibitions import is_only_a_warning
from graphmem.model.nodes import PROPOSAL, Node, ProposalProps, Status, digest
from graphmem.model.relations import Relation
from graphmem.model.scopes import is_private
from graphmem.routing.route import route
from graphmem.store.port import Filter
from graphmem.text.form_values import TEXT_LENGTH, distinct
from graphmem.text.mentions import rarity
from graphmem.text.sentences import split_sentences
from graphmem.text.tokens import count_tokens
from graphmem.text.words import CJK, STOP_WORDS, query_terms

_NAME_WORDS = 4
_CHINESE_NAME_LENGTH = 16
_SIGNAL_TOKENS = 10
_MAX_SIGNALS = 8
_MAX_OPEN_PROPOSALS = 3  # of warnings, from one agent
_MAX_WARNINGS = 8  # of one gene, beyond which none is heeded

_CHINESE = re.compile(f"[{CJK}]")
_OCCASION = re.compile(
    r"\b(?:before|after|when|whenever) (?:you |an? |any |every |the )?((?:`[^`]++`|[^,;:.()`])++)"
    r"|(?:^|[，；。])(?:在|当|每次|下次)?([^，；。]{2,20}?)(?:之前|之后|以前|的时候|前|时|后)(?=[，先要必务一不请记])",
    re.IGNORECASE,
)
_OPENING_CONDITION = re.compile(r"^(?:before|after|when|whenever|if|for|in|on|next time)\b[^,]*, ", re.IGNORECASE)
_CLAUSE_END = re.compile(
    r"[,;:(，；：（。]|\.(?: |$)| [—–-] | (?:before|after|when|whenever|because|so|instead|rather|and then) ",
    re.IGNORECASE,
)
_DONT = re.compile(r"\bdo(?: not|n['’]t)\b(?P<forget> forget to)?", re.IGNORECASE)
_PREPOSITION = re.compile(r" (?=(?:to|for|in|on|from|with|of|and|that) )")
_NOT_IN_NAMES = frozenset(
    {*STOP_WORDS, "always", "please", "first", "make", "sure", "remember", "just", "each", "every"}
)
_NOT_IN_CHINESE_NAMES = re.compile(r"^(?:下次|以后|每次|在|当)|一定要|必须|务必|记得|请|(?<=[前时后])要|[\W_]")


def as_gene(text: str, warnings: Sequence[str], tasks: Sequence[str]) -> Gene | None:
    """Draft a gene from a strategy and some tasks that it served. Return None if nothing says when it applies."""
    sentences = split_sentences(text)
    steps = [each for each in sentences if not is_only_a_warning(each)] or sentences
    strategy = text if steps == sentences else ("" if _CHINESE.search(text) else " ").join(steps)
    phrases = (_shortened(phrase.replace("`", "")) for phrase in (*_occasions(text), *tasks))
    signals = distinct([phrase for phrase in phrases if len(query_terms(phrase)) > 1 and rarity(phrase)])
    if not signals or not (name := _name(steps[0])):
        return None
    return Gene(name=name, signals=signals[:_MAX_SIGNALS], strategy=strategy[:TEXT_LENGTH], constraints=list(warnings))


def _occasions(text: str) -> Iterator[str]:
    """Find the phrases that say when a text applies, such as `a release` in `before a release`."""
    return (english or chinese for english, chinese in _OCCASION.findall(text))


def _shortened(phrase: str) -> str:
    """Shorten a phrase to its first clause, cut before a preposition if need be. It is empty if that fails."""
    parts = _PREPOSITION.split(_CLAUSE_END.split(phrase.strip())[0])
    while count_tokens(" ".join(parts)) > _SIGNAL_TOKENS:
        parts.pop()
    short = " ".join(parts).strip(" .!?。！？")
    return short[0].lower() + short[1:] if short.partition(" ")[0].istitle() else short


def _name(sentence: str) -> str:
    """Name a gene after what its sentence says to do, such as `BackUpDatabase` or `迁移前先备份数据库`."""
    if _CHINESE.search(sentence):
        clauses = [_NOT_IN_CHINESE_NAMES.sub("", each) for each in _CLAUSE_END.split(sentence)]
        whole = "".join(clauses[: 2 if clauses[0].endswith(("前", "时", "后", "候")) else 1])
        return whole if len(whole) <= _CHINESE_NAME_LENGTH else re.sub("^.*?[前时后]", "", whole)[:_CHINESE_NAME_LENGTH]
    order = _DONT.sub(lambda found: "" if found["forget"] else "never", _OPENING_CONDITION.sub("", sentence))
    words: list[str] = []
    for part in _PREPOSITION.split(_CLAUSE_END.split(order)[0]):
        if len(words) < 2:
            words += (word for word in re.findall(r"[^\W_]+", part) if word.lower() not in _NOT_IN_NAMES)
    return "".join(word[0].upper() + word[1:] for word in words[:_NAME_WORDS])[:60]


class _Proposed(BaseModel):
    ids: list[str]


def propose_warnings(ctx: Context, task: str, warnings: Sequence[str]) -> list[str]:
    """Propose warnings for the gene that a task routes to, and return the new proposals' ids.

    Each is offered once, and only while few others wait.
    """
    routed = [gene for gene in route.run(ctx, task).genes if not is_private(gene.scope)] if warnings else []

    def plan(draft: Draft) -> _Proposed:
        offered = ctx.find_everywhere(Filter(kinds=[PROPOSAL], props={"type": "warning"}))
        own, ids = [each for each in offered if each.author == ctx.caller.name], list[str]()
        for gene in ctx.find(Filter(ids=[routed[0].id], kinds=[GENE], statuses=[Status.ACTIVE])):
            known = [*gene.props["constraints"], *(each.text for each in own if each.props["gene"] == gene.id)]
            room = min(
                _MAX_OPEN_PROPOSALS - sum(each.active for each in own), _MAX_WARNINGS - len(gene.props["constraints"])
            )
            for warning in warnings:
                if len(ids) < room and not _is_known(ctx, warning, known):
                    ids.append(draft.propose(_proposal(ctx, gene, warning, task), gene).node.id)
                    known.append(warning)
        return _Proposed(ids=ids)

    return ctx.step("warnings", _Proposed).commit(plan).ids if routed else []


def _is_known(ctx: Context, warning: str, known: Sequence[str]) -> bool:
    return any(compare(warning, other, ctx.index.embedder) == Relation.REPEAT for other in known)


def _proposal(ctx: Context, gene: Node, warning: str, task: str) -> Node[ProposalProps]:
    evidence = [f"The lesson of a task that failed: {task}"]
    props: ProposalProps = {"type": "warning", "gene": gene.id, "evidence": evidence}
    key, summary = digest(ctx.caller.name, gene.id, warning), f"add a warning to the gene {gene.name}"
    return Node(kind=PROPOSAL, scope=gene.scope, key=key, name=summary, text=warning, props=props)
