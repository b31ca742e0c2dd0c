"""Gets a model's own files, from a local folder or the Hugging Face hub."""

from pathlib import Path
from typing import Any

from huggingface_hub import HfApi, snapshot_download
from tqdm import tqdm

from graphmem.errors import ModelUnavailable
from graphmem.model.progress import Progress

_TASK = "Downloading the embedding model"
_TIMEOUT_SECONDS = 10
# Repositories often hold the same weights several times over, for other runtimes.
_OTHER_RUNTIMES = ["onnx/*", "openvino/*", "*.onnx", "*.h5", "*.ot", "*.msgpack", "*.gguf"]


def download(model: str, progress: Progress) -> Path:
    """Return the folder that holds the model. An earlier download serves when the hub does not answer."""
    if model and (folder := Path(model).expanduser()).is_dir():
        return folder
    try:
        # One request with no retries, so that being offline is noticed at once.
        files = [file.rfilename for file in HfApi().model_info(model, timeout=_TIMEOUT_SECONDS).siblings or ()]
    except Exception as error:  # the hub's errors, and those of whichever HTTP library it uses
        return _downloaded_earlier(model, error)
    unwanted = _OTHER_RUNTIMES + (["pytorch_model.bin"] if "model.safetensors" in files else [])
    progress(_TASK, 0, None)
    snapshot = snapshot_download(model, ignore_patterns=unwanted, tqdm_class=_bar(progress))
    progress(_TASK, 1, 1)
    return Path(snapshot)


def _downloaded_earlier(model: str, cause: Exception) -> Path:
    try:
        unwanted = [*_OTHER_RUNTIMES, "pytorch_model.bin"]
        return Path(snapshot_download(model, ignore_patterns=unwanted, local_files_only=True))
    except (OSError, ValueError):
        raise ModelUnavailable(
            f"it is not a folder, and the model hub did not supply it ({cause}). "
            "Check the name and the network, or set GRAPHMEM_MODEL to a local folder or to none."
        ) from cause


def _bar(progress: Progress) -> Any:
    class Bar(tqdm):  # type: ignore[type-arg]
        def display(self, *args: object, **kwargs: object) -> None:
            # The total grows as files start, so only `download` knows when it is over.
            if self.unit == "B" and self.total and self.n < self.total:
                progress(_TASK, int(self.n), int(self.total))

    return Bar
