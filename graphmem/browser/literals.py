"""Text inside Cypher that people copy, where it cannot travel as a parameter."""

import unicodedata

_ESCAPES = {"\\": "\\\\", "'": "\\'", "\n": "\\n", "\r": "\\r", "\t": "\\t"}
_UNSEEN = ("Cc", "Cf", "Zl", "Zp")


def literal(text: str) -> str:
    """On one line, and with nothing that a terminal would act on."""
    return f"'{''.join(map(_escaped, text))}'"


def _escaped(char: str) -> str:
    if char in _ESCAPES:
        return _ESCAPES[char]
    is_unseen = unicodedata.category(char) in _UNSEEN and char <= "\uffff"
    return f"\\u{ord(char):04x}" if is_unseen else char
