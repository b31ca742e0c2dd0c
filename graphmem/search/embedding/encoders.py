"""Runs a model in either of two ways. Each imports its library only when it is used: torch alone takes seconds."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol, Self

import numpy as np

from graphmem.search.embedding.calibration import Vectors

if TYPE_CHECKING:
    import torch
    from onnxruntime import InferenceSession
    from sentence_transformers import SentenceTransformer

MAX_TOKENS = 512
ONNX_FILE, WEIGHTS_FILE, TOKENIZER_FILE, ORIGINAL_FOLDER = "model.onnx", "model.weights", "tokenizer.json", "original"

_MAX_THREADS = 8
_TORCH_BATCH = 16
_ERRORS_ONLY = 3


class Reading(NamedTuple):
    """Holds a text's vector, and what an inner layer of the model made of each token in its context."""

    vector: Vectors
    states: Vectors
    offsets: Sequence[tuple[int, int]]  # of each token, in characters


class Encoder(Protocol):
    def encode(self, texts: Sequence[str]) -> Vectors:
        """Return the model's own vectors. It is thread-safe, and a long call does not hold up a short one."""

    def read(self, text: str) -> Reading:
        """Run the model on one text, and keep its tokens' states too."""


def disable_telemetry() -> None:
    """Switch off the telemetry of ONNX Runtime and the hub. Both read these variables once, when they are imported."""
    os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1")


def onnx_session(file: Path, threads: int) -> "InferenceSession":
    """Load a graph into ONNX Runtime, set to be quiet and to hold no more than it needs."""
    disable_telemetry()
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # Windows' own tracing ignores the variable
    onnxruntime.set_default_logger_severity(_ERRORS_ONLY)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.enable_cpu_mem_arena = False  # it would keep for good whatever the busiest moment took
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(file, options, ["CPUExecutionProvider"])


class OnnxEncoder:
    """Runs the converted model on ONNX Runtime."""

    def __init__(self, folder: Path, prompt: str) -> None:
        from tokenizers import Tokenizer

        with ThreadPoolExecutor(1) as beside:
            # Half the cores: a short text gains little by threads and costs half as much again, which others need.
            threads = min((os.cpu_count() or 1) // 2, _MAX_THREADS) or 1
            session = beside.submit(onnx_session, folder / ONNX_FILE, threads)
            self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER_FILE))
        self._session = session.result()
        self._prompt = prompt

    def encode(self, texts: Sequence[str]) -> Vectors:
        # One at a time: activations are quantized with one scale per run, so texts in a batch would shift each other.
        return np.stack([self.read(text).vector for text in texts])

    def read(self, text: str) -> Reading:
        tokens, shift = self._tokenizer.encode(self._prompt + text), len(self._prompt)
        vector, states = self._session.run(None, {"input_ids": np.array([tokens.ids], dtype=np.int64)})
        return Reading(vector[0], states, [(start - shift, end - shift) for start, end in tokens.offsets])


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

    def read(self, text: str) -> Reading:
        return self._queue.submit(self._read, text).result()

    def _read(self, text: str) -> Reading:
        import torch

        tokens = self._model.tokenizer(text, truncation=True, return_offsets_mapping=True)
        with torch.no_grad():
            vector, states = run_original(self._model, torch.tensor([tokens["input_ids"]], device=self._model.device))
        return Reading(vector[0].cpu().numpy(), states.cpu().numpy(), tokens["offset_mapping"])


def run_original(model: "SentenceTransformer", ids: "torch.Tensor") -> tuple["torch.Tensor", "torch.Tensor"]:
    """Return the vector of one text's tokens, and their states three quarters of the way through the model.

    The last layers blur a word into its text's topic, so the listener does better with an earlier one.
    """
    features = model({"input_ids": ids, "attention_mask": ids.new_ones(ids.shape)})
    layers = features["all_layer_embeddings"]
    return features["sentence_embedding"][:, : model.truncate_dim], layers[3 * len(layers) // 4][0]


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
        config_kwargs={"output_hidden_states": True},
    )
    # Models of static word vectors have no limit to lower, and little cost to save.
    if hasattr(model[0], "auto_model"):
        model.max_seq_length = min(model.max_seq_length or MAX_TOKENS, MAX_TOKENS)
    return model.eval()
