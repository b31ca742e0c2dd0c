"""Files as terminals and other systems save them."""

import json

import pytest

from graphmem.files.importers.claude_code import read_transcript
from graphmem.genes.formats import read_genes
from graphmem.genes.routing_table import read_routes


@pytest.mark.parametrize(
    ("read", "text"),
    [
        (read_genes, "## Gene: Tidy\n**SIGNALS**: sort files, 整理\n**STRATEGY**: Group by month."),
        (read_routes, "| Task | Load |\n|---|---|\n| Filing | [[how]] |"),
    ],
)
def test_colour_codes_are_no_part_of_a_gene_or_a_route(read, text):
    coloured = "\n".join(f"\x1b[1;32m{line}\x1b[0m" for line in text.split("\n"))
    assert read(coloured) == read(text) != []


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gb18030"])
def test_a_transcript_reads_the_same_in_any_encoding(tmp_path, encoding):
    said = ["Is it up?", "部署前先检查连接"]
    rows = (json.dumps({"type": "user", "message": {"content": text}}, ensure_ascii=False) for text in said)
    (path := tmp_path / "s.jsonl").write_bytes("\r\n".join(rows).encode(encoding))
    assert [turn.text for turn in read_transcript(path)] == said
