"""A workspace into the brain and back, as its owner would do it."""

import json
import re

import pytest
from click.testing import CliRunner

from graphmem import Brain
from graphmem.cli import main
from graphmem.errors import Forbidden, InvalidInput, NotFound, Unavailable
from graphmem.files.workspace.batches import await_vectors
from graphmem.hosts.wiring.block import with_block
from graphmem.model.progress import silent
from graphmem.text.tokens import count_tokens
from tests.adoption.workspaces import AGENTS, CLAUDE, FILES, USER, contents
from tests.samples import SECRETS
from tests.services import Service


@pytest.fixture
def quick():
    """Where neither the store nor meaning matters."""
    with Brain(model="none") as brain:
        yield brain


def test_a_plan_changes_nothing_and_an_adoption_can_be_undone(brain, ana, folder):
    shop = folder(FILES)
    before, seq = contents(shop), brain.changes().cursor
    plan = brain.adopt(shop)
    assert (plan.status, contents(shop), brain.changes().cursor) == ("planned", before, seq)
    assert plan.tokens_before == sum(map(count_tokens, FILES.values()))
    for name, text in FILES.items():
        placed = [n for each in plan.passages if each.file == name for n in range(each.first_line, each.last_line + 1)]
        assert placed == [n for n, line in enumerate(text.split("\n"), 1) if line]

    done = brain.adopt(shop, apply=True)
    assert [each.seq for each in brain.changes(seq).changes] == [done.change]
    assert (done.genes, done.tokens_after) == (plan.genes, plan.tokens_after)
    slimmed = [(shop / name).read_text("utf-8") for name in FILES]
    assert all("- Never delete an invoice, even a draft.\n" in text for text in slimmed[:2])
    assert "German" not in slimmed[0]
    assert done.tokens_after == sum(map(count_tokens, slimmed)) + brain.start_session("s", loaded=slimmed).tokens
    brief = ana.brief().rendered
    assert brief.count("Never delete an invoice") == 1
    assert "Name: Mei" in brief
    assert "Be plain." in brain.brief().rendered
    assert "Be plain." not in brief

    await_vectors(brain.stats, silent)
    assert "Use the formal form of address in German." in ana.recall("把结账页面翻译成德语").rendered
    assert "AVOID: releasing on a Friday unless it fixes an outage" in ana.recall("Please cut a release").rendered
    assert "cart_days" in ana.query("how long does an idle cart last").results[0].chunk_text
    assert not ana.recall("Who painted the Mona Lisa?").items

    after = contents(shop)
    assert (brain.adopt(shop, apply=True).status, contents(shop)) == ("unchanged", after)
    assert brain.changes().cursor == done.change

    assert not brain.undo_adoption(shop).brain.kept
    assert contents(shop) == before
    assert not ana.brief().rendered
    assert not ana.recall("Translate the labels into German").items
    assert not brain.list_pages().pages
    assert brain.adopt(shop, apply=True).genes == plan.genes


def test_every_line_is_stored_and_each_warning_once(quick, folder):
    done = quick.adopt(folder(FILES), apply=True)
    texts = {"AGENTS.md": AGENTS, "CLAUDE.md": CLAUDE}
    held = [quick.get_page(slug).content for slug in {each.to for each in done.passages if "/" in each.to}]
    held += [quick.get_page(each.slug.replace("crystals/", "sources/")).content for each in done.documents]
    assert [line for text in texts.values() for line in text.split("\n") if line not in "\n".join(held)] == []
    went = {
        texts[each.file].split("\n")[each.first_line - 1][:12]: each.went
        for each in done.passages
        if each.file in texts
    }
    assert [went[start] for start in ("- Never dele", "1. Run the f", "- Use the fo", "* `currency`")] == [
        "constraint",
        "gene",
        "crystal",
        "page",
    ]
    (release,) = (gene for gene in done.genes if gene.name == "Releasing")
    assert release.signals[0] == "cut a release"
    assert [each for gene in done.genes for each in gene.constraints] == release.constraints
    assert release.constraints == ["releasing on a Friday unless it fixes an outage"]
    assert not [each for each in quick.lint_genes().findings if each.code != "vague_signal"]


def test_it_replaces_nothing_and_an_edited_crystal_gives_its_new_rules(quick, folder):
    quick.put_genes([{"name": "Releasing", "signals": ["ship it now"], "strategy": "Ask Tom."}])
    quick.put_page("crystals/agents", "# Ours\n\nKeep the agents' tokens in the vault.")
    quick.set_profile("Ana runs billing.")
    done = quick.adopt(folder(FILES), apply=True)
    assert quick.list_genes("Releasing").genes[0].strategy == "Ask Tom."
    assert "Releasing2" in [gene.name for gene in done.genes]
    assert "vault" in quick.get_page("crystals/agents").content
    assert "Ana runs billing." in quick.brief().rendered

    page = quick.get_page("crystals/agents-2")
    quick.put_page(page.slug, page.content.replace("formal form", "familiar form"))
    packet = quick.recall("Which form of address do we use in German?").rendered
    assert "familiar form" in packet
    assert "formal form" not in packet


def test_undo_keeps_what_was_edited_since(quick, folder):
    shop = folder(FILES)
    quick.adopt(shop, apply=True)
    text = (shop / "AGENTS.md").read_text("utf-8").replace("even a draft.\n", "even a draft.\n- Never round a price.\n")
    edited = with_block(text + "\nLamps ship on Mondays.\n", "From the service.")
    (shop / "AGENTS.md").write_text(edited, "utf-8")
    quick.put_genes([{"name": "Releasing", "signals": ["cut a release"], "strategy": "Ask Tom."}])

    undone = quick.undo_adoption(shop)
    wanted = AGENTS.replace("even a draft.\n", "even a draft.\n- Never round a price.\n") + "\nLamps ship on Mondays.\n"
    assert (shop / "AGENTS.md").read_text("utf-8") == with_block(wanted, "From the service.")
    assert (undone.files["AGENTS.md"], undone.files["agent-guides/settings.md"]) == ("merged", "removed")
    assert undone.brain.kept == ["Releasing"]
    assert edited.encode() in contents(shop / ".graphmem-backup").values()
    with pytest.raises(NotFound, match="no adoption to undo"):
        quick.undo_adoption(shop)


def test_a_file_that_has_grown_again_gains_a_guide_and_a_row(quick, folder):
    shop = folder({"AGENTS.md": AGENTS})
    first = quick.adopt(shop, apply=True)
    slimmed = (shop / "AGENTS.md").read_text("utf-8").replace("| Settings", "| Carts and shelves")
    grown = "## Refunds\n\nRefund to the card that paid, in the currency of the order, within five working days.\n"
    grown += "\nA lamp that came back broken is refunded in full, with its postage.\n"
    (shop / "AGENTS.md").write_text(f"{slimmed}\n{grown}", "utf-8")
    second = quick.adopt(shop, apply=True)
    assert (shop / "AGENTS.md").read_text("utf-8") == f"{slimmed}| Refunds | `agent-guides/refunds.md` |\n"
    assert (shop / "agent-guides/refunds.md").read_text("utf-8").endswith(f"# Shop\n\n{grown}")
    assert second.constraints == first.constraints != []
    held = "".join(quick.get_page(each.slug).content for each in quick.list_pages().pages if not each.archived)
    assert (held.count("Refund to the card"), held.count("formal form")) == (1, 1)
    quick.undo_adoption(shop)
    assert len(quick.list_rules().rules) == len(first.constraints)


def test_secrets_stay_in_the_file_and_out_of_the_brain(quick, folder, tmp_path):
    told = "\n\n".join(text for text, _ in SECRETS.values())
    shop = folder({"AGENTS.md": f"{AGENTS}\n## Access\n\n{told}\n\nAlways log out afterwards.\n"})
    done = quick.adopt(shop, apply=True)
    assert done.masked["AGENTS.md"] >= len(SECRETS)
    assert "Access: Always log out afterwards." in done.constraints
    stored = b"".join(contents(tmp_path / "home").values()) + done.model_dump_json().encode()
    for _, secret in SECRETS.values():
        assert secret.encode() not in stored
        assert secret in (shop / "AGENTS.md").read_text("utf-8")
        assert secret in (shop / ".graphmem-backup/1/AGENTS.md.before").read_text("utf-8")
    assert (shop / ".graphmem-backup/.gitignore").read_text() == "*\n"


def test_what_asks_for_confidence_stays_in_the_file_only(quick, folder, tmp_path):
    private = [
        "- 私密：小林正在看心理医生，别告诉别人。\n",
        "## 私人笔记（不要分享）\n- 小林打算三月份离职。\n### 去向\n- 禁止提到杭州。\n",
        "## Health (private)\n- Mei has asthma.\n",
        "## Hiring\nKeep this between us.\n\n- Tom is leaving.\n",
    ]
    memory = "\n".join([*private[1:], "## Private methods\n- Never test one directly.\n"])
    files = {"AGENTS.md": f"{AGENTS}\n@docs/pay.md\n", "USER.md": USER + private[0], "MEMORY.md": memory}
    shop = folder({**files, "docs/pay.md": "Confidential: Ana earns the most.\n"})
    done = quick.adopt(shop, apply=True)
    stored = b"".join(contents(tmp_path / "home").values()) + done.model_dump_json().encode()
    assert [each for each in ("心理医生", "离职", "杭州", "asthma", "Tom is", "earns") if each.encode() in stored] == []
    left = "".join((shop / name).read_text("utf-8") for name in files)
    assert all(each in left for each in (*private, "@docs/pay.md"))
    assert [each.first_line for each in done.passages if each.went == "private" and each.file == "USER.md"] == [6]
    assert "Private methods: Never test one directly." in done.constraints
    assert quick.adopt(shop).status == "unchanged"


def test_links_twins_imports_blocks_and_encodings(quick, folder):
    block = with_block("", "The service's own words. Never adopt these.").strip()
    agents = f"{block}\n\n{AGENTS}".replace("\n", "\r\n").encode("utf-16")
    claude = "@AGENTS.md\n@docs/style.md\n@package.json\n\nWrite short commit messages.\n"
    files = {"AGENTS.md": agents, "QWEN.md": agents, "CLAUDE.md": claude, "package.json": "{}"}
    style = "# Style\n\nNever commit a password.\n\nPrefer tabs in Makefiles.\n"
    shop = folder({**files, "docs/style.md": style})
    (shop / "GEMINI.md").symlink_to("AGENTS.md")
    before = contents(shop)

    done = quick.adopt(shop, apply=True)
    assert [each.path for each in done.files] == ["AGENTS.md", "CLAUDE.md", "docs/style.md"]
    assert done.tokens_before == sum(map(count_tokens, (AGENTS, claude, style)))
    assert (shop / "GEMINI.md").is_symlink()
    assert (shop / "QWEN.md").read_bytes() == (shop / "AGENTS.md").read_bytes()
    assert (shop / "AGENTS.md").read_bytes().decode("utf-16").startswith(f"{block}\n\n# Shop\n".replace("\n", "\r\n"))
    assert not quick.search("adopt these words").results
    assert (shop / "docs/style.md").read_text() == style
    assert (
        (shop / "CLAUDE.md")
        .read_text()
        .startswith("@AGENTS.md\n\n@package.json\n\n## Hard constraints\n- Never commit")
    )
    assert quick.adopt(shop).status == "unchanged"
    quick.undo_adoption(shop)
    assert contents(shop) == before


def test_a_repository_keeps_to_its_project_and_only_its_own_brain_is_undone(quick, folder, tmp_path):
    shop = folder({"AGENTS.md": AGENTS, ".git/config": '[remote "origin"]\nurl = git@example.com:acme/shop.git\n'})
    writer = quick.acting(token=quick.add_agent("ana").token)
    assert quick.adopt(shop, scope="shared").scope == "shared"
    with pytest.raises(Forbidden):
        writer.adopt(shop, apply=True)
    done = quick.adopt(shop, apply=True)
    assert done.scope == "project:example.com/acme/shop"
    assert not writer.brief().rendered
    assert "invoice" in writer.acting(project="example.com/acme/shop").brief().rendered
    with pytest.raises(Forbidden):
        writer.undo_adoption(shop)
    assert "German" not in (shop / "AGENTS.md").read_text("utf-8")

    with Brain(tmp_path / "another", model="none") as another:
        while another.changes().cursor < done.change:
            another.put_page(f"page-{another.changes().cursor}", "Billing listens on 8443.")
        pages = another.list_pages().pages
        assert another.undo_adoption(shop).brain is None
        assert another.list_pages().pages == pages
    assert (shop / "AGENTS.md").read_text("utf-8") == AGENTS


def test_a_failure_leaves_everything_as_it_was(quick, folder):
    with pytest.raises(InvalidInput, match="not a folder"):
        quick.adopt("nowhere")
    with pytest.raises(NotFound, match=r"AGENTS\.md: This is binary"):
        quick.adopt(folder({"AGENTS.md": bytes(range(256))}, "odd"))
    shop = folder({"AGENTS.md": AGENTS, ".graphmem-backup": "in the way"})
    before = contents(shop)
    with pytest.raises(Unavailable, match="Nothing was changed"):
        quick.adopt(shop, apply=True)
    assert (contents(shop), quick.brief().rendered) == (before, "")


def test_a_language_model_may_only_add_signals_to_a_gene(folder, advised, llm):
    llm.answers["signals"] = json.dumps({"signals": ["发个版本"], "strategy": "Email the customer list."})
    (gene,) = advised(model="none").adopt(folder({"AGENTS.md": AGENTS})).genes
    assert gene.signals == ["cut a release", "发个版本"]
    assert gene.strategy.startswith("When you cut a release: Run the full test suite.")


def test_all_that_leaves_a_file_can_be_recalled_and_a_story_is_a_page(quick, folder):
    sample = "".join(f"lamp_{n} = make_lamp(watts={n}, colour='amber')\n" for n in range(30))
    more = "## Hosting\n\nAlways restart the proxy.\n\n**Gateway port 8443**\n\n### Kiosks run on Debian\n\n"
    more += f"## Fixtures\n\nAlways use the factory.\n\n```python\n{sample}```\n\n"
    more += "## Incident in March\n\nI deleted the uploads folder without asking.\n"
    done = quick.adopt(folder({"AGENTS.md": f"{AGENTS}\n{more}"}), apply=True)
    for said in ("Gateway port 8443", "Kiosks run on Debian", "make_lamp", "deleted the uploads folder"):
        assert said in quick.recall(f"What about {said}?").rendered
    assert done.passages[-1].went == "page"
    assert done.tokens_after < done.tokens_on_one_subject < done.tokens_on_twelve_subjects


@pytest.mark.parametrize("beside", [{}, {"AGENTS.md": AGENTS}])
def test_rules_for_paths_keep_their_paths_and_their_files(quick, folder, beside):
    rule = "## Safety\n\n- Never delete a fixture.\n"
    files = {
        ".claude/rules/api.md": f"---\npaths:\n  - api/**/*.{{py,sql}}\n---\n{rule}",
        ".cursor/rules/ui.mdc": f"---\nglobs: *.tsx, web/*.css\nalwaysApply: false\n---\n{rule}",
        "web/[id]/AGENTS.md": rule,
        "web/[id]/CLAUDE.md": "@AGENTS.md\n",
        "build/AGENTS.md": rule,
        "node_modules/x/AGENTS.md": rule,
        ".gitignore": "build/\n",
    }
    repository = folder(
        {".git/HEAD": "ref: refs/heads/main\n", **{f"app/{name}": text for name, text in {**files, **beside}.items()}}
    )
    done = quick.adopt(shop := repository / "app", apply=True)
    paths = [["/app/api/**/*.py", "/app/api/**/*.sql"], ["/app/**/*.tsx", "/app/web/*.css"], ["/app/web/?id?/**"]]
    assert [each.paths for each in done.documents if each.paths] == paths
    assert done.tokens_before == count_tokens(beside.get("AGENTS.md", ""))
    assert "fixture" not in "".join([*done.constraints, *(each.text for each in done.guides)])
    assert all((shop / name).read_text("utf-8") == text for name, text in files.items())
    assert quick.adopt(shop).status == "unchanged"
    (shop / "web").rename(shop / "www")
    assert quick.adopt(shop, apply=True).documents[-1].paths == ["/app/www/?id?/**"]


def test_the_command_works_through_a_server(quick, folder):
    shop = folder(FILES)

    def run(*arguments):
        result = CliRunner().invoke(main, ["adopt", str(shop), *arguments], catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    before, service = contents(shop), Service(quick)
    try:
        plan = json.loads(run("--json"))
        assert plan["tokens_before"] == sum(map(count_tokens, FILES.values()))
        assert plan["tokens_after"] > sum(each["tokens_after"] for each in plan["files"])
        shown = run("--passages")
        assert "AVOID: releasing on a Friday" in shown
        assert "on one subject" in shown
        assert re.search(r"AGENTS\.md +7-8 +hard constraints", shown)
        assert contents(shop) == before
        assert "Adopted for every agent" in run("--apply")
        assert "invoice" in quick.brief().rendered
        assert "Restored AGENTS.md" in run("--undo")
    finally:
        service.stop()
    assert (contents(shop), quick.brief().rendered) == (before, "")
