"""Decode bytes as people save them into clean text, and encode it back."""

import codecs
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass

from charset_normalizer import CharsetMatch, from_bytes

from graphmem.errors import InvalidInput

_BOM = "\ufeff"
_WITH_BOM = "-sig"
_ENCODINGS = ["utf_8", "utf_16", "gb18030", "cp1252"]
_GARBLED = 1.0  # the measure of mess, from charset-normalizer, at which a guessed encoding is not believed
_SURROGATE = re.compile("[\ud800-\udfff]")
_CONTROL = re.compile("[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_CHINESE_WORD = re.compile(rb"(?:[\xb0-\xf7][\xa1-\xfe]){2}")  # two common characters, in GB18030
_BYTES_JUDGED = 65_536  # bytes; the usual five samples miss the one Chinese line of an English page
_SAMPLE = 4096  # characters that are checked for binary data
_CLEANED = re.compile("\\A[\0\ufeff]+|\r\0*\n|[\r\n]|\0+")
_SPELL, _UNSPELL = str.maketrans("\r\n\0\ufeff", "rnzb"), str.maketrans("rnzb", "\r\n\0\ufeff")
_QUIRK = re.compile(r"(\d{1,9})([rnzb]+)")


@dataclass(frozen=True)
class Decoded:
    """Holds clean text, and what `encode` needs to write its bytes again.

    `encoding` ends in `-sig` if there was a BOM.
    """

    text: str
    encoding: str
    newline: str
    quirks: str = ""  # where it had other line ends, or NULs: `12rn` is a CRLF at offset 12 of the clean text


def clean(text: str) -> str:
    """Return text that can be stored: no BOM, NUL or lone surrogate, and `\n` between lines."""
    if not text.isascii() and _SURROGATE.search(text):
        text = text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
    return text.replace("\0", "").lstrip(_BOM).replace("\r\n", "\n").replace("\r", "\n")


def decode(data: bytes) -> Decoded:
    """Read UTF-8, UTF-16, GB18030 or Windows-1252. Of mixed line ends, `newline` is the commonest."""
    readings = from_bytes(
        data, steps=1, chunk_size=_BYTES_JUDGED, threshold=math.inf, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    )
    certain = [each for each in readings if each.bom or each.encoding == "utf_8"]
    likely = (each for each in readings if each.chaos < _GARBLED)
    found = certain[0] if certain else min(likely, key=_doubt, default=None)
    if found is None or len(_CONTROL.findall(sample := str(found)[:_SAMPLE])) > 1 + len(sample) // 50:
        raise InvalidInput(
            "This is binary data, or damaged text, or not UTF-8, UTF-16 with a BOM, GB18030 or Windows-1252."
            " If it is text, save it as UTF-8."
        )
    order = "-be" if data.startswith(codecs.BOM_UTF16_BE) else "-le"
    codec = found.encoding.replace("_", "-").replace("-16", f"-16{order}")
    text, encoding = data.decode(codec), codec + _WITH_BOM * found.bom
    both = text.count("\r\n")
    ends = {"\n": text.count("\n") - both, "\r\n": both, "\r": text.count("\r") - both}
    newline = max(ends, key=ends.__getitem__)
    cleaned, raw = clean(text), text.removeprefix(_BOM)
    is_regular = cleaned.replace("\n", newline) == raw
    return Decoded(cleaned, encoding, newline, "" if is_regular else "".join(_quirks(raw, newline)))


def encode(text: str, encoding: str, newline: str, quirks: str = "") -> bytes:
    """Reverse `decode`. Text that has outgrown its old encoding is written as UTF-8."""
    text = (_BOM if encoding.endswith(_WITH_BOM) else "") + _as_saved(text, newline, quirks)
    try:
        return text.encode(encoding.removesuffix(_WITH_BOM))
    except UnicodeEncodeError:
        return text.encode()


def _doubt(reading: CharsetMatch) -> tuple[bool, float, bool]:
    """Rank a reading, the likeliest first. The library's own order reads `It’s` as `It抯`."""
    is_chinese = reading.encoding == "gb18030"
    return not (is_chinese and _CHINESE_WORD.search(reading.raw)), reading.chaos, is_chinese


def _quirks(raw: str, newline: str) -> Iterator[str]:
    """Yield the place and the kind of each irregular line end or NUL."""
    dropped = 0
    for found in _CLEANED.finditer(raw):
        if found[0] != newline:
            yield f"{found.start() - dropped}{found[0].translate(_SPELL)}"
        dropped += len(found[0]) - found[0].endswith(("\r", "\n"))


def _as_saved(text: str, newline: str, quirks: str) -> str:
    """Put the line ends and NULs back. Quirks that no longer fit the text are left out."""
    parts, done = [], 0
    for offset, spelt in _QUIRK.findall(quirks):
        parts += [text[done : int(offset)].replace("\n", newline), spelt.translate(_UNSPELL)]
        done = int(offset) + spelt.endswith(("r", "n"))
    saved = "".join(parts) + text[done:].replace("\n", newline)
    return saved if not quirks or clean(saved) == text else text.replace("\n", newline)
