"""Split a command line into the commands that it runs. What is only quoted, such as a commit message, runs nothing.

It reads the syntax that POSIX shells, PowerShell and cmd share. Hooks use it, so it has no dependencies.
"""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

_DEEPEST = 8
_PIECE = r"""'[^']*+'|"(?:\\.|[^"\\])*+"|\$\([^()]*+\)|`[^`\n]*+`|\\[^\w\r\n]"""
_TOKEN = re.compile(
    rf"""[\\`]\r?\n|\#[^\n]*|(?P<redirect>\d?>&\S?|[\d&]?>>?\|?|<<<|<(?!\())|(?P<end>\|\||&&|\|&?|[;&\n()]|[{{}}](?!\S))
    |(?P<word>(?:{_PIECE}|\\(?![\r\n])|[^\s;&|()<>\\])++)""",
    re.VERBOSE | re.DOTALL,
)
_QUOTING = re.compile(r"""'([^']*+)'|"((?:\\.|[^"\\])*+)"|\\(\W)""", re.DOTALL)
_INERT = re.compile(r"""("(?:\\.|[^"\\])*+")|'[^']*+'""", re.DOTALL)
_SUBSTITUTION = re.compile(r"\\.|\$\(([^()]*+)|`([^`]*+)`")
_HEREDOC = re.compile(r"""(?<!<)<<-? ?(['"\\]?)([\w.-]+)['"]?""")
_STORED = re.compile(r"\0(\d{1,9})\0")
_ASSIGNMENT = re.compile(r"[\w$:]+=")
_HOME = re.compile(r"\$(?:HOME\b|\{HOME\}|env:USERPROFILE\b)|%USERPROFILE%")
_SQL_TEXT = re.compile(r"(?:^|(?<=;))(?:--\w+=|-[ce])|'[^']*+'|--[^\n]*|/\*[^*]*+\*/")
_LITERAL = re.compile(r"""'''(.*?)'''|\"""(.*?)\"""|'([^'\n]*+)'|"([^"\n]*+)"|(?:\#|//)[^\n]*""", re.DOTALL)
_CODE_DELETES = re.compile(r"\b(?:(rmtree|rm_rf?|rmSync|rimraf)|os\.remove|unlink(?:Sync)?)\b")
_CODE_RUNS = re.compile(r"\b(?:system|subprocess|popen|exec(?:Sync)?|spawn(?:Sync)?)\b")
_CODE_QUERIES = re.compile(r"\.(?:execute\w*|query)\(")

_SHELLS = {"sh", "bash", "zsh", "dash", "ksh", "fish", "su", "pwsh", "powershell", "cmd"}
_INTERPRETERS = {"python", "py", "node", "ruby", "perl", "php", "deno", "tsx", "ts-node"}
_DATABASES = {"psql", "pgcli", "mysql", "mariadb", "sqlite", "duckdb", "sqlcmd", "invoke-sqlcmd", "sqlplus", "bq"}
_DATABASES |= {"mongo", "mongosh", "cqlsh", "cypher-shell", "clickhouse", "clickhouse-client", "snowsql", "cockroach"}
_KEYWORDS = {"if", "then", "elif", "else", "do", "while", "until", "!", "$"}
# Each program that runs another: its short options that take a value, and how many operands come before the command.
_RUNNERS = {
    **dict.fromkeys(("nohup", "time", "command", "builtin", "exec", "setsid", "stdbuf", "busybox", "eval"), ("", 0)),
    **dict.fromkeys(("npx", "bunx", "uvx", "pnpm exec", "pnpm dlx", "npm exec", "bundle exec"), ("p", 0)),
    **dict.fromkeys(("uv run", "poetry run", "pipenv run", "pipx run", "conda run", "heroku run"), ("pna", 0)),
    **dict.fromkeys(("sudo", "doas", "env", "wsl"), ("ugCDd", 0)),
    **dict.fromkeys(("nice", "ionice", "watch"), ("cn", 0)),
    **dict.fromkeys(("xargs", "parallel"), ("InPLdEsaj", 0)),
    **dict.fromkeys(("timeout", "flock", "chroot"), ("skw", 1)),
    **dict.fromkeys(("docker exec", "docker run", "kubectl exec"), ("euwvpmcn", 1)),
    "invoke-expression": ("", 0),
    "ssh": ("ilpoFJLRDbcEe", 1),
}
_TAKES_A_VALUE = re.compile(r"--(?:user|name|env|env-file|network|volume|workdir|namespace|with|python|signal)")
_SPELLINGS = {"podman": "docker", "oc": "kubectl", "k": "kubectl", "tofu": "terraform", "iex": "invoke-expression"}


class Command(NamedTuple):
    """Holds one program with its arguments, or one statement for a database.

    `runner` is what starts it, such as `sudo`.
    """

    words: tuple[str, ...]
    runner: tuple[str, ...] = ()

    @property
    def program(self) -> str:
        return program_of(self.words[0])


@lru_cache(maxsize=16)
def commands_in(line: str) -> tuple[Command, ...]:
    """List what a command line runs, or an MCP tool's call, given as its name and its arguments in JSON.

    A file that a redirection overwrites is listed as the program `>`.
    """
    if line.startswith("mcp_"):
        name, _, arguments = line.partition(" ")
        with suppress(ValueError, RecursionError):
            return tuple(_tool_call(name, json.loads(arguments)))
    return tuple(dict.fromkeys(_script(_HOME.sub("~", line), (), _DEEPEST, [])))


def program_of(word: str) -> str:
    """Return a program's usual name, without its folder, its version or `.exe`."""
    name = word.replace("\\", "/").rpartition("/")[2].lower().removesuffix(".exe")
    name = name.rstrip("0123456789.") if name.startswith(("python", "pip", "sqlite")) else name
    return "mkfs" if name.startswith("mkfs.") else _SPELLINGS.get(name, name)


def is_shell(word: str) -> bool:
    return program_of(word) in _SHELLS


def _script(text: str, runner: tuple[str, ...], depth: int, heredocs: list[str]) -> Iterator[Command]:
    """Yield the commands of a shell script, also those in its substitutions, down to `depth` levels of nesting."""
    if depth < 0:
        return
    text, expanded = _without_heredocs(text, heredocs)
    words: list[str] = []
    given = redirect = ""  # `given` is what the command will read from its standard input
    for token in _TOKEN.finditer(f"{text}\n"):
        if raw := token["word"]:
            expanded.append(_INERT.sub(r"\1", raw))
            word = _STORED.sub(lambda found: "".join(heredocs[int(found[1]) :][:1]), _QUOTING.sub(_unquoted, raw))
            if redirect == "<<<":
                given = word
            elif redirect.strip("12&|") == ">":
                yield Command((">", word), runner)
            elif not redirect:
                words.append(word)
            redirect = ""
        elif token["redirect"]:
            redirect = "" if ">&" in token[0] else token[0]
        elif token["end"] and words:
            yield from _unwrapped(words, runner, given, depth)
            echoed = "\n".join(words[1:]).replace("\\n", "\n") if words[0] in ("echo", "printf") else given
            words, given = [], echoed if token[0] == "|" and words[0] in ("echo", "printf", "cat") else ""
    for found in (found for each in expanded for found in _SUBSTITUTION.finditer(each)):
        yield from _script(found[1] or found[2] or "", runner, depth - 1, heredocs)


def _unquoted(found: re.Match[str]) -> str:
    return re.sub(r'\\(["$`\\])', r"\1", found[2]) if found[2] else found[1] or found[3] or ""


def _without_heredocs(text: str, heredocs: list[str]) -> tuple[str, list[str]]:
    """Move each here-document into `heredocs`, leaving its number. Also return those that the shell expands."""
    lines = text.split("\n")
    last = {line.strip(): number for number, line in enumerate(lines)}
    kept, expanded, rest = [], [], enumerate(lines)
    for number, line in rest:
        if (found := _HEREDOC.search(line)) and last.get(found[2], 0) > number:
            body = []
            while (inner := next(rest)[1]).strip() != found[2]:
                body.append(inner)
            kept.append(f"{line[: found.start()]} <<< \0{len(heredocs)}\0 {line[found.end() :]}")
            heredocs.append("\n".join(body))
            expanded += [] if found[1] else heredocs[-1:]
        else:
            kept.append(line)
    return "\n".join(kept), expanded


def _unwrapped(words: Sequence[str], runner: tuple[str, ...], given: str, depth: int) -> Iterator[Command]:
    """Yield the commands that these words come to, once `sudo`, `bash -c` and their like are taken off."""
    start = next((at for at, word in enumerate(words) if word not in _KEYWORDS and not _ASSIGNMENT.match(word)), None)
    if start is None or depth < 0:
        return
    runner, words = (*runner, *words[:start])[-64:], tuple(words[start:])
    words = ("docker", "compose", *words[1:]) if program_of(words[0]) == "docker-compose" else words
    program, inner = program_of(words[0]), _start_of_inner(words)
    outer = (*runner, *words[:inner])[-64:]
    if program in _DATABASES and (queries := [each for each in (*words[1:], given) if re.search(r"[\s(]", each)]):
        yield from _statements("\n;".join(queries), (*runner, *(word for word in words if " " not in word))[-64:])
    elif not inner:
        yield Command(words, runner)
    elif program == "find":
        yield Command(words[: inner - 1], runner)
        yield from _unwrapped(words[inner:], outer, "", depth - 1)
    elif program in _INTERPRETERS and (words[inner - 1] in ("-c", "-e", "-r", "eval") or not words[inner:]):
        yield Command(words[:inner], runner)
        yield from _code(" ".join(words[inner:]) or given, outer, depth - 1)
    elif not words[inner:]:
        yield Command(words, runner)
        yield from _script(given, outer, depth - 1, []) if program in (*_SHELLS, "ssh") else ()
    elif " " in words[inner] or program in ("ssh", "eval"):
        yield from _script(" ".join(words[inner:]), outer, depth - 1, [])
    else:
        yield from _unwrapped(words[inner:], outer, given, depth - 1)


def _start_of_inner(words: tuple[str, ...]) -> int:
    """Find where the command or script that this program runs begins. Return 0 if it runs none."""
    program, options = program_of(words[0]), [word.lower() for word in words]
    if program == "find":
        return next((at + 1 for at, word in enumerate(words) if word in ("-exec", "-execdir")), 0)
    if program in _SHELLS or program in _INTERPRETERS:
        takes_text = r"-[a-z]?[a-z]?c|-command|/[ck]" if program in _SHELLS else "-[cer]|eval"
        has_options_only = program in ("su", "pwsh", "powershell", "cmd")
        for at, word in enumerate(options[1:], 1):
            if re.fullmatch(takes_text, word) or word == "-file":
                return at + 1
            if word == "-n" and program in _SHELLS:  # it only checks the syntax
                return 0
            if not word.startswith("-") and not has_options_only and word != "pipefail":
                return at
        return len(words)
    verb = next((at for at, word in enumerate(words[:6]) if f"{program} {word}" in _RUNNERS), 0)
    syntax = _RUNNERS.get(f"{program} {words[verb]}" if verb else program)
    if syntax is None or options[:2] == ["command", "-v"]:
        return 0
    (valued, operands), at = syntax, verb + 1
    while at < len(words) and (words[at].startswith("-") or operands):
        word = words[at]
        operands -= not word.startswith("-")
        at += 1 + bool(_TAKES_A_VALUE.fullmatch(word) or (len(word) == 2 and word[0] == "-" and word[1] in valued))
    return min(at, len(words))


def _statements(queries: str, runner: tuple[str, ...]) -> Iterator[Command]:
    for statement in _SQL_TEXT.sub(" ", queries).split(";"):
        if words := tuple(re.findall(r"\w+", statement)):
            yield Command(words, (*runner, "sql"))


def _code(source: str, runner: tuple[str, ...], depth: int) -> Iterator[Command]:
    """Yield the commands that a program in another language amounts to, judged by the functions that it calls."""
    texts = [text for found in _LITERAL.findall(source) if (text := "".join(found))]
    code = _LITERAL.sub("", source)
    if deletes := _CODE_DELETES.search(code):
        yield Command(("rm", "-rf" if deletes[1] else "-f", *(text for text in texts if text != "fs")), runner)
    if _CODE_RUNS.search(code):
        yield from _script(" ".join(f"\n{text}\n" if " " in text else text for text in texts), runner, depth, [])
    if _CODE_QUERIES.search(code):
        yield from _statements(";".join(text for text in texts if " " in text), runner)


def _tool_call(name: str, arguments: object) -> Iterator[Command]:
    """Yield an MCP tool's call, and the query or the command line that it carries."""
    fields = arguments.items() if isinstance(arguments, dict) else ()
    texts = {key.lower(): value for key, value in fields if isinstance(value, str)}
    *server, tool = name.split("__")
    yield Command((tool, *(f"--{key}={value[:200]}" for key, value in texts.items())), (*server, name))
    for key, text in texts.items():
        if key in ("sql", "query", "statement", "cypher") and re.search("sql|query|exec|cypher|migrat", tool.lower()):
            yield from _statements(text, (name,))
        elif key in ("command", "cmd", "script"):
            yield from _script(text, (name,), _DEEPEST, [])
