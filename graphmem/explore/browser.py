"""Make Neo4j Browser ready to explore a brain: its style, its guide and the saved questions."""

import html
import io
import json
import re
import zipfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from urllib.parse import quote, urlencode, urlsplit

from graphmem.errors import InvalidInput, Unavailable
from graphmem.explore.cypher import literal
from graphmem.local.records import write_private
from graphmem.local.shipped import shipped
from graphmem.text.decoding import clean

FOLDER = "graphmem"
STYLE, GUIDE, QUESTIONS = "style.grass", "guide.html", "questions.zip"

_SOURCE = shipped("cypher") / "browser"
_SUBJECT_SLOT = "WITH '' AS about"


@dataclass(frozen=True)
class Question:
    """Holds a saved Cypher query from cypher/browser/questions.cypher."""

    name: str
    cypher: str

    @property
    def title(self) -> str:
        return self.cypher.partition("\n")[0].removeprefix("// ")

    def about(self, subject: str) -> str:
        """Return the query with its subject filled in."""
        if subject and _SUBJECT_SLOT not in self.cypher:
            raise InvalidInput(f"The question `{self.name}` is about the whole brain. Leave out {subject!r}.")
        return self.cypher.replace(_SUBJECT_SLOT, f"WITH {literal(clean(subject))} AS about", 1)


@cache
def questions() -> dict[str, Question]:
    """Read the saved questions, by name."""
    text = (_SOURCE / "questions.cypher").read_text("utf-8")
    _, *parts = re.split(r"^// name: (\w+)\n", text, flags=re.MULTILINE)
    pairs = zip(parts[::2], parts[1::2], strict=True)
    return {name: Question(name, cypher.strip().removesuffix(";")) for name, cypher in pairs}


def style() -> dict[str, dict[str, str]]:
    """Read the style sheet in the form that Browser keeps: the properties of each selector, in order."""
    rules = re.findall(r"^(\S+) \{(.*)\}$", (_SOURCE / STYLE).read_text("utf-8"), re.MULTILINE)
    return {selector: dict(re.findall(r"([\w-]+): '?([^;']*)'?;", body)) for selector, body in rules}


def guide() -> str:
    """Return the guide's HTML, with each saved question filled in as a block that can be run."""

    def runnable(slot: re.Match[str]) -> str:
        return f'<pre class="pre-scrollable code runnable">{html.escape(questions()[slot[1]].cypher)}</pre>'

    return re.sub(r"\{\{(\w+)\}\}", runnable, (_SOURCE / GUIDE).read_text("utf-8"))


def write_kit(folder: Path) -> None:
    """Write the style, the guide and the saved questions to a folder.

    If the folder is served beside Browser, its `start.html` applies all of them. Elsewhere, people drop the files on
    Browser's window.
    """
    saved = [{"name": each.name, "cypher": each.cypher} for each in questions().values()]
    files = {name: (_SOURCE / name).read_bytes() for name in (STYLE, "start.html", "start.js")}
    files |= {GUIDE: guide().encode(), QUESTIONS: _favorites()}
    files |= {"kit.json": json.dumps({"style": style(), "questions": saved}).encode()}
    try:
        for name, data in files.items():
            write_private(folder / name, data)
    except OSError as error:
        raise Unavailable(f"{folder} cannot be written: {error.strerror}.") from error


def start_page(browser_url: str) -> str:
    """Return the URL of `start.html` on a private Neo4j. Browser takes guides only from the name `localhost`."""
    return f"http://localhost:{urlsplit(browser_url).port}/browser/{FOLDER}/start.html"


def usual_page(bolt_url: str) -> str:
    """Guess the URL of Browser on the user's own server, from the default ports."""
    address = urlsplit(bolt_url)
    host = str(address.hostname)
    if host.endswith(".neo4j.io"):
        return "https://browser.neo4j.io/"
    scheme, port = ("https", 7473) if "+s" in address.scheme else ("http", 7474)
    return f"{scheme}://{f'[{host}]' if ':' in host else host}:{port}/browser/"


def link(page: str, bolt_url: str, user: str, database: str | None, cypher: str | None = None) -> str:
    """Build a link that opens Browser with the login and a query filled in.

    It holds no password, since a link stays in the browser's history and shows in the list of processes.
    """
    given = {
        "dbms": bolt_url.replace("://", f"://{quote(user)}@", 1),
        "db": database,
        "cmd": cypher and "edit",
        "arg": cypher,
    }
    return f"{page}?{urlencode({name: value for name, value in given.items() if value}, quote_via=quote)}"


def _favorites() -> bytes:
    """Pack the saved questions as a zip file that Browser imports as favorites."""
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for each in questions().values():
            archive.writestr(f"{FOLDER}/{each.name}.cypher", each.cypher)
    return packed.getvalue()
