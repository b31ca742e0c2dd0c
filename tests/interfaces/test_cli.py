import os
import subprocess
import sys

import pytest

from tests.samples import SKILL

GENE = "## Gene: Tidy\n**SIGNALS**: sort the downloads\n**STRATEGY**: Group by month.\n**CONSTRAINTS**: AVOID: haste\n"


@pytest.mark.usefixtures("settings")
def test_a_days_work_reads_well(cli, folder):
    root = folder(
        {
            "genes.md": GENE,
            "a.md": "Ana runs [[b]]. #staff",
            "me.md": "---\nprivate: true\n---\nMine.",
            "x.md": b"\0\1\2",
        }
    )
    imported = cli("import", root)
    assert all(words in imported for words in ("every agent", "only owner", "Not imported: x.md"))
    assert 'signal "sort the downloads" (by words) → gene Tidy' in cli("route", "sort the downloads")
    assert "Nothing applies" in cli("route", "nice weather today")

    assert cli("agent", "add", "bo", "--json")["token"].startswith("gm_")
    assert "Created b, version 1" in cli(
        "page", "put", "b", "-", "--as", "bo", stdin="Billing [bold]sends\x1b[2J invoices."
    )
    assert "Billing [bold]sends\ufffd[2J invoices." in cli("query", "invoices")
    assert cli("page", "get", "b", "--json")["author"] == "bo"
    assert "a -owns-> b" in cli("link", "add", "a", "b", "--link-type", "owns")
    assert "chatter" in cli("remember", "ok", "--reasons", "decision")
    cli("timeline", "add", "a", "2026-03-01", "Promoted")
    cli("session", "add", "s", "-", stdin='{"role": "user", "content": "Meet me at the monastery"}\n')
    cli("remember", "Never push to main", "--pinned")
    cli("skill", "put", "-", stdin=SKILL)
    cli("handoff", "update", "--goal", "Ship", "--next", "Test", "--next", "Tag")
    for command, expected in {
        "brief": "- Never push to main",
        "recall continue --explain": "Next: Test; Tag",
        "session search monastery": "user: Meet me",
        "session start s": "Goal: Ship",
        "rule list": "pinned",
        "skill list": "merge-pdfs",
        "export-skills out": "merge-pdfs",
        "handoff get": "Tag",
        "changes --agent bo": "created page",
        "undo --agent bo --since 2020-01-01 --dry-run": "1 undone",
        "link back b": "owns",
        "link walk a --depth 1": "links_to",
        "page list --tag staff": "owner",
        "page history a": "Timeline",
        "page resolve me": "me",
        "tag list a": "staff",
        "timeline list a --after 2026-01-01": "Promoted",
        "gene list": "**STRATEGY**: Group by month.",
        "gene lint": "Nothing to mend",
        "agent list": "writer",
        "log --refused": "chatter",
        "stats": "gene",
    }.items():
        assert expected in cli(*command.split())


@pytest.mark.usefixtures("no_model")
def test_an_error_names_its_cause(cli, monkeypatch):
    assert cli("page", "get", "nothing", "--json", status=1)["code"] == "not_found"
    assert "limit" in cli("query", "x", "--limit", "many", status=1)
    assert "nowhere" in cli("import", "nowhere", status=1)
    assert "no agent called eve" in cli("stats", "--as", "eve", status=1)
    monkeypatch.setenv("GRAPHMEM_PORT", "eighty")
    assert "GRAPHMEM_PORT" in cli("stats", status=1)


@pytest.mark.usefixtures("no_model")
def test_accepting_and_purging_need_a_terminal_or_an_owners_token(cli):
    owner, writer = (
        cli("agent", "add", role, "--role", role[:-1], "--json")["token"] for role in ("owner2", "writer2")
    )
    cli("gene", "put", "-", "--token", writer, stdin=GENE)
    cli("page", "put", "a", "-", stdin="Ana runs billing.")
    assert "+**STRATEGY**: Group by month." in cli("review")
    for command in (["review", "accept", "--all"], ["purge", "a"]):
        assert "terminal" in cli(*command, status=1, stdin="y\n")
        assert "needs the role owner" in cli(*command, "--token", writer, status=1)
        cli(*command, "--token", owner)
    assert (cli("gene", "list", "--json")["genes"][0]["name"], cli("page", "list", "--json")["total"]) == ("Tidy", 0)


@pytest.mark.skipif(os.name == "nt", reason="Windows has no pseudo-terminals of this kind")
@pytest.mark.usefixtures("no_model")
def test_on_a_terminal_review_asks_about_each_proposal(cli):
    cli("agent", "add", "bo")
    cli("gene", "put", "-", "--as", "bo", stdin=GENE + GENE.replace("Tidy", "Untidy") + GENE.replace("Tidy", "Later"))
    order = [each["summary"].split()[-1] for each in cli("review", "--json")["proposals"]]
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"a\nr\n\n")
    subprocess.run([sys.executable, "-m", "graphmem", "review"], stdin=terminal, check=True)
    os.close(keyboard)
    os.close(terminal)
    assert [gene["name"] for gene in cli("gene", "list", "--json")["genes"]] == order[:1]
    assert [each["summary"].split()[-1] for each in cli("review", "--json")["proposals"]] == order[2:]
