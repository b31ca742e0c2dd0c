"""Lists the features. Each brings its kinds of node, and operations that every interface then offers."""

from typing import Any

from graphmem.agents.feature import Agents
from graphmem.core.kinds import Kinds
from graphmem.core.operation import Operation
from graphmem.experience.feature import Experience
from graphmem.explore.feature import Explore
from graphmem.files.feature import Files
from graphmem.genes.feature import Genes
from graphmem.lint.feature import Lint
from graphmem.pages.feature import Pages
from graphmem.recall.feature import Recall
from graphmem.review.feature import Review
from graphmem.routing.feature import Routing
from graphmem.sessions.feature import Sessions
from graphmem.skills.feature import Skills
from graphmem.statements.feature import Statements
from graphmem.subjects.feature import Subjects


class Features(
    Recall,
    Statements,
    Pages,
    Subjects,
    Genes,
    Skills,
    Sessions,
    Experience,
    Routing,
    Review,
    Agents,
    Files,
    Explore,
    Lint,
):
    """Has every operation as an attribute."""


KINDS = Kinds(Features.__bases__)
OPERATIONS: dict[str, Operation[..., Any]] = {
    name: each for feature in Features.__bases__ for name, each in vars(feature).items() if isinstance(each, Operation)
}
