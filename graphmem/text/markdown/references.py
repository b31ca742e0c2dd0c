"""Find the links in a Markdown text, and the pages that they name."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import unquote

from graphmem.text.markdown.outline import HIDDEN, hide

CONTEXT_LENGTH = 200

# No part may run past the next opening bracket, which keeps a page of unclosed brackets linear.
_WIKILINK = r"\[\[(?P<wiki>(?:[^\[\]\n]++|\[[^\[\]\n]*+\])++)\]\]"
_LABEL = r"\[(?P<label>(?:[^\[\]\n]++|\n(?!\n)|\[[^\[\]\n]*+\])*+)\]"
_DESTINATION = r"\((?P<destination>(?:[^()\n]++|\([^()\n]*+\))*+)\)"
WIKILINK = re.compile(_WIKILINK)
LINK = re.compile(rf"!?(?<!\\)(?:{_WIKILINK}|{_LABEL}(?:{_DESTINATION}|\[(?P<key>[^\[\]\n]*+)\])?)")
_DEFINITION = re.compile(
    r"""^ {0,3}\[(?!\^)([^\[\]\n]++)\]:[ \t]*+(<[^<>\n]*+>|\S++)(?:[ \t]++["'(].*+)?[ \t]*+$""", re.M
)
_ANGLED = re.compile(r"<([^<>\n=]++)(?<=\.md)>")
_TITLE = re.compile(r"""\s["'][^"']*+["']$""")
_QUERY = re.compile(r"\?\w++=.*")
_FRAGMENT = re.compile(r"#(?=[^\s#.])|^\^")  # not the sign in `C#`, `C# basics` or `C#.md`
_URL = re.compile(r"[a-z][a-z0-9+.-]{0,30}://|//|www\.|(?:mailto|tel|data|javascript|file|urn|doi):", re.I)
_MARKDOWN = re.compile(r"\.(?:md|markdown)$", re.I)
_ANY_EXTENSION = re.compile(r"[^./]\.[a-z][a-z0-9]{0,9}$", re.I)
_ATTACHMENT = re.compile(
    r"\.(?:png|jpe?g|gif|svg|webp|avif|bmp|ico|heic|tiff?|pdf|epub|mp[34]|m4a|wav|ogg|flac|mov|mkv|webm|avi"
    r"|zip|gz|7z|rar|docx?|xlsx?|pptx?|csv|txt|canvas|base|excalidraw|drawio|xmind)$",
    re.I,
)


@dataclass(frozen=True)
class Reference:
    """Holds a link to a page: its name or path as written, and the line around the link."""

    target: str
    context: str


def page_name(name: str) -> str:
    """Return the page that a name or a path means, without `#heading` and `.md`. A URL or an attachment gives ""."""
    name = _FRAGMENT.split(name.strip(), maxsplit=1)[0].strip()
    return "" if name.startswith("#") or _URL.match(name) or _ATTACHMENT.search(name) else _MARKDOWN.sub("", name)


def link_target(link: re.Match[str]) -> str:
    """Return the page that a match of LINK names, or ""."""
    return _wiki_target(link["wiki"]) if link["wiki"] else _destination_target(link["destination"] or "")


def link_text(link: re.Match[str]) -> str:
    """Return what a reader sees of a match of LINK."""
    if link[0].startswith("!"):
        return ""
    if link["wiki"]:
        name, _, alias = link["wiki"].partition("|")
        return alias or page_name(name) or name.lstrip("#")
    return link[0] if link["destination"] is None and link["key"] is None else link["label"]


def read_wikilinks(text: str) -> Iterator[Reference]:
    for link in WIKILINK.finditer(text):
        if target := _wiki_target(link["wiki"]):
            yield Reference(target, _context(text, *link.span()))


def read_references(text: str, visible: str) -> tuple[list[Reference], str]:
    """Return the first link to each page, and `visible` (which is `hide_code(text)`) with every link hidden too."""
    places: dict[str, tuple[int, int]] = {}
    defined = {_key(found[1]): found for found in _DEFINITION.finditer(visible)}
    destinations = {key: _destination_target(found[2]) for key, found in defined.items()}

    def take(link: re.Match[str]) -> str:
        if link["wiki"] or link["destination"] is not None:
            target = link_target(link)
        elif (key := _key(link["key"] or link["label"])) in destinations:
            target = destinations[key]
        else:
            return link[0]  # only brackets
        places.setdefault(target, link.span())
        return hide(link[0])

    def take_angled(link: re.Match[str]) -> str:
        places.setdefault(_destination_target(link[0]), link.span())
        return hide(link[0])

    rest = _ANGLED.sub(take_angled, LINK.sub(take, _DEFINITION.sub(lambda found: hide(found[0]), visible)))
    for key, found in defined.items():  # some editors spell out the path of each wikilink like this
        if ".md" in found[2]:
            places.setdefault(destinations[key], found.span())
    targets = (target for target in places if target and HIDDEN not in target)
    return [Reference(target, _context(text, *places[target])) for target in targets], rest


def _key(label: str) -> str:
    return " ".join(label.casefold().split())


def _wiki_target(inside: str) -> str:
    return page_name(inside.partition("|")[0].removesuffix("\\"))


def _destination_target(destination: str) -> str:
    path = _TITLE.sub("", destination.strip()).strip().removeprefix("<").removesuffix(">")
    path = unquote(_FRAGMENT.split(_QUERY.sub("", path), maxsplit=1)[0])
    if _URL.match(path) or (_ANY_EXTENSION.search(path) and not _MARKDOWN.search(path)):
        return ""
    return _MARKDOWN.sub("", path).rstrip("/").strip()


def _context(text: str, start: int, end: int) -> str:
    reach = max(0, CONTEXT_LENGTH - (end - start))
    before = text[max(0, start - reach) : start].rpartition("\n")[2]
    after = text[end : end + reach].partition("\n")[0]
    kept = max(reach // 2, reach - len(after))
    return (before[max(0, len(before) - kept) :] + text[start:end] + after)[:CONTEXT_LENGTH].strip()
