"""What each peer needs, installed once into the user's cache."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock
from huggingface_hub import hf_hub_download

from benchmarks.vectors import KEPT

_PYTHON = "3.12"


@dataclass(frozen=True)
class Recipe:
    packages: tuple[str, ...]  # the peer itself comes first
    adapter: str
    variables: dict[str, str] = field(default_factory=dict)
    spacy_model: str = ""
    tokenizer: str = ""

    @property
    def version(self) -> str:
        return self.packages[0].partition("==")[2]


PEERS = {
    "mem0": Recipe(
        ("mem0ai==2.2.1", "qdrant-client==1.20.0", "fastembed==0.9.1", "spacy==3.8.18"),
        "with_mem0.py",
        {"MEM0_TELEMETRY": "False"},
        spacy_model="en_core_web_sm",
    ),
    "basic-memory": Recipe(
        ("basic-memory==0.24.1",),
        "with_basic_memory.py",
        {"BASIC_MEMORY_NO_PROMOS": "1", "BASIC_MEMORY_AUTO_UPDATE": "false", "LITELLM_LOCAL_MODEL_COST_MAP": "True"},
    ),
    "semantic-router": Recipe(
        ("semantic-router==1.1.1", "tokenizers<1"), "with_semantic_router.py", tokenizer="google-bert/bert-base-uncased"
    ),
}


def environment(name: str) -> Path:
    """Its folder, made now unless it holds these very packages."""
    recipe, folder = PEERS[name], KEPT / "peers" / name
    record, wanted = folder / "installed.txt", "\n".join(recipe.packages)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if not record.exists() or record.read_text("utf-8") != wanted:
            print(f"Installing {name} into {folder}", file=sys.stderr)
            shutil.rmtree(folder, ignore_errors=True)
            _install(recipe, folder)
            record.write_text(wanted, "utf-8")
    return folder


def python_of(folder: Path) -> Path:
    on_windows = folder / "python.exe" if (folder / "conda-meta").exists() else folder / "Scripts" / "python.exe"
    return on_windows if os.name == "nt" else folder / "bin" / "python"


def _install(recipe: Recipe, folder: Path) -> None:
    """Never on the system's Python: its SQLite may load no extension, which would cost basic-memory its vectors."""
    uv, micromamba = [sys.executable, "-m", "uv", "--quiet"], shutil.which("micromamba")
    conda = ["--quiet", "--yes", "--channel", "conda-forge", "--prefix", folder]
    if micromamba:
        _run(micromamba, "create", *conda, f"python={_PYTHON}")
    else:
        _run(*uv, "venv", "--seed", "--managed-python", "--python", _PYTHON, folder)
    _run(*uv, "pip", "install", "--python", python_of(folder), *recipe.packages)
    if recipe.spacy_model and micromamba:
        _run(micromamba, "install", *conda, "--no-deps", f"spacy-model-{recipe.spacy_model}=3.8")
    elif recipe.spacy_model:
        _run(python_of(folder), "-m", "spacy", "download", recipe.spacy_model)
    if recipe.tokenizer:
        hf_hub_download(recipe.tokenizer, "tokenizer.json", cache_dir=folder / "models")


def _run(*command: str | Path) -> None:
    subprocess.run(command, check=True, stdout=sys.stderr)
