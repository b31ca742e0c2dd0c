"""Add, recognise and remove the marks that graphmem puts in a folder's files."""

import posixpath
import re

from graphmem.errors import InvalidInput
from graphmem.genes.formats import is_gene_file
from graphmem.genes.routing_table import has_routing_table
from graphmem.text.decoding import decode, encode
from graphmem.text.host_files import NAVIGATION
from graphmem.text.markdown.front_matter import split_front_matter

VIEW = "<!-- graphmem:view Written from the brain. Edits here do not come in. -->"
DEFINITIONS = "<!-- graphmem:definitions Edit freely: `graphmem sync` brings it in. -->"
_ONLY_A_PAGE = "The genes or routes below are quoted, and are not in force."

DEFINING_FILES = ("genes.md", "routing-table.md")

_NOTICE = re.compile(r"^> .* <!-- graphmem:notice -->\n\n?", re.M)
_SLUG = re.compile(r"\n<!-- graphmem:slug (\S+) -->\n?")
_LIKE_A_MARK = re.compile(r"^(> .* <!-- graphmem(?=:++notice -->$)|<!-- graphmem(?=:++slug \S+ -->)):", re.M)
_ESCAPED = re.compile(f"{_LIKE_A_MARK.pattern}(?=:)", re.M)
_POINTER = re.compile(r"\n?^<!-- graphmem:pointer -->\n.{0,1000}?^<!-- /graphmem:pointer -->\n?", re.M | re.S)
_CONFLICT_COPY = re.compile(r"\.conflict-[0-9a-f]{6}\.md$")


def is_view(text: str) -> bool:
    return text.startswith("<!-- graphmem:view")


def is_definitions(text: str) -> bool:
    return text.startswith("<!-- graphmem:definitions")


def with_notice(text: str, notice: str) -> str:
    """Insert a notice below the front matter, which has to stay first."""
    body = split_front_matter(text)[1]
    head = text[: len(text) - len(body)]
    if head and not head.endswith("\n"):
        head += "\n"
    return f"{head}> {' '.join(notice.split())} <!-- graphmem:notice -->\n\n{body}"


def with_slug(text: str, slug: str) -> str:
    """Append a page's slug, for a page whose path does not give it."""
    return f"{text}\n<!-- graphmem:slug {slug} -->\n"


def slug_in(text: str) -> str | None:
    return slugs[-1] if (slugs := _SLUG.findall(text)) else None


def escaped(text: str) -> str:
    """Add a colon to whatever looks like a mark, so that `unmarked` gives back this very text."""
    return _LIKE_A_MARK.sub(r"\1::", text)


def unmarked(text: str) -> str:
    """Remove the notices and the slug, and undo `escaped`."""
    return _ESCAPED.sub(r"\1", _SLUG.sub("", _NOTICE.sub("", text))) if "<!-- graphmem:" in text else text


def reads_as_more_than_a_page(text: str) -> bool:
    return is_gene_file(text) or has_routing_table(text) or is_view(text) or is_definitions(text)


def as_only_a_page(text: str) -> str:
    """Add a notice to a page that quotes genes or routes, so that an import does not put them in force.

    Otherwise an agent's page would come to steer others by passing through the owner's folder.
    """
    needs_notice = not is_only_a_page(text) and reads_as_more_than_a_page(unmarked(text))
    return with_notice(text, _ONLY_A_PAGE) if needs_notice else text


def is_only_a_page(text: str) -> bool:
    return f"> {_ONLY_A_PAGE} <!-- graphmem:notice -->\n" in text


def conflict_copy(path: str, fingerprint: str) -> str:
    """Return the path of the file that holds the other side of a conflict."""
    return f"{posixpath.splitext(path)[0]}.conflict-{fingerprint[:6]}.md"


def is_conflict_copy(path: str) -> bool:
    return bool(_CONFLICT_COPY.search(path))


def with_pointer(data: bytes, index: str) -> bytes:
    """Add to a host's navigation document, or update there, one marked block that points to the index."""
    file = decode(data)
    block = (
        "\n<!-- graphmem:pointer -->\n"
        f"Before any task, read [{index}](<{index}>): this workspace's index and start-up checklist.\n"
        "<!-- /graphmem:pointer -->\n"
    )
    text, found = _POINTER.subn(lambda _: block, file.text, count=1)
    if not found:
        text += block
    return encode(text if _POINTER.sub("", text) else block[1:], file.encoding, file.newline, file.quirks)


def without_pointer(name: str, data: bytes) -> bytes | None:
    """Remove that block from a host's file. Return None if the file holds nothing else."""
    try:
        file = decode(data) if name in NAVIGATION else None
    except InvalidInput:
        return data
    if not file or (text := _POINTER.sub("", file.text)) == file.text:
        return data
    return encode(text, file.encoding, file.newline, file.quirks) if text else None
