"""Runs a model in either of two ways. Each imports its library only when it is used: torch alone takes seconds."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, Self

import numpy as np

from graphmem.search.embedding.calibration import Vectors

if TYPE_CHECKING:
    from sentence_transformers import SentenceTransformer

MAX_TOKENS = 512
ONNX_FILE, TOKENIZER_FILE, ORIGINAL_FOLDER = "model.onnx", "tokenizer.json", "original"

_MAX_THREADS = 8
_TORCH_BATCH = 16
_ERRORS_ONLY = 3


class Encoder(Protocol):
    def encode(self, texts: Sequence[str]) -> Vectors:
        """Return the model's own vectors. It is thread-safe, and a long call does not hold up a short one."""


def disable_telemetry() -> None:
    """Switch off the telemetry of ONNX Runtime and the hub. Both read these variables once, when they are imported."""
    os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1")


class OnnxEncoder:
    """Runs the converted model on ONNX Runtime."""

    def __init__(self, folder: Path, prompt: str) -> None:
        disable_telemetry()
        import onnxruntime
        from tokenizers import Tokenizer

        onnxruntime.disable_telemetry_events()  # Windows' own tracing ignores the variable
        onnxruntime.set_default_logger_severity(_ERRORS_ONLY)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = min(os.cpu_count() or 1, _MAX_THREADS)
        options.enable_cpu_mem_arena = False  # it would keep for good whatever the busiest moment took
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        with ThreadPoolExecutor(1) as beside:
            session = beside.submit(onnxruntime.InferenceSession, folder / ONNX_FILE, options, ["CPUExecutionProvider"])
            self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER_FILE))
        self._session = session.result()
        self._prompt = prompt

    def encode(self, texts: Sequence[str]) -> Vectors:
        # One at a time: activations are quantized with one scale per run, so texts in a batch would shift each other.
        return np.concatenate([self._encode(text) for text in texts])

    def _encode(self, text: str) -> Vectors:
        ids = np.array([self._tokenizer.encode(self._prompt + text).ids], dtype=np.int64)
        vector: Vectors = self._session.run(None, {"input_ids": ids})[0]
        return vector


class TorchEncoder:
    """Runs the original model on sentence-transformers."""

    def __init__(self, model: "SentenceTransformer") -> None:
        self._model = model
        # The model is not thread-safe. Unlike a lock, a queue is fair: a query waits for one batch of an import.
        self._queue = ThreadPoolExecutor(1, thread_name_prefix="graphmem-embedding")

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(load_original(folder / ORIGINAL_FOLDER))

    def encode(self, texts: Sequence[str]) -> Vectors:
        batches = (list(texts[start : start + _TORCH_BATCH]) for start in range(0, len(texts), _TORCH_BATCH))
        return np.concatenate([self._queue.submit(self._encode, batch).result() for batch in batches])

    def _encode(self, batch: list[str]) -> Vectors:
        return np.asarray(self._model.encode(batch, show_progress_bar=False), dtype=np.float32)


def load_original(folder: Path) -> "SentenceTransformer":
    """Load a model in float32, on the GPU if CUDA has one. It reads no more than MAX_TOKENS of a text."""
    disable_telemetry()
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")  # else torch's idle threads spin, which slows a busy machine
    import torch
    from sentence_transformers import SentenceTransformer
    from transformers.utils import logging

    logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    model = SentenceTransformer(
        str(folder),
        device="cuda" if torch.cuda.is_available() else "cpu",
        local_files_only=True,
        model_kwargs={"dtype": torch.float32, "attn_implementation": "eager"},  # eager attention exports to ONNX
    )
    # Models of static word vectors have no limit to lower, and little cost to save.
    if hasattr(model[0], "auto_model"):
        model.max_seq_length = min(model.max_seq_length or MAX_TOKENS, MAX_TOKENS)
    return model.eval()
