"""Lists the operations of this package."""

from graphmem.core.kinds import Feature
from graphmem.lint import brain, mending


class Lint(Feature):
    lint_brain = brain.lint_brain
    mend_graph = mending.mend_graph
