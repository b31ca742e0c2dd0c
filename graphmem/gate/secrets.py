"""Find and mask credentials, with our own detectors and the catalog of Kingfisher, MongoDB's scanner.

Only its offline matching is used. Its `Validator`, which would try a key against its vendor, never is.
"""

import re
import threading
from functools import cache
from typing import TYPE_CHECKING

from platformdirs import user_cache_path

from graphmem.text.secrets import MASK, Secret, find, mask
from graphmem.text.secrets.shapes import LONG_RUN
from graphmem.text.secrets.values import Span, is_stand_in, looks_generated

if TYPE_CHECKING:
    from kingfisher_sdk import Finding, Scanner

__all__ = ["MASK", "Secret", "find_secrets", "mask_secrets", "warm_up"]

# These rules match public identifiers, or secrets that our own rules tell from placeholders more reliably.
_IGNORED_RULES = re.compile(r"-id\b|-pub-|-public-key|credential-uri|mongodb-connection|curl-auth|\.private-key$")
_NOT_ASCII = re.compile(r"[^\x01-\x7f]")
_loading = threading.Lock()


def warm_up() -> None:
    """Load the rules now and not in a write: half a second, or several the first time on a machine."""
    _scanner()


def listed_keys(text: str) -> list[Span]:
    """Return the keys that the rules find. Most text holds nothing like a key, and never waits for them to load."""
    if not any(looks_generated(run[0]) for run in LONG_RUN.finditer(text)):
        return []
    # One byte a character, so that the scanner's offsets are ours.
    findings = _scanner().scan(_NOT_ASCII.sub(" ", text).encode("ascii"))
    return [_span(finding) for finding in findings if _is_secret(finding)]


def _is_secret(finding: "Finding") -> bool:
    return finding.visible and not _IGNORED_RULES.search(finding.rule_id) and not is_stand_in(finding.secret)


def _span(finding: "Finding") -> Span:
    vendor = re.split(r"[-.]", finding.rule_id.removeprefix("betterleaks.").rpartition("/")[2])[0]
    name = vendor.upper() if len(vendor) <= 3 else vendor.capitalize()
    return Span(finding.location["start_offset"], finding.location["end_offset"], f"a credential ({name})")


def _scanner() -> "Scanner":
    with _loading:
        return _load()


@cache
def _load() -> "Scanner":
    from kingfisher_sdk import Rules, Scanner

    return Scanner(Rules(cache_dir=user_cache_path("graphmem") / "secret-rules"), base64=False)


def find_secrets(text: str, under: str = "") -> list[Secret]:
    """Return the secrets of a text, in order. `under` is its slug or title, such as `grafana-password`."""
    return find(text, listed_keys, under)


def mask_secrets(text: str, under: str = "") -> str:
    """Return the text with each secret replaced by `MASK`, so that `find_secrets` finds nothing in it."""
    return mask(text, listed_keys, under)
