"""Find secrets that no grammar ties to a label: odd values and pairs near a word of access, and plain giveaways."""

import re
from collections.abc import Iterator, Sequence

from graphmem.text.secrets.labels import ATTRIBUTE, Label, Tie, Word, is_secret
from graphmem.text.secrets.patterns import lazy
from graphmem.text.secrets.shapes import LONG_RUN
from graphmem.text.secrets.values import (
    CLAUSE_END,
    FUNCTION_WORDS,
    REST,
    Look,
    Span,
    has_both_cases_often,
    is_stand_in,
    look_of,
    looks_random,
    trimmed,
)

_REACH = 240
_FEW_WORDS = 60  # characters
_OF_LOGINS = (Label.PASSWORD, Label.MAYBE_PASSWORD, Label.LOGIN)
_USUAL_USERS = frozenset({"admin", "administrator", "root", "sa", "guest", "postgres", "ubuntu", "pi", "sysadmin"})
_ROLES = _USUAL_USERS | {"user", "owner", "editor", "viewer", "member", "reader", "writer"}

_PART = r"[\w!@#$%^&*?+~.-]"
_RUN = lazy(rf"(?<!{_PART})(?<!\\)(?=[^\s\d]{{0,40}}+\d){_PART}{{6,200}}+")
_WITH_A_SYMBOL = lazy(
    rf"(?<!{_PART})(?<!\\)(?:(?=[\w.-]{{0,40}}+[!@#$%^&*])|(?<=\w / )){_PART}{{8,40}}+(?![\w(\[{{=\\/])"
)
_IN_AN_ADDRESS = lazy(r"://|/[\w.-]{1,99}/|\]\(|\[\[")
_NAMED_BY_ITS_PREFIX = lazy(
    r"(?<![\w/.-])(?:[a-z]{0,8}(?:sec|secret|key|tok|token|pat|_sk)|(?!pk)[a-z]{2,8}_live|sk|hv[sb])[_.-]"
    r"([A-Za-z\d]{20}[\w-]*+)(?!\.\w)"
)
_OF_A_RECORD = lazy(  # services give their records random ids, which look like keys
    r"\b(?:req|msg|ses|cus|pi|ch|sub|evt|in|pm|price|prod|acct|txn|org|usr|call|toolu|chatcmpl|resp|asst|dpl|prj|pk)[_-]"
    r"|(?<![a-z])(?:\w{0,9}id|doc|sheet|video|youtube|folder|order|customer|trace|request|job|run|build|thread|user|nonce"
    r"|public|pubkey|coupon|promo|slug|e?tag|base64|checkout|(?:push|merg)\w*)(?![a-z])|订单|文档|视频|用户|公钥"
)
_AFTER_A_WORD = lazy(
    r"(?:(?<=\s)|(?<=[^\0-\x7f])|(?<=[a-z]/)(?=[A-Za-z]{3,12}+(?!20)\d{3}))[\w!@#$%^&*?+~.-]{6,}+=?=?(?![\w/(\[=:])"
)
_CHOSEN = lazy(  # as people make one up: kestrel2031, popcorn4me, maple-river-42
    r"[A-Za-z]{3,}+(?:[1-9]\d{2,}|(?:[-_][A-Za-z]{3,}+)++[-_]?[1-9]\d*)|[A-Za-z]{7,}+[1-9]\d?[a-z]*"
)
_AS_IN_A_PASSWORD = lazy(r"[!$%&*]|#(?!\d+$)|@(?!\d00?$)|^(?=.*[a-z])(?=.*[A-Z]).*\d[A-Za-z]+\d")
_AFTER_A_USER = lazy(r"(?:@[\w-]+\.[\w.]+(?: and| with|,| ?/)? ?|\A\S+ (?:\S+: )?[a-z_]{2,20}(?: / |/))\Z")
_PAIR = lazy(
    r"""(?<![\w/.@\\$-])(?<!\w:)(?P<user>[A-Za-z][\w.@\\-]{0,60}+|1\d{10})["'`]?
        (?P<between>\ ?[/:|]\ ?|["']?,\ ?(?=["'])|\ p:\ ?|[,，、]\ ?|\ (?:with|and)\ |\ ?[和加]\ ?|[ \t]{1,8})
        (?=["'`]?(?P<value>[!#-&(-_a-~]{4,80}+))""",
    re.VERBOSE,
)
_NAMES_A_USER = lazy(r"(?:\bas|\buser(?:name)?|\bu:|[账帐賬帳][号户號]|用户名?)[ :是用`'\"]*\Z")
_ANNOUNCES_A_PAIR = lazy(
    r"(?:(?:log[io]n|cred|pass|pw|account|auth|wi-?fi)[^\n.]{0,50}(?:\bis|\bare|[:=(])|\b(?:with|as|use|creds|login)"
    r"|[用是为:]|密码|[账帐][号密]|u/p)[ `'\"(]*\Z"
)


def nearby(text: str, lowered: str, words: Sequence[Word]) -> Iterator[Span]:
    """Yield the secrets that their look gives away, the more easily where the text speaks of access."""
    for start, end, labels in _passages(lowered, words):
        for value, at in _values(_RUN, text, start, end):
            label = next((each for each in Label if each in labels and is_secret(value, each, Tie.NEAR)), None)
            if label and not _is_something_else(lowered, at, value):
                yield Span(at, at + len(value), label.kind)
        if not labels.isdisjoint(_OF_LOGINS):
            for pair in _PAIR.finditer(text, start, end):
                if _is_login(pair, value := trimmed(pair["value"]), lowered):
                    yield Span(pair.start("value"), pair.start("value") + len(value), "a password")
    for key in _NAMED_BY_ITS_PREFIX.finditer(text) if LONG_RUN.search(text) else ():
        if looks_random(key[1]) and not is_stand_in(key[0]) and not _is_something_else(lowered, key.start(), key[0]):
            yield Span(*key.span(), "a key or token")
    if len(text) <= _REACH and not (_OF_A_RECORD.search(lowered) or ATTRIBUTE.search(lowered)):
        yield from _in_few_words(text, lowered)
    if any(sign in text for sign in (*"!@#$%^&*", " / ")) and any(digit in text for digit in "0123456789"):
        for value, at in _values(_WITH_A_SYMBOL, text, 0, len(text)):
            needed = Look.ODD if text.endswith(" / ", 0, at) else Look.UNMISTAKABLE
            if not value.isalpha() and look_of(value) >= needed and not _is_something_else(lowered, at, value):
                yield Span(at, at + len(value), "a password")


def _in_few_words(text: str, lowered: str) -> Iterator[Span]:
    """Yield the value of a message that is little else, such as a system's name and its password."""
    for run in _AFTER_A_WORD.finditer(text):  # with no word at all, it is an argument such as a session's id
        value, at = trimmed(run[0]), run.start()
        if len(text) - len(value) > _FEW_WORDS or value.startswith("AAAA") or not (look := look_of(value.rstrip("="))):
            continue
        is_token = any(looks_random(part) and has_both_cases_often(part) for part in re.split("[_.=-]", value))
        is_odd = look >= Look.ODD and _AS_IN_A_PASSWORD.search(value)
        is_chosen = _CHOSEN.fullmatch(value) and CLAUSE_END.match(lowered, at + len(value))
        if is_token or is_odd or (is_chosen and _AFTER_A_USER.search(text, 0, at)):
            yield Span(at, at + len(value), "a key or token" if is_token else "a password")


def _passages(lowered: str, words: Sequence[Word]) -> Iterator[tuple[int, int, set[Label]]]:
    """Yield each line that speaks of access, with the next line, as far as `_REACH`. Those that touch are joined."""
    start, end, labels = 0, 0, set[Label]()
    for word in words:
        if word.label in (Label.MAYBE_KEY, Label.PIN) or (word.label, word.name) == (Label.MAYBE_PASSWORD, "pass"):
            continue
        earliest = max(0, word.start - _REACH // 2)
        begins = lowered.rfind("\n", earliest, word.start) + 1 or earliest
        if not labels or begins >= end or end - start > 10 * _REACH:
            if labels:
                yield start, end, labels
            start, labels = begins, set()
        end = word.end + len("\n".join(lowered[word.end : word.end + _REACH].split("\n")[:2]))
        end = rest.end() if (rest := REST.match(lowered, end, end + _REACH)) else end
        labels.add(word.label)
    if labels:
        yield start, end, labels


def _values(pattern: re.Pattern[str], text: str, start: int, end: int) -> Iterator[tuple[str, int]]:
    for run in pattern.finditer(text, start, end):
        value = run[0].strip("*").rstrip(".?")
        yield value, run.start() + run[0].index(value)


def _is_something_else(lowered: str, at: int, value: str) -> bool:
    """Return whether a value is part of an address, a public SSH key, or follows a word such as "id" or "commit"."""
    line = lowered[max(0, at - 1000) : at].rpartition("\n")[2]
    last_words = " ".join(re.findall(r"\w+", line[-30:])[-2:])
    is_in_a_repository = line.endswith("/") and re.fullmatch(r"[\w.-]+#\d+", value)
    is_in_an_address = _IN_AN_ADDRESS.search(line.rpartition(" ")[2])
    return bool(ATTRIBUTE.search(last_words) or is_in_an_address or is_in_a_repository or value.startswith("AAAA"))


def _is_login(pair: re.Match[str], value: str, lowered: str) -> bool:
    """Return whether two words are a user and a password, as in `admin / hunter2`."""
    user, between = pair["user"].lower(), pair["between"]
    if user in FUNCTION_WORDS or ATTRIBUTE.fullmatch(user) or not (look := look_of(value)):
        return False
    are_siblings = user[-1].isdigit() and user.rstrip("0123456789") == value.lower().rstrip("0123456789")
    if are_siblings or is_stand_in(value.partition("@")[0]):
        return False
    before = lowered[max(0, pair.start() - 70) : pair.start()]
    is_usual, is_named = user in _USUAL_USERS, bool(_NAMES_A_USER.search(before))
    is_announced = is_named or bool(_ANNOUNCES_A_PAIR.search(before))
    is_last = bool(CLAUSE_END.match(lowered, pair.start("value") + len(value))) or between[0] in "\"'"
    is_mixed = look >= Look.MIXED or (value.isdigit() and len(value) >= 6)
    if between.strip() == "/" or between == ":":
        if is_mixed:
            return is_announced or between == " / " or (is_usual and is_last)
        return is_usual and is_announced and is_last and (value.lower() not in _ROLES or value == user)
    if between.strip() in ("和", "加", "and"):
        return is_mixed and is_announced and is_last and len(value) >= 8
    return is_mixed and (is_usual or is_named) and (is_last or between.strip() in ("with", "p:"))
