"""How routing's cases, and what tuning learns from them, are stored."""

from graphmem.model.nodes import CommonProps, Kind


class CaseProps(CommonProps):
    expected: list[str]
    wrong: list[str]
    scopes: list[str]
    source: str


class EditProps(CommonProps):
    gene: str
    run: str
    step: int
    cases: list[str]


class ExampleProps(CommonProps):
    gene: str
    case_key: str


CASE = Kind("case", CaseProps)
EDIT = Kind("edit", EditProps)
EXAMPLE = Kind("example", ExampleProps)
RUN = Kind("run")
