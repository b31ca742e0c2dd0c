"""Turns text into vectors, with any sentence-transformers model."""

from pathlib import Path

from threadpoolctl import threadpool_limits

from graphmem.errors import ModelUnavailable
from graphmem.model.progress import Progress, silent
from graphmem.search.embedding.cache import Manifest, prepared
from graphmem.search.embedding.embedder import Embedder
from graphmem.search.embedding.encoders import OnnxEncoder, TorchEncoder

__all__ = ["Embedder", "load_embedder"]


def load_embedder(model: str, cache: Path, progress: Progress = silent) -> Embedder:
    """Load the embedder for a hub name or a local folder. The first call for a model fetches and converts it."""
    folder = prepared(model, cache, progress)
    # Scans of vectors are small products: on a busy machine BLAS's threads wait on each other longer than they work.
    threadpool_limits(1, user_api="blas")
    try:
        manifest = Manifest.read(folder)
        encoder = TorchEncoder.load(folder) if manifest.fallback else OnnxEncoder(folder, manifest.prompt)
    except Exception as error:  # tokenizers and ONNX Runtime have no narrower root
        raise ModelUnavailable(f"Cannot load {model} ({error}). Delete {folder} to have it made again.") from error
    return Embedder(manifest.id, encoder, manifest.calibration, manifest.fallback)
