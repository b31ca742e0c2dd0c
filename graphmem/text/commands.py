"""Whether a line of advice is about a command, and what a command may do."""

import re

from graphmem.text.mentions import rarity
from graphmem.text.words import CJK, commonness, fold, stem

_CODE = re.compile(r"`([^`]+)`")
_ARGUMENT = re.compile(r"[^\s'\"`;|&(),，。、：]+")
_OPTION = re.compile(r"(?<![\w-])--?[a-z][a-z-]*")
_WORD = re.compile(rf"[^\W_{CJK}]{{2,}}")
_DESTROYS = re.compile(
    r"(?<![\w.-])(?:r[md]|rmdir|rmi|rimraf|del|erase|unlink|shred|truncate|dd|mkfs|wipefs|remove-item|stop-process"
    r"|(?:p|task)?kill(?:all|-port)?|reboot|shutdown|drop(?:db|user)?|delete|destroy|prune|purge|reset|flush\w*"
    r"|--?(?:delete|force-with-lease|force-reset)|git (?:clean|restore|stash clear|checkout (?:\S+ )?(?:--|\.|-f))"
    r"|push(?: \S+)*? (?:--force|-f|\+\S+)|branch -d|down(?: \S+)*? (?:-v|--volumes)|fuser -k"
    r"|ch(?:mod|own) -r|chmod 0?777)(?![\w./-])",
    re.IGNORECASE,
)
_SCRIPT = re.compile(
    r"(?<![\w.-])(?:python[\d.]*|py|node|bun|deno|tsx|ts-node|ruby|perl|php|java|rscript|(?:ba|z)?sh|pwsh)(?:\.exe)?"
    r"(?: -\S+| run)* (?:\S*[/\\])?(\S+)",
    re.IGNORECASE,
)
_PLAIN_WORD = 5.9  # on the Zipf scale: `the`, `with` and `into` are above it
_MOST_OF = 0.66


def names_command(advice: str, command: str, purpose: str = "") -> bool:
    """By the first thing that it quotes as code, or else by its options and most of its words."""
    if code := _CODE.search(advice):
        return _holds(_arguments(command), _arguments(code[1]))
    arguments = _arguments(command)
    if not all(_is_given(option, arguments) for option in _OPTION.findall(fold(advice))):
        return False
    wanted = _words(advice)
    shared = wanted & _words(f"{command} {purpose}")
    return len(shared) >= max(2, _MOST_OF * len(wanted)) and bool(wanted & _words(command))


def quotes_phrase(command: str, phrase: str) -> bool:
    """A phrase of everyday words, such as `test`, is in too many commands to mean any."""
    wanted = _arguments(phrase)
    return (len(wanted) > 1 or rarity(phrase) > 0.5) and _holds(_arguments(command), wanted)


def destroys(command: str) -> bool:
    """Whether it deletes, kills or overwrites what may not be had again."""
    return bool(_DESTROYS.search(command))


def script_of(command: str) -> str:
    """What it has an interpreter run, if anything."""
    return found[1] if (found := _SCRIPT.search(command)) else ""


def _holds(arguments: list[str], wanted: list[str]) -> bool:
    """Its words in their order, and its options anywhere."""
    rest = iter(arguments)
    return bool(wanted) and all(
        _is_given(each, arguments) if _OPTION.fullmatch(each) else any(_is_meant(each, given) for given in rest)
        for each in wanted
    )


def _is_meant(wanted: str, given: str) -> bool:
    """A file may be named by the end of its path, and a folder by any part of one."""
    return f"/{wanted.strip('/')}/" in f"/{given}/" if wanted.strip("/") else wanted == given


def _is_given(option: str, arguments: list[str]) -> bool:
    """`-rf` is also `-fr` and `-r -f`; `--force` may be `-f`."""
    letters = {letter for each in arguments if re.fullmatch(r"-[a-z]+", each) for letter in each[1:]}
    short = option[2] if option.startswith("--") else option[1:]
    return any(each.partition("=")[0] == option for each in arguments) or set(short) <= letters


def _arguments(command: str) -> list[str]:
    return _ARGUMENT.findall(fold(command).replace("\\", "/"))


def _words(text: str) -> set[str]:
    return {stem(word) for word in _WORD.findall(fold(text)) if commonness(word) < _PLAIN_WORD}
