"""Links that Obsidian follows. It knows files by their names alone, where the brain also knows titles and aliases."""

import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from urllib.parse import quote

from graphmem.text.front_matter import split_front_matter
from graphmem.text.outline import hide_code
from graphmem.text.references import LINK, link_target


def caseless(path: str) -> str:
    return unicodedata.normalize("NFC", path).lower()


class Vault:
    def __init__(self, paths: Iterable[str]) -> None:
        self._by_name = defaultdict(list)
        for path in paths:
            self._by_name[posixpath.basename(caseless(path))].append(path)

    def opens(self, name: str, source: str) -> str | None:
        """The file that `[[name]]` leads to from the file `source`."""
        wanted, here = caseless(f"{name}.md"), caseless(posixpath.dirname(source))
        if wanted.startswith(("./", "../")):
            wanted = "/" + posixpath.normpath(posixpath.join(here, wanted))
        fits = [path for path in self._by_name[posixpath.basename(wanted)] if _ends_with(caseless(path), wanted)]

        def distance(path: str) -> tuple[bool, bool, int, str]:
            return caseless(path) != wanted, not caseless(path).startswith(f"{here}/"), len(path), path

        return min(fits, key=distance, default=None)

    def relinked(self, text: str, source: str, targets: Mapping[str, str | None]) -> str:
        """With each link that would go astray spelt as a path. It reads the same. A target of None is not here."""
        body = split_front_matter(text)[1]
        pieces, done = [text[: len(text) - len(body)]], 0
        for link in LINK.finditer(hide_code(body)):
            name = link_target(link)
            if name in targets and (targets[name] is None or self.opens(name, source) != targets[name]):
                in_table = body[body.rfind("\n", 0, link.start()) + 1 :].startswith("|")
                written = LINK.match(body, link.start()) or link
                pieces += [body[done : link.start()], _respelt(written, name, targets[name], in_table=in_table)]
                done = written.end()
        return "".join(pieces) + body[done:]


def _ends_with(path: str, wanted: str) -> bool:
    return f"/{path}" == wanted if wanted.startswith("/") else f"/{path}".endswith(f"/{wanted}")


def _respelt(link: re.Match[str], name: str, path: str | None, *, in_table: bool) -> str:
    embed = "!" * link[0].startswith("!")
    if not link["wiki"]:
        _, sign, fragment = link["destination"].partition("#")
        return f"{embed}[{link['label']}]({quote(path)}{sign}{fragment.rstrip('>')})" if path else link[0]
    target, _, label = link["wiki"].partition("|")
    if path is None:
        return label if name.startswith("@") else link[0]
    _, sign, fragment = target.removesuffix("\\").strip()[len(name) :].partition("#")
    bar = r"\|" if in_table else "|"
    stem, shown = path.removesuffix(".md"), label or name
    return f"{embed}[[{stem}{sign}{fragment}{f'{bar}{shown}' if shown != stem else ''}]]"
