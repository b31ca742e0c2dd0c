"""How instruction files are found, cut up and reworded. No brain is needed."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphmem.files.adoption.constraints import Firmness, choose, find_constraints, without
from graphmem.files.adoption.genes import draft_genes
from graphmem.files.adoption.host_files import HostFiles
from graphmem.files.adoption.model import HostFile, edited
from graphmem.files.adoption.sections import Instructions
from graphmem.files.adoption.signals import signals_of_topic
from graphmem.files.adoption.strategies import is_known, warnings_in
from graphmem.text.markdown.document import read_document
from graphmem.text.markdown.guidelines import cut_guidelines, write_guidelines
from graphmem.text.markdown.passages import read_passages

LINES = [
    "# A",
    "## B",
    "",
    "- item",
    "  - inner",
    "1. step",
    "Words.",
    "Lead:",
    "```",
    "```py",
    "| a | b |",
    "|-|-|",
    "---",
]


def sections(text):
    return Instructions(HostFile(path="AGENTS.md", text=text)).sections


def constraints(text):
    return [each for section in sections(text) for each in find_constraints(section)]


@given(
    st.lists(
        st.sampled_from([*LINES, "<!-- x", "-->", "> quote", "    code", "a: b", "===", "不要这样。"]), max_size=14
    )
)
def test_every_line_is_in_exactly_one_passage(lines):
    placed = [number for passage in read_passages("\n".join(lines)) for number in passage.lines]
    assert [number for number in placed if lines[number - 1]] == [n for n, line in enumerate(lines, 1) if line]


def test_a_sample_of_markdown_with_code_in_it_does_not_swallow_the_rest():
    text = "```markdown\n## Sample\n```python\nx = 1\n```\n```\n\n## Real\n\nKeep this."
    assert [each.form for each in read_passages(text)] == ["code", "heading", "text"]


def test_fences_in_a_row_and_flagged_lines_are_each_a_passage():
    text = (
        "```sh\nmake\n```\n\n```sh\nmake test\n```\n❌ Guessing\n❌ Padding\n> - [ ] Sign it\n<!-- Keep it short. -->"
    )
    found = read_passages(text)
    assert [each.form for each in found] == ["code", "code", "text", "text", "item", "markup"]
    assert [each.sentences for each in found[-2:]] == [["Sign it"], ["Keep it short."]]


@pytest.mark.parametrize(
    ("text", "kept", "firmness"),
    [
        ("## Safety\n- `trash` > `rm`", "Safety: `trash` > `rm`", "SAFETY"),
        ("Get approval before you merge.", "Get approval before you merge.", "SAFETY"),
        ("删除文件前必须先备份。", "删除文件前必须先备份。", "SAFETY"),
        ("## Never do\n- Commit secrets", "Never do: Commit secrets", "SAFETY"),
        ("## Git\n**NEVER:**\n- Use `--no-verify`", "NEVER: Use `--no-verify`", "ABSOLUTE"),
        ("## Git\nOn main:\n- Always rebase", "On main: Always rebase", "ABSOLUTE"),
        ("始终用中文回答。", "始终用中文回答。", "STANDING"),
        ("## 写周报\n先写结论，再写数据。不要写流水账。", "写周报：不要写流水账。", "FIRM"),
        ("清理日志时，先备份，再删除。", "清理日志时，先备份，再删除。", "SAFETY"),
        ("Don't pad replies.", "Don't pad replies.", "FIRM"),
    ],
)
def test_a_hard_constraint_reads_alone(text, kept, firmness):
    assert [(each.text, each.firmness) for each in constraints(text)] == [(kept, Firmness[firmness])]


@pytest.mark.parametrize(
    "text",
    [
        "Users don't want tool errors.",
        'A user may say "never mind".',
        "- `vision`: `False` never includes screenshots",
        "- [ ] 是否始终使用正斜杠？",
        "遇到线上报警时，先看监控大盘，再看最近一次变更。",
        "## 发布清单（不要跳过）\n周二发布。",
        "## Example\n\nNever say never.",
    ],
)
def test_a_remark_is_no_constraint(text):
    assert constraints(text) == []


def test_safety_rules_stay_whatever_the_budget_and_opposites_are_no_repeats():
    rules = constraints("- Never push to main.\n- Always use tabs.\n- Never use tabs.\n- **Always** use tabs!")
    assert list(choose(rules, 0, {}).values()) == ["Never push to main."]
    assert len(set(choose(rules, 1000, {}).values())) == 3


@pytest.mark.parametrize(
    ("text", "warnings"),
    [
        ("If the build is red, don't merge or tag the branch.", ["merging or tagging the branch, if the build is red"]),
        ("Never mock the store. The only exception is CI.", ["mocking the store (The only exception is CI)"]),
        ("In production:\n- Do not run the seed script", ["running the seed script (In production)"]),
        ("Never:\n- Skip the failing tests", ["skipping the failing tests"]),
        ("- No debug output in replies.", ["debug output in replies"]),
        ("Don't dominate.", ["dominating (Chats)"]),
        ("生产环境下，不要直接改表结构", ["直接改表结构（生产环境下）"]),
        ("Do not edit it here.", []),
        ("Mental notes don't survive restarts.", []),
    ],
)
def test_a_warning_keeps_its_condition_and_its_sense(text, warnings):
    assert [each for passage in read_passages(text) for each in warnings_in(passage, "Chats")] == warnings


def test_warnings_that_differ_in_a_number_are_two():
    known = ["retrying a failed upload more than 3 times"]
    assert is_known("Retrying failed uploads more than 3 times", known)
    assert not is_known("retrying a failed upload more than 5 times", known)


def test_genes_come_from_steps_principles_and_cases_and_never_from_a_list_of_mistakes():
    text = """# Ours
## Rotating keys
When a key is leaked:
1. **Create a new key** — in the console
2. Update the deployment
3. Check the audit log
## What not to do
- Use global state in handlers
- Skip the review on small changes
- Add retries around a failing call
## Design principles
- **Small steps** — Keep each change small enough to review at once, and merge finished work daily.
## 场景
| 场景 | 错误 | 正确 |
|---|---|---|
| 用户要求删除字段 | 直接删掉那一列 | 先停止写入该字段，观察一周再删除 |
"""
    genes = {each.gene.name: each.gene for each in draft_genes(sections(text), set(), 1000)}
    assert list(genes) == ["RotatingKeys", "SmallSteps", "删除字段"]
    steps = "When a key is leaked: Create a new key — in the console. Update the deployment. Check the audit log."
    assert genes["RotatingKeys"].strategy == steps
    assert genes["删除字段"].constraints == ["直接删掉那一列"]
    assert draft_genes(sections(text), set(), 10) == []


def test_signals_say_when_a_gene_applies_and_every_route_has_some():
    text = """## 教训
- 改 nginx 配置后先执行 nginx -t 再重载。
## Strategy for database upgrades
1. Take a snapshot of the primary
2. Upgrade the replica and compare its row counts
3. Switch traffic to the replica
"""
    lesson, upgrades = (each.gene.signals for each in draft_genes(sections(text), set(), 1000))
    assert (lesson, upgrades) == (["改 nginx 配置"], ["database upgrades"])
    assert signals_of_topic(sections("Rotate staging keys, weekly.")) == ["rotate staging keys"]


def test_an_unpinned_rule_leaves_its_crystal_and_the_rest_stays():
    text = "## Reports\n- Start with the result. Don't pad.\n- Never delete\n  an invoice.\n- Sign it.\n"
    left = edited(text, without(sections(text)[0].file, [each.text for each in constraints(text)]))
    assert left == "## Reports\n- Start with the result.\n- Sign it.\n"


def test_guidelines_keep_their_leads_and_need_asking_for():
    long = "and take care over each of the many details that this step has"
    body = f"# Title\n## 2. Releases (new)\nWrong:\n- guess {long}\n\nRight:\n" + "".join(
        f"{n}. step {long}\n" for n in range(1, 6)
    )
    assert not list(cut_guidelines(read_document(body)))
    wrong, *right = cut_guidelines(read_document(f"---\nguidelines: true\n---\n{body}"))
    assert len(right) == 2
    assert all(each.text.startswith("Right:\n") for each in right)
    (line,) = write_guidelines([right[1], wrong, right[0]])
    assert (
        line.replace(f" {long}", "")
        == "- [Releases] Right: / 1. step / 2. step / 3. step / 4. step / 5. step / Wrong: / guess"
    )


def test_only_what_is_in_every_prompt_is_read(folder):
    read = [".cursorrules", "MEMORY.md", ".claude/CLAUDE.md", ".claude/rules/git.md", ".workbuddy/memory/MEMORY.md"]
    left_out = {
        "CLAUDE.local.md": "Mine.",
        "USER.md": "---\nprivate: true\n---\nMine.",
        "TOOLS.md": "x" * 300_001,
        ".claude/rules/api.md": "---\npaths:\n  - api/**\n---\nFor the API.",
        ".workbuddy/memory/2026-03-01.md": "Today.",
    }
    others = {"README.md": "Read me.", "src/AGENTS.md": "Nested.", ".claude/commands/ship.md": "Ship."}
    shop = folder({**{name: f"Of {name}." for name in read}, **left_out, **others})
    (shop / "SOUL.md").symlink_to(folder({"SOUL.md": "Shared."}, "elsewhere") / "SOUL.md")
    files = HostFiles.read(shop.resolve())
    assert [each.file.path for each in files.found] == read
    assert {each.path for each in files.ignored} == {*left_out, "SOUL.md"}
