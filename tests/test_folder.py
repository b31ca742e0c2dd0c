import os

import pytest

from graphmem.errors import InvalidInput
from graphmem.files.workspace.folder import LARGEST_FILE, Note, read_folder

GENE = '{"name": "A", "signals": ["a"], "strategy": "b"}'
BINARY = b"\x89PNG\0\0\0\x01\x02"


def make(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return root


def outcomes(root):
    return {
        found.path: "read" if isinstance(found, Note) else "failed" if found.failed else "ignored"
        for found in read_folder(root)
    }


def test_reads_notes_in_order_and_passes_over_the_rest(tmp_path):
    notes = {"a b.md": "", "a.MD": "x", "a/z.markdown": "x", "genes.json": GENE, "笔记/部署.md": "x"}
    others = {".git/a.md": "", "node_modules/a.md": "", "._a.md": BINARY, "a.png": BINARY, "package.json": "{}"}
    assert list(outcomes(make(tmp_path, notes | others)).items()) == [(path, "read") for path in notes]


def test_a_note_records_how_it_was_saved(tmp_path):
    make(tmp_path, {"a.md": "部署之前\r\n".encode("gb18030")})
    assert list(read_folder(tmp_path)) == [Note("a.md", "部署之前\n", "gb18030", "\r\n", None, False)]


def test_one_bad_file_does_not_stop_the_others(tmp_path):
    make(tmp_path, {"a.md": BINARY, "b.md": "x" * (LARGEST_FILE + 1), "c.md": "x"})
    binary, large, good = read_folder(tmp_path)
    assert (binary.path, binary.failed, binary.cause.startswith("This is binary data")) == ("a.md", True, True)
    assert large.failed
    assert "5 MB" in large.cause
    assert good.text == "x"


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="no named pipes here")
def test_a_pipe_is_not_waited_on(tmp_path):
    os.mkfifo(tmp_path / "a.md")
    assert outcomes(tmp_path) == {"a.md": "failed"}


def test_ignore_files_nest(tmp_path):
    files = dict.fromkeys(["草稿/a.md", "a.tmp.md", "top.md", "sub/top.md", "sub/keep.tmp.md", "sub/b.tmp.md"], "")
    rules = {".graphmemignore": "草稿/\r\n*.tmp.md\r\n/top.md".encode("utf-16"), "sub/.graphmemignore": "!keep.*"}
    found = outcomes(make(tmp_path, files | rules))
    assert [path for path in found if found[path] == "read"] == ["sub/keep.tmp.md", "sub/top.md"]
    assert [path for path in found if found[path] == "ignored"] == ["a.tmp.md", "sub/b.tmp.md", "top.md", "草稿"]


def test_the_nearest_scope_file_counts_even_above_the_root(tmp_path):
    scopes = {".graphmemscope": "agent:x", "r/p/.graphmemscope": "project:b\n", "r/p/q/.graphmemscope": "# me\nprivate"}
    make(tmp_path, scopes | dict.fromkeys(["r/a.md", "r/p/d/a.md", "r/p/q/a.md"], ""))
    assert [note.scope for note in read_folder(tmp_path / "r")] == ["agent:x", "project:b", "private"]
    assert [(note.path, note.scope) for note in read_folder(tmp_path / "r/p/q/a.md")] == [("a.md", "private")]


@pytest.mark.parametrize(
    "rules",
    [
        {"p/.graphmemscope": BINARY},
        {"p/.graphmemscope": ""},
        {"p/.graphmemscope": "shared\nprivate"},
        {"p/.graphmemignore": BINARY},
        {"p/.graphmemignore/inside": ""},
    ],
)
def test_a_folder_with_unreadable_rules_is_not_shared(tmp_path, rules):
    assert outcomes(make(tmp_path, {"a.md": "", "p/a.md": "", **rules})) == {"a.md": "read", "p": "failed"}


@pytest.mark.parametrize(
    ("line", "private"),
    [(f"private: {yes}", True) for yes in ("true", "yes", '"true"', "是", "ture")]
    + [("Private: True", True), ("private: false", False), ("private: No", False), ("title: private", False)],
)
def test_private(tmp_path, line, private):
    (note,) = read_folder(make(tmp_path, {"a.md": f"---\n{line}\n---\n"}))
    assert note.private is private


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege")
def test_links_are_not_followed(tmp_path):
    root = make(tmp_path, {"out/a.md": "", "root/a.md": ""}) / "root"
    for name, target in {"b.md": "../out/a.md", "c": "../out", "loop": ".", "self.md": "self.md"}.items():
        (root / name).symlink_to(target)
    assert outcomes(root) == {"a.md": "read", "b.md": "ignored", "c": "ignored", "loop": "ignored", "self.md": "failed"}


def test_a_wrong_root_is_reported(tmp_path):
    with pytest.raises(InvalidInput, match="nowhere"):
        read_folder(tmp_path / "nowhere")
    assert outcomes(make(tmp_path, {"a.txt": "x"}) / "a.txt") == {"a.txt": "failed"}
