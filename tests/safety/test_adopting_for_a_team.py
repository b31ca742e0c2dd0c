"""After `adopt --apply` and a commit, every clone has every instruction, with graphmem or without."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

import graphmem
from graphmem import Brain
from graphmem.errors import Conflict, NotFound
from tests.adoption.workspaces import AGENTS, CLAUDE, TEA, contents
from tests.samples import SECRETS

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="needs git")

WITHOUT_GUIDES = Path(__file__).parents[1] / "adoption" / "without_guides"
"""Two folders that were slimmed before there were guides, and a backup of the brain that adopted them."""

CASES = {
    "shop": (AGENTS, "Which form of address for German translations?", "formal form", "familiar form"),
    "tea": (TEA, "礼盒怎么包装", "牛皮纸", "宣纸"),
}
in_both_languages = pytest.mark.parametrize("case", CASES)


@pytest.fixture
def quick():
    with Brain(model="none") as brain:
        yield brain


@pytest.fixture
def repository(folder):
    def make(files, name="first"):
        git(root := folder(files, name), "init", "-q")
        return root

    return make


def git(root, *arguments):
    command = ["git", "-c", "user.name=Ana", "-c", "user.email=ana@example.com", "-c", "commit.gpgsign=false"]
    return subprocess.run([*command, *arguments], cwd=root, check=True, capture_output=True, text=True).stdout


def commit(root):
    git(root, "add", "-A")
    git(root, "commit", "-qm", "Work", "--allow-empty")


def clone(root, name="second"):
    commit(root)
    git(root.parent, "clone", "-q", root.name, name)
    return root.parent / name


def reachable(file):
    """What a reader has who follows the file's routing table."""
    text = file.read_text("utf-8")
    paths = re.findall(r"^\|.+\| `(.+)` \|$", text, re.M)
    return "\n".join([text, *((file.parent / path).read_text("utf-8") for path in paths)])


def missing(original, file):
    return set(original.splitlines()) - set(reachable(file).splitlines())


def edit_guide(root, old, new):
    (guide,) = (each for each in root.glob("agent-guides/*.md") if old in each.read_text("utf-8"))
    edit(guide, old, new)


def edit(path, old, new):
    text = path.read_text("utf-8")
    assert old in text
    path.write_text(text.replace(old, new), "utf-8")


def holding(brain, words):
    """The pages and crystals that a search may give."""
    pages = (each for each in brain.list_pages().pages if not each.archived and each.status == "active")
    return [each.slug for each in pages if words in brain.get_page(each.slug).content]


@in_both_languages
def test_a_clone_has_every_line_and_a_table_that_leads_to_it(quick, repository, case):
    text, _, rule, _ = CASES[case]
    done = quick.adopt(root := repository({"AGENTS.md": text}), apply=True)
    slimmed = (second := clone(root) / "AGENTS.md").read_text("utf-8")
    assert not missing(text, second)
    assert rule not in slimmed
    assert done.tokens_after < done.tokens_before / 2
    heading, title = ("Translations", "Task") if case == "shop" else ("包装", "任务")
    assert f"| {title} | " in slimmed
    (path,) = re.findall(rf"^\|.*{heading}.*\| `(.+)` \|$", slimmed, re.M)
    assert re.search(rf"## {heading}\n\n- .*{rule}", (second.parent / path).read_text("utf-8"))


@pytest.mark.parametrize("ignored", ["agent*/", "*.md\n!AGENTS.md", "/*\n!AGENTS.md\n!.gitignore", "settings*"])
def test_guides_are_tracked_whatever_git_ignores_and_other_files_are_left_alone(quick, repository, ignored):
    theirs = {"agent-guides/general.md": "Mine.\n", "agent-guides/settings-2.md": "Mine too.\n"}
    root = repository({"AGENTS.md": AGENTS, ".gitignore": ignored, **theirs})
    before, untracked = contents(root), git(root, "ls-files", "-oi", "--exclude-standard")
    assert quick.adopt(root).unignored == quick.adopt(root, apply=True).unignored != []
    assert not missing(AGENTS, clone(root) / "AGENTS.md")
    assert not set(untracked.split()) & set(git(root, "ls-files").split())
    quick.undo_adoption(root)
    assert {name: data for name, data in contents(root).items() if ".git/" not in name}.items() <= before.items()
    assert all((root / name).read_text() == text for name, text in theirs.items())


def test_nothing_changes_if_git_cannot_be_made_to_track_the_guides(quick, repository):
    root = repository({"app/AGENTS.md": AGENTS, ".gitignore": "app/\n"})
    git(root, "add", "-f", "app/AGENTS.md")
    with pytest.raises(Conflict, match="by a rule outside this folder"):
        quick.adopt(root / "app", apply=True, scope="shared")
    assert (contents(root / "app"), quick.brief().rendered) == ({"AGENTS.md": AGENTS.encode()}, "")


def test_what_is_ignored_private_or_secret_is_copied_to_no_tracked_file(quick, repository):
    told, secret = next(iter(SECRETS.values()))
    kept_back = f"\n## Access\n\n{told}\n\n## 私人笔记\n- 小林三月离职。\n- @docs/leave.md\n"
    files = {
        "AGENTS.md": f"{AGENTS}\n@docs/mine.md\n{kept_back}",
        "CLAUDE.md": TEA,
        ".gitignore": "CLAUDE.md\nmine.md\n",
    }
    root = repository({**files, "docs/mine.md": "Never delete my drafts.\n", "docs/leave.md": "严禁删除交接单。\n"})
    quick.adopt(root, apply=True, scope="shared")
    assert not missing(TEA, root / "CLAUDE.md")
    second = clone(root)
    guides = "".join(each.read_text("utf-8") for each in second.glob("agent-guides*/*"))
    assert [each for each in (secret, "离职", "牛皮纸", "my drafts", "交接单") if each in guides] == []
    assert [each for each in ("my drafts", "交接单") if each in (second / "AGENTS.md").read_text("utf-8")] == []

    edit_guide(second, "formal form", "familiar form")
    quick.adopt(second, apply=True, scope="shared")
    assert holding(quick, "牛皮纸")  # the other clone lacks that file, and takes none of it away


def test_links_imports_and_several_files(quick, repository):
    linked = "\n## Memory\n\nSee [the plan](docs/plan.md#may), [[Ana]], [settings](#settings) and `[a](b)`.\n\n"
    linked += "![Logo](<./a logo.png>), [the site](https://example.com/a).\n\n## When writing SQL\n\n@docs/sql.md\n"
    linked += "\n[prices]: docs/prices.md\n"
    agents = AGENTS.replace("new carts", "new carts, see [prices]") + linked
    files = {"AGENTS.md": agents, ".claude/CLAUDE.md": TEA.replace("配置", "Claude") + "\n@../docs/sql.md\n"}
    root = repository({**files, "docs/sql.md": "# 查询\n\n- 表名用小写。\n", "docs/plan.md": "May."})
    done = quick.adopt(root, apply=True)
    second = clone(root)
    text = reachable(second / "AGENTS.md")
    assert "See [the plan](../docs/plan.md#may), [[Ana]], [settings](settings.md#settings) and `[a](b)`." in text
    assert "![Logo](<../a logo.png>), [the site](https://example.com/a)." in text
    assert (second / "agent-guides/settings.md").read_text("utf-8").endswith("\n[prices]: ../docs/prices.md\n")
    assert "| When writing SQL; 查询 | `docs/sql.md` |" in text
    assert all(each in reachable(second / ".claude/CLAUDE.md") for each in ("表名用小写", "牛皮纸", "shelf_24"))
    assert not {Path(each.path).name.lower() for each in done.guides} & {"claude.md", "agents.md", "memory.md"}
    with Brain(root.parent / "another", model="none") as another:
        another.adopt(second, apply=True, scope="shared")
        assert holding(another, "表名用小写")
    assert not git(second, "status", "--short")


@in_both_languages
def test_an_edit_to_a_guide_replaces_what_the_brain_held(brain, repository, case):
    text, task, old, new = CASES[case]
    brain.adopt(root := repository({"AGENTS.md": text}), apply=True, scope="shared")
    second, slugs = clone(root), {each.slug for each in brain.list_pages().pages}
    assert brain.adopt(second, apply=True).status == "unchanged"
    edit_guide(second, old, new)
    commit(second)
    git(root, "pull", "-q", str(second))
    assert brain.adopt(root, apply=True).status == "applied"
    assert (holding(brain, old), len(holding(brain, new))) == ([], 1)
    assert {each.slug for each in brain.list_pages().pages} == slugs
    assert not git(root, "status", "--short")

    brain.undo_adoption(root)
    assert old in brain.recall(task).rendered
    assert brain.undo_adoption(root).files["AGENTS.md"] == "merged"
    assert (root / "AGENTS.md").read_text("utf-8") == text.replace(old, new)
    assert (brain.list_pages().pages, (root / "agent-guides").exists()) == ([], False)


def test_a_hard_constraint_that_is_changed_in_one_place_changes_in_the_other(quick, repository):
    quick.adopt(root := repository({"AGENTS.md": AGENTS}), apply=True, scope="shared")
    second = clone(root)
    edit_guide(second, "Never delete an invoice, even a draft.", "Never delete a receipt.")
    edit(second / "AGENTS.md", "- Safety: Ask before sending email to a customer.\n", "")
    quick.adopt(second, apply=True)
    said = reachable(second / "AGENTS.md") + quick.brief().rendered
    assert [each for each in ("an invoice", "sending email") if each in said or holding(quick, each)] == []
    assert said.count("Never delete a receipt.") == 3
    assert quick.adopt(second).status == "unchanged"


def test_what_was_deleted_in_the_brain_stays_deleted_when_a_guide_changes(quick, repository):
    quick.adopt(root := repository({"AGENTS.md": AGENTS}), apply=True, scope="shared")
    (page,) = holding(quick, "cart_days")
    quick.delete_page(page)
    quick.delete_gene("Releasing")
    edit_guide(root, "formal form", "familiar form")
    quick.adopt(root, apply=True)
    assert holding(quick, "familiar form")
    assert (holding(quick, "cart_days"), "Releasing" in quick.brief().rendered) == ([], False)


def test_an_adoption_that_is_cut_short_between_files_is_finished_without_doubles(quick, repository):
    done = quick.adopt(root := repository({"AGENTS.md": AGENTS}), apply=True, scope="shared")
    whole, pages = reachable(root / "AGENTS.md"), quick.list_pages().pages
    (root / "AGENTS.md").write_text(AGENTS, "utf-8")
    quick.adopt(root, apply=True)
    assert (reachable(root / "AGENTS.md"), quick.list_pages().pages) == (whole, pages)
    assert len(list(root.glob("agent-guides/*"))) == len(done.guides)


@in_both_languages
@pytest.mark.parametrize("has_backup", [True, False])
def test_a_folder_that_was_slimmed_without_guides_is_mended(repository, tmp_path, case, has_backup):
    text, task, old, new = CASES[case]
    slimmed = (WITHOUT_GUIDES / f"{case}.slimmed").read_text("utf-8")
    removed = "sending email to a customer" if case == "shop" else "群发短信"
    added = "- Never round a price.\n"
    edited = re.sub(rf"^.*{removed}.*\n", added, slimmed, flags=re.M)
    backup = {"AGENTS.md.before": text, "AGENTS.md.after": slimmed, "../.gitignore": "*\n"}
    backup["record.json"] = (WITHOUT_GUIDES / f"{case}.record.json").read_bytes()
    files = {f".graphmem-backup/1/{name}": data for name, data in backup.items() if has_backup}
    root = repository({"AGENTS.md": edited, **files})
    graphmem.restore(WITHOUT_GUIDES / "brain.jsonl.gz", home=tmp_path / "old", model="none")

    with Brain(tmp_path / "old", model="none") as brain:

        def told():
            return [each.subject for each in brain.lint(root).findings if each.code == "no_guides"]

        assert len(told()) == 3  # this file, and both adoptions in the brain
        assert brain.adopt(root).mended == ["AGENTS.md"]
        assert brain.adopt(root, apply=True).scope == "shared"
        second = clone(root) / "AGENTS.md"
        assert [removed in line for line in missing(text, second)] == [True]
        assert added in second.read_text("utf-8")
        assert (len(told()), len(holding(brain, old)), holding(brain, removed)) == (1, 1, [])
        assert brain.adopt(root).status == "unchanged"

        edit_guide(root, old, new)
        brain.adopt(root, apply=True)
        assert old not in brain.recall(task).rendered
        edit_guide(root, new, old)
        for _ in range(2):
            brain.undo_adoption(root)
        assert (root / "AGENTS.md").read_text("utf-8") == edited


def test_a_clone_that_cannot_be_mended_says_where_it_can(quick, repository):
    root = repository({"AGENTS.md": (WITHOUT_GUIDES / "shop.slimmed").read_bytes(), "CLAUDE.md": CLAUDE})
    before = contents(root)
    with pytest.raises(NotFound, match="in the clone that was adopted"):
        quick.adopt(root, apply=True)
    assert contents(root) == before


@in_both_languages
def test_an_agent_is_told_of_guides_that_the_brain_lacks_or_holds_out_of_date(quick, repository, case):
    text, _, old, new = CASES[case]
    quick.adopt(root := repository({"AGENTS.md": text}), apply=True, scope="shared")

    def told(loaded=()):
        guides = {each.name: each.read_text("utf-8") for each in root.glob("agent-guides/*")}
        return quick.start_session("s", loaded=list(loaded), guides=guides).rendered.partition("## Instruction files")[
            2
        ]

    assert not told()
    edit_guide(root, old, new)
    assert told().count(".md") == 1
    quick.adopt(root, apply=True)
    assert not told()
    assert "adopt . --apply" in told([(WITHOUT_GUIDES / f"{case}.slimmed").read_text("utf-8")])


@in_both_languages
def test_import_and_sync_take_in_a_guide_once_and_follow_its_edits(quick, repository, case):
    text, _, old, new = CASES[case]
    quick.adopt(root := repository({"AGENTS.md": text}), apply=True, scope="shared")
    second = clone(root)
    quick.import_folder(second)
    assert len(holding(quick, old)) == 1
    edit_guide(second, old, new)
    for each in (second, root):  # the first clone has not pulled, and undoes no edit
        quick.sync(each)
        assert (holding(quick, old), len(holding(quick, new))) == ([], 1)
    edit_guide(second, new, old)
    quick.sync(second)
    assert (len(holding(quick, old)), holding(quick, new)) == (1, [])
    assert not git(second, "status", "--short")
    quick.undo_adoption(root)
    assert not holding(quick, old)


@in_both_languages
def test_a_teammate_imports_a_clone_into_another_brain_and_then_adopts_it(quick, repository, tmp_path, case):
    text, task, rule, _ = CASES[case]
    quick.adopt(root := repository({"AGENTS.md": text}), apply=True)
    second = clone(root)
    with Brain(tmp_path / "another", model="none") as another:
        another.sync(second, out=True)
        assert len(holding(another, rule)) == 1
        another.adopt(second, apply=True, scope="shared")
        another.sync(second)
        assert len(holding(another, rule)) == 1
        assert rule in another.recall(task).rendered
        assert not missing(text, second / "AGENTS.md")


def test_a_teammate_who_adopts_an_edit_leaves_the_first_agent_its_identity(quick, repository):
    quick.adopt(root := repository({"AGENTS.md": f"You are a lamp seller.\n\n{AGENTS}"}), apply=True, scope="shared")
    edit_guide(second := clone(root), "formal form", "familiar form")
    tom = quick.acting(token=quick.add_agent("tom", "owner").token)
    tom.adopt(second, apply=True)
    assert all("lamp seller" in each.brief().rendered for each in (quick, tom))
