import json

from click.testing import CliRunner

from graphmem import Brain, Gene
from graphmem.cli import main
from graphmem.demo import load_demo
from graphmem.model.progress import silent
from tests.workspace.folders import contents, edit


def found(problems):
    return {(each.code, each.subject) for each in problems.findings}


def test_the_demo_and_its_export_are_healthy(tmp_path):
    with Brain(model="none", demo=True) as brain:
        load_demo(brain, silent)
        brain.export(tmp_path / "out")
        assert [each.code for each in brain.lint(tmp_path / "out").findings] == ["conflict"]  # there to be reviewed


def test_each_fault_of_a_brain_is_named_once(open_brain, folder):
    brain = open_brain(model="none", brief_tokens=30)
    pages = {"a.md": "[[billing-servise]] [[nowhere]]", "b.md": "[[Nowhere]] [[a]]", "billing-service.md": "[[b]]"}
    pages |= {"alone.md": "No links.", "long.md": "Never share keys.", "crystals/unused.md": "See [[a]]."}
    pages["crystals/keys.md"] = "---\ndistilled_from: long\nsource_digest: older\n---\nNever share keys."
    brain.import_folder(folder(pages))
    brain.put_routes([{"name": "Keys", "loads": ["keys"]}, {"name": "Lost", "loads": ["gone"]}, {"name": "Bare"}])
    torn = Gene(name="Torn", signals=["rotate the keys"], strategy="x", requires=["Fax"], conflicts_with=["Fax"])
    brain.put_genes([torn, Gene(name="Mute", signals=["do", "it"], strategy="x")])
    brain.remember("The billing service listens on port 8443.", layer="knowledge")
    brain.add_agent("ana")
    brain.acting("ana").remember("The billing service listens on port 9443.", layer="knowledge")

    problems = brain.lint()
    assert found(problems) == {
        *(("conflict", subject) for subject in ("Torn", brain.list_proposals().proposals[0].id)),
        *(("route_to_nothing", name) for name in ("Lost", "Bare")),
        *(("broken_link", name) for name in ("[[nowhere]]", "[[billing-servise]]")),
        *(("orphan", slug) for slug in ("alone", "crystals/unused")),
        *[("untriggered", "Mute"), ("missing", "Torn"), ("stale_crystal", "crystals/keys"), ("over_budget", "brief")],
    }
    assert "In a. Did you mean billing-service?" in [each.message for each in problems.findings]


def test_a_workspace_from_the_command_line(folder, monkeypatch):
    monkeypatch.setenv("GRAPHMEM_MODEL", "none")

    def run(*arguments, status=0, stdin=None):
        result = CliRunner().invoke(main, list(map(str, arguments)), input=stdin, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.stdout

    root = folder({f"notes/{name}.md": f"{name}: see [[a]] and [[b]]." for name in "abcd"})
    run("import", root)
    assert "Nothing to mend" in run("lint", root)
    edit(root / "notes/a.md", "see", "read")
    assert "notes/a.md: It has changed since the import. Run `graphmem sync`." in run("lint", root, status=1)
    assert "notes/a.md: page notes/a updated" in run("sync", root, "--out")

    run("page", "put", "notes/b", "-", "--overwrite", stdin="An edit, with [[a]].")
    run("page", "delete", "notes/c")
    folder({"notes/d.md": "Mine, with [[a]].", "scan.pdf": "", "notes/a.conflict-0a1b2c.md": ""})
    before = contents(root)
    findings = json.loads(run("lint", root, "--json", status=1))["findings"]
    assert [(each["code"], each["subject"]) for each in findings if each["code"] != "out_of_step"] == [
        *[("conflict", "notes/a.conflict-0a1b2c.md"), ("loose_file", "scan.pdf")]
    ]
    assert {each["subject"] for each in findings[1:-1]} == {"notes/b.md", "notes/c.md", "notes/d.md"}
    assert contents(root) == before
    assert "Left alone: notes/d.md" in run("export", root, status=1)
    run("sync", root)
    run("lint", root, "--ignore", "conflict", "--ignore", "loose_file")
