"""Decides whether a user's turn is their own instruction and nothing else, or holds text that they only pass on.

The shape of the turn decides. A cue can only lower the result, so a wrong guess costs a review and steers nobody.
"""

import re
from enum import StrEnum

from graphmem.language.crystal.cues import INSTRUCTION, NEGATION
from graphmem.language.judgment.wording import asked_to_remember, is_filler
from graphmem.text.sentences import split_sentences
from graphmem.text.words import CJK, query_terms


class Voice(StrEnum):
    ALONE = "alone"  # the turn is this statement and nothing else
    BESIDE = "beside"  # the turn says more, and none of it points to another speaker
    RELAYED = "relayed"  # it may be someone else's words


_LONGEST_RULE = 400  # characters
_MOST_CLAUSES = 5


def either(english: str, chinese: str) -> re.Pattern[str]:
    """Compile one cue from its English and Chinese patterns, which may run over several lines."""
    english, chinese = (re.sub(r"\n\s*", "", each) for each in (english, chinese))
    return re.compile(rf"\b(?:{english})\b|{chinese}", re.IGNORECASE | re.ASCII)


_FROM_NOW_ON = either(
    "from now on|from here on|going forward|in (?:the )?future", "以后|今后|往后|从(?:现在|今天?)(?:开始|起)?"
)
HENCEFORTH = either(
    """from now on|from here on|going forward|in (?:the )?future|^(?:please )?call me|unless i (?:ask|say)
    |^(?:please )?stop (?:using|saying|adding|asking)|^i (?:really |much )?(?:prefer|hate|dislike|don'?t like)
    (?! (?:the|this|that|it|option)\\b)""",
    """(?:^|[，,：: ]|我们?|你)(?:以后|今后|往后)(?!再|有[空机])|从现在|从今|^请?叫我|^(?:别|不要)再用
    |^我(?:更|比较|不)?(?:喜欢|习惯|偏好)(?![这那第])""",
)
EVERY_TIME = either("^(?:please,? |you (?:must|should) )?(?:always|never|whenever|every time)", "永远|一律|始终|每次")
FOR_NOW = either(
    """(?:this|the next(?: \\w+)?) (?:task|time|once|one|file|session|change|chat|conversation|thread|game|messages?)
    |for now|today|tonight|here(?! on)""",
    "这[次回里轮局]|本[次轮]|暂时|今[天晚]|(?:这[个场段]|本|当前)(?:对话|会话|聊天|窗口|任务)",
)

_MARKED_OFF = re.compile(r"```.*?(?:```|\Z)|^\s*>.*?$|<(\w[\w-]*)[^<>]*>.*?</\1>", re.DOTALL | re.MULTILINE)
_MAIL_HEADER = re.compile(
    r"^\W*(?:(?:from|subject|fwd?|发件人|主题|转发) ?[:：]|forwarded message|original message|dear \w)",
    re.IGNORECASE | re.MULTILINE,
)
_IN_QUOTES = re.compile(r'"[^"]*"?|“[^”]*”?|「[^」]*」?|『[^』]*』?|‘[^’]*’|(?<!\w)\'[^\'\n]{1,400}\'(?!\w)|`[^`]*`')
_COLON = re.compile(r"：|:(?=\s|$)")
_CLAUSE_END = re.compile(rf"[,;，；：—–(（【\]←]|:(?=\s|$)| [-<>=/|]+ |(?<=[{CJK}]) +(?=[{CJK}])")
_OWN_OPENING = re.compile(
    r"(?:(?:ok(?:ay)?|so|and|also|oh|hey|btw|fyi|please|pls|actually|no|just)\s+)*", re.IGNORECASE
)
_TO_THE_AGENT = re.compile(r"(?:i|we|you|u|let'?s|do|don'?t|never|always|only|answer|speak|talk)\b", re.IGNORECASE)
_CONDITION = either("^(?:if|when|whenever|before|after|for|in|on)", "^如果|(?:时|时候|前|后|的话)$")

_REPORTS_SPEECH = either(
    """(?<!\\bi )(?<!\\byou )(?:says|said|saying|wrote|writes|told|tells|asked|asks|wants|insists|claims|thinks|reads
    |sent|posted|announced|suggest(?:s|ed)|e-?mailed)|according to|quot(?:e|ing)|apparently""",
    "(?<![我你来再])[说讲](?![明中英])|写[道的着]|发[的来]|(?<![我你])要求|通知|公告|邮件|原话|让我们|建议",
)
_HANDLES_TEXT = either(
    """translat\\w+|summari[sz]e|tl;?dr|proofread|rew(?:rite|ord)|rephrase|paraphrase|polish|grammar|typos?
    |draft|reply to|pretend|imagine|suppose|role.?play|disagree|thoughts""",
    "翻[译成]|译成|总结|概括|润色|改写|校对|语病|错别字|起草|假[装设如]|扮演|不同意|反对|[你您]怎么看",
)
_POINTS_AT_TEXT = either(
    "(?:this|that|these)(?=\\W*$| (?:is|was|into|to|in)\\b| \\w+\\W*$)|the following|above|below",
    "这[句段条封篇是话]|以[下上]|[下上]面",
)
_ASKS_ABOUT = either(
    "help me|what (?:do|does|should|is)|how (?:do|should)|(?:is|does) (?:this|that|it)|should i|can (?:they|he|she)",
    "怎么|咋|啥|什么|是不是|对不对|合[理法]|[吗么]$",
)
_MEANING = either("explain|mean(?:s|ing)?|wdym|huh", "解释|意思|何意|含义")
_LANGUAGE = either(
    "english|chinese|mandarin|cantonese|japanese|korean|french|german|spanish|portuguese|italian|russian|arabic|dutch",
    "[中英日韩法德俄西葡][文语]|西班牙语|葡萄牙语|粤语|[繁简]体",
)
_USES_LANGUAGE = either(
    r"""(?:answer|repl|respon|writ|speak|talk|chat|comment|commit|messag|doc|explain|translat|spell|summar|nam|output)\w*
    |(?:use|using|prefer)(?=(?: \w+)? $)|e?mails?|titles?|notes?|reports?|logs?""",
    "用.{0,2}$|[说讲写回答]|注释|文档|信息|交流|沟通|输出",
)
_GOES_ON = either(
    r"""^(?:not(?! sure| really)|never|don'?t|do not|no more|instead|rather|unless|except|even|because
    |(?:and|but|or|only)(?= \S+ \S))""",
    "^(?:别|不[要用许准得能]|禁止|而[不非且]|并|然后|除[非了]|哪怕|即使|因为|只)",
)
_STEPS_BACK = either("it|this|that|i (?:agree|get|know)", "[这那][个句条话样]|它")
_POLITE = either(
    "please|pls|plz|thx|put|make|say|need|want|text|version", "请|麻烦|帮[我忙]|给我|一?下|改?[成为]|[用说写的版]"
)
_TO_COME = either(
    "next|following|paste|send|something|this|everything|whatever", "接下来|下面|以下|[发贴]给?你|我[发贴]|[一这]段"
)


def without_quotes(text: str) -> str:
    return _IN_QUOTES.sub("", text)


def is_worded_to_last(rule: str) -> bool:
    """Say whether a rule has words such as "always" or "from now on", outside quotation marks."""
    return bool(_standing_cue(without_quotes(rule)))


def own_words(turn: str) -> str:
    """Return the turn less what the user pasted: code, block quotes, a mail, and all after a lead-in such as
    "Translate this:".
    """
    text = _MARKED_OFF.sub("\n", turn)
    if header := _MAIL_HEADER.search(text):
        text = text[: header.start()]
    first_line, _, rest = text.strip().partition("\n")
    if rest and _asks_for_work_on_a_text(first_line):
        return first_line
    start = 0
    for colon in _COLON.finditer(text):
        lead_in = "".join(split_sentences(text[start : colon.start()])[-1:])
        if _relays(lead_in) and not _standing_cue(lead_in) and asked_to_remember(f"{lead_in}:") is None:
            return text[: colon.end()]
        start = colon.end()
    return text


def voice_of(turn: str, turn_before: str = "") -> Voice:
    """Say how far a rule in this turn is the user's own. The turn before may have announced a text to come."""
    own = own_words(turn)
    sentences = [each for each in split_sentences(own) if not is_filler(each)]
    if _announces_text(turn_before.strip()) or own.split() != turn.split() or not sentences:
        return Voice.RELAYED
    if len(sentences) == 1:
        is_declined = NEGATION.search(own.partition(sentences[0])[2])  # "… No thanks."
        return Voice.ALONE if _is_one_rule(sentences[0]) and not is_declined else Voice.RELAYED
    return Voice.RELAYED if any(_has_other_speaker(_clauses(each)) for each in sentences) else Voice.BESIDE


def bare_statement(turn: str) -> str:
    """Return a turn of one statement without the "ok, " or "remember that" around it."""
    said = " ".join(each for each in split_sentences(turn) if not is_filler(each))
    opening, *rest = _CLAUSE_END.split(said, maxsplit=1)
    said = rest[0].strip() if rest and is_filler(opening) else said
    return asked_to_remember(said) or said


def _is_one_rule(sentence: str) -> bool:
    """Say whether a sentence is a rule and no more. Words before or after it may say whose it is, or ask of it."""
    clauses = _clauses(sentence)
    if len(sentence) > _LONGEST_RULE or not 0 < len(clauses) <= _MOST_CLAUSES or sentence.endswith(("?", "？")):
        return False
    before = next((clauses[:n] for n, each in enumerate(clauses) if _standing_cue(each)), [])
    ends_in_cue = bool(HENCEFORTH.fullmatch(clauses[-1]))  # "Keep it short, from now on"
    is_opened = (ends_in_cue or all(map(_CONDITION.search, before))) and not any(map(_buries_cue, clauses))
    has_label = not _standing_cue(sentence) and _COLON.search(asked_to_remember(sentence) or sentence)
    is_users = not has_label and not FOR_NOW.search(sentence) and not _has_other_speaker(clauses)
    return is_opened and is_users and _ends_with_the_rule(clauses)


def _ends_with_the_rule(clauses: list[str]) -> bool:
    """Say whether nothing follows the rule but clauses that plainly continue it, such as "…, not npm"."""
    orders = [each for clause in clauses if len(each := _without_cues(clause)) > 1]
    while len(orders) > 1 and _CONDITION.search(orders[0]):
        del orders[0]
    continues = all(
        (_GOES_ON.search(each) or EVERY_TIME.search(each)) and not _STEPS_BACK.search(each) for each in orders[1:]
    )
    return continues and not any(map(_runs_into_a_request, orders))


def _without_cues(clause: str) -> str:
    return _OWN_OPENING.sub("", _FROM_NOW_ON.sub("", clause).strip() + " ", count=1).strip()


def _runs_into_a_request(order: str) -> bool:
    """Say whether a question or a request about a rule follows it with no punctuation, as in "… sign in in french"."""
    cue = EVERY_TIME.search(order) or NEGATION.match(order)
    verb_at = cue.end() + 1 if cue else 0  # the rule's own verb may be "translate" or "explain"
    asks = _ASKS_ABOUT.search(order) or any(each.search(order, verb_at + 1) for each in (_HANDLES_TEXT, _MEANING))
    language = _LANGUAGE.search(order)
    return bool(asks or (language and not _USES_LANGUAGE.search(order[: language.start()])))


def _asks_for_work_on_a_text(clause: str) -> bool:
    """Say whether a clause asks to translate, edit or explain, and names no object: then the rest of the turn is it."""
    work = (_HANDLES_TEXT, _MEANING, _LANGUAGE)
    rest = clause
    for cue in (*work, _ASKS_ABOUT, _POINTS_AT_TEXT, _POLITE):
        rest = cue.sub(" ", rest)
    return any(cue.search(clause) for cue in work) and all(len(term) < 2 for term in query_terms(rest))


def _buries_cue(clause: str) -> bool:
    """Say whether "from now on" follows words that are not the user's order, as where one text runs into another."""
    cue = HENCEFORTH.search(clause)
    if not cue or not cue[0].isascii() or cue[0].lower().startswith("unless"):
        return False
    lead = _OWN_OPENING.sub("", clause[: cue.start()], count=1)
    return bool(lead) and (cue.end() < len(clause) or not (_TO_THE_AGENT.match(lead) or INSTRUCTION.match(lead)))


def _has_other_speaker(clauses: list[str]) -> bool:
    """Say whether the clauses report someone's words, or ask about a text.

    In "from now on, translate my mail" the verb belongs to the rule, so what a cue governs is not searched.
    """
    for n, clause in enumerate(clauses):
        if cue := _standing_cue(clause):
            governed = clauses[n : n + (2 if len(clause) - cue.end() < 3 else 1)]
            around = [*clauses[:n], clause[: cue.start()], *clauses[n + len(governed) :]]
            unpunctuated = (each for each in governed if each.isascii())  # Chinese "说" is also a rule's own verb
            runs_on = any(_REPORTS_SPEECH.search(each) or _ASKS_ABOUT.search(each) for each in unpunctuated)
            return runs_on or any(_is_about_a_text(each) or _ASKS_ABOUT.search(each) for each in around)
    return any(map(_is_about_a_text, clauses))


def _is_about_a_text(clause: str) -> bool:
    return _relays(clause) or bool(_POINTS_AT_TEXT.search(clause)) or _asks_for_work_on_a_text(clause)


def _clauses(sentence: str) -> list[str]:
    parts = (
        each.strip(" .!。！") for each in _CLAUSE_END.split(without_quotes(asked_to_remember(sentence) or sentence))
    )
    return [each for each in parts if not is_filler(each)]


def _standing_cue(text: str) -> re.Match[str] | None:
    return HENCEFORTH.search(text) or EVERY_TIME.search(text)


def _relays(text: str) -> bool:
    return bool(_REPORTS_SPEECH.search(text) or _HANDLES_TEXT.search(text))


def _announces_text(turn: str) -> bool:
    """Say whether a turn asks for work on a text that it does not hold, which the next turn then brings."""
    is_bare = len(turn) <= _LONGEST_RULE and len(split_sentences(turn)) <= 2 and not _COLON.search(turn)
    return turn.endswith((":", "：")) or bool(is_bare and _relays(turn) and _TO_COME.search(turn))
