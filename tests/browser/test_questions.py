"""What is shipped for Neo4j Browser, run on a real Neo4j."""

import html
import re
from urllib.parse import parse_qs, urlsplit

import pytest
from neo4j.graph import Node, Path

from graphmem import Brain, Gene, restore
from graphmem.demo import load_demo
from graphmem.explore import browser
from graphmem.explore.browser import questions
from graphmem.explore.cypher import literal
from graphmem.features import KINDS
from graphmem.local.shipped import shipped
from graphmem.model.progress import silent
from tests.backups.formats import BACKUP
from tests.tuning.teaching import RITUAL

HOSTILE = [
    "'}) DETACH DELETE n //",
    "ends in a backslash\\",
    "\\u0027}) DETACH DELETE n //",
    '\\\\u0027 \\u005C\' `a` "b" $c /* d; :e',
    "换行\n\t\r\x1b[2J\u202e\u2028 😀 \\user",
]

on_neo4j = pytest.mark.parametrize("login", ["neo4j"], indirect=True)


def chains(rows):
    """The names along each path in these rows."""
    return {tuple(node["name"] for node in each.nodes) for each in values_in(rows) if isinstance(each, Path)}


def values_in(rows):
    for value in rows:
        yield from values_in(value) if isinstance(value, tuple | list) else [value]


def ends(rows):
    return {chain[-1] for chain in chains(rows)}


@on_neo4j
def test_every_question_has_its_answer_in_the_demo(open_brain, neo4j, cli):
    brain, asked = open_brain(demo=True), set()
    load_demo(brain, silent)

    def ask(name, about=""):
        asked.add(name)
        return neo4j.run(questions()[name].about(about))

    assert ("FreeDiskSpace", "Cleanup", "Safe clean-up") in chains(ask("map", "disk"))
    (gene,) = [each for each in brain.list_genes().genes if each.name == "FreeDiskSpace"]
    assert chains(ask("signals", "freedisk")) == {(signal, gene.name) for signal in gene.signals}
    assert {"FreeDiskSpace", "RecoverableDelete", "Safe clean-up"} <= ends(ask("task", f"Help: {gene.signals[0]}!"))
    assert ask("task", "good morning") == []
    failed, warning = "Write a database migration for invoice numbers", "the invoices table in one transaction"
    (((warned,), taught, offered),) = ask("failures")
    assert (warning in warned, taught.start_node["name"], offered.end_node["kind"]) == (True, failed, "gene")
    (replaced,) = chains(ask("superseded", "port 8080"))
    assert ["8090" in replaced[0], "8080" in replaced[1]] == [True, True]
    assert {"Postgres", "Ana Duarte"} <= ends(ask("around", "services/billing"))
    assert [chain[0] for chain in sorted(chains(ask("history", "services/billing")))] == ["claude", "owner"]

    assert ("Priya", "person", 2) in {(row["subject"], row["type"], row["statements"]) for row in ask("subjects")}
    assert {"Checkout", "Priya works from Leeds."} <= ends([row[:1] for row in ask("subject", "priya")])

    hubs = ask("hubs")
    assert hubs[0]["backlinks"] >= len({link.from_slug for link in brain.get_backlinks(hubs[0]["slug"]).links}) >= 5
    assert "services/billing" in [hub["slug"] for hub in hubs[:3]]
    orphans = {page.slug for page in brain.find_orphans().pages}
    assert {row["slug"] for row in ask("orphans") if row["scope"] == "shared"} == orphans != set()
    week = {(row["who"], row["kind"]): row["latest"] for row in ask("week")}
    assert "Billing" in week["claude", "page"]
    assert {who for who, _ in week} == {"owner", "claude", "codex", "hermes"}
    assert {row["who"] for row in ask("week", "Codex")} == {"codex"}

    assert asked == set(questions())
    assert [name for name in questions() if not ask(name)] == []  # as it comes, with nothing filled in
    for question in questions().values():
        neo4j._query(f"CYPHER 5 EXPLAIN {question.cypher}", {})

    for task in ("the disk is full", "deploy to production", "issue a refund for order 8812"):
        routed = brain.route(task)
        rows = neo4j.run(cli("route", task, "--cypher", "--demo"))
        answer = [(each.id, each.score) for each in (*routed.genes, *routed.documents, *routed.skills)]
        assert sorted((row["found"]["id"], row["score"]) for row in rows) == sorted(answer) != []
        warned = {(gene.name, text) for gene in routed.genes for text in gene.constraints}
        assert chains(row["warnings"] for row in rows) == warned

    found = brain.query("why was a customer charged twice").results
    rows = neo4j.run(cli("query", "why was a customer charged twice", "--cypher", "--demo"))
    assert {row["page"]["id"]: row["passage"].end_node["text"] for row in rows} == {h.id: h.chunk_text for h in found}
    assert any(row["link"] for row in rows)


@on_neo4j
@pytest.mark.changes_indexes
def test_every_node_has_a_caption_and_peoples_text_stays_text(settings, neo4j, cli, monkeypatch):
    monkeypatch.setenv("GRAPHMEM_MODEL", "none")
    restore(BACKUP)
    style = browser.style()
    for (node,) in neo4j.run("MATCH (n:Graphmem) RETURN n"):
        (label,) = node.labels - {"Graphmem"}
        caption = style[f"node.{label}"]["caption"].format_map(node)
        assert node["name"], label  # the caption without the style
        assert re.search(r"\w\w", caption), label
        assert not re.search("[0-9a-f]{12}", caption), label
    assert chains(neo4j.run(cli("route", f"{RITUAL} 1", "--cypher"))) >= {("Release", "skipping CI")}

    for text in HOSTILE:
        assert literal(text).isprintable()
        assert [neo4j._query(f"CYPHER {n} RETURN {literal(text)}", {})[0][0] for n in (5, 25)] == [text, text]
        assert neo4j.run(questions()["signals"].about(text)) == []
    signal = "wipe it '}) DETACH DELETE n // \\u0027"
    with Brain() as brain:
        brain.put_genes([Gene(name="Quote", signals=[signal], strategy="Quote it.")])
        brain.put_page("odd", f"{HOSTILE[2]} Zanzibar {HOSTILE[0]}")
    assert chains(neo4j.run(cli("route", signal, "--cypher"))) == {(signal, "Quote")}
    (row,) = neo4j.run(cli("query", "Zanzibar", "--cypher"))
    assert (isinstance(row["page"], Node), row["passage"].end_node["name"]) == (True, "odd")
    for command in ("route", "query"):
        assert neo4j.run(cli(command, "xylophone", "--cypher"))[0]["answer"].startswith("Nothing")

    said = cli("browser", "signals", "Release's")
    given = parse_qs(urlsplit(re.search(r"Open +(\S+)", said)[1]).query)
    assert (given["cmd"], given["arg"]) == (["edit"], [questions()["signals"].about("Release's")])
    assert "every scope" in said
    assert parse_qs(cli("browser", "-", stdin="RETURN '&#'").split("?")[1].split()[0])["arg"] == ["RETURN '&#'"]


def test_the_style_and_the_guide_are_complete():
    style = browser.style()
    console = (shipped("api") / "graphmem_api/console/static/styles/tokens.css").read_text("utf-8")
    colours = dict(re.findall(r"--(\w+): light-dark\((#\w+),", console))
    for kind in KINDS.all:
        border = style[f"node.{kind.title().replace('_', '')}"]["border-color"]
        assert border == colours.get(kind, border), kind
    shown = [html.unescape(each) for each in re.findall(r"<pre[^>]*>(.*?)</pre>", browser.guide(), re.DOTALL)]
    assert sorted(shown) == sorted(each.cypher for each in questions().values())


def test_the_link_to_someones_own_server():
    pages = [
        browser.usual_page(url) for url in ("bolt://[::1]:7687", "neo4j+s://db.example.com", "neo4j+s://a.neo4j.io")
    ]
    assert pages == ["http://[::1]:7474/browser/", "https://db.example.com:7473/browser/", "https://browser.neo4j.io/"]
    assert browser.link("page", "bolt://db", "ana", "team") == "page?dbms=bolt%3A%2F%2Fana%40db&db=team"


def test_without_neo4j_it_says_how_to_get_there(cli):
    assert "serve --neo4j local" in cli("browser", status=1)
    Brain(model="none").close()
    assert "graphmem migrate local" in cli("browser", status=1)
    assert "about the whole brain" in cli("browser", "hubs", "billing", status=1)
