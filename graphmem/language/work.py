"""Tells which kinds of work a tool call does and a text is about, so that the two can meet with no shared word."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from graphmem.text.words import fold


class _Kind(NamedTuple):
    """Holds the patterns for a kind of work: the words that speak of it, its commands, and its files."""

    words: str
    commands: str = ""
    files: str = ""


CODE = "code"
_SOURCE = r"\.(py|[cm]?[jt]sx?|rs|go|rb|java|kts?|swift|[ch](pp)?|cc|cs|php|exs?|scala|dart|lua|zig|sh|vue|svelte|erb)$"
_COMMIT = r"git commit|jj (commit|describe)"
_PULL_REQUEST = r"(gh pr|glab mr) (create|edit|ready|merge)|create (pull|merge) request|git push"
_KINDS = {
    "commit": _Kind(r"commit(s|ting|ted)?|version control|git|提交|版本控制", _COMMIT),
    "branch": _Kind(
        r"branch(es|ing)?|rebas\w+|worktrees?|backport\w*|分支",
        r"git (checkout|switch|branch|push|rebase|merge|worktree|cherry)",
    ),
    "pull request": _Kind(r"(pull|merge)[ -]requests?|[pm]rs?|contributi\w+|合并请求|贡献", _PULL_REQUEST),
    "finishing": _Kind(
        r"checklist|definition of done|before (you )?(submit|finish|finaliz|push|consider|hand)\w*|pre-commit"
        r"|end of (a|the|each) task|change(log|set)s?|检查清单|自检|交付|完成[前后]",
        f"{_COMMIT}|{_PULL_REQUEST}",
    ),
    "changelog": _Kind(
        r"change ?(log|set)s?|release notes?|news ?fragments?|(更新|变更)(日志|记录)",
        "changeset|towncrier",
        r"change(log|s\b|set)|news|history\.",
    ),
    "review": _Kind(r"review(s|ing)?|审查|评审", r"(gh pr|glab mr) (diff|review|view|checkout|comment)"),
    "issue": _Kind(
        r"(github|an|opening|filing|creating) issues?|^issues?|bug reports?", r"issue (create|comment|edit)"
    ),
    "fixing": _Kind(r"^fix|fixing|bugs?|bug ?fix(es)?|debugging|修复|调试"),
    "release": _Kind(
        r"releas(es?|ing)|publish\w*|deploy\w*|versioning|发布|发版|部署|上线|版本号",
        r"git tag|release|publish|deploy|twine|npm version",
    ),
    "dependencies": _Kind(
        r"dependenc(y|ies)|deps|package manage\w+|lock ?files?|third-party|依赖|包管理",
        r"(p?npm|yarn|bun|pip|uv|poetry|cargo|go|bundle|gem|composer|conda) (i|install|add|get|remove|update|upgrade"
        r"|require|lock|sync|mod|pip)",
        r"(^|/)(package\.json|pyproject\.toml|cargo\.toml|go\.mod|gemfile|pom\.xml|requirements[^/]*)$|[.-]lock\b",
    ),
    "node packages": _Kind(r"p?npm|yarn|bun", r"^(p?npm|npx|yarn|bunx?)"),
    "python packages": _Kind(r"pip|uv|poetry|conda|venv|virtualenv|虚拟环境", r"^(pip|uv|poetry|conda|python|pytest)"),
    "tests": _Kind(
        r"test(s|ing)?|coverage|mock(s|ing)?|fixtures?|测试|单测",
        r"tests?|pytest|vitest|jest|rspec|phpunit|tox|nox|nextest|playwright|ctest|unittest|coverage|e2e",
        r"(\b|_)(tests?|specs?|e2e|conftest)(\b|_)|tests?\.\w+$|\.snap$",
    ),
    "lint": _Kind(
        r"lint\w*|formatt\w+|type[ -]?check\w*|quality checks?|格式化|代码检查",
        r"\w*lint|\w*fmt|format|typecheck|ruff|black|mypy|pyright|tsc|clippy|prettier|biome|rubocop|vet|pre commit",
    ),
    "build": _Kind(r"build(s|ing)?|compil\w+|构建|编译", r"build|compile|^make$|cmake|ninja|bazel|gradlew?|mvn"),
    "running": _Kind(
        r"set ?up|getting started|dev(elopment)? (server|environment)|running|启动|开发环境",
        r"dev|serve|server|start|(cargo|go) run|compose up",
    ),
    "docs": _Kind(r"docs?|documentation|readme|markdown|文档", r"docs?|mkdocs|sphinx", r"\.(mdx?|rst|adoc)$"),
    "database": _Kind(
        r"migrations?|database|db|sql|数据库|迁移",
        r"\w*migrat\w+|alembic|prisma|drizzle|psql|mysql|sqlite",
        r"migrat|(^|/)db/|\.(sql|prisma)$",
    ),
    "ci": _Kind(
        r"ci|github (actions|workflows)|持续集成", r"gh (run|workflow)", r"\.github/workflows|-ci\.yml|\.circleci"
    ),
    "containers": _Kind(r"docker\w*|containers?|容器|镜像", r"docker|kubectl|helm", r"dockerfile|compose\.ya?ml"),
    "interface": _Kind(
        r"ui|front-?end|components?|styling|\w*css|design system|accessibility|react|vue|前端|组件|样式|界面",
        files=r"\.([jt]sx|vue|svelte|html|erb|s?css|less)$",
    ),
    "translation": _Kind(
        r"i18n|l10n|translat\w+|locali[sz]ation|internationali[sz]ation|翻译|国际化|多语言",
        r"i18n",
        r"locales?/|i18n|l10n|\.po$",
    ),
    CODE: _Kind(
        r"cod(e|ing)|style|conventions?|standards?|guidelines?|principles?|practices|patterns?|rules|naming|comments"
        r"|changes|preferences|imports|typ(es|ing)|(error|exception)s?|logging|python|typescript|javascript|rust|go|java|ruby"
        r"|important|gotchas|pitfalls|don.?ts?|constraints|boundaries|general"
        r"|代码|编码|规范|风格|约定|原则|命名|注释|规则|注意|约束|实践|错误处理|日志",
        files=_SOURCE,
    ),
}
OCCASIONS = frozenset({"commit", "branch", "pull request", "release", "dependencies", "node packages", "database"})
"""Lists the kinds of work that come seldom enough for a standing rule about one to be worth saying again."""


def _whole_words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?:(?<![a-z\d])|(?=[^ -~]))(?:{pattern})(?:(?![a-z\d])|(?<=[^ -~]))")


_WORDS = {name: _whole_words(kind.words) for name, kind in _KINDS.items()}
_COMMANDS = {name: _whole_words(kind.commands) for name, kind in _KINDS.items() if kind.commands}
_FILES = {name: re.compile(kind.files) for name, kind in _KINDS.items() if kind.files}
_QUOTED = re.compile(r"`([^`\n]* [^`\n]*)`")


def kinds_done_by(commands: Iterable[str], files: Iterable[str] = ()) -> frozenset[str]:
    """Name the kinds of work that these commands and edits do. A command is its program and its subcommands."""
    spaced = [re.sub(r"[\W_]+", " ", command.lower()) for command in commands]
    by_command = (name for command in spaced for name, pattern in _COMMANDS.items() if pattern.search(command))
    by_file = (name for file in files for name, pattern in _FILES.items() if pattern.search(file.lower()))
    return frozenset((*by_command, *by_file))


def kinds_spoken_of(text: str) -> frozenset[str]:
    """Name the kinds of work that a text speaks of, or whose commands it quotes.

    The words for writing code are vague, so they count only alone: "Testing guidelines" is about tests.
    """
    prose = fold(_QUOTED.sub(" ", text))
    kinds = {name for name, pattern in _WORDS.items() if pattern.search(prose)}
    # A command only belongs to these kinds: `pnpm test` says nothing of `pnpm add`.
    kinds |= kinds_done_by(_QUOTED.findall(text)) - {"node packages", "python packages", "finishing"}
    return frozenset(kinds - {CODE} or kinds)


def kinds_headed_by(heading: str) -> frozenset[str]:
    """Name the kinds of work that a heading is about. "Code style and linting" has two subjects."""
    return frozenset[str]().union(*map(kinds_spoken_of, re.split(r"\band\b|[&,/、与和及]", heading)))
