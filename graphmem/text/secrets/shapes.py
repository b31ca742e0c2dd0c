"""Find keys and card numbers that their shape gives away, with nothing around them.

The catalog wants a vendor's name nearby, both halves of a pair, or an exact length. People paste a key alone.
"""

import re
from collections.abc import Iterator

from graphmem.text.secrets.patterns import lazy
from graphmem.text.secrets.values import Span, has_both_cases_often, is_blanked, is_hex, looks_generated, looks_random

LONG_RUN = lazy(r"[A-Za-z0-9_+/=.~-]{16,}")

_SHAPES = {
    "a graphmem token": r"gm_[\w-]{43}(?![\w-])",
    "an Anthropic API key": r"sk-ant-[a-z]{2,8}\d\d-[\w-]{16,}",
    "an OpenAI API key": r"sk-(?:proj|svcacct|admin)-[\w-]{20,}|sk-[A-Za-z0-9]{48}(?![\w-])",
    "a Google API key": r"AIza[\w-]{30,}",
    "a Google OAuth secret": r"GOCSPX-[\w-]{24,}|ya29\.[\w.-]{30,}",
    "a GitHub token": r"gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{40,}",
    "a Hugging Face token": r"hf_[A-Za-z0-9]{30,}",
    "an AWS access key": r"A[KS]IA[A-Z0-9]{16}(?![A-Za-z0-9])",
    "an Aliyun access key": r"LTAI[A-Za-z0-9]{12,26}(?![A-Za-z0-9])",
    "a Tencent Cloud key": r"AKID[A-Za-z0-9]{32}(?![A-Za-z0-9])",
    "a signed token (JWT)": r"eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{16,}",
    "a Telegram bot token": r"AA(?<=\d{8}:AA)[\w-]{30,36}(?![\w-])",
    "a product key": r"(?<!-)(?=[A-Z-]{0,28}\d)(?:[A-Z\d]{5}-){4}[A-Z\d]{5}(?![\w-])",
    "a recovery key": r"(?:\d{6}-){7}\d{6}(?![\w-])",
    "an API key": r"sk-(?P<unbranded>[\w-]{20,})",  # DeepSeek, DashScope, Moonshot and most OpenAI-compatible services
}
_KINDS = list(_SHAPES)
_SHAPE = lazy(r"(?<![A-Za-z0-9])(?:" + "|".join(f"({shape})" for shape in _SHAPES.values()) + ")")
# These name a key pair, whose secret half has no shape of its own and usually comes next.
_PAIRED = {"an AWS access key", "an Aliyun access key", "a Tencent Cloud key"}
_OTHER_HALF = lazy(r"(?s:.{0,80}?)(?<![A-Za-z0-9/+])([A-Za-z0-9/+]{30,40})(?![A-Za-z0-9/+])")

# The end line is optional, because a key that was cut short is still secret. Line breaks may be JSON's `\n`.
_PRIVATE_KEY = lazy(
    r"""-----BEGIN[A-Z0-9 ]{0,30}PRIVATE\ KEY(?:\ BLOCK)?-----
        (?:[\s>]|\\[rn]|(?:Proc-Type|DEK-Info|Version|Comment):[^\n\\]{0,100})*+
        (?P<body>[A-Za-z0-9+/=]{16,}+(?:(?:[\s>]|\\[rn])++[A-Za-z0-9+/=]{16,}+)*+)
        (?:(?:[\s>A-Za-z0-9+/=.…]|\\[rn]){0,200}+-----END[A-Z0-9 ]{0,30}PRIVATE\ KEY(?:\ BLOCK)?-----)?
    """,
    re.VERBOSE,
)

_NUMBER = lazy(r"(?<![\w.,/=#-])(?<!\d )\d{4}(?:\d{9,15}|([ -])\d{4,6}(?:\1\d{4,5}){1,2})(?![\w-]|\.\d)")
_ISSUED = lazy(r"4\d{15}|(?:5[1-5]|2[2-7]|35|6[05])\d{14}|3[47]\d{13}|3[068]\d{12}|62\d{14,17}")
_NUMBERS_SOMETHING_ELSE = lazy(
    r"(?:\b(?:id|order|invoice|tracking|serial|imei|ref\w*|trace)\b|_id|[单编水列]号)[^\n,，]{0,12}\Z"
)
_OF_PAYMENT = lazy(r"\b(?:card|cc|visa|amex|mastercard|credit|debit|exp|expiry|cv[vc])\b|(?<![网显])卡|银联")
_FOR_TESTS = lazy("test|sandbox|dummy|测试|沙箱")
_PART = lazy(r"[A-Za-z0-9]+")
_ASSIGNED = lazy(r"""([a-z][\w.-]{0,40})["' ]{0,3}(?:=>?|:=?)["'` ]{0,5}\Z""", re.IGNORECASE)
_IDENTIFIES = lazy(r"id$|sha|md5|hash|commit|digest|sum$|rev|ref|etag|head|base|parent|version|session", re.IGNORECASE)


def by_shape(text: str, lowered: str) -> Iterator[Span]:
    """Yield the private keys, the best-known vendors' keys, and the card numbers."""
    if "PRIVATE KEY" in text:
        yield from (
            Span(*key.span(), "a private key") for key in _PRIVATE_KEY.finditer(text) if key["body"].strip("xX")
        )
    for run in LONG_RUN.finditer(text):
        yield from _vendor_keys(run)
    if sum(map(text.count, "0123456789")) >= 14:
        yield from _cards(lowered)


def token_like(text: str) -> Iterator[Span]:
    """Yield whatever could be some vendor's key, for want of the catalog. Hashes, UUIDs and addresses mostly pass."""
    for run in LONG_RUN.finditer(text):
        name, is_setting, value = run[0].rstrip("=.").rpartition("=")
        start = run.start() + len(name + is_setting)
        parts = _PART.findall(value)
        made_up = [part for part in parts if looks_random(part) or (len(part) >= 20 and has_both_cases_often(part))]
        if value.startswith("//") or is_blanked(value):
            continue
        if is_hex(value):
            named = _ASSIGNED.search(text, max(0, start - 50), start)
            is_key = bool(named and not _IDENTIFIES.search(named[1])) and looks_generated(value)
        elif "/" in value or "." in value:
            is_key = not all(map(is_hex, made_up)) or (looks_random(value) and has_both_cases_often(value))
        else:
            is_key = len(value) >= 20 and (bool(made_up) or looks_random(value))
        if is_key:
            yield Span(start, start + len(value), "a key or token")


def _vendor_keys(run: re.Match[str]) -> Iterator[Span]:
    for key in _SHAPE.finditer(run.string, *run.span()):
        if not is_blanked(key[0]) and (not key["unbranded"] or looks_generated(key["unbranded"])):
            kind = _KINDS[(key.lastindex or 0) - 1]
            yield Span(*key.span(), kind)
            if kind in _PAIRED and (half := _OTHER_HALF.match(run.string, key.end())) and looks_generated(half[1]):
                yield Span(*half.span(1), kind)


def _cards(lowered: str) -> Iterator[Span]:
    """Yield the numbers that an issuer could have given out, unless the text calls them something else."""
    for number in _NUMBER.finditer(lowered):
        # UnionPay's have up to 19 digits, but after any other card three more are its security code.
        longer = re.match(r"[ -]\d{3}\b", lowered[number.end() : number.end() + 5])
        for end in (number.end() + 4, number.end()) if longer else (number.end(),):
            digits = re.sub("[ -]", "", lowered[number.start() : end])
            before = lowered[max(0, number.start() - 60) : number.start()]
            around = f"{before} {lowered[end : end + 40]}"
            is_sample = len(set(digits)) <= 4 and _FOR_TESTS.search(around)
            is_card = _ISSUED.fullmatch(digits) and (_luhn(digits) or _OF_PAYMENT.search(around))  # people mistype
            if is_card and not (is_sample or _NUMBERS_SOMETHING_ELSE.search(before)):
                yield Span(number.start(), end, "a card number")


def _luhn(digits: str) -> bool:
    return sum(sum(divmod(int(digit) << place % 2, 10)) for place, digit in enumerate(reversed(digits))) % 10 == 0
