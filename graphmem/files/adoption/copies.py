"""Keep the two copies of a hard constraint in step: its line in the slimmed file, and its passage in a guide."""

from collections.abc import Iterator, Sequence

from pydantic import BaseModel

from graphmem.files.adoption import constraints
from graphmem.files.adoption.constraints import Constraint
from graphmem.files.adoption.sections import Instructions
from graphmem.model.nodes import digest


class Copies(BaseModel):
    """The rules that the guides held at the last adoption, and those that a slimmed file stated too, as digests."""

    in_guides: set[str] = set()
    in_both: set[str] = set()

    @classmethod
    def of(cls, files: Sequence[Instructions]) -> "Copies":
        in_guides = {key_of(rule) for file in files if file.is_listed for rule in _rules(file)}
        return cls(in_guides=in_guides, in_both=in_guides & stated_in(files))


def key_of(rule: Constraint) -> str:
    file = rule.section.file
    return digest(file.imported_by or file.path, rule.text)


def stated_in(files: Sequence[Instructions]) -> set[str]:
    return {key_of(rule) for file in files if file.is_slimmed for rule in _rules(file) if rule.passage in file.settled}


def in_step(files: Sequence[Instructions], before: Copies) -> list[Instructions]:
    """Take out of one place each rule that someone has since changed or removed in the other."""
    now, paths = Copies.of(files), {file.path for file in files}
    left_the_file = (before.in_both & now.in_guides) - now.in_both
    left_the_guides = before.in_both - now.in_guides

    def revised(file: Instructions) -> Instructions:
        if file.is_listed:
            lines = constraints.without(file, [rule.text for rule in _rules(file) if key_of(rule) in left_the_file])
        elif paths.issuperset(file.listed):  # else a guide is missing, which says nothing of its rules
            gone = (rule for rule in _rules(file) if rule.passage in file.settled and key_of(rule) in left_the_guides)
            lines = {line: None for rule in gone for line in rule.passage.lines}
        else:
            lines = {}
        return Instructions(file.given, file.host, lines) if lines else file

    return list(map(revised, files))


def _rules(file: Instructions) -> Iterator[Constraint]:
    return (rule for section in file.sections for rule in constraints.find_constraints(section))
