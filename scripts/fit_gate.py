"""Renew the write gate's shipped weights, after a change to its examples, its features or the default model."""

import shutil
import tempfile
from pathlib import Path

from graphmem.language.judgment.classifier import SHIPPED, load_classifier
from graphmem.model.progress import silent
from graphmem.search.embedding import load_embedder
from graphmem.settings import DEFAULT_MODEL, Settings

shutil.rmtree(SHIPPED, ignore_errors=True)
with tempfile.TemporaryDirectory() as folder:
    load_classifier(load_embedder(DEFAULT_MODEL, Settings().cache), Path(folder), silent)
    shutil.copytree(Path(folder, "judgment"), SHIPPED)
