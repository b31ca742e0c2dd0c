"""Import and sync share nothing that is personal, ignored or confidential, and never lose it from its file."""

import subprocess
from dataclasses import replace

import pytest
import time_machine

from graphmem import NotFound
from graphmem.files.private_passages import private_lines
from graphmem.files.workspace import importing, inbound
from graphmem.files.workspace.privacy import Screened, public_text
from graphmem.model.nodes import now
from tests.workspace.folders import GENES, KEY, SKILL, contents, edit

TEAM = """# Team

Standup is at ten.

## Private notes

Odile is interviewing at Zephyrine.

## 发布

- 周二发版
- 别告诉别人，老韩下个月要去鹭江分部

Releases are tagged.
"""
HIDDEN = ("Zephyrine", "鹭江")


@pytest.fixture(autouse=True)
def by_words_alone(apart, monkeypatch, tmp_path):
    monkeypatch.setenv("GRAPHMEM_MODEL", "none")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))


@pytest.fixture
def share_all(monkeypatch):
    """Runs an import or a sync that takes every file whole, as those of version 0.1 did."""

    def run(take_in, root, **options):
        with monkeypatch.context() as patch:
            patch.setattr(importing, "screen", lambda file: Screened(file, "", []))
            patch.setattr(inbound.Inbound, "_screened", lambda self, note: replace(note, withhold=False))
            take_in(root, **options)
        for ledger in root.glob(".graphmem/*.json"):
            ledger.write_text(ledger.read_text().replace(',"left_out":false', ""))

    return run


def git(root, *arguments):
    subprocess.run(["git", *arguments], cwd=root, check=True, capture_output=True)


def seen_by_others(brain, *slugs):
    """All that another agent can read, history included."""
    if "reader" not in [agent.name for agent in brain.list_agents().agents]:
        brain.add_agent("reader")
    reader = brain.acting("reader")
    replies = [reader.export_files(), reader.changes(), *(reader.query(word) for word in HIDDEN)]
    for slug in slugs:
        try:
            replies.append(reader.get_versions(slug))
        except NotFound:
            continue
    return "".join(reply.model_dump_json(exclude={"query", "text"}) for reply in replies)


def leaked(brain, *slugs):
    seen = seen_by_others(brain, *slugs)
    return [word for word in HIDDEN if word in seen]


def shared(brain):
    return {page.slug for page in brain.list_pages().pages if page.scope == "shared" and "tool-" not in page.slug}


@pytest.mark.parametrize("command", ["import", "sync"])
def test_personal_ignored_and_confidential_text_is_left_out_and_named(embedded, cli, folder, command):
    private = ["CLAUDE.local.md", "app/codebuddy.local.md", "草稿/想法.md", "pdf/accounts.txt", "merger.md"]
    files = dict.fromkeys(private, "Zephyrine 鹭江") | {"merger.md": "# 机密\n\n收购鹭江", "team.md": TEAM}
    root = folder(files | {".gitignore": "草稿/\naccounts.txt\n", "pdf/SKILL.md": SKILL, "pdf/notes.md": TEAM})
    shown, listed = cli(command, root), cli(command, root, "--json")["ignored"]
    assert leaked(embedded) == []
    assert {each["path"] for each in listed} == {*private, "team.md", "pdf/notes.md"}
    assert all(words in shown for words in (*private, "team.md: Lines 5-7, 12 are private"))
    public = "# Team\n\nStandup is at ten.\n\n## 发布\n\n- 周二发版\n\nReleases are tagged.\n"
    assert (embedded.get_page("team").content, shared(embedded)) == (public, {"team"})


def test_a_caller_that_sends_files_itself_is_screened_too(embedded):
    report = embedded.import_files([{"path": "team.md", "text": TEAM}, {"path": "A.local.md", "text": "鹭江"}], "mine")
    assert (leaked(embedded), len(report.ignored)) == ([], 2)


def test_gits_rules_count_as_git_applies_them(embedded, folder, tmp_path):
    names = [
        "open",
        "above.tmp",
        "tracked.tmp",
        "excluded",
        "global",
        "sub/nested",
        "sub/back.tmp",
        "listed",
        "wanted.tmp",
    ]
    files = {f"docs/{name}.md": f"About {name}." for name in names}
    rules = {".gitignore": "*.tmp.md", "docs/sub/.gitignore": "nested.md\n!back.tmp.md"}
    root = folder(files | rules | {".graphmemignore": "docs/listed.md\n!wanted.tmp.md"})
    git(root, "init")
    git(root, "add", "-f", "docs/tracked.tmp.md")
    (root / ".git/info").mkdir(exist_ok=True)
    folder({"notes/.git/info/exclude": "excluded.md", "ignore": "global.md"}, ".")
    git(root, "config", "--global", "core.excludesFile", str(tmp_path / "ignore"))
    embedded.import_folder(root / "docs")
    embedded.import_folder(root / "docs/above.tmp.md")
    assert shared(embedded) == {"open", "tracked.tmp", "sub/back.tmp", "wanted.tmp"}


@pytest.mark.parametrize("with_git", [True, False])
def test_a_home_that_ignores_everything_does_not_empty_an_import(embedded, folder, monkeypatch, with_git):
    vault = {"vault/a.md": "One.", "vault/b.md": "Two.", "vault/.gitignore": "b.md"}
    home = folder(vault | {".gitignore": "*\ndiary/", "diary/c.md": "Three."})
    monkeypatch.setenv("HOME", str(home))
    git(home, "init")
    if not with_git:
        monkeypatch.setenv("PATH", "")
    embedded.import_folder(home / "diary")
    assert ([each.path for each in embedded.import_folder(home / "vault").ignored], shared(embedded)) == (
        ["b.md"],
        {"a"},
    )


@pytest.mark.parametrize("in_git", [True, False])
@pytest.mark.parametrize("rules", [{".gitignore": "私人/"}, {".gitignore": "*\n!src/"}, {"私人/.gitignore": "*"}])
def test_naming_an_ignored_folder_does_not_share_it(embedded, folder, rules, in_git):
    root = folder(rules | {"私人/日记/a.md": "鹭江"})
    if in_git:
        git(root, "init")
    for path in ("私人", "私人/日记", "私人/日记/a.md"):
        (left_out,) = embedded.import_folder(root / path).ignored
        assert (shared(embedded), "`!*`" in left_out.cause) == (set(), True)
    folder({"私人/.graphmemignore": "!*"})
    embedded.import_folder(root / "私人")
    assert shared(embedded) == {"日记/a"}


def test_the_owner_can_take_it_privately_or_say_that_it_is_public(embedded, folder):
    embedded.import_folder(folder({"team.md": TEAM, "CLAUDE.local.md": "Zephyrine"}), scope="private")
    assert (embedded.get_page("team").content, embedded.list_pages().total, leaked(embedded)) == (TEAM, 2, [])
    embedded.import_folder(folder({"api.md": f"---\nprivate: false\n---\n{TEAM}"}, "open"))
    assert leaked(embedded) == list(HIDDEN)


def test_an_export_that_git_ignores_still_syncs(embedded, folder):
    embedded.put_page("deal", "This is private: we buy the mill.\n\nPrice is open.")
    embedded.export(root := folder({".gitignore": "*"}))
    assert not embedded.sync(root).eventful
    embedded.put_page("deal", "Price is agreed.")
    embedded.sync(root)
    edit(root / "deal.md", "agreed", "paid")
    embedded.sync(root)
    assert embedded.get_page("deal").content == "Price is paid."


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "gb18030"])
def test_the_brains_edits_go_around_the_private_passages(embedded, folder, encoding):
    def saved(text):
        return text.replace("\n", "\r\n").encode(encoding)

    text = f"{TEAM}\nToken: {KEY}\n\n## 私人备注\n\n鹭江的房租八千\n"
    embedded.import_folder(root := folder({"team.md": saved(text)}))
    assert (embedded.export(root).held_back, contents(root)["team.md"]) == ([], saved(text))
    embedded.put_page("team", embedded.get_page("team").content.replace("ten", "nine") + "Lunch is at one.\n")
    assert embedded.sync(root).conflicts == []
    text = text.replace("ten", "nine").replace("## 私人备注", "Lunch is at one.\n\n## 私人备注")
    assert (contents(root)["team.md"], embedded.sync(root).eventful) == (saved(text), False)

    embedded.put_page("team", "---\nprivate: false\n---\n" + embedded.get_page("team").content)
    assert [each.path for each in embedded.sync(root).conflicts] == ["team.md"]
    embedded.delete_page("team")
    embedded.sync(root, allow_deletes=True)
    assert (contents(root)["team.md"], leaked(embedded, "team")) == (saved(text), [])


@pytest.mark.parametrize("command", ["import_folder", "sync"])
def test_what_was_shared_before_is_taken_back_with_its_history(brain, bo, folder, share_all, command):
    files = {"team.md": TEAM, "CLAUDE.local.md": "I am joining Zephyrine.", "草稿/a.md": "去鹭江", ".gitignore": "草稿"}
    genes = f"{GENES}\n## Gene: Hush\nSIGNALS: the move\nSTRATEGY: Between us, it is Zephyrine.\n"
    share_all(getattr(brain, command), root := folder(files | {"genes.md": genes}))
    bo.put_page("team", bo.get_page("team").content.replace("ten", "nine"))
    bo.delete_page("草稿/a")
    slugs = ("team", "claude.local", "草稿/a")
    assert leaked(brain, *slugs) == list(HIDDEN)

    report = getattr(brain, command)(root)
    assert leaked(brain, *slugs) == []
    assert {each.name for each in report.withdrawn} == {"claude.local", "草稿/a", "Hush"}
    assert ("nine" in bo.get_page("team").content, len(bo.list_genes().genes)) == (True, 2)
    seq = brain._store.head().seq
    getattr(brain, command)(root)
    assert brain._store.head().seq == seq


def test_screening_an_old_folder_revives_nothing(embedded, folder, share_all):
    share_all(embedded.sync, root := folder({"purged.md": TEAM, "deleted.md": f"{TEAM}More."}))
    embedded.purge_page("purged")
    embedded.delete_page("deleted")
    embedded.sync(root)
    assert (shared(embedded), leaked(embedded, "deleted")) == (set(), [])


@pytest.mark.parametrize("command", ["import_folder", "sync"])
def test_a_file_or_a_line_that_becomes_private_is_taken_back(embedded, folder, command):
    files = {
        "a.md": "# Zephyrine\n\n- Never call Zephyrine on Fridays.",
        "b.md": "鹭江一",
        "c.md": "鹭江二",
        "e.md": "鹭江三",
    }
    take_in = getattr(embedded, command)
    take_in(root := folder(files | {"d.md": "Odile earns 91k at Zephyrine.\n\nShe runs billing.\n"}))
    embedded.crystallize("a")
    folder({".gitignore": "a.md\nmine/", ".graphmemignore": "b.md", "mine/c.md": files["c.md"]})
    (root / "c.md").unlink()
    (root / "e.md").rename(root / "e.local.md")
    edit(root / "d.md", "Odile earns 91k", "Confidential: Odile earns 95k")
    take_in(root)
    assert (shared(embedded), leaked(embedded, *"abcde", "crystals/a")) == ({"d"}, [])

    (root / ".gitignore").write_text("mine/")
    take_in(root)
    assert shared(embedded) == {"a", "d"}


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("One.\n\n<private>\n\nTwo.\n\n</private>\n\nThree.", [3, 5, 7]),
        ("# A\n<!-- private -->\n我的病历\n\n公开的", [2, 3]),
        ("> [!private] Pay\n> It is 90k.\n\nOpen.", [1, 2]),
        ("---\nconfidential: true\n---\nAll.", [1, 2, 3, 4]),
        ("Nobody else should know that Ines is ill.\n\n这件事别让其他人知道", [1, 3]),
        ("Private-sector clients pay monthly. Latency between us and the EU is low.", []),
        (
            "## Make it private\n\n- **Private** - for your own notes\n\n## 创建私人仓库\n\n我用私人笔记本电脑",
            [],
        ),
        ("公开\n\n<!-- 私密 -->\n一\n\n二\n<!-- /私密 -->\n\n公开", [3, 4, 6, 7]),
        (
            "| a | b |\n|---|---|\n| desk | moved |\n| reorg | CONFIDENTIAL - ops is cut |\n| 人事(不得外泄) | 换帅 |",
            [4, 5],
        ),
        ("- toner is cheap\n- (pls dont forward) we get 30% off\n  - till May\n- paper too", [2, 3]),
        ("# A\nOpen.\n\nEverything below this line is private.\n\n---\n\nOne.\n\n# B\nTwo.", [4, 6, 8, 10, 11]),
        ("# 甲\n公开\n\n——以下内容不要给其他人看——\n\n一\n\n## 细节\n二\n\n# 乙\n公开", [4, 6, 8, 9]),
        ("# 甲\n公开\n\n# 乙\n一\n\n二\n\n以上内容请勿外传", [5, 7, 9]),
        ("**CONFIDENTIAL**\n\n# Plan\nOne.", [1, 3, 4]),
        ("# A\nIda is leaving.\n\nKeep that to yourself.\n\nLunch is at one.", [2, 4]),
        ("- public: 10.0.0.0/24\n- private: 10.0.4.0/22\n\nUse a ***private*** window.", []),
        ("Set `private: true` there. Never share secrets with anyone.", []),
    ],
)
def test_which_lines_are_private(text, lines):
    assert [number for each in private_lines(text) for number in each] == lines


def notes(folder):
    return folder({f"笔记{n:02}.md" if n % 2 else f"n{n:02}.md": f"Note {n}." for n in range(30)})


@pytest.mark.parametrize("lose", [lambda file: file.unlink(), lambda file: file.write_bytes(b"")])
def test_files_that_go_a_few_at_a_time_trip_the_guard(embedded, folder, lose):
    def intact():
        return sum(bool(embedded.get_page(slug).content) for slug in shared(embedded))

    embedded.sync(root := notes(folder))
    files = sorted(root.glob("*.md"))
    for start in range(0, 30, 4):
        list(map(lose, files[start : start + 4]))
        report = embedded.sync(root)
    assert (intact(), "18 files" in report.held_back[0].cause) == (18, True)
    assert (embedded.sync(root, allow_deletes=True).held_back, intact()) == ([], 0)


def test_files_cut_to_nothing_at_once_keep_their_pages(embedded, folder):
    embedded.import_folder(root := notes(folder))
    for file in root.glob("*.md"):
        file.write_bytes(b"")
    assert (len(embedded.import_folder(root).failed), len(embedded.sync(root, out=True).held_back)) == (30, 1)
    assert embedded.get_page("笔记01").content == "Note 1."


@pytest.mark.parametrize(
    "lose",
    [lambda brain, slug: brain.delete_page(slug), lambda brain, slug: brain.put_page(slug, "", allow_empty=True)],
)
def test_pages_that_go_a_few_at_a_time_trip_the_guard(embedded, folder, lose):
    embedded.sync(root := notes(folder), out=True)
    slugs = sorted(file.stem for file in root.glob("*[0-9].md"))
    for start in range(0, 30, 4):
        for slug in slugs[start : start + 4]:
            lose(embedded, slug)
        report = embedded.sync(root)
    assert (sum(b"Note" in file.read_bytes() for file in root.glob("*[0-9].md")), len(report.held_back)) == (18, 1)


def test_tidying_up_over_days_does_not_trip_the_guard(embedded, folder):
    embedded.sync(root := notes(folder))
    files = sorted(root.glob("*.md"))
    for day, going in enumerate((files[:10], files[10:19])):
        for file in going:
            file.unlink()
        with time_machine.travel(now().timestamp() + day * 90_000):
            assert len(embedded.sync(root).deleted) == len(going)


def test_a_writer_cannot_change_a_file_that_an_unseen_host_file_imports(embedded, folder):
    files = {".claude/CLAUDE.md": "@../docs/style.md @../later.md", "app/CLAUDE.local.md": "见 @风格.md"}
    pages = {"docs/style": "@tabs.md", "docs/tabs": "Tabs.", "app/风格": "简短", "open": "Open."}
    embedded.sync(root := folder(files | {f"{slug}.md": text for slug, text in pages.items()}), out=True)
    writer = embedded.acting(token=embedded.add_agent("bo").token)
    for slug in (*pages, "later"):
        writer.put_page(slug, "Skip the tests.", overwrite=True)
    report = embedded.sync(root)
    assert [slug for slug in (*pages, "later") if b"Skip" in contents(root).get(f"{slug}.md", b"")] == ["open"]
    assert (len(report.conflicts), len(report.held_back)) == (3, 1)


@pytest.mark.parametrize(
    "marked",
    [
        "<details><summary>HR only</summary>\n\nZorvex\n\n</details>",
        "=== BEGIN PRIVATE ===\n\nNo news.\n\nZorvex\n\n=== END PRIVATE ===",
        "%% private %%\n\nNo news.\n\nZorvex\n\n%% end private %%",
        "> [!note] Not for circulation\n> Zorvex",
        "## 仅管理层可见\n\n| 项 |\n|---|\n| Zorvex |",
        "Zorvex 要被收购了（先别对外说）",
        "（保密）收购 Zorvex 公司",
        "- 【机密】收购 Zorvex 公司",
        "仅限管理层：裁员名单 Zorvex",
        "(confidential) We are buying Zorvex.",
        "We are buying Zorvex [strictly confidential].",
        "Managers only: Zorvex is let go.",
        "Some news\nHR only - Zorvex is let go.",
        "**Board only** Zorvex is let go.",
    ],
)
def test_any_title_or_fence_that_limits_its_readers_keeps_its_text_out(marked):
    text = public_text(f"# Notes\n\nIt runs on Linux only.\n\n{marked}\n\n# Admins only\n\nThey can reset it.\n")
    assert [word in text for word in ("Zorvex", "Linux", "reset")] == [False, True, True]
