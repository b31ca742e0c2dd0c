"""Find a password or a PIN that shares a sentence, or a short message, with a strong word of access.

The words between the two do not matter, so this needs no grammar. The value must look like one that a person chose,
and the words that touch it must not make it the name of something else, such as a user, a server or a port.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence

from graphmem.text.secrets.labels import ATTRIBUTE, DIGITS, HAS_ONE_PASSWORD, PHRASE_WORDS, Label, Tie, Word, is_secret
from graphmem.text.secrets.patterns import lazy
from graphmem.text.secrets.values import CLAUSE_END, FUNCTION_WORDS, Look, Span, look_of, trimmed

_SHORT_MESSAGE = 240  # characters
_REACH = 120  # characters between a word and its value
_CONTEXT = 40  # characters that are read on each side of a value

_VALUE = lazy(  # any run of a password's characters but an everyday word, a path or a call
    r"(?<![\w!@#$%^&*?+~./\\-])(?![A-Za-z]{1,11}+\b(?![!@#$%^&*-]))[\w!@#$%^&*?+~.-]{4,80}+(?![\w/\\(\[=]|:\S)"
)
_SENTENCE_END = lazy(r"[。\n]|[.!?]\s")
_HAS_FIELDS = lazy(r"[|\t:=,]")  # a row or a setting, whose values have names of their own
_NAMED_BEFORE = lazy(
    r"""(?: \b(?:for|on|at|(?<!punch\ )(?<!type\ )in|of|to|from|via|by|under|as|ask|like|than|since|after|see|called
              |named|and) (?:\ (?:the|a|my|our))?
          | (?: \b(?:user|username|login|account|acct|host|hostname|server|box|machine|db|database|network|e-?mail|port
                  |room|ext|extension|phone|order|invoice|ending|no\.|page|build|release|flight|returns?|code)
              | (?<!现)[号户名在给找问见叫像到] | 端口|分机|电话|房间|主机|机器|服务器|系统|邮箱|返回|报错?|错误码|不能
            ) (?:\ is|\ was|['’]s|\ ?[:是为用])?
          | = | ^[\s{"'-]*+[\w.-]++["']?: ) [ "'`(]*+\Z""",
    re.VERBOSE,
)
_NAMED_AFTER = lazy(
    r"""["'`]?(?:['’]s\b| (?:server|box|host|machine|account|user|cluster|instance|branch|db|database|env|per|a)\b"""
    r"| ?(?:的(?![话吧哈啊呀，。 ]|\Z)|[上里中下](?![班午次周个])|[这那][台种类]|之类|以[内上下]"
    r"|用户|服务|机器|环境|积分|[账块人条台张]))"
)
_GIVES_A_VALUE = lazy(r"(?:\A|\bis|\bits|['’]s|[:是])(?: now| still)? ?\Z")
_IS_THE_SUBJECT = lazy(r"""["'`”]? ?(?:(?:is|as|for) (?:the|my|our|your|a)\b|(?:这个?)?就?是|作为?|当|\()""")
_ENDS_A_PHRASE = lazy(r"""["'`”」]|\s++[一-鿿]""")
_PRODUCT_OR_HOST = lazy(  # a name with a version or a serial number, or a hash
    r"(?i:[a-z]{1,3}-?(?!123)\d{1,4}[a-z]{0,2}|[a-z_-]+0\d{1,2}|.*[-_]v\d+|[a-z]+[-_]\d+[a-z]?|\d{1,3}[a-z]+"
    r"|[a-z]+2[a-z]+|(?![a-f]*\d+$)[\da-f-]+"
    r"|(?:\w*server|node|host|user|guest|office|win(?:dows)?|ubuntu|centos|debian|postgres(?:ql)?|mysql|oracle|python"
    r"|java|iphone|android|excel|outlook)\d+[a-z]{0,3})"
)
_HARD_TO_GUESS = lazy(r"\d{3}|\d[A-Za-z]|[!@#$%^&*]")
_STRUNG_WORDS = lazy(r"(?=.*\d)[A-Za-z]{3,}+(?:[-_][A-Za-z\d]++){2,}")  # maple-river-42
_CONSONANTS = lazy(r"(?=.*[^AEIOUYaeiouy]{6})(?:[A-Z]{12,32}|[a-z]{12,32})")  # as a mail service makes one up
_WORD_AND_NUMBER = lazy(r"[A-Za-z]{5,}+[1-9]\d+")
_DATE = lazy(r"19\d\d|20\d\d(?:[01]\d[0-3]\d)?")
_TAKES_AN_OBJECT = lazy(r"(?<=pin) (?:the|it|this|that|them|down)\b|(?<=pass)(?! for )")  # so it is a verb
_SEED_PHRASE = lazy(r"\b[a-z]{3,8}+(?: [a-z]{3,8}+\b){11,23}")
_SEED_IN_GROUPS = lazy(r"\b(?=[A-Za-z -]{0,40}[2-7])(?:(?:[A-Z2-7]{4}[ -]){3,12}|(?:[a-z2-7]{4}[ -]){3,12})\w{4}\b")


def in_sentences(text: str, lowered: str, words: Sequence[Word]) -> Iterator[Span]:
    """Yield each value that looks like what a word of access in its sentence leads one to expect."""
    strong = [word for word in words if _is_strong(word, lowered)]
    for word in strong:
        yield from _seed_after(word, text)
    starts = [word.start for word in strong]
    for run in _VALUE.finditer(text) if strong else ():
        at, place = run.start(), bisect_left(starts, run.start())
        for word in strong[max(0, place - 2) : place + 1]:  # the two before the value, and the one after it
            if _is_beside(word, run, text) and _is_expected(word, at, value := trimmed(run[0]).rstrip("?"), lowered):
                yield Span(at, at + len(value), word.label.kind)


def _is_strong(word: Word, lowered: str) -> bool:
    """Say whether a word announces a secret's value, and not its length, its file or the like."""
    is_strong = word.label not in (Label.LOGIN, Label.MAYBE_KEY) or word.name in HAS_ONE_PASSWORD
    after = lowered[word.end : word.end + _CONTEXT].lstrip(" _-的")
    return is_strong and not (ATTRIBUTE.match(after) or _TAKES_AN_OBJECT.match(lowered, word.end))


def _is_beside(word: Word, value: re.Match[str], text: str) -> bool:
    """Say whether a word and a value share a sentence, or a short message that is no table or list of settings."""
    start, end = (word.end, value.start()) if word.end <= value.start() else (value.end(), word.start)
    if not 0 <= end - start <= _REACH:
        return False
    if len(text) > _SHORT_MESSAGE:
        return not _SENTENCE_END.search(text, start, end)
    line = text[text.rfind("\n", 0, value.start()) + 1 :].partition("\n")[0]
    return "\n" not in text[start:end] or not _HAS_FIELDS.search(line)


def _is_expected(word: Word, at: int, value: str, lowered: str) -> bool:
    """Say whether a value, where it stands, is the secret that a word announces."""
    end, is_after = at + len(value), at >= word.end
    before = lowered[max(0, at - _CONTEXT, word.end * is_after) : at].rpartition("\n")[2]
    if not is_after and _IS_THE_SUBJECT.match(lowered, end):
        is_likely = word.label in (Label.PASSWORD, Label.PIN, Label.KEY) and is_secret(value, word.label, Tie.IMPLIED)
        return is_likely and not (_NAMED_BEFORE.search(before) or _PRODUCT_OR_HOST.fullmatch(value))
    is_last = bool(CLAUSE_END.match(lowered, end) or _ENDS_A_PHRASE.match(lowered, end))
    if word.label == Label.KEY or not (is_after or CLAUSE_END.match(lowered, end)):
        return False
    if DIGITS.fullmatch(value):
        is_likely = bool(DIGITS.match(lowered, at)) and _is_code(word, value, is_after=is_after, is_last=is_last)
    elif word.label == Label.LOGIN:  # "wifi" and "sudo" are followed by other names more often than by a password
        is_given = is_after and is_last and bool(_GIVES_A_VALUE.search(before) and _WORD_AND_NUMBER.fullmatch(value))
        is_likely = is_given and not _PRODUCT_OR_HOST.fullmatch(value)
    else:
        is_likely = _is_password(word, value, is_after=is_after, is_last=is_last)
    last_words = " ".join(before.split()[-2:])[-20:]
    return is_likely and not (
        _NAMED_BEFORE.search(before) or ATTRIBUTE.search(last_words) or _NAMED_AFTER.match(lowered, end)
    )


def _is_code(word: Word, number: str, *, is_after: bool, is_last: bool) -> bool:
    """Say whether a number is one that is keyed in: any for a lock or a PIN, and a longer one for a password."""
    digits = number.strip("#*")
    if not digits.isdigit() or number.startswith("#") or _DATE.fullmatch(number):
        return False
    if word.label == Label.PIN or word.name in ("unlock", "passcode"):
        return 4 <= len(digits) <= 8 and (is_after or digits != number)
    return word.label == Label.PASSWORD and is_after and is_last and 6 <= len(digits) <= 10


def _is_password(word: Word, value: str, *, is_after: bool, is_last: bool) -> bool:
    """Say whether a value looks like a password that someone chose, and not like a product or a host."""
    look = look_of(value)
    if word.label == Label.PIN or not look or _PRODUCT_OR_HOST.fullmatch(value):
        return False
    if word.label == Label.MAYBE_PASSWORD:
        return is_after and is_last and look >= Look.MIXED and bool(_HARD_TO_GUESS.search(value))
    if look == Look.WORD:
        return is_after and is_last and bool(_STRUNG_WORDS.fullmatch(value) or _CONSONANTS.fullmatch(value))
    return bool(_HARD_TO_GUESS.search(value)) or (is_last and len(value) >= 7)


def _seed_after(word: Word, text: str) -> Iterator[Span]:
    """Yield a wallet's seed phrase, or the seed of one-time codes in groups of four."""
    is_phrase = word.name.endswith(PHRASE_WORDS)
    if is_phrase or word.name in ("2fa", "mfa", "totp", "otp"):
        seed = (_SEED_PHRASE if is_phrase else _SEED_IN_GROUPS).search(text, word.end, word.end + 3 * _REACH)
        if seed and seed.start() <= word.end + _REACH and FUNCTION_WORDS.isdisjoint(seed[0].split()):
            yield Span(*seed.span(), word.label.kind)
