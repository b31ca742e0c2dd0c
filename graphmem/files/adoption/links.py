"""Keep relative links working when text moves from one file to another."""

import posixpath
import re
from collections.abc import Mapping

from graphmem.text.markdown import slim_file
from graphmem.text.markdown.outline import hide_code

_DESTINATION = re.compile(
    r"""\]\([ \t]*+(?:<(?P<angled>[^<>\n]++)|(?P<inline>[^\s()<]++))"""
    r"""|^[ ]{0,3}\[(?!\^)[^\[\]\n]++\]:[ \t]*+<?(?P<defined>[^\s<>]++)(?=>?[ \t]*+(?:$|["'(]))"""
    r"""|\b(?:src|href)=["'](?P<attribute>[^"'\n]++)""",
    re.M,
)
_LABEL = re.compile(r"\[([^\[\]\n]++)\](?![(:])")
_DEFINITION = re.compile(r"^ {0,3}\[([^\[\]\n]++)\]:[ \t]*+\S.*+", re.M)
_NOT_RELATIVE = re.compile(r"[a-z][a-z0-9+.-]*+:|[/~\\{$?]|www\.", re.I)


def moved(text: str, source: str, target: str, anchors: Mapping[str, str] | None = None) -> str:
    """Rewrite the links of a text that moves from `source` to `target`. `anchors` gives each heading's new file."""
    parts, done = [], 0
    for found in _DESTINATION.finditer(hide_code(text)):
        start, end = found.span(found.lastgroup or 0)
        path, sign, anchor = text[start:end].partition("#")
        if not path and (home := (anchors or {}).get(anchor.lower(), target)) != target:
            path = slim_file.relative(home, target)
        elif path and not _NOT_RELATIVE.match(path):
            slash = "/" if path.endswith("/") else ""
            path = slim_file.relative(posixpath.join(posixpath.dirname(source), path), target) + slash
        parts += [text[done:start], path, sign, anchor]
        done = end
    return "".join(parts) + text[done:]


def moved_back(guide: str, path: str, source: str) -> str:
    """Return a guide's text as it read in the instruction file, with every line where it is in the guide."""
    return moved(slim_file.without_opening(guide), path, source)


def definitions_in(text: str) -> dict[str, str]:
    """Return each line such as `[plan]: docs/plan.md`, by its label in lower case."""
    return {found[1].casefold(): text[found.start() : found.end()] for found in _DEFINITION.finditer(hide_code(text))}


def with_definitions(text: str, definitions: Mapping[str, str]) -> str:
    """Add those of these definitions that the text uses and lacks."""
    used, own = dict.fromkeys(map(str.casefold, _LABEL.findall(hide_code(text)))), definitions_in(text)
    lacking = "\n".join(definitions[label] for label in used if label in definitions and label not in own)
    return f"{text}\n\n{lacking}" if lacking else text


def anchor_of(heading: str) -> str:
    """Return what a link to this heading has after its `#`, by GitHub's rule."""
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
