"""The saved questions in `cypher/browser/questions.cypher`."""

import re
from dataclasses import dataclass
from functools import cache

from graphmem.browser.literals import literal
from graphmem.errors import InvalidInput
from graphmem.shipped import shipped
from graphmem.text.decoding import clean

_BLANK = "WITH '' AS about"


@dataclass(frozen=True)
class Question:
    name: str
    cypher: str

    @property
    def title(self) -> str:
        return self.cypher.partition("\n")[0].removeprefix("// ")

    def about(self, subject: str) -> str:
        if subject and _BLANK not in self.cypher:
            raise InvalidInput(f"The question `{self.name}` is about the whole brain. Leave out {subject!r}.")
        return self.cypher.replace(_BLANK, f"WITH {literal(clean(subject))} AS about", 1)


@cache
def questions() -> dict[str, Question]:
    text = (shipped("cypher") / "browser" / "questions.cypher").read_text("utf-8")
    _, *parts = re.split(r"^// name: (\w+)\n", text, flags=re.MULTILINE)
    pairs = zip(parts[::2], parts[1::2], strict=True)
    return {name: Question(name, cypher.strip().removesuffix(";")) for name, cypher in pairs}
