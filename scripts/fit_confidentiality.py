"""Renew the weights that recognise a request for confidence, after a change to their examples, words or features.

It also prints how well examples are judged by weights that were fitted without them.
"""

import json
import random
import re
from collections import Counter
from pathlib import Path

import numpy as np
from scipy import optimize, sparse, special

from graphmem.language import confidentiality
from graphmem.language.confidentiality.features import cues_in
from graphmem.language.judgment.examples import Example, read_examples
from graphmem.text.sentences import split_sentences

ROOT = Path(__file__).parents[1]
# A `mark` asks for confidence wherever it stands, and a `title` or a `plain` text nowhere, so each is
# also learned in these frames.
FRAMES = ("({0}) {1}", "{1} ({0})", "{0}: {1}", "{0} - {1}", "{1}. {0}.", "{1}\n{0}\n{1}", "| {1} | {0}: {1} |")
FRAMES += ("{1}. {0}: {1}", "{1}. {0} - {1}", "{0}. {1}")
CLAUSES = ("{1}, {0}", "{0}, {1}", "{1} {0}")  # only for marks of several words
PENALTY = 0.3
BIAS = -5  # in log odds, so that a cue in a context that was never seen does not ask
SCALE = 100  # weights are stored as whole hundredths
FOLDS = 5


def framed(example, matter):
    """Return the texts that are learned for one example."""
    if example.kind not in ("mark", "title", "plain"):
        return [example.text]
    is_clause = example.kind == "mark" and len(example.text.split() if example.language == "en" else example.text) > 2
    frames = FRAMES + CLAUSES * is_clause
    return [example.text, *(frame.format(example.text, random.choice(matter[example.language])) for frame in frames)]


def fit(rows):
    """Fit weights on (cues, asks, weight) rows. A text's odds are the sum of the odds of its cues."""
    rows = [row for row in rows if row[0]]
    cues = [cue for row in rows for cue in row[0]]
    names = sorted(name for name, count in Counter(name for cue in cues for name in cue).items() if count > 1)
    columns = {name: column for column, name in enumerate(names)}
    cells = np.array([(row, columns[name]) for row, cue in enumerate(cues) for name in cue if name in columns])
    has = sparse.csr_array((np.ones(len(cells)), cells.T), shape=(len(cues), len(names)))
    text_of = np.repeat(np.arange(len(rows)), [len(row[0]) for row in rows])
    asks, counts_for = np.array([row[1:] for row in rows], float).T

    def loss(weights):
        odds = np.exp(np.clip(has @ weights + BIAS, -50, 50))
        total = np.bincount(text_of, odds)
        misfit = counts_for @ (np.log1p(total) - asks * np.log(total))
        slope = (counts_for * (special.expit(np.log(total)) - asks) / total)[text_of] * odds
        return misfit + PENALTY / 2 * (weights**2).sum(), has.T @ slope + PENALTY * weights

    best = optimize.minimize(loss, np.zeros(len(names)), jac=True, method="L-BFGS-B", options={"ftol": 1e-6})
    weights = {name: round(SCALE * weight) for name, weight in zip(names, best.x, strict=True) if abs(weight) > 0.025}
    return weights | {"threshold": round(SCALE * -BIAS)}


random.seed(0)
ordinary = list(read_examples())  # the write gate's examples, of which none asks for confidence
matter = {
    language: [each.text[:40] for each in ordinary if each.language == language and not any(cues_in(each.text))]
    for language in ("en", "zh")
}
manual = "\n".join(path.read_text("utf-8") for path in sorted([*ROOT.glob("README*.md"), *ROOT.glob("docs/*.md")]))
# The manual says much about what is private, and asks for confidence only in quotations, titles and tables.
prose = re.sub(r'(?m)^[#|].*|`.*?`|".*?"|“.*?”', "``", manual)
ordinary += (Example(sentence, "manual", "") for sentence in split_sentences(prose))
examples = list(read_examples(confidentiality.__name__))
learned = []
for example in examples + ordinary:
    texts = framed(example, matter)
    learned.append([(list(cues_in(text)), example.kind in ("mark", "asking"), len(texts) ** -0.5) for text in texts])

judged = Counter()
for fold in range(FOLDS):
    weights = fit([row for number, rows in enumerate(learned) if number % FOLDS != fold for row in rows])
    for rows in learned[fold : len(examples) : FOLDS]:
        cues, asks, _ = rows[0]
        judged[asks, any(sum(weights.get(name, 0) for name in cue) > weights["threshold"] for cue in cues)] += 1
for asks, name in ((True, "requests found"), (False, "false alarms")):
    print(f"{name}: {judged[asks, True]} of {judged[asks, True] + judged[asks, False]}")

weights = fit([row for rows in learned for row in rows])
confidentiality.WEIGHTS.write_text(json.dumps(weights, ensure_ascii=False, separators=(",", ":")) + "\n", "utf-8")
