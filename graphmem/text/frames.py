"""Add and remove the tags around what graphmem puts into a prompt.

Stored text cannot forge them, and they are never stored again.
"""

import re

_TAG = re.compile(r"<(?=[\s/]*+graphmem)", re.IGNORECASE)
# Also as it stands inside a JSON string, such as a tool's result.
_OPENING = re.compile(r'<graphmem-(brief|recall)(?: id=\\*"\w+\\*")?>(?=(?:\s|\\++[nr])*+## )')


def frame(name: str, body: str, packet_id: str = "") -> str:
    """Wrap a text in a `<graphmem-NAME>` tag, and escape any such tag inside it."""
    attribute = f' id="{packet_id}"' if packet_id else ""
    return f"<graphmem-{name}{attribute}>\n{_TAG.sub('&lt;', body)}\n</graphmem-{name}>"


def one_line(text: str) -> str:
    """Put a text on one line, so that it cannot start a line of its own, such as a heading or another rule."""
    return " ".join(text.split())


def without_frames(text: str) -> str:
    """Remove each framed brief and packet from a text.

    A frame that a host cut short runs to the end. A tag that is only talked about stays.
    """
    kept, start = [], 0
    while opening := _OPENING.search(text, start):
        kept.append(text[start : opening.start()])
        closing = f"</graphmem-{opening[1]}>"
        end = text.find(closing, opening.end())
        start = len(text) if end < 0 else end + len(closing)
    return ("".join(kept) + text[start:]).strip() if kept else text
