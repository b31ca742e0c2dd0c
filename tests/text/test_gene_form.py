import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from graphmem.errors import InvalidInput
from graphmem.genes.formats import is_gene_file, read_genes, without_genes, write_genes
from graphmem.genes.model import Gene

GENE = Gene(name="Tidy", signals=["tidy up", "整理"], strategy="Look first.", constraints=["rm -rf", "guessing"])
FORM = """\
## Gene: Tidy
**SIGNALS**: tidy up, 整理
**STRATEGY**: Look first.
**CONSTRAINTS**:
- AVOID: rm -rf
- AVOID: guessing
"""


def test_writes_the_plain_form():
    assert write_genes([GENE]) == FORM


@pytest.mark.parametrize(
    "text",
    [
        FORM,
        "\ufeff" + FORM.replace("\n", "  \r\n\r\n"),
        FORM.replace("\n", "\n\n\n"),
        "### Gene 8: Tidy\n**Signals:** tidy up；整理\n**Strategy:** Look first.\n**Constraints:** rm -rf; guessing",
        "## 基因：Tidy\n• 触发信号：tidy up、整理\n• 策略：Look first.\n• 约束：A VOID: rm -rf。避免：guessing。",
        "## **Gene: Tidy**\nSIGNALS：tidy up，整理\nSTRATEGY：Look first.\nAVOID: rm -rf\nAvoid: guessing\nROUTES: 无",
        "## Gene: [Tidy]\n- **SIGNALS**: [tidy up, 整理]\n- **STRATEGY**: Look first.\n"
        "- **AVOID**: rm -rf. AVOID: guessing",
        "# Gene - Tidy\n## Signals\n- `tidy up`\n- “整理”\n## Strategy\n\nLook first.\n"
        "## Constraints\n1. rm -rf\n2. guessing",
        FORM + "<!-- **ROUTES**: Old -->\n**REQUIRES**: none\n<!--\n## Gene: Old\n-->",
        GENE.model_dump_json(),
        json.dumps([GENE.model_dump() | {"signals": "tidy up, 整理", "constraints": ["AVOID: rm -rf", "guessing"]}]),
        json.dumps({"genes": [{key.upper(): value for key, value in GENE.model_dump().items()}]}),
    ],
)
def test_forms_as_people_type_them(text):
    assert is_gene_file(text)
    assert read_genes(text) == [GENE]


def test_a_strategy_of_several_lines():
    strategy = "Do this:\n1. **Look**: list it.\n\n```\n**ROUTES**: no\n```\n\nThen act."
    (gene,) = read_genes(f"## Gene: A\n**SIGNALS**: a\n**STRATEGY**: {strategy}\n**CONFLICTS WITH**: [[B]], C")
    assert (gene.strategy, gene.conflicts_with, gene.routes) == (strategy, ["B", "C"], [])


def test_signals_that_look_like_lists_come_back():
    gene = Gene(name="A", signals=["1. look", "stop, then ask", "none"], strategy="b")
    assert read_genes(write_genes([gene])) == [gene]


def test_a_wrapped_line_is_joined():
    long = "deleting anything before the user has seen the whole list of what"
    (gene,) = read_genes(f"## Gene: A\n**SIGNALS**: a\n**STRATEGY**: b\n**CONSTRAINTS**: AVOID: {long}\nwill go")
    assert gene.constraints == [f"{long} will go"]


@pytest.mark.parametrize(
    "text", [f"```\n{FORM}```", "## Gene: BRCA1\n**Location**: 17q21", '{"name": "x"}', '{"genes": ["TP53"]}', "[1]"]
)
def test_other_files_are_not_gene_files(text):
    assert not is_gene_file(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"---\na: 1\n---\n{FORM}**OWNER**: Ana", r"'Tidy' \(line 10\): 'OWNER' is not a field"),
        ("\n## Gene: A\n**SIGNALS**: a", r"'A' \(line 2\): it has no STRATEGY"),
        ("## Gene: A\n**SIGNALS**: none\n**STRATEGY**: b", "no SIGNALS"),
        (FORM.replace("Look first.", "x" * 2001), "strategy: .* 2000"),
        (FORM + FORM, r"line 7\): line 1 has the same name"),
        (FORM + "**STRATEGY**: Again.", "second STRATEGY"),
        ('{"name": "A", "signals": ["a"],\n"strategy": "b",}', "line 2"),
        ('[{"name": "A", "signals": ["a"], "strategy": "b", "owner": 1}]', r"'A' \(item 1\): owner"),
    ],
)
def test_errors_name_gene_line_and_cause(text, message):
    assert is_gene_file(text)
    with pytest.raises(InvalidInput, match=message):
        read_genes(text)


def test_the_rest_of_the_file_is_kept():
    text = f"---\na: 1\n---\n# Pool\n\n{FORM}\nAn aside.\n\n## Notes\nMore.\n"
    assert read_genes(text) == [GENE]
    assert without_genes(text) == "---\na: 1\n---\n# Pool\n\nAn aside.\n\n## Notes\nMore.\n"
    assert without_genes(FORM) == ""
    assert json.loads(without_genes('{"genes": [], "team": "a"}')) == {"team": "a"}


def test_a_gene_tidies_and_checks_itself():
    gene = Gene(name=" A ", signals=["a  b", "A B", ""], strategy=" s\r\n", constraints=["AVOID: x", "x"])
    assert (gene.name, gene.signals, gene.strategy, gene.constraints) == ("A", ["a b"], "s", ["x"])
    for wrong in ({"name": " "}, {"signals": [" "]}, {"strategy": ""}, {"signals": list(map(str, range(101)))}):
        with pytest.raises(ValidationError):
            Gene(**gene.model_dump() | wrong)


PIECES = [
    *'a字1,，;."“”`[]()*#-\\\n ',
    "none",
    "AVOID:",
    "避免：",
    "```",
    "<!--",
    "-->",
    "%%",
    "\n**ROUTES**: ",
    "w" * 20,
]
TEXT = st.lists(st.sampled_from(PIECES), min_size=1, max_size=7).map("".join).filter(str.strip)
LIST = st.lists(TEXT, max_size=3)
GENES = st.builds(
    Gene, name=TEXT, signals=st.lists(TEXT, min_size=1, max_size=3), strategy=TEXT, constraints=LIST, routes=LIST
)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(GENES, max_size=2, unique_by=lambda gene: gene.name.casefold()))
def test_every_gene_comes_back(genes):
    assert read_genes(write_genes(genes)) == genes
