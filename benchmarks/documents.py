"""The data sets in the one form that every system is given."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from benchmarks.sets import Row, corpus
from graphmem.text.markdown.chunks import cut_chunks

_LONGEST_SIGNAL = 500


@dataclass(frozen=True)
class Document:
    """A page, a turn or an intent. It is searched within its `group`."""

    id: str
    title: str
    text: str
    group: str = ""
    signals: tuple[str, ...] = ()

    @property
    def passages(self) -> list[str]:
        """What a system with no chunker of its own embeds: an intent's examples, or a page as graphmem cuts it."""
        if self.signals:
            return list(self.signals)
        chunks = [chunk.text for chunk in cut_chunks(self.text, ())]
        return [text if text.startswith(self.title) else f"{self.title}\n{text}" for text in chunks] or [self.title]


@dataclass(frozen=True, kw_only=True)
class Turn(Document):
    session: str
    speaker: str
    at: str


def pages(data: Path, name: str) -> list[Document]:
    return [Document(row["id"], row["title"], row["text"]) for row in corpus(data, name)]


def turns(data: Path, name: str) -> list[Document]:
    """The title holds the speaker and the day, which graphmem's session log knows too."""

    def turn(row: Row) -> Turn:
        day = datetime.fromisoformat(row["at"])
        said = {"session": str(row["session"]), "speaker": row["speaker"], "at": row["at"]}
        return Turn(row["id"], f"{row['speaker']}, {day.day} {day:%B %Y}", row["text"], row["group"], **said)

    return [turn(row) for row in corpus(data, name)]


def intents(data: Path, name: str) -> list[Document]:
    """With no examples, the description is the one signal."""
    return [
        Document(row["id"], row["id"], row["text"], signals=tuple(row.get("signals", [row["text"][:_LONGEST_SIGNAL]])))
        for row in corpus(data, name)
    ]
