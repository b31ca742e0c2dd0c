"""The replies of this package's operations."""

from pydantic import BaseModel, Field


class Stats(BaseModel):
    nodes: dict[str, int] = Field(description="Active nodes that you can see, by kind.")
    pending_embeddings: int = Field(description="Nodes that are found by their words, and not yet by meaning.")
    store: str
    model: str | None = Field(description="What made the vectors.")
    notice: str | None = Field(description="Why there is no search by meaning, if there is none.")
    format: int
    demo: bool
