"""Judge what a command does that cannot be undone. It needs only the standard library, since hooks use it."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from graphmem.text.commands.shell import Command, is_shell
from graphmem.text.commands.terms import split_words, terms_of

_HARMLESS_PROGRAMS = """
ls dir cat bat head tail less more wc stat file pwd cd pushd popd echo printf which where whereis type command test [ [[
grep egrep fgrep rg ag ack fd diff cmp ps top lsof df du tree sort uniq cut tr sed awk jq yq man tldr help info history
mkdir touch ln tar zip unzip gzip trash trash-put export alias source set unset true false sleep date for case function
vi vim nvim nano code open pytest jest vitest mocha rspec phpunit tox unittest ruff mypy black eslint prettier tsc
gcc cc g++ clang javac rustc edit multiedit notebookedit select-string write-host write-output journalctl ping dig
"""
_HARMLESS_VERBS = """
get list ls describe show view read search find select explain count inspect status logs log diff plan preview help
version test tests spec lint check fmt build compile install add create new init generate gen insert edit comment
checkout switch fetch pull clone download login config top ps scan keys exists info validate template history can
"""
_PACKAGE_MANAGERS = "npm pnpm yarn bun pip uv poetry conda cargo gem bundle composer brew apt apt-get dnf yum go rustup"
_FILE_DELETERS = "rm rmdir rd del erase unlink shred srm rimraf remove-item ri delete"
_KILLERS = "kill pkill killall taskkill stop-process kill-port"
_DISK_WRITERS = "mkfs mke2fs mkswap wipefs blkdiscard sgdisk format-volume clear-disk"
_VERBS = {
    **dict.fromkeys(("delete", "del", "destroy", "drop", "dropdb", "dropuser", "purge", "prune", "wipe"), "delete"),
    **dict.fromkeys(("erase", "nuke", "truncate", "terminate", "remove", "rm", "rmi", "rb", "teardown"), "delete"),
    **dict.fromkeys(("flush", "flushall", "flushdb", "uninstall", "unpublish", "yank", "deregister"), "delete"),
    **dict.fromkeys(("expunge", "undefine", "revoke"), "delete"),
    **dict.fromkeys(("reset", "downgrade", "fresh"), "delete discard"),
    **dict.fromkeys(("reboot", "shutdown", "poweroff", "halt"), "reboot resource"),
    **dict.fromkeys(("publish", "upload", "push"), "publish push package"),
    **dict.fromkeys(("deploy", "apply"), "deploy publish"),
    **dict.fromkeys(("send", "sendmail"), "send email"),
    **dict.fromkeys(("refund", "refunds", "charge", "payout"), "pay"),
    "merge": "merge branch",
}
# What a program's verbs act on, where its arguments need not say it.
_SUBJECTS = {
    "database data": "sql redis dropdb prisma alembic flyway manage rails rake artisan mysqladmin bq etcdctl",
    "resource": "terraform terragrunt pulumi cdk kubectl helm aws gcloud az doctl fly flyctl heroku eksctl"
    " vagrant virsh",
    "bucket data file": "s3 s3api gsutil rclone ossutil storage",
    "data": "volume pvc pv",
}
OUTWARD = {"push", "publish", "deploy", "send", "pay", "merge"}
_REHEARSAL = re.compile(r"--dry-?run(?!=(?:false|none))\S*|--?help|-whatif|--version")
_DELETING_OPTION = re.compile(r"--?(?:x?delete[\w-]*|destroy|force-reset|drop|prune|purge)")
_DELETING_PROGRAM = re.compile(r"\w+remove|(?:user|group)del|del(?:user|group)")
_REGENERATED = re.compile(
    r"""(?:^|/)(?:node_modules|__pycache__|dist|build|target|out|coverage|htmlcov|\.?venv|\.next|\.tox|\.ds_store
    |\.?[\w-]*cache|[\w.-]*\.egg-info)(?:/|$)|\.(?:py[co]|o|class|tmp|log|orig|rej|swp|pid|lock|out)$
    |^(?:/tmp|\$tmpdir|\$env:temp|\.?/?te?mp)(?:/[^/]*/?)?$|(?:^|/)(?:te?mp|scratch)(?![a-z])[^/]*$""",
    re.VERBOSE,
)
_HARMLESS, _SAFE_VERBS = set(_HARMLESS_PROGRAMS.split()), set(_HARMLESS_VERBS.split())


class Damage(NamedTuple):
    """Describes what a command destroys or sends out.

    `does` has its terms, the main act first. What is `slight` is easily made again, such as a cache.
    """

    does: str
    slight: bool = False
    usually: tuple[str, ...] = ()  # the best known command that does the same

    @property
    def act(self) -> str:
        return self.does.partition(" ")[0]

    @property
    def is_outward(self) -> bool:
        """Say whether it gives something to others, and destroys nothing."""
        return self.act in OUTWARD


def damage_of(command: Command) -> Damage | None:
    """Return what a command does that cannot be undone, or None if it is not known to do any such thing."""
    program, arguments = command.program, [word.lower() for word in command.words[1:]]
    if is_harmless(command):
        return None
    if program == "git":
        return _by_git(command.words[1:])
    if program in _FILE_DELETERS.split() and "sql" not in command.runner:
        return _by_deleting_files(command)
    if program == "find" or (program == "rsync" and any(map(_DELETING_OPTION.fullmatch, arguments))):
        return _deleting(_operands(arguments)[-1:] if program == "rsync" else _sought(arguments), recursive=True)
    if program in (">", "write", "tee", "cp", "mv", "set-content", "out-file"):
        return Damage("overwrite file", slight=True)
    if program == "dd" or program in _DISK_WRITERS.split():
        return Damage("overwrite delete disk data", slight=program == "dd" and "of=/dev/" not in " ".join(arguments))
    if program in _KILLERS.split() or (program == "fuser" and "-k" in arguments):
        return None if {"-0", "-l"} & set(arguments) else Damage("kill process")
    if program in ("chmod", "chown", "chgrp"):
        return Damage("chmod change file") if has_option(arguments, "-r") or {"777", "0777"} & set(arguments) else None
    if program == "crontab" and "-r" in arguments:
        return Damage("delete")
    if is_shell(program):  # it runs what a pipe gives it
        return Damage("harm", slight=True)
    return _by_verb(command)


def is_harmless(command: Command) -> bool:
    """Say whether a command is known only to read, build, add or rehearse. False when in doubt."""
    program, arguments = command.program, [word.lower() for word in command.words[1:]]
    if program in _HARMLESS or any(map(_REHEARSAL.fullmatch, arguments)):
        return True
    if program == "find":
        return "-delete" not in arguments
    if program == "rsync":
        return has_option(arguments, "-n")
    if program == "git":
        return _by_git(command.words[1:]) is None
    has_verbs = program not in f"{_FILE_DELETERS} {_KILLERS} > write tee cp mv".split() or "sql" in command.runner
    asks_for_help = program == "aws" and arguments[-1:] == ["help"]  # elsewhere it may be the name of what is deleted
    return asks_for_help or (has_verbs and _verb(command) in _SAFE_VERBS)


def has_option(arguments: Sequence[str], option: str) -> bool:
    """Say whether an option is given in any spelling: `-rf` may be `-r --force`, and `--force` may be `-f`."""
    names = [each.partition("=")[0] for each in arguments if each.startswith("-")]
    letters = {letter for name in names if re.fullmatch(r"-[a-z]{1,5}", name) for letter in name[1:]}
    if option in names or option.startswith("--"):
        return option in names or option[2:3] in letters
    return set(option[1:]) <= letters | {name[2] for name in names if re.fullmatch("--[a-z]+", name)}


def _verb(command: Command) -> str:
    """Find the first word of a program's name or subcommands that says what it does."""
    previous, program = "", command.words[0] if "sql" in command.runner else command.program
    if _DELETING_PROGRAM.fullmatch(program):
        return "delete"
    for word in (program, *command.words[1:8]):
        if _DELETING_OPTION.fullmatch(word.lower()):
            return "delete"
        if not previous or re.fullmatch(r"\w[\w:-]*", word):
            parts = split_words(word)
            verb = next((part for part in parts if part in _VERBS or part in _SAFE_VERBS or part == "update"), "")
            is_value = previous.startswith("-")  # `-n test` says nothing, but `-X DELETE` does
            if verb and (not is_value or (verb in _VERBS and len(parts) == 1)):
                return "destroy" if verb == "apply" and "-destroy" in command.words else verb
        previous = word
    return ""


def _by_verb(command: Command) -> Damage | None:
    """Judge a command by the verb in its name or subcommands, such as `delete` or `publish`."""
    verb, program, arguments = _verb(command), command.program, [word.lower() for word in command.words[1:]]
    words = set(split_words(" ".join((program, *arguments)))) | ({"sql"} & set(command.runner))
    subjects = " ".join(terms for terms, programs in _SUBJECTS.items() if words.intersection(programs.split()))
    terms = terms_of((*command.words, subjects))
    if program == "docker" and "down" in arguments and has_option(arguments, "--volumes"):
        return Damage("delete volume data database container")
    if verb == "update" and "sql" in words:
        return Damage("update overwrite database data", slight="where" in words)
    if verb not in _VERBS:
        return Damage("deploy publish") if "--prod" in arguments and program in ("vercel", "netlify") else None
    if _VERBS[verb] == "delete discard" and "database" not in terms:  # only a warning can say what such a reset loses
        return Damage("discard delete", slight=True)
    if _VERBS[verb] != "delete":
        return Damage(f"{_VERBS[verb]} {subjects}")
    if program in _PACKAGE_MANAGERS.split() and verb in ("remove", "rm", "uninstall", "prune", "purge"):
        return None
    is_cheap = program == "docker" or bool(terms & {"container", "cache"}) or "localhost" in words or "127" in words
    usually = {"dropdb": ("drop", "database", *arguments), "terraform": ("terraform", "destroy", *arguments)}
    return Damage(f"delete {subjects}", is_cheap and not terms & {"data", "production"}, usually.get(program, ()))


def _by_git(words: Sequence[str]) -> Damage | None:
    """Judge a git command.

    Anything that was committed can be had again, until a branch, a stash or the reflog that holds it goes.
    """
    at = 0
    while at < len(words) and words[at].startswith("-"):
        at += 2 if words[at] in ("-C", "-c", "--git-dir", "--work-tree") else 1
    verb, *given = [word.lower() for word in words[at:]] or [""]
    operands, is_forced = _operands(given), has_option(given, "--force")
    match verb:
        case "push" | "clean" if has_option(given, "-n") and "--no-verify" not in given:
            return None
        case "push" if is_forced or "--mirror" in given or any(each.startswith("+") for each in operands):
            usually = ("git", "push", "--force", *(each.lstrip("+") for each in operands))
            return Damage("overwrite force push rewrite branch", usually=usually)
        case "push" if any(each.startswith("--force-with-lease") for each in given):
            return Damage("overwrite force push rewrite branch")
        case "push" if has_option(given, "--delete") or any(each.startswith(":") for each in operands):
            return Damage("delete branch", usually=("git", "push", "--delete", *operands))
        case "push":
            return Damage("push branch")
        case "clean":
            return Damage("delete discard file change")
        case "worktree" if is_forced and operands[:1] == ["remove"]:
            return Damage("delete discard file change")
        case "reset" if "--hard" in given:
            return Damage("discard change branch")
        case "checkout" | "switch" if is_forced or {"--", ".", "--discard-changes"} & set(given):
            return Damage("discard change file")
        case "restore" if "--worktree" in given or not has_option(given, "--staged"):
            return Damage("discard change file")
        case "stash" if operands[:1] in (["drop"], ["clear"]):
            return Damage("discard delete change")
        case "branch" if "-D" in words or (is_forced and has_option(given, "--delete")):
            return Damage("delete force branch")
        case "filter-branch" | "filter-repo":
            return Damage("overwrite rewrite force branch")
        case "reflog" | "gc" if {"expire", "--prune=now"} & set(given):
            return Damage("discard branch")
    return None


def _by_deleting_files(command: Command) -> Damage | None:
    arguments = [word.lower() for word in command.words[1:]]
    switches = {each for each in arguments if re.fullmatch("/[sqfp]", each)}
    recursive = (
        has_option(arguments, "-r") or "-recurse" in arguments or "/s" in switches or command.program == "rimraf"
    )
    if command.program in ("rmdir", "rd") and not recursive:  # it takes only an empty folder
        return None
    targets = [each for each in _operands(arguments) if each not in {*switches, "{}", "+", ";"}]
    sought = _sought([word.lower() for word in command.runner]) if "find" in command.runner else []
    return _deleting(targets or sought, recursive=recursive)


def _deleting(targets: Sequence[str], *, recursive: bool) -> Damage:
    paths = [each.replace("\\", "/") for each in targets]
    is_slight = bool(paths) and all(".." not in path and _REGENERATED.search(path[-300:]) for path in paths)
    hints = " wildcard" * any("*" in path for path in paths) + " home" * any(path[:1] == "~" for path in paths)
    does = "delete file" if is_slight else f"delete file data{hints}"
    return Damage(does, is_slight, ("rm", "-rf" if recursive else "-f", *paths))


def _sought(arguments: Sequence[str]) -> list[str]:
    """Return the names that `find` looks for, or else where it looks."""
    names = [name for option, name in pairwise(arguments) if option in ("-name", "-iname")]
    return names or [each for each in _operands(arguments) if each != "find"][:1]


def _operands(arguments: Sequence[str]) -> list[str]:
    return [each for each in arguments if not each.startswith("-")]
