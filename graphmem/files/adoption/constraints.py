"""Find and choose hard constraints, the rules that must hold even when nothing brings them to mind.

Each has two copies, which are kept in step here: its line in the slimmed file, and its passage in a guide.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum

from pydantic import BaseModel

from graphmem.files.adoption import wording
from graphmem.files.adoption.sections import Instructions, Section
from graphmem.gate.secrets import MASK
from graphmem.language.comparison import compare
from graphmem.language.crystal import cues
from graphmem.language.crystal.rules import wording as own_voice
from graphmem.model.nodes import digest
from graphmem.model.relations import Relation
from graphmem.text.markdown import slim_file
from graphmem.text.markdown.passages import Passage, bare_title, plain
from graphmem.text.tokens import count_tokens
from graphmem.text.words import query_terms

_MOST_TOKENS_KEPT_WHOLE = 45  # of a longer passage, or a milder one, only the sentences that bind are kept
_MOST_RULE_TOKENS = 130

_CLAUSE = r"(?:^|[.!:;,(—–→|] *|- |\b(?:and|but|please|you|so) )"
_FORBIDS = re.compile(
    rf"{_CLAUSE}(?:do not|don['’]t|never(?! \w+[^s]s\b))\b|\b(?:must|may|shall) (?:not|never)\b"
    r"|\b(?:forbidden|prohibited|off.limits|not (?:allowed|permitted|recommended))\b"
    r"|禁止|[严嚴]禁|切[勿忌]|[请請]勿|[绝絕决決]不|永不|不(?:要|得(?!不)|准|[许許]|允[许許])"
    r"|(?:^|[，；：])不(?![同仅但过如会是需再涉包支存被太够])",
    re.I,
)
_ABSOLUTE = re.compile(
    rf"{_CLAUSE}(?:always|never(?! \w+[^s]s\b))\b|\b(?:must|mandatory|forbidden|prohibited|under no)\b"
    r"|(?-i:\b(?:DO NOT|ALWAYS|NEVER)\b)"
    r"|禁止|[严嚴]禁|切勿|[绝絕]不|永[不远遠]|不得(?!不)|必[须須]|[务務]必|一律|始[终終]|只[能许許]",
    re.I,
)
_CONSENT = re.compile(
    r"\b(?:(?:ask|confirm|check with)\w* (?:\w+ ){0,3}(?:first|before)"
    r"|without (?:\w+ ){0,2}(?:ask|confirm|approv|permi)\w+"
    r"|(?:with|get|needs?|requires?|wait for) (?:[\w']+ ){0,3}(?:consent|approval|permission|confirmation)"
    r"|(?:unless|only (?:if|when)) (?:\w+ ){0,3}(?:asked|asks|requested|approved|told|instructed)"
    r"|(?:notify|tell|warn) (?:\w+ ){1,2}before)\b"
    r"|(?:用[户戶]|我|明[确確])(?:的|明[确確])?(?:授[权權]|同意|批准|[许許]可)|[确確][认認][后後][再才]|先(?:[询詢]?[问問]|征[求得])|未[经經]"
    r"|(?:需要?|必[须須]|先)(?:向|[与與]|跟|[经經])?(?:用[户戶]|我|人工)?[确確][认認]",
    re.I,
)
_HAZARD = re.compile(
    r"\b(?:delet\w+|rm|trash|destructive|irreversible|wipe|force.push\w*|git push|push\w* (?:to|directly)"
    r"|reset --hard|drop|sudo"
    r"|secrets?|passwords?|credentials?|api.keys?|\.env|2fa"
    r"|private(?!-| (?:method|function|field|helper|member|api))|privacy"
    r"|sensitive|personal data|pii|exfiltrat\w+|leak\w*"
    r"|production|prod|back ?ups?|security|unsafe|untrusted|(?:prompt|sql) injection|payments?|money|migrations?"
    r"|external(?:ly| (?:actions?|content|messages?))|red lines?)\b"
    r"|[删刪]除|清空|覆盖|回收站|不可逆|密[钥鑰码碼]|[凭憑][证證据]|[隐隱]私|敏感(?:信息|数据)|[泄洩][露漏]|生[产產](?:环境|库|数据)|[线線]上"
    r"|[备備]份|安全|推送|付款|支付|[转轉][账帳]|[对對]外|[迁遷]移",
    re.I,
)
_PRECAUTION = re.compile(
    r"\b(?:first(?!,)|before|careful|only (?:if|when|with|after)|always|must|^no)\b"
    r"|先|[务務]必|必[须須]|[谨謹]慎|小心|只能",
    re.I,
)
# An order of work guards against nothing, unless one of its own steps is the hazard.
_HOW_TO = re.compile(r"(?:(?:when|if) [^,]++, |[^，]+?时，)(?P<steps>(?:先|.*\bfirst\b).*(?:再|然后|\bthen\b).*)", re.I)
_SAFETY_HEADING = re.compile(
    r"\b(?:safety|security|boundaries|guardrails|red lines|hard (?:rules|limits|constraints)"
    r"|non-negotiables?|ask first)\b"
    r"|安全|[红紅][线線]|[边邊]界|[铁鐵]律|底[线線]|禁[忌令止]|硬性?[约約]束",
    re.I,
)
_FIRM_HEADING = re.compile(
    r"\b(?:rules|constraints|important|critical|mandatory|always|must)\b|[规規][则則]|[约約]束|重要|必[须須]", re.I
)
_EVERY_TURN = re.compile(
    r"^(?:on |in |at the start of )?every (?:session|turn|reply)\b|\b(?:reply|respond|answer) in (?-i:[A-Z])"
    r"|每次(?:会话|对话|回复)|(?:中|英)文.{0,6}(?:回[答复]|对话|交流)",
    re.I,
)
_ANNOUNCES = re.compile(r"\b(?:these|the following)\b|以下|如下", re.I)
_SHOUTED = re.compile(r"^\W*+(?:\d\. )?((?:NEVER|DO NOT) .{10,200})$", re.M)


class Firmness(IntEnum):
    """How strongly a passage binds, and so how early it gets room in the brief."""

    SOFT = 0
    FIRM = 1  # forbids or obliges in plain words
    ABSOLUTE = 2  # "never", "always", "must", or stands under a heading of rules
    STANDING = 3  # holds in every session or reply, so no task would call for it
    SAFETY = 4  # guards against harm that cannot be taken back


@dataclass(frozen=True)
class Constraint:
    """A passage that may become a hard constraint. `text` is worded so that it can be read alone."""

    section: Section
    passage: Passage
    text: str
    firmness: Firmness


def find_constraints(section: Section) -> Iterator[Constraint]:
    """Yield each rule of a section, with its firmness."""
    settled = section.file.is_slimmed and section.title in slim_file.CONSTRAINTS
    for passage in section.passages:
        if MASK in passage.text or section.file.leaving.intersection(passage.lines):
            continue
        if settled and passage.is_prose:
            yield Constraint(section, passage, passage.words, Firmness.SAFETY)
        elif passage.form == "code":  # as in a sample prompt
            for line in filter(_HAZARD.search, _SHOUTED.findall(passage.text)):
                yield Constraint(section, passage, line, Firmness.SAFETY)
        elif passage.form == "heading":
            title = bare_title(passage.plain)
            if len(query_terms(title)) > 2 and cues.FORBIDS.match(title) and forbids(title):
                yield Constraint(section, passage, passage.words, _of_sentence(title))
        elif passage.is_prose and not passage.is_label and (firmness := _firmness(section, passage)):
            text = _standing_alone(section, passage, firmness)
            if count_tokens(text) <= _MOST_RULE_TOKENS:
                yield Constraint(section, passage, text, firmness)


def choose(candidates: Sequence[Constraint], budget: int, so_far: Mapping[Constraint, str]) -> dict[Constraint, str]:
    """Choose the firmest rules that fit, and every safety rule, each with the text that the brief holds for it.

    A rule stays in each file that states it, since hosts load different files. The brief has it once more.
    """
    chosen, by_words = dict(so_far), defaultdict(list)
    for text in so_far.values():
        by_words[frozenset(query_terms(text))].append(text)
    for each in sorted((each for each in candidates if each not in so_far), key=_priority):
        alike = by_words[frozenset(query_terms(each.text))]
        pinned = next((text for text in alike if compare(plain(each.text), plain(text), None) == Relation.REPEAT), None)
        cost = (count_tokens(each.text) + 2) * (1 if pinned else 2)
        if cost <= budget or each.firmness == Firmness.SAFETY:
            chosen[each], budget = pinned or each.text, budget - cost
            alike.append(chosen[each])
    return chosen


def without(file: Instructions, rules: Collection[str]) -> dict[int, str | None]:
    """Return the edits, by line, that take the sentences of these hard constraints out of a file."""
    lines: dict[int, str | None] = {}
    for section in file.sections if rules else ():
        for rule in (each for each in find_constraints(section) if each.text in rules and each.passage.is_prose):
            passage, stated = rule.passage, plain(rule.text.replace(" — ", " | "))
            said = wording.sentences(passage.words)
            rest = [each for each in said if plain(each).replace(" — ", " | ") not in stated]
            lines |= dict.fromkeys(passage.lines)
            lines[passage.first] = passage.bullet + wording.joined(rest) if rest else None
    return lines


def forbids(sentence: str) -> bool:
    return bool(_FORBIDS.search(own_voice(sentence)))


def _priority(rule: Constraint) -> tuple[int, bool, int]:
    """Return a sort key that puts the firmest rules first, then prohibitions, then the shortest."""
    return -rule.firmness, not forbids(rule.text), count_tokens(rule.text)


def _firmness(section: Section, passage: Passage) -> Firmness:
    heading = section.title
    above = [
        heading,
        *(lead.plain for lead in passage.leads if lead.is_prose and count_tokens(lead.plain) <= 12 and lead.is_label),
    ]
    if wording.asks(passage.plain) or cues.ILLUSTRATION.match(passage.plain) or any(map(wording.is_background, above)):
        return Firmness.SOFT
    said = [each for cell in passage.plain.split(" | ") for each in wording.sentences(cell)]
    firmest = max(map(_of_sentence, said), default=Firmness.SOFT)
    if passage.form == "row" or wording.defines(passage.plain):
        return firmest if firmest == Firmness.SAFETY else Firmness.SOFT
    is_listed, directs = passage.form == "item", firmest or any(map(wording.instructs, said))
    if any(map(_SAFETY_HEADING.search, above)) and (directs or (is_listed and not passage.lead)):
        return Firmness.SAFETY
    if any(map(_EVERY_TURN.search, (heading, passage.plain))) and directs:
        return max(firmest, Firmness.STANDING)
    if is_listed and any(map(wording.is_ban, above)):
        return Firmness.SAFETY if _HAZARD.search(passage.plain) else Firmness.ABSOLUTE
    if any(map(_FIRM_HEADING.search, above)) and directs:
        return max(firmest, Firmness.ABSOLUTE if firmest else Firmness.FIRM)
    return firmest


def _of_sentence(sentence: str) -> Firmness:
    said = own_voice(sentence)
    guards = _FORBIDS.search(said) or (_PRECAUTION.search(said) and wording.instructs(sentence))
    how_to = None if _FORBIDS.search(said) or _ABSOLUTE.search(said) else _HOW_TO.match(sentence)
    if _CONSENT.search(said) or (guards and _HAZARD.search(how_to["steps"] if how_to else sentence)):
        return Firmness.SAFETY
    return Firmness.ABSOLUTE if _ABSOLUTE.search(said) else Firmness.FIRM if _FORBIDS.search(said) else Firmness.SOFT


def _standing_alone(section: Section, passage: Passage, firmness: Firmness) -> str:
    """Word a rule so that it can be read alone, after the heading or lead that it depends on."""
    is_whole = firmness > Firmness.FIRM and count_tokens(passage.words) <= _MOST_TOKENS_KEPT_WHOLE
    text = (passage.words if is_whole else _binding_part(passage.words)).replace(" | ", " — ")
    leads = (
        wording.sentences(lead.plain)[-1].rstrip(":：.。") for lead in passage.leads if lead.is_prose and lead.plain
    )
    context = [lead for lead in leads if _governs(lead) or _says_of_what(lead)]
    heading = section.title
    is_general = _SAFETY_HEADING.search(heading) or _FIRM_HEADING.search(heading) or wording.is_generic(heading)
    if heading and (_governs(heading) or not (context or (is_general and count_tokens(text) > 8))):
        context.insert(0, heading)
    return ("：" if wording.is_chinese(text) else ": ").join([*context, text])


def _governs(lead: str) -> bool:
    """Say whether the text under a lead would mean something else without it."""
    return bool(cues.FORBIDS.search(lead) or _CONSENT.search(lead) or wording.is_condition(lead))


def _says_of_what(lead: str) -> bool:
    return (
        count_tokens(lead) <= _MOST_TOKENS_KEPT_WHOLE / 2
        and not wording.is_generic(lead)
        and not _ANNOUNCES.search(lead)
    )


def _binding_part(words: str) -> str:
    """Return the sentences that bind, with their exceptions and any sentence that they point back to."""
    said = wording.sentences(plain(words))
    levels = list(map(_of_sentence, said))
    binding = {
        n for n, level in enumerate(levels) if level >= max(min(max(levels), Firmness.ABSOLUTE), Firmness.FIRM)
    } or {0}
    binding |= {n - 1 for n in binding if n and cues.POINTS_BACK.search(said[n])}
    kept = [each for n, each in enumerate(said) if n in binding or wording.makes_exception(each)]
    return words if kept == said and count_tokens(words) <= _MOST_TOKENS_KEPT_WHOLE else wording.joined(kept)


class Copies(BaseModel):
    """Holds digests of the rules that the guides had at the last adoption, and of those that a slimmed file had too."""

    in_guides: set[str] = set()
    in_both: set[str] = set()

    @classmethod
    def of(cls, files: Sequence[Instructions]) -> "Copies":
        in_guides = {rule_key(rule) for file in files if file.is_listed for rule in _rules_of(file)}
        return cls(in_guides=in_guides, in_both=in_guides & stated_in(files))


def rule_key(rule: Constraint) -> str:
    file = rule.section.file
    return digest(file.imported_by or file.path, rule.text)


def stated_in(files: Sequence[Instructions]) -> set[str]:
    """Return the keys of the rules that slimmed files state."""
    return {
        rule_key(rule) for file in files if file.is_slimmed for rule in _rules_of(file) if rule.passage in file.settled
    }


def in_step(files: Sequence[Instructions], before: Copies) -> list[Instructions]:
    """Take out of one place each rule that someone has since changed or removed in the other."""
    now, paths = Copies.of(files), {file.path for file in files}
    left_the_file = (before.in_both & now.in_guides) - now.in_both
    left_the_guides = before.in_both - now.in_guides

    def revised(file: Instructions) -> Instructions:
        if file.is_listed:
            lines = without(file, [rule.text for rule in _rules_of(file) if rule_key(rule) in left_the_file])
        elif paths.issuperset(file.listed):  # else a guide is missing, which says nothing of its rules
            gone = (
                rule for rule in _rules_of(file) if rule.passage in file.settled and rule_key(rule) in left_the_guides
            )
            lines = {line: None for rule in gone for line in rule.passage.lines}
        else:
            lines = {}
        return Instructions(file.given, file.host, lines) if lines else file

    return list(map(revised, files))


def _rules_of(file: Instructions) -> Iterator[Constraint]:
    return (rule for section in file.sections for rule in find_constraints(section))
