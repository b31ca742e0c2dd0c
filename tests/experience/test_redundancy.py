"""What counts as already said, and what is then left of a long-term memory document."""

import pytest

from graphmem.experience.compaction.redundancy import Assertion, covers
from graphmem.experience.compaction.slimming import slimmed
from graphmem.genes.model import Gene
from graphmem.genes.operations import gene_node
from graphmem.model.nodes import Node
from graphmem.pages.model import CRYSTAL

GENE = gene_node(
    Gene(
        name="Release",
        signals=["ship a release", "发版"],
        strategy="Run the smoke tests before every release. If the canary fails, roll back, and page the on-call lead."
        " Keep 3 old builds. 发版前先备份数据库。",
        constraints=["deploying on Fridays", "在周五下午发版"],
    ),
    "shared",
)
CRYSTAL_TEXT = Node(
    kind=CRYSTAL,
    scope="shared",
    key="crystals/handbook",
    name="Handbook",
    text="""# Handbook

## 1. Reviews

- Every pull request needs two reviewers.
- Clean the cache with `rm -rf build`.
- ~~Squash the commits of a branch.~~

Never:

- Merge your own pull request.

If the build is red:

- Revert the last commit.

## On Windows

- Install the tools with winget.

## Bad habits

- Commit generated files to git.

## 写作

- 周报用简体中文撰写。
""",
)


@pytest.mark.parametrize(
    ("source", "text"),
    [
        (GENE, "Always run the smoke tests before a release"),
        (GENE, "Never deploy on Fridays."),
        (GENE, "**Keep 3 old builds.** Do not deploy on Fridays."),
        (GENE, "发版前要备份数据库"),
        (GENE, "不要在周五下午发版"),
        (CRYSTAL_TEXT, "Each pull request needs 2 reviewers"),
        (CRYSTAL_TEXT, "Don't merge your own pull request."),
        (CRYSTAL_TEXT, "周报要用简体中文撰写"),
    ],
)
def test_the_same_in_other_words_is_said(source, text):
    assert covers(source, Assertion(text))


@pytest.mark.parametrize(
    ("source", "text"),
    [
        (GENE, "Keep 5 old builds."),
        (GENE, "Run the smoke tests before every release of billing."),
        (GENE, "Run the smoke tests before every release, unless it is a hotfix."),
        (GENE, "Run the smoke tests after every release."),
        (GENE, "Run the smoke tests before every release. Ana wrote them."),
        (GENE, "Never run the smoke tests before a release."),
        (GENE, "Page the on-call lead."),
        (GENE, "We deploy the release on Fridays."),
        (GENE, "在周五下午发版"),
        (GENE, "发版前先备份订单数据库"),
        (CRYSTAL_TEXT, "Clean the cache with `rm -rf build *`."),
        (CRYSTAL_TEXT, "Every [pull request](docs/pr.md) needs two reviewers."),
        (CRYSTAL_TEXT, "Merge your own pull request."),
        (CRYSTAL_TEXT, "Revert the last commit."),
        (CRYSTAL_TEXT, "Install the tools with winget."),
        (CRYSTAL_TEXT, "Commit generated files to git."),
        (CRYSTAL_TEXT, "Squash the commits of a branch."),
    ],
)
def test_a_detail_an_opposite_or_a_wider_claim_is_not(source, text):
    assert not covers(source, Assertion(text))


def slim(text):
    return slimmed(text, lambda _, assertion: covers(GENE, assertion) or covers(CRYSTAL_TEXT, assertion))[0]


@pytest.mark.parametrize(
    "heading",
    [
        "Project index",
        "Milestones",
        "Preferences",
        "API configuration",
        "Daily index",
        "Billing",
        "Mistakes",
        "项目档案索引",
        "里程碑",
        "用户偏好",
        "API配置",
        "每日记忆索引",
        "计费系统",
    ],
)
def test_a_section_that_is_kept_or_adds_a_name_loses_nothing(heading):
    text = f"# Memory\n\n## {heading}\n\n- Keep 3 old builds.\n- 发版前先备份数据库。\n"
    assert slim(text) == text
    assert slim(text.replace(heading, "铁律汇总")) == "# Memory\n"


@pytest.mark.parametrize(
    "body",
    [
        "1. Freeze the branch.\n2. Keep 3 old builds.\n",
        "- Keep 3 old builds.\n  - Billing keeps them in S3.\n",
        "- Keep 3 old builds.\n- Except for billing.\n",
        "1. Freeze the branch.\n2. Release rules:\n   - Keep 3 old builds.\n",
        "```\nrm -rf builds\n```\n\nKeep 3 old builds.\n",
        "- [ ] Keep 3 old builds.\n",
        "Never:\n\n- Keep 3 old builds.\n",
        "On staging:\n\n- Keep 3 old builds.\n",
        "```\nKeep 3 old builds.\n```\n",
    ],
)
def test_what_stays_keeps_what_it_needs(body):
    assert slim(f"# Memory\n\n{body}") == f"# Memory\n\n{body}"


def test_only_the_lines_that_go_are_touched():
    before = "# Memory\n\nKeep 3 old builds.\n\nAna owns DNS.\n\n"
    before += "## Release notes\n\nNever:\n- Deploy on Fridays\n\n## Odd\n\n\nx\n"
    assert slim(before) == "# Memory\n\nAna owns DNS.\n\n## Odd\n\n\nx\n"
