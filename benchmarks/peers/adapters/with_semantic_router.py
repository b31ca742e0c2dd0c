"""semantic-router: a route for each intent, with its examples as utterances. The caller sweeps the threshold."""

import json
from pathlib import Path
from typing import Any

from openai import OpenAI
from semantic_router import IndexedRouter, Route
from semantic_router.encoders import BM25Encoder, DenseEncoder
from wire import MODEL, Document, Hits, serve

_ROUTES = Path("routes.json")
_client = OpenAI()


class Encoder(DenseEncoder):
    """Its own OpenAI encoder takes only OpenAI's models."""

    def __call__(self, docs: list[str]) -> list[list[float]]:
        reply = _client.embeddings.create(input=docs, model=MODEL, encoding_format="float")
        return [each.embedding for each in reply.data]


class SemanticRouter:
    def __init__(self, **options: Any) -> None:
        """`options` are IndexedRouter's. With an `alpha` it mixes in its BM25."""
        self.options = options
        self.routes: dict[str, list[str]] = json.loads(_ROUTES.read_bytes()) if _ROUTES.exists() else {}
        self.router = self._built()

    def add(self, documents: list[Document]) -> None:
        self.routes |= {document["id"]: document["passages"] for document in documents}
        _ROUTES.write_text(json.dumps(self.routes), "utf-8")
        self.router = self._built()

    def search(self, text: str, limit: int, group: str) -> Hits:
        return [(choice.name, choice.confidence) for choice in self.router(text, limit=None)[:limit]]

    def close(self) -> None:
        pass

    def _built(self) -> IndexedRouter:
        routes = [Route(name=name, utterances=utterances) for name, utterances in self.routes.items()]
        words = BM25Encoder() if "alpha" in self.options else None
        return IndexedRouter(Encoder(name=MODEL), routes, sparse_encoder=words, **self.options)


if __name__ == "__main__":
    serve(SemanticRouter)
