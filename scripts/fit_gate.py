"""Renew the classifiers' shipped weights, after a change to their examples, their features or the default model."""

import shutil
import tempfile
from pathlib import Path

from graphmem.language import audience
from graphmem.language.hearing import examples as hearing
from graphmem.language.judgment import judge
from graphmem.language.judgment.classifier import SHIPPED, load_classifier, weights_name
from graphmem.model.progress import silent
from graphmem.search.embedding import load_embedder
from graphmem.settings import DEFAULT_MODEL, Settings

embedder = load_embedder(DEFAULT_MODEL, Settings().cache)
with tempfile.TemporaryDirectory() as folder:
    # The shipped weights become the cache, so that only what has changed is fitted again.
    shutil.move(SHIPPED, Path(folder, "judgment"))
    trainings = [(each.training(), embedder) for each in (judge, audience, hearing)]
    for training, model in [*trainings, (hearing.training(), None)]:  # the listener first reads by form alone
        load_classifier(training, model, Path(folder), silent).write(SHIPPED / weights_name(training, model))
