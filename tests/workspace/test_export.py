import re
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphmem import Gene
from graphmem.files.workspace.layout import portable, within
from graphmem.local.shipped import shipped
from graphmem.text.decoding import decode, encode
from tests.samples import slugs
from tests.workspace.folders import GENES, KEY, SKILL, TABLE, contents, edit, links

NOTE = "---\ntitle: 部署\ntags: [ops]\n---\n先检查连接\n再发布\n"
AS_SAVED = {
    "bom.md": NOTE.encode("utf-8-sig"),
    "wide.md": NOTE.replace("\n", "\r\n").encode("utf-16"),
    "笔记 本/国标 码.MD": NOTE.encode("gb18030"),
    "mixed.markdown": b"one\r\ntwo\nthree\rfour\r\n\0five",
    "empty.md": b"",
    "AGENTS.md": b"Be brief.",
    "pool/genes.md": GENES.replace("\n", "\r\n").encode("utf-8-sig"),
    "pool/more.json": b'{"by": "us",\n"genes": [{"name": "Fax", "signals": "send a fax", "strategy": "Do not."}]}',
    "table.md": TABLE.encode("gb18030"),
    "tools/PDF Tools/SKILL.md": SKILL.replace("\n", "\r\n").encode(),
    "tools/PDF Tools/run.bat": b"@echo off\r\n",
    "tools/PDF Tools/img/logo.png": bytes(range(256)),
}


def changes(report):
    return {item.status for item in report.items} - {"unchanged"}


def test_what_was_imported_goes_back_to_its_path_with_its_bytes_and_nothing_doubles(brain, lite, folder, tmp_path):
    brain.import_folder(folder(AS_SAVED))
    brain.put_page("people/ana", "# Ana Duarte\nShe runs billing, with [[部署]].")
    brain.export(out := tmp_path / "out")
    exported = contents(out)
    assert {path: exported.get(path) for path in AS_SAVED} == AS_SAVED
    assert "graphmem/index.md" in exported["CLAUDE.md"].decode()

    assert (brain.export(out).written, changes(brain.import_folder(out)), brain.sync(out).came_in) == ([], set(), [])
    brain.put_page("people/ana", "# Ana Duarte\nShe runs search.")
    assert brain.export(out).written == ["people/ana.md"]

    assert lite.import_folder(out).failed == []
    assert slugs(lite.list_pages(sort="slug")) == slugs(brain.list_pages(sort="slug"))
    assert lite.list_genes().markdown + lite.list_routes().markdown == (
        brain.list_genes().markdown + brain.list_routes().markdown
    )
    lite.export(again := tmp_path / "again")
    assert contents(again) == contents(out)


@given(st.text("a部\r\n\0\ufeff", max_size=12), st.sampled_from(["utf-8-sig", "utf-16"]))
def test_any_line_ends_come_back(text, codec):
    data = f"{text.lstrip(chr(0))}{'Plain text. ' * 150}{text}".encode(codec)
    read = decode(data)
    assert encode(read.text, read.encoding, read.newline, read.quirks) == data


def test_a_host_can_live_on_it_and_every_link_opens(lite, tmp_path):
    lite.add_starter_genes()
    lite.import_folder(shipped("examples") / "demo")
    lite.put_skill(SKILL)
    lite.put_routes([{"name": "Papers", "loads": ["merge-pdfs"]}])
    lite.put_page("plans/q3", "# Q3: the plan?\nShip the ledger in August.")
    lite.put_page("c#", "A language that the billing service is not written in.")
    text = "[[Ana Duarte]], [[Q3: the plan?#Goals|goals]], [x](Lin%20Mei.md), [[C#]], `[[Ana Duarte]]`"
    lite.put_page("claude", f"{text}\n\n| [[Tom Okafor]] |")
    lite.put_page("guides/long", "# Keys\nWe have had trouble with keys. Never share a signing key.")
    lite.put_page("crystals/keys", "---\ndistilled_from: guides/long\n---\nNever share a signing key.")
    lite.put_page("daily/2026-03-01", "We shipped the ledger.")
    lite.put_page("技术知识/2026-03-01_索引_技术", "# 索引\n先建新索引，再切换别名。")
    lite.remember("Never migrate production without Tom's review.", pinned=True, layer="rule")
    lite.export(out := tmp_path / "out")

    found = links(out)
    assert {link: files for link, files in found.items() if len(files) != 1} == {}
    meant = ["people/ana-duarte.md", "plans/q3.md", "people/lin-mei.md", "c＃.md", "people/tom-okafor.md"]
    assert [files[0] for (source, _), files in found.items() if source == "claude_.md"] == meant

    def read(path):
        return (out / path).read_text("utf-8")

    reached = {files[0] for (source, _), files in found.items() if source == "graphmem/index.md"}
    views = {f"graphmem/{name}.md" for name in ("resident", "genes", "warnings", "routing-table", "archive")}
    assert reached >= views | {"crystals/keys.md", "daily/2026-03-01.md", "graphmem/skills.md", "知识索引.md"}
    assert found["AGENTS.md", "graphmem/index.md"] == ["graphmem/index.md"]
    assert "Tom's review" in read("graphmem/resident.md")
    assert read("graphmem/genes.md").count("## Gene:") == len(lite.list_genes().genes)
    assert "| deploying without a tested rollback | HotfixNow, TuesdayRelease |" in read("graphmem/warnings.md")
    assert read("archive/guides/long.md").startswith("> 【crystal源】")

    edit(out / "archive/guides/long.md", "trouble", "much trouble")
    lite.sync(out)
    source = lite.get_page("guides/long")
    assert (source.content, source.archived) == (
        "# Keys\nWe have had much trouble with keys. Never share a signing key.",
        True,
    )


def test_awkward_names_work_everywhere_and_stay_inside(brain, lite, tmp_path):
    paths = [
        "con.md",
        "a:b.md",
        "Plan.md",
        "plan.md",
        "Docs/x.md",
        "docs/y.md",
        "aux/dot./z.md",
        "../../up.md",
        "/etc/abs.md",
    ]
    brain.import_files([{"path": path, "text": f"Text {n}."} for n, path in enumerate(paths)], "one")
    brain.import_files([{"path": "Plan.md", "text": "Another folder's."}], "two")
    for slug in ("nul", "x:y", "长" * 200):
        brain.put_page(slug, f"A page about {slug}, and nothing else.")
    out = tmp_path / "deep/out"
    assert brain.export(out, portable=True).failed == []

    names = [path.relative_to(out).as_posix() for path in (tmp_path / "deep").rglob("*") if path != out]
    assert len({name.lower() for name in names}) == len(names)
    assert [name for name in names if re.search(r'[:*?"<>|\\]|\.(/|$)|(^|/)(con|aux|nul)([./]|$)', name)] == []
    lite.import_folder(out)
    assert lite.list_pages().total == brain.list_pages().total == 13
    assert [lite.get_page(slug).content for slug in ("con", "a:b")] == ["Text 0.", "Text 1."]
    assert within(portable("..\\..\\x.md")) == "_.＼..＼x.md"


@pytest.mark.skipif(sys.platform != "linux", reason="only there can a folder hold them")
def test_names_that_this_system_allows_are_kept_and_links_are_not_followed(lite, folder, tmp_path):
    files = {"con.md": b"1", "a:b?.md": b"2", "Plan.md": b"3", "plan.md": b"4"}
    lite.import_folder(folder(files | {"away/x.md": "5"}))
    out = folder({"keep.txt": ""}, "out")
    (out / "away").symlink_to(outside := folder({"keep.txt": ""}, "outside"))
    assert [each.path for each in lite.export(out).failed] == ["away/x.md"]
    assert (files.items() <= contents(out).items(), list(contents(outside))) == (True, ["keep.txt"])


def test_the_users_files_are_never_overwritten_unasked(lite, folder):
    lite.put_page("plan", "We ship in May.")
    lite.put_page("budget", "We have 40 days.")
    host = "# My project\r\nUse tabs.".encode("utf-16")
    out = folder({"plan.md": "My own plan.", "CLAUDE.md": host})
    assert [each.path for each in lite.export(out).held_back] == ["plan.md"]
    pointed = (out / "CLAUDE.md").read_bytes()
    assert (pointed.startswith(host), "graphmem/index.md" in pointed.decode("utf-16")) == (True, True)

    edit(out / "budget.md", "40", "50")
    lite.put_page("budget", "We have 30 days.")
    assert {each.path for each in lite.export(out).held_back} == {"plan.md", "budget.md"}
    lite.export(out, overwrite=True)
    now = contents(out)
    assert [now[path] for path in ("plan.md", ".trash/plan.md", ".trash/budget.md", "CLAUDE.md")] == [
        *(b"We ship in May.", b"My own plan.", b"We have 50 days.", pointed)
    ]
    lite.sync(out)
    assert lite.get_page("claude").content == "# My project\nUse tabs."


def test_scopes_survive_and_private_ones_stay_out_unless_asked_for(brain, ana, lite, folder, tmp_path):
    files = {"shop/.graphmemscope": "project:shop", "shop/port.md": "8001", "open.md": "[[diary]]"}
    brain.import_folder(folder(files | {"diary.md": "---\nprivate: true\n---\nMy quokka."}))
    brain.import_folder(folder({"open.md": "The lab's."}, "lab"), scope="machine:lab")
    brain.put_page("shop/owner", "Everyone may know who runs the shop.")
    brain.put_page("people/quokka", "My own note on a quokka.", scope="private")
    brain.put_genes([Gene(name="Till", signals=["open the till"], strategy="Count first.")], scope="project:shop")
    brain.remember("Always feed the quokka first.", layer="rule", scope="private")
    ana.put_page("hers", "Ana alone knows of the wombat.", scope="private")

    brain.export(out := tmp_path / "out")
    assert not re.search("quokka|wombat", str(contents(out)))
    brain.export(out, private=True)
    assert "wombat" not in str(contents(out))

    def held(which):
        which = which.acting(project="shop", machine="lab")
        return {(each.slug, each.scope) for each in which.list_pages().pages if each.scope != "machine:lab"} | {
            *((each.name, each.scope) for each in which.list_genes().genes),
            which.get_page(which.search("lab's").results[0].slug).scope,
        }

    lite.import_folder(out)
    assert held(lite) == held(brain)
    assert not brain.sync(out).eventful


def test_a_secret_is_masked_and_an_agents_page_gains_no_power_on_the_way_back(lite, folder, tmp_path):
    lite.import_folder(folder({"ci.md": f"The token is {KEY}\n"}))
    lite.add_agent("ana")
    lite.acting("ana").put_page("tips", GENES)
    lite.export(out := tmp_path / "out")
    assert (out / "ci.md").read_text() == "The token is [secret removed]\n"
    edit(out / "tips.md", "month", "year")
    lite.sync(out)
    assert (lite.list_genes().genes, lite.get_page("tips").content) == ([], GENES.replace("month", "year"))


@pytest.mark.parametrize(
    "text",
    [
        "> fyi <!-- graphmem:notice -->\n---\ntype: crystal\n---\nBilling is deployed from the release branch.\n",
        GENES.replace("ene:", "e\n<!-- graphmem:slug x -->\nne:"),
        "<!-- graphmem::slug a -->\nBilling is deployed on Tuesdays.\n<!-- graphmem:slug crystals/deploy -->\n",
    ],
    ids=["notice", "split gene", "slug"],
)
def test_a_page_that_holds_our_marks_comes_back_as_it_was_written(lite, tmp_path, text):
    lite.add_agent("ana")
    lite.acting("ana").put_page("notes/tips", text)
    lite.export(out := tmp_path / "out")
    (out / "notes").rename(out / "inbox")
    lite.sync(out)
    page = lite.get_page("inbox/tips")
    assert (page.content, page.type, page.author, lite.list_genes().genes) == (text, "note", "ana", [])
