"""Judge a value by itself: whether it only stands in for a credential, and how much it looks like one."""

import re
from enum import IntEnum
from typing import NamedTuple

from graphmem.text.secrets.patterns import lazy

MASK = "[secret removed]"


class Span(NamedTuple):
    start: int
    end: int
    kind: str


class Look(IntEnum):
    """Says how improbable a value is as anything but a credential. The less so, the more its surroundings must say."""

    OTHER = 0  # a placeholder, a path, a version, a word that describes
    WORD = 1  # swordfish, 123456, ABC-1234
    MIXED = 2  # hunter2, but also server01
    ODD = 3  # xK9mQ2vL, p@ssw0rd
    UNMISTAKABLE = 4  # Qv47!mt20


FUNCTION_WORDS = frozenset(
    """a about after all also an and any are as at be because been before both but by can do does each either every for
    from has have he her his how i if in into is it its may me must my neither never no nor not of off on only or our
    out over per she should so some than that the their them then there these they this those to too under until up
    us using via was we were what when where which while who whose why will with without would yes you your yours ours
    mine theirs hers""".split()  # noqa: SIM905
)
# "The password is ..." goes on with an adjective far more often than with a password. Most are known by their ending.
_PREDICATES = frozenset(
    """above again alone anywhere attached auto awful bad below best better blank broken case change chosen clear common
    complex correct custom default done down due easy elsewhere empty enough everywhere false field fine forgotten
    free fresh given gone good great hard hash here hidden inline input kept known later left local lost long longer new
    next nothing nowhere now okay old older online open other overdue plain private prompt public random ready reset
    right rubbish safe same see sent shown short shorter simple somewhere something soon stale standard still stolen
    strong stronger taken text today tomorrow trash unique unknown unsafe used weak weaker weird whatever worse written
    wrong yesterday plaintext cleartext lowercase uppercase tbd tba ask n/a pass fail okta ldap oauth saml kerberos
    1password bitwarden vaultwarden lastpass keepass keepassxc dashlane keychain keyring vault doppler bcrypt scrypt
    number integer boolean bool varchar char bytes object undefined void value stdin env environment file config
    monday tuesday wednesday thursday friday saturday sunday""".split()  # noqa: SIM905
)
_ADJECTIVE = lazy(r"[a-z]{2,}(?:ed|ing|ble|ive|ial|nal|cal|ual|ory|ary|ure|ly|ous|ic|less|lid|ent|ect|set|ful|tion)s?")
_BLANKED = lazy(
    r"\.\.\.|…|\*\*\*|•••|xxxxx|XXXXX|(?<![A-Za-z0-9])(?i:x{3,}|your|placeholder|redacted|removed)(?![a-z0-9])"
)
_TEMPLATE = lazy(
    r"^(?:[<\[{(]|%\w+%$|%(?:\(\w+\))?s$|\$(?:[A-Za-z_:.]+\d?|[A-Z_\d]+)$)|\$[({]|[<{][\w -]{1,60}[>}]|你的"
)
_ONLY_WORDS = lazy(r"[A-Za-z_ -]+")
_WORD = lazy(r"[A-Z]?[a-z]+|[A-Z]+")
_STAND_INS = lazy(
    r"pass(?:word|wd|phrase)?s?|pwd?|secrets?|token|key|cred(?:ential)?s?|change(?:me)?|replace|example|dummy|fake|todo"
    r"|here|none|null|nil|true|false|str|string|optional|required"
)
_REFERENCE = lazy(
    r"""[A-Za-z_][\w.:]*[(\[](?:[A-Za-z_][A-Za-z_.,=()\[\]]*|[)\]].*|\d+[\])]?)?  # a call or a lookup
      | [A-Za-z_]+(?:(?:\.|::|->)[A-Za-z_][A-Za-z_-]*)+  # an attribute or a file
      | [A-Z][A-Z\d]*(?:_[A-Z][A-Z\d]*)+              # a variable's name
      | (?:~|\.{1,2})?/[\w.-]+(?:/[\w.-]*)+ | [a-z][a-z_-]+(?:/[a-z][a-z\d_.#-]*)+ | \.[a-z.]+ | [A-Za-z]:\\.*
      | \w+://.* | arn:.* | --?[a-z-]+ | [@\#!][a-z][a-z_-]+
    """,
    re.VERBOSE,
)
_OTHER_THING = lazy(
    r"""(?: sha|md|aes|base|utf|argon|pbkdf|oauth|rsa|ecdsa|ed|[hre]s|tls|ssl|wpa|https?|ipv|iso|rfc|cve|fido|pkcs|x
          | fips|nist|soc|hmac|scram|chacha|blake|ntlm|u?int|float )[-_v]?(?:sha-?)?\d[\d.]*+[a-z]{0,2}\d?(?:[-_+/]\w+)*
      | ~?\d[\d.,]*+ (?:-\d+)? \+? (?: -[a-z-]+ | [kmgt]i?b|ms|px|st|nd|rd|th|[ap]m|%|[dhkmsx]
          | (?:bit|char|day|hour|min|digit)s? )
      | \d+-\d{1,3} | \d{4}[-/]\d\d?(?:[-/]\d\d?(?:t[\d:.+z-]*)?)? | \d\d?/\d\d?/\d+ | \d\d?:\d\d(?::\d\d)?  # when
      | (?:[\w/@-]*[-@v=^~])? \d+(?:\.[\dx]+)+ (?:[-+:/][\w.]+)*                    # a version or an address
      | (?:[\w.+-]+@)? [a-z][\w-]*(?:\.[\w-]+)*\.[a-z]{2,8} (?::\d+)?(?:/.*)?       # a host, a file or a mailbox
      | (?:[a-z][\w./-]*/[\w.-]+|pr|issue|bug|mr)?[\#!]\d+ | \#[\da-f]{3,8} | [$€£¥][\d.,]+[kmb]?
      | [a-z]+\d?!(?-i:\$?[A-Z]{1,2})\$?\d+(?::.*)? | [\w./-]+@(?:v\d+|\d\d?|sha\d+.*|latest)  # a cell, a package
    """,
    re.VERBOSE | re.IGNORECASE,
)
_NAME = lazy(
    r"[A-Z]{2,}-\d+|[a-z]+\d{0,2}(?:[-_:](?:\d?[a-z]+\d{0,2}|\d\d?))+"
    r"|[a-z][a-z_.-]*\d{0,2}@[a-z]{2}[a-z_-]*\d{0,2}(?::.*)?|[a-z]+!\d\d?"
)
_SYNTAX = lazy(r"[\[\]{}<>\\|]|^[-/?]|/.*[/.]|\w=+\w|,.*,|[a-z]{2}\(|\)\W*$")
_SYMBOL = lazy(r"[!?+~].|[@#$%^&*]")
_CODE = lazy(
    r"%[\dA-F]{2}|&\w+;|\\|&\w+$(?<=[a-z]{4})|^[$@#&*]|\*\*|\$[A-Z_]{3}|^\w{1,2}[*^+]|[*^+]\w{1,2}$|[-+.].*[-+.]|_.*_|\d\.\d"
)
_LETTER_MEETS_DIGIT = lazy(r"[A-Za-z](?=\d)|\d(?=[A-Za-z])")
_UNBROKEN = lazy(r"[A-Za-z0-9]{16}")
_CASE_CHANGE = lazy(r"[a-z][A-Z]{2}|[A-Z][a-z][A-Z]")
_VOWEL = lazy("[aeiouAEIOU]")
_HEX = lazy(r"(?:0x)?[\da-fA-F-]+")
_TRAILING = lazy(r"(?:</.*|\\n.*|;[A-Za-z ]+[=:].*|&[a-z_]{2,}=.*|\*\*|[.,;:)}|])++\Z")

REST = lazy(r"[!#-&(-_a-~]*")
"""The characters of a value that stands in no quotes."""

CLAUSE_END = lazy(
    r"[ \t*]{0,9}(?:[\r\n.,;!，。；！()（）#|<—–]|- |\Z|[了吧哈哦啊呀]"
    r"|(?:and|but|btw|now|for|on|until|if|so|though|please|pls|thanks|thx|lol)\b)"
)


def trimmed(value: str) -> str:
    """Return a value without the punctuation and markup that follow it."""
    return _TRAILING.sub("", value, count=1)


def look_of(value: str) -> Look:
    """Return how much a value looks like a credential."""
    if len(value) < 4 or not value.isascii() or is_stand_in(value) or _OTHER_THING.fullmatch(value):
        return Look.OTHER
    has_digit, has_letter = any(map(str.isdigit, value)), any(map(str.isalpha, value))
    has_symbol = bool(_SYMBOL.search(value)) and not _CODE.search(value)
    if not has_letter or not (has_digit or _SYMBOL.search(value)):
        return Look.WORD if has_digit or (has_letter and not describes(value)) else Look.OTHER
    if describes(value):
        return Look.OTHER
    if len(value) < 6 or _NAME.fullmatch(value) or _SYNTAX.search(value):
        return Look.WORD
    has_cases = value not in (value.lower(), value.upper())
    if not has_digit:
        return Look.MIXED if has_symbol and has_cases and "+" not in value else Look.WORD
    if has_symbol or (has_cases and value.endswith("!")):
        return Look.UNMISTAKABLE if has_symbol and has_cases and len(value) >= 8 else Look.ODD
    return Look.ODD if len(value) >= 8 and value.isalnum() and not is_hex(value) and _is_jumbled(value) else Look.MIXED


def describes(value: str) -> bool:
    """Return whether this is a word that one says of a password, such as "wrong" or "case-sensitive"."""
    words = re.split("[-/]", value.lower().rstrip("!?"))
    telling = words if len(words) < 3 else words[-1:]
    return not FUNCTION_WORDS.isdisjoint(words) or any(w in _PREDICATES or _ADJECTIVE.fullmatch(w) for w in telling)


def is_blanked(value: str) -> bool:
    """Return whether someone has left out the part that matters, as in `sk-xxxxxxxx` or `your-key`."""
    return bool(_BLANKED.search(value))


def is_stand_in(value: str) -> bool:
    """Return whether this only shows where a secret goes, or says where one is kept."""
    if is_blanked(value) or _TEMPLATE.search(value) or _REFERENCE.fullmatch(value):
        return True
    return bool(_ONLY_WORDS.fullmatch(value)) and any(_STAND_INS.fullmatch(w.lower()) for w in _WORD.findall(value))


def is_hex(value: str) -> bool:
    """Return whether this could be a hash or a UUID."""
    return bool(_HEX.fullmatch(value))


def looks_generated(value: str) -> bool:
    """Return whether a machine made this up, as opposed to a name such as `release-2024-v2` or `readAccessToken`."""
    return len(value) >= 12 and _changes(value) >= (1 if _UNBROKEN.search(value) else 4)


def looks_random(value: str) -> bool:
    """Return whether letters, cases and digits alternate as often as they do by chance. Stricter than the above."""
    return len(value) >= 16 and _changes(value) * 7 >= len(value)


def has_both_cases_often(value: str) -> bool:
    return min(sum(map(str.isupper, value)), sum(map(str.islower, value))) * 4 >= len(value)


def _is_jumbled(value: str) -> bool:
    """Return whether most letters make no syllables, as they do in a name such as `getUser2Factor`."""
    pieces = _WORD.findall(value)
    unspoken = sum(len(piece) for piece in pieces if len(piece) <= 2 or not _VOWEL.search(piece))
    return (len(pieces) >= 3 or _changes(value) >= 3) and unspoken * 2 >= sum(map(len, pieces))


def _changes(value: str) -> int:
    return len(_LETTER_MEETS_DIGIT.findall(value)) + len(_CASE_CHANGE.findall(value))
