"""Find words of access, such as "password" or "登录", and decide whether a value beside one is a secret.

Two things are weighed: how the value looks, and how closely the text ties it to the word. "The password is swordfish"
needs its grammar, since the value is only a word. `xK9mQ2vL` need only be near "log in", and `Qv47!mt20` needs nothing.
"""

import re
from collections.abc import Iterator
from enum import Enum, IntEnum, auto
from itertools import product
from typing import NamedTuple

from graphmem.text.secrets.patterns import lazy
from graphmem.text.secrets.values import Look, is_hex, is_stand_in, look_of, looks_generated, looks_random


class Label(Enum):
    """Says what a word of access leads one to expect."""

    PASSWORD = auto()
    MAYBE_PASSWORD = auto()  # "pass" is more often a verb, and "secret" an adjective
    KEY = auto()
    MAYBE_KEY = auto()  # most keys are a dictionary's or a cache's
    PIN = auto()
    LOGIN = auto()

    @property
    def kind(self) -> str:
        return {"KEY": "a key or token", "MAYBE_KEY": "a key or token", "PIN": "a PIN or code"}.get(
            self.name, "a password"
        )


class Tie(IntEnum):
    """Says how closely the text ties a value to its label."""

    NEAR = 0  # on the same line or the next
    IMPLIED = 1  # "password hunter2"; "I changed the password, it's hunter2"
    STATED = 2  # "the password for db2 is hunter2"
    LITERAL = 3  # `PASSWORD=hunter2`, or stated and in quotes


class Word(NamedTuple):
    """Holds a word of access where a text uses it. `name` is its form in the list below."""

    start: int
    end: int
    name: str
    label: Label


_OF_KEYS = "api access private auth app master license licence product signing encryption account recovery secret"
_WORDS = {  # `_` stands for a space, a hyphen, an underscore or nothing
    Label.PASSWORD: """pass_word passwd passwort kennwort mot_de_passe pass_phrase pass_code
        pwd pw p/w psw pswd pword passw psk masterauth mnemonic seed_phrase recovery_phrase
        seed_words wallet_words wallet_seed security_answer community_string p@ssword passw0rd pa$$word p_a_s_s_w_o_r_d
        暗号 助记词 授权码 提取码 访问码 解压码 开机码 团体字 团体名 パスワード""",
    Label.MAYBE_PASSWORD: "pass locked_with opens_with encrypted_with cred credential secret 凭据 凭证",
    Label.KEY: f"{'_key '.join(_OF_KEYS.split())}_key token sk privkey cookie totp 2fa mfa 密_钥 秘钥 密鑰 私钥 令牌",
    Label.MAYBE_KEY: "key auth tok pat ak seed",
    Label.PIN: """pin cvv cvc otp puk code combo combination keypad lockbox padlock door gate alarm safe garage
        验证码 驗證碼 安全码 恢复码 备用码 激活码 注册码 动态码
        锁屏 解锁 开锁 大门 开门 后门 门禁 門禁 门锁 保险柜 保险箱""",
    Label.LOGIN: """log_in log_on logged logging_in log_into sign_in signed_in sign_into wi_fi wlan vpn ssh rdp
        ftp sftp sudo root admin administrator unlock user_name authenticate u/p
        账密 帐密 登录 登陆 登錄 登入 账号 帐号 账户 帐户 帳號 用户名 后台 无线 管理员 堡垒机 跳板机""",
}
_LABELS = {
    word.replace("_", gap): label for label, words in _WORDS.items() for word in words.split() for gap in (*" -_", "")
}
_LABELS |= {  # in either script, with a character that sounds the same, or spaced out to line up in a form
    first + gap + second: Label.PASSWORD
    for first, second in (*product(("密", "蜜", "秘", "mi"), ("码", "碼", "马", "ma")), ("口", "令"))
    for gap in ("", " ", "  ", "    ", "-")
}
_LABELS |= {  # mistyped, with a letter left out or two swapped
    "password"[:at] + "password"[at + 1] + swapped + "password"[at + 2 :]: Label.PASSWORD
    for at in range(1, 7)
    for swapped in ("", "password"[at])
}
_ENDS_OTHER_WORDS = ("pwd", "token", "secret")  # as the longer ones may: `dbpwd`, `PGPASSWORD`
_LOCKS = ("door", "gate", "alarm", "safe", "garage")
_LOCKED = lazy(
    rf"\b(?:{'|'.join(_LOCKS)}|lock|padlock|lockbox|locker|building|entry|entrance|access|unlock|security|verification"
    r"|2fa|mfa|recovery|backup|time|voicemail|sms|login|wifi|host|activation|screen|sim)s?\b"
)
HAS_ONE_PASSWORD = ("wifi", "wi-fi", "wlan", "vpn", "sudo", "root", "unlock", "无线")
PHRASE_WORDS = ("phrase", "mnemonic", "words", "seed", "助记词")  # how the labels of a passphrase end
_OF_DATA = lazy(
    r"(?:cache|idempotency|primary|foreign|partition|sort|row|object|dedup\w*|redis|s3|public|gpg|pgp"
    r"|缓存|幂等|热)[ _的-]?\Z"
)
_SET_TO_TEXT = lazy(r"""=|["']? ?[:=] ?["']""")
_OPENS = lazy(r".*\d{4}[#*]|(?:['’]s| is|:|.*\b(?:(?:open|unlock|disarm)s? w\S*|press|punch(?: in)?|dial)) \d{4,8}\b")
_ACCOUNT = lazy(r"\b(?:user|login|log in|account|admin|root|wi-?fi|ssid|e-?mail|db|database|vpn|ssh)|[账帐]号|用户")
_NAMES_A_VALUE = lazy(r"""["'*]{0,2} ?(?:[:=|,\t\r\n]|is |\Z)""")
_STRUNG_WORDS = lazy(r"[A-Za-z]{3,}+(?:[-_][A-Za-z]{3,}+)++[-_]?[1-9]\d*")  # maple-river-42

ATTRIBUTE = lazy(
    r"(?<![a-z])(?:polic(?:y|ies)|hash\w*|length|len|file|path|manager|field|rules?|algorithm|format|(?:app)?ids?|names?|url"
    r"|version|ticket|bug|issue|commit|sha\d*|digest|checksum|fingerprint|page|form|endpoint|expir\w+|ttl|limit|count"
    r"|size|type|hint|owner|env|var|variable|column|flow|prompt|rotation|timeout|prefix|ref|arn|branch|serial|model|ssid"
    r"|strength|location|method|provider|header|error|status|cause|feature)\b"
    r"|策略|规则|长度|哈希|算法|文件|路径|字段|格式|版本|工单|有效期|提示|名称|名字|页面|接口|型号|提交|[单编]号|管理器|服务(?!器)"
)
"""After one of these a sentence is about a password's length, file or owner, and no longer about its value."""

DIGITS = lazy(r"[#*]?\d(?:[ -]?\d){2,11}[#*]?(?![\w%/]|[.:-]\d| ?(?:[位个次年元号天秒]|digit|char|time|line|sec))")
"""A number as one keys it in, and not as one counts with it."""


def words_of_access(text: str, lowered: str) -> list[Word]:
    """Return the words of access in a text, in order and with no overlap."""
    words: list[Word] = []
    places = sorted((at, -len(each), each) for each in _LABELS if each in lowered for at in places_of(each, lowered))
    for start, _, name in places:
        end = start + len(name) + lowered.startswith("s", start + len(name)) * name.isascii()
        is_free = not words or start >= words[-1].end
        if is_free and _is_whole(text, start, end, name) and (label := _label_in_place(lowered, start, end, name)):
            words.append(Word(start, end, name, label))
    return words


def places_of(word: str, text: str) -> Iterator[int]:
    """Yield where a word occurs. For a list of words, this is many times quicker than one regular expression."""
    at = -1
    while (at := text.find(word, at + 1)) >= 0:
        yield at


def is_secret(value: str, label: Label, tie: Tie) -> bool:
    """Return whether a value is a secret, given its label and how closely the two are tied."""
    if len(value) < 4 or is_stand_in(value):
        return False
    if (label == Label.PASSWORD and tie == Tie.LITERAL) or (label == Label.PIN and tie and DIGITS.fullmatch(value)):
        return True
    look = look_of(value)
    if look == Look.WORD and _STRUNG_WORDS.fullmatch(value) and (tie == Tie.LITERAL or label == Label.PASSWORD):
        return bool(tie) and label != Label.MAYBE_KEY
    if look == Look.OTHER or " " in value:
        return False
    match label:
        case Label.PASSWORD:
            return look >= (Look.ODD, Look.MIXED, Look.WORD)[tie]
        case Label.MAYBE_PASSWORD | Label.PIN:
            return look >= (Look.MIXED if tie else Look.ODD) or (tie >= Tie.STATED and looks_generated(value))
        case Label.KEY if tie >= Tie.STATED:
            return looks_generated(value) or look >= Look.ODD or (look == Look.MIXED and tie == Tie.LITERAL)
        case Label.KEY:
            return looks_random(value) and (tie == Tie.IMPLIED or not is_hex(value))
        case Label.MAYBE_KEY if len(value) >= 32 and len(value) != 40 and value.isalnum():  # 40 is a commit
            return looks_generated(value)
        case Label.MAYBE_KEY:
            return looks_generated(value) if tie == Tie.LITERAL else looks_random(value) and look >= Look.ODD
    return look >= Look.ODD and len(value) <= 40


def _is_whole(text: str, start: int, end: int, name: str) -> bool:
    """Return whether a word stands by itself, or as one part of a name such as `dbPass` or `DB_PASS`."""
    if not name.isascii():
        return not text.startswith("学", end)
    begins = len(name) >= 8 or name in _ENDS_OTHER_WORDS or _is_edge(text, start)
    return begins and _is_edge(text, end) and not text.startswith("@", end)


def _is_edge(text: str, at: int) -> bool:
    pair = text[at - 1 : at + 1] if at else ""
    return len(pair) < 2 or not (pair.isascii() and pair.isalpha()) or (pair[0].islower() and pair[1].isupper())


def _label_in_place(lowered: str, start: int, end: int, name: str) -> Label | None:
    """Return the label that a word is here: "code" is one only beside a lock, and "pass" only after an account."""
    before, after = lowered[max(0, start - 40) : start], lowered[end : end + 40]
    if name in ("code", "combo", "combination") or (name == "key" and re.match(r"(?: is|:)? \d{6,10}\b(?!-)", after)):
        beside = " ".join(before.replace("|", " ").split()[-1:]) + after * after.startswith((" for ", " to ", " on "))
        return Label.PIN if _LOCKED.search(beside.replace("_", " ")) else None
    if name in _LOCKS:
        return Label.PIN if _OPENS.match(after) else None
    if name == "key" and _OF_DATA.search(before):
        return None
    if (name == "secret_key" or (name == "secret" and before.endswith("_"))) and _SET_TO_TEXT.match(after):
        return Label.PASSWORD  # people make these up, so that any text may be one
    if name == "pass":
        is_part = before.endswith("_") or before[-1:].isalpha()
        return Label.PASSWORD if (is_part or _ACCOUNT.search(before)) and _NAMES_A_VALUE.match(after) else _LABELS[name]
    return _LABELS[name]
