"""The rules of docs/architecture.md that import-linter cannot check."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

from graphmem.features import KINDS
from graphmem.model.nodes import CHANGE, PROPOSAL

ROOT = Path(__file__).parents[1]
SOURCE = {path.relative_to(ROOT / "graphmem"): path.read_text("utf-8") for path in (ROOT / "graphmem").rglob("*.py")}


def test_the_core_names_no_kind_of_memory():
    kinds = set(KINDS.all) - {CHANGE, PROPOSAL}
    named = re.compile("|".join(rf"\b{kind.upper()}\b|kind(?:s? ?=+ ?| in )\W*\"{kind}\"" for kind in kinds))
    core = {path: named.findall(text) for path, text in SOURCE.items() if path.parts[0] == "core"}
    assert len(core) > 5
    assert {path: found for path, found in core.items() if found} == {}


def test_an_operation_says_so_when_it_reads_past_its_scopes():
    assert [path for path, text in SOURCE.items() if re.search(r"ctx\.store\.(?:find|count)\(", text)] == []


def test_the_architecture_names_only_files_that_exist():
    text = (ROOT / "docs" / "architecture.md").read_text("utf-8")
    paths = set(re.findall(r"`([\w./]+/(?:\w+\.(?:py|sql|cypher))?)`", text)) - {"graphmem/bookmarks/"}
    assert len(paths) > 40
    assert {
        path for path in paths if not any((folder / path).exists() for folder in (ROOT, ROOT / "graphmem"))
    } == set()


TRYING_IT = """
import pytest
from graphmem import Brain, StaleVersion
with Brain(model="none") as brain:
    ana = brain.acting(token=brain.add_agent("ana").token)
    shared, _ = ana.put_bookmark("Docs", "https://a.example"), ana.put_bookmark("Mine", "b", scope="private")
    with pytest.raises(StaleVersion):
        brain.put_bookmark("Docs", "https://b.example")
    assert [each.id for each in brain.list_bookmarks().bookmarks] == [shared.id]
    ana.forget(shared.id)
    assert [each.title for each in ana.list_bookmarks().bookmarks] == ["Mine"]
"""


def test_the_architectures_new_kind_of_memory_works_as_written(tmp_path):
    package = shutil.copytree(ROOT / "graphmem", tmp_path / "graphmem")
    shutil.copytree(ROOT / "cypher", tmp_path / "cypher")
    (package / "bookmarks").mkdir()
    page = (ROOT / "docs" / "architecture.md").read_text("utf-8")
    for name, code in re.findall(r"^`(\w+\.py)`[^`]*```python\n(.*?)```", page, re.M | re.S):
        (package / "bookmarks" / name).write_text(code)
    wiring = "from graphmem.bookmarks.feature import Bookmarking\nclass Features(Bookmarking,"
    (package / "features.py").write_text(SOURCE[Path("features.py")].replace("class Features(", wiring))
    subprocess.run([sys.executable, "-c", TRYING_IT], cwd=tmp_path, check=True)
