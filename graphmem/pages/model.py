"""How documents and their parts are stored."""

from typing import NotRequired

from graphmem.model.nodes import CommonProps, Kind


class DocumentProps(CommonProps):
    type: str
    summary: str
    tokens: int
    aliases: list[str]
    tags: list[str]
    references: list[str]
    added_tags: NotRequired[list[str]]
    former_names: NotRequired[list[str]]
    generated: NotRequired[bool]
    source: NotRequired[str]
    source_id: NotRequired[str]
    source_digest: NotRequired[str]
    stale: NotRequired[bool]
    mark: NotRequired[str]
    origin: NotRequired[str]
    path: NotRequired[str]


class ChunkProps(CommonProps):
    page: str
    keywords: NotRequired[list[str]]


class GuidelineProps(CommonProps):
    page: str
    slug: str


PAGE = Kind("page", DocumentProps)
CRYSTAL = Kind("crystal", DocumentProps)
SOURCE = Kind("source", DocumentProps)
DOCUMENTS = (PAGE, CRYSTAL, SOURCE)
"""The kinds that are Markdown under a slug."""

CHUNK = Kind("chunk", ChunkProps)
GUIDELINE = Kind("guideline", GuidelineProps)
TAG = Kind("tag")
