"""The rules of Kingfisher, MongoDB's scanner: some 490 kinds of key, from Betterleaks (Gitleaks' successor) and Veles.

Only its offline matching is used. Its `Validator`, which would try a key against its vendor, never is.
"""

import re
import threading
from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING

from platformdirs import user_cache_path

from graphmem.gate.secrets.values import Span, is_stand_in, looks_generated

if TYPE_CHECKING:
    from kingfisher_sdk import Finding, Scanner

# A key in a URL is judged by our own rule, which knows more placeholders.
_LEFT_TO_US = re.compile(r"generic-credential-uri|mongodb-connection-string|curl-auth|\.private-key$")
_PUBLIC = re.compile(r"-id\b|-pub-|-public-key")
_SECRET_HALF = re.compile(r"secret|passphrase|security-token")
_NOT_ASCII = re.compile(r"[^\x01-\x7f]")
_loading = threading.Lock()


def warm_up() -> None:
    """Load the rules now and not in a write: half a second, or several the first time on a machine."""
    _scanner()


def may_apply(runs: Iterable[re.Match[str]]) -> bool:
    """Most text holds nothing like a key, and so never waits for the rules to load."""
    return any(looks_generated(run[0]) for run in runs)


def scan(text: str) -> list[Span]:
    # One byte a character, so that the scanner's offsets are ours. The last space ends a key that ends the text.
    findings = _scanner().scan(_NOT_ASCII.sub(" ", text).encode("ascii") + b" ")
    vendors = {_words(finding)[0] for finding in findings if finding.visible}
    return [_span(finding, len(text)) for finding in findings if _is_secret(finding, vendors)]


def _is_secret(finding: "Finding", vendors: set[str]) -> bool:
    if _LEFT_TO_US.search(finding.rule_id) or _PUBLIC.search(finding.rule_id) or is_stand_in(finding.secret):
        return False
    # An invisible finding is half of a pair, such as AWS's, and means something only beside its other half.
    return finding.visible or (_words(finding)[0] in vendors and bool(_SECRET_HALF.search(finding.rule_id)))


def _span(finding: "Finding", limit: int) -> Span:
    vendor = _words(finding)[0]
    name = vendor.upper() if len(vendor) <= 3 else vendor.capitalize()
    where = finding.location
    return Span(where["start_offset"], min(where["end_offset"], limit), f"a credential ({name})")


def _words(finding: "Finding") -> list[str]:
    """`betterleaks.slack-bot-token` is slack, bot, token."""
    return re.split(r"[-.]", finding.rule_id.removeprefix("betterleaks.").rpartition("/")[2])


def _scanner() -> "Scanner":
    with _loading:
        return _load()


@cache
def _load() -> "Scanner":
    from kingfisher_sdk import Rules, Scanner

    return Scanner(Rules(cache_dir=user_cache_path("graphmem") / "secret-rules"), base64=False)
