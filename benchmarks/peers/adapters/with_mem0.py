"""mem0 with no language model: its default store, with vectors and its keyword search over spaCy's lemmas."""

from pathlib import Path

from fastembed import SparseTextEmbedding
from mem0 import Memory
from mem0.utils.spacy_models import get_nlp_full, get_nlp_lemma
from wire import DIMENSIONS, MODEL, Document, Hits, serve

_TOP_K = 20  # its default, which leaves enough when a page has several passages


class Mem0:
    def __init__(self, entities: bool = False) -> None:
        self.entities = entities
        store = {"path": str(Path("qdrant").resolve()), "on_disk": True, "embedding_model_dims": DIMENSIONS}
        self.memory = Memory.from_config(
            {
                "vector_store": {"provider": "qdrant", "config": store},
                "embedder": {"provider": "openai", "config": {"model": MODEL}},
            }
        )
        if not (get_nlp_lemma() and get_nlp_full()):
            raise RuntimeError("spaCy's model is missing, and mem0 would go on without its lemmas.")
        # All that fastembed would download for BM25 is a list of stop words, and mem0 has dropped spaCy's by then.
        keywords = SparseTextEmbedding("Qdrant/bm25", specific_model_path=".", stopwords=set())
        self.memory.vector_store._bm25_encoder = self.memory.entity_store._bm25_encoder = keywords
        # Its OpenAI embedder joins lines, which its local ones do not, and the kept vectors would be of no use.
        embedder = self.memory.embedding_model
        embedder.embed = lambda text, *_, **__: (
            embedder.client.embeddings.create(input=[text], model=MODEL, encoding_format="float").data[0].embedding
        )

    def add(self, documents: list[Document]) -> None:
        for document in documents:
            user = _user(document["group"])
            messages = [{"role": "user", "content": passage} for passage in document["passages"]]
            added = self.memory.add(messages, **user, metadata={"document": document["id"]}, infer=False)
            # `add` links entities only after a language model's extraction. This is how `update` links them.
            for memory in added["results"] if self.entities else ():
                self.memory._link_entities_for_memory(memory["id"], memory["memory"], user)

    def search(self, text: str, limit: int, group: str) -> Hits:
        found = self.memory.search(text, top_k=max(limit, _TOP_K), filters=_user(group))
        return [(each["metadata"]["document"], each["score"]) for each in found["results"]]

    def close(self) -> None:
        self.memory.close()


def _user(group: str) -> dict[str, str]:
    return {"user_id": group or "everyone"}


if __name__ == "__main__":
    serve(Mem0)
