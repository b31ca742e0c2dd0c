"""Fit the weights that recognise a private matter, after a change to the examples, the features or the default model.

The examples in `sensitive_examples/` are model-written and model-labelled. The listener's examples about the work join
them, as more that is not private.
"""

import numpy as np

from graphmem.language.hearing.sensitivity import WEIGHTS
from graphmem.language.judgment.classifier import Classifier, Training
from graphmem.language.judgment.examples import Example, read_examples
from graphmem.search.embedding import load_embedder
from graphmem.settings import DEFAULT_MODEL, Settings
from scripts.train_listener import about_the_work, read

_FEATURES_KEPT = 15_000  # the rest weigh next to nothing


def main() -> None:
    embedder = load_embedder(DEFAULT_MODEL, Settings().cache)
    own, known = list(read_examples("scripts.sensitive_examples")), read(embedder)
    work = sorted(about_the_work())
    vectors = np.vstack([embedder.embed([each.text for each in own]), *(known[each][1].numpy() for each in work)])
    fit = Classifier.fit(
        Training(["private", "other"], [*own, *(Example(each, "other", "") for each in work)]), vectors
    )
    kept = sorted(fit.rows, key=lambda name: -abs(fit.form[fit.rows[name], 0]))[:_FEATURES_KEPT]
    rows = {name: row for row, name in enumerate(kept)}
    Classifier(rows, fit.form[[fit.rows[name] for name in kept]], fit.meaning).write(WEIGHTS)


if __name__ == "__main__":
    main()
