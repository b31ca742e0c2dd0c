"""Keys that their shape gives away, with nothing around them.

The catalog wants a vendor's name nearby, both halves of a pair, or an exact length. People paste a key alone.
"""

import re
from collections.abc import Iterable, Iterator

from graphmem.gate.secrets.values import Span, is_blanked, looks_generated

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
    "an API key": r"sk-(?P<unbranded>[\w-]{20,})",  # DeepSeek, DashScope, Moonshot and most OpenAI-compatible services
}
_KINDS = list(_SHAPES)
_SHAPE = re.compile(r"(?<![A-Za-z0-9])(?:" + "|".join(f"({shape})" for shape in _SHAPES.values()) + ")", re.ASCII)
# These name a key pair, whose secret half has no shape of its own and usually comes next.
_PAIRED = {"an AWS access key", "an Aliyun access key", "a Tencent Cloud key"}
_OTHER_HALF = re.compile(r"(?s:.{0,80}?)(?<![A-Za-z0-9/+])([A-Za-z0-9/+]{30,40})(?![A-Za-z0-9/+])")

# The end line is optional, because a key that was cut short is still secret. Line breaks may be JSON's `\n`.
_PRIVATE_KEY = re.compile(
    r"""-----BEGIN[A-Z0-9 ]{0,30}PRIVATE\ KEY(?:\ BLOCK)?-----
        (?:[\s>]|\\[rn]|(?:Proc-Type|DEK-Info|Version|Comment):[^\n\\]{0,100})*+
        (?P<body>[A-Za-z0-9+/=]{16,}+(?:(?:[\s>]|\\[rn])++[A-Za-z0-9+/=]{16,}+)*+)
        (?:(?:[\s>A-Za-z0-9+/=.…]|\\[rn]){0,200}+-----END[A-Z0-9 ]{0,30}PRIVATE\ KEY(?:\ BLOCK)?-----)?
    """,
    re.VERBOSE,
)


def vendor_keys(runs: Iterable[re.Match[str]]) -> Iterator[Span]:
    """The keys within long runs of key characters."""
    for run in runs:
        for key in _SHAPE.finditer(run.string, *run.span()):
            if not is_blanked(key[0]) and (not key["unbranded"] or looks_generated(key["unbranded"])):
                kind = _KINDS[(key.lastindex or 0) - 1]
                yield Span(*key.span(), kind)
                if kind in _PAIRED and (half := _OTHER_HALF.match(run.string, key.end())) and looks_generated(half[1]):
                    yield Span(*half.span(1), kind)


def private_keys(text: str) -> Iterator[Span]:
    for block in _PRIVATE_KEY.finditer(text):
        if block["body"].strip("xX"):
            yield Span(*block.span(), "a private key")
