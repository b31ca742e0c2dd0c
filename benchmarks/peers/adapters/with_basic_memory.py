"""basic-memory: a note for each document, a project for each group, and the hybrid search of its `search_notes`."""

import asyncio
import json
import os
import sqlite3
from contextlib import AsyncExitStack, closing
from pathlib import Path

import basic_memory.api.app  # noqa: F401  (else its import is timed with the first call)
import sqlite_vec
from basic_memory.cli.commands.db import run_reindex_command
from basic_memory.config import ConfigManager, init_mcp_logging
from basic_memory.config_models import ProjectEntry
from basic_memory.mcp.server import lifespan, mcp
from basic_memory.mcp.tools import search_notes
from wire import DIMENSIONS, MODEL, Document, Hits, serve

_SETTINGS = {
    "semantic_embedding_provider": "openai",
    "semantic_embedding_model": MODEL,
    "semantic_embedding_dimensions": DIMENSIONS,
    "semantic_min_similarity": 0,  # its default suits its own model, and a cut can only cost recall
    "semantic_embedding_batch_size": 64,
    "semantic_embedding_sync_batch_size": 64,
    "default_search_type": "hybrid",
    "index_changes": "false",  # no watcher runs behind the timings
    "log_level": "WARNING",
}
_IDS = Path("ids.json")


class BasicMemory:
    def __init__(self) -> None:
        with closing(sqlite3.connect(":memory:")) as database:  # it would fall back on keywords without a word
            database.enable_load_extension(True)
            sqlite_vec.load(database)
        os.environ.update({f"BASIC_MEMORY_{name.upper()}": str(value) for name, value in _SETTINGS.items()})
        init_mcp_logging()
        self.ids: list[str] = json.loads(_IDS.read_bytes()) if _IDS.exists() else []
        self.loop = asyncio.new_event_loop()
        self.server: AsyncExitStack | None = None

    def add(self, documents: list[Document]) -> None:
        """As one would import a folder: write the files, and run `reindex`."""
        self.close()
        manager = ConfigManager()
        config = manager.load_config()
        for document in documents:
            folder = Path("notes", _project(document["group"])).resolve()
            folder.mkdir(parents=True, exist_ok=True)
            config.projects.setdefault(folder.name, ProjectEntry(path=str(folder)))
            (folder / f"{len(self.ids)}.md").write_text(_note(document, f"n{len(self.ids)}"), "utf-8")
            self.ids.append(document["id"])
        manager.save_config(config)
        for project in sorted({_project(document["group"]) for document in documents}):
            run_reindex_command(embeddings=True, search=True, full=False, project=project)
        _IDS.write_text(json.dumps(self.ids), "utf-8")

    def search(self, text: str, limit: int, group: str) -> Hits:
        """Inside its server's life span, so that the database stays open, and without MCP's transport."""
        if not self.server:
            self.server = AsyncExitStack()
            self.loop.run_until_complete(self.server.enter_async_context(lifespan(mcp)))
        asking = search_notes(text, _project(group), page_size=limit, output_format="json", compact=True)
        if isinstance(found := self.loop.run_until_complete(asking), str):
            raise RuntimeError(found)
        return [(self.ids[int(Path(each["file_path"]).stem)], each["score"]) for each in found["results"]]

    def close(self) -> None:
        if self.server:
            self.loop.run_until_complete(self.server.aclose())
        self.server = None


def _note(document: Document, permalink: str) -> str:
    """With all the front matter that it wants, so that it need not rewrite the file.

    A turn's speaker goes in the body. A note whose title matches is scored by its title alone.
    """
    title, text = document["title"], document["text"]
    if "speaker" in document:
        title, text = "Turn", f"{title}\n{text}"
    return f"---\ntitle: {json.dumps(title, ensure_ascii=False)}\ntype: note\npermalink: {permalink}\n---\n{text}"


def _project(group: str) -> str:
    return group or "notes"


if __name__ == "__main__":
    serve(BasicMemory)
