"""Decide whether a warning is about a command. Hooks share this with the service, so it has no dependencies."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from unicodedata import normalize

from graphmem.text.commands.damage import OUTWARD, Damage, damage_of, has_option, is_harmless
from graphmem.text.commands.shell import Command, commands_in, is_shell, program_of
from graphmem.text.commands.terms import ACTS, THINGS, terms_of

_CODE = re.compile(r"`([^`]+)`")
_BARE_CODE = re.compile(
    r"(?<![\w`-])(?:[a-z][a-z\d_.-]{0,30} )?--?[a-zA-Z][\w-]*(?: --?[a-zA-Z][\w-]*|(?<=-[A-Z]) [A-Z]+\b)*", re.ASCII
)
_PLACEHOLDER = re.compile(r"<\w[^<>]{0,40}>|\.\.\.(?!\S)|\bURL\b")
_LIST = re.compile(r"(?:[\s,/、]|or|and|nor|或者?|和|与|以及)*")
_ALTERNATIVE = re.compile(r"\b(?:or|and|nor)\b|[/、或和与及并]")
_CLAUSE_END = re.compile(r"(?:[;(),。]|:(?![a-z]))\s*| [—–-] |——|\. ")
_ADVISES = re.compile(
    r"(?:(?:and|but|just|always|please|so) )*(?:use|prefer|try|instead|run|move)\b"
    r"|[请应要]?该?(?:一律|统一)?(?:改用|改为|换成|而是|用|使用|先)",
    re.IGNORECASE,
)
_FORBIDS = re.compile(r"\b(?:never|not|avoid)\b|n't|[不别禁勿]", re.IGNORECASE)
_IN_PLACE_OF = re.compile(r"instead of|rather than|而不是|而非|代替|替代", re.IGNORECASE)
_CONDITION = re.compile(
    r"\b(?:without|unless|until|except|before|after|if|when|while|because|during|that|which|since)\b|之?前(?=[先要必须需应请])",
    re.IGNORECASE,
)
_SAFEGUARD = re.compile(r"(?:without|不带|没有|不加) ?(?:an? |the )?`?(--?[a-z][\w-]*|where\b)", re.IGNORECASE)
_SCRIPT = re.compile(
    r"(?<![\w.-])(?:python[\d.]*|py|node|bun|deno|tsx|ts-node|ruby|perl|php|java|rscript|(?:ba|z)?sh|pwsh)(?:\.exe)?"
    r"(?: -\S+| run)* (?:\S*[/\\])?(\S+)",
    re.IGNORECASE,
)
_MAIN_BRANCH = re.compile(r"(?:.*:|\+)?(?:refs/heads/)?(?:main|master|trunk|head)")
_WITH_VALUE = re.compile(r"-[A-Z]{4,}")
_SHORT_NAMES = {"ns": "namespace", "namespace": "ns"}
_LEAST_SHARE = 0.66  # of a warning's terms, for a command to match it by words alone
_NONE = Damage("")


class CommandLine:
    """Holds a tool call, read once to be compared with many warnings.

    `purpose` is what the agent says that it is for.
    """

    def __init__(self, line: str, purpose: str = "") -> None:
        self._steps = [_Step(command) for command in commands_in(line)]
        self._purpose = terms_of([purpose])

    @property
    def may_harm(self) -> bool:
        """Say whether any of its commands is not known to be harmless."""
        return not all(step.is_harmless for step in self._steps)

    @property
    def destroys(self) -> bool:
        """Say whether it deletes, kills or discards what may not be had again."""
        found = (step.damage for step in self._steps if step.damage and not step.damage.is_outward)
        return any(damage.act == "delete" or not damage.slight for damage in found)

    def is_named_by(self, warning: str) -> bool:
        """Say whether a warning is about this call: by the code that it quotes, or else by its words."""
        return any(self._named(_read(warning)))

    def does_damage_named_by(self, warning: str) -> bool:
        """Say whether a warning is about a part of this call that cannot be undone."""
        read = _read(warning)
        return any(_is_grave(read, step, self._around) for step in self._named(read) if not step.is_harmless)

    def holds(self, phrase: str) -> bool:
        """Say whether it runs a phrase, such as a gene's signal."""
        return bool(self._holding(phrase))

    def destroys_with(self, phrase: str) -> bool:
        """Say whether it runs a phrase in a part that destroys something."""
        found = (step.damage for step in self._holding(phrase) if step.damage and not step.damage.is_outward)
        return any(not damage.slight or destroys(phrase) for damage in found)

    def _holding(self, phrase: str) -> list["_Step"]:
        is_possible = phrase.lower().partition(" ")[0] in self._text  # most are not, and need no parsing
        return self._quoted(commands_in(phrase)) if is_possible else []

    @cached_property
    def _text(self) -> str:
        return " ".join(word for step in self._steps for word in (*step.words, *(step.damage or _NONE).usually))

    @cached_property
    def _around(self) -> frozenset[str]:
        """Return the terms of the purpose and the whole line, since `cd` or a pipe may say what a command works on."""
        return self._purpose.union(*(step.terms for step in self._steps))

    def _named(self, warning: "_Warning") -> Iterator["_Step"]:
        quoted = (step for quote in warning.quotes for step in self._quoted(quote))
        by_words = (step for step in self._steps if _is_described(warning, step, self._around))
        for step in quoted if warning.quotes else by_words:
            if not any(_has(step.words, safeguard) for safeguard in warning.safeguards):
                yield step

    def _quoted(self, quote: Sequence[Command]) -> list["_Step"]:
        """Return the steps that run the quote's last command, if all its others run too, as in `curl … | sh`."""
        found = [[step for step in self._steps if step.matches(command)] for command in quote]
        return found[-1] if found and all(found) else []


def is_general(warning: str) -> bool:
    """Say whether a warning names only an act, as "deleting without consent" does."""
    read = _read(warning)
    return not (read.quotes or read.things or read.details)


def destroys(command: str) -> bool:
    """Say whether a command line deletes, kills or discards what may not be had again."""
    return CommandLine(command).destroys


def script_of(command: str) -> str:
    """Return the script that a command line has an interpreter run, if any."""
    return found[1] if (found := _SCRIPT.search(command)) else ""


class _Step:
    """Holds one of the commands of a line."""

    def __init__(self, command: Command) -> None:
        self.command, self.is_harmless, self.damage = command, is_harmless(command), damage_of(command)
        self.words = _plain((*command.runner, *command.words))

    @cached_property
    def terms(self) -> frozenset[str]:
        """Return the command's terms, without those of a quoted sentence such as a commit message."""
        named = [word for word in (*self.command.runner, *self.command.words) if " " not in word or self.damage]
        return terms_of([self.command.program, *named]) | frozenset(self.damage.does.split() if self.damage else ())

    def matches(self, quote: Command) -> bool:
        """Say whether it has the quote's words, or does the same in other words, as `find -delete` does `rm -rf`."""
        wanted, damage = _plain([each for each in (*quote.runner, *quote.words) if each != "sql"]), self.damage
        if self.is_harmless and len(wanted) > 1 and not self.starts(quote):
            return False  # it only mentions them, as `echo` does
        return _has(self.words, *wanted) or bool(damage and not damage.slight and _has(damage.usually, *wanted))

    def starts(self, quote: Command) -> bool:
        """Say whether the quote is of its program or a subcommand, and not of a file that it works on."""
        first = program_of((quote.runner or quote.words)[0])
        own = (*self.command.runner, self.command.words[0], *(self.damage or _NONE).usually[:1])
        is_subcommand = len(quote.words) > 1 and not self.is_harmless and first in self.words
        return first in map(program_of, own) or is_subcommand or (is_shell(first) and is_shell(self.command.program))


class _Warning:
    """Holds what a warning forbids, apart from its conditions and from what it advises instead."""

    def __init__(self, text: str) -> None:
        text = normalize("NFKC", text)
        self.safeguards = [each.lower() for each in _SAFEGUARD.findall(text)]
        self.all_terms = terms_of([_CODE.sub(" ", text)])
        parts = _forbidding_parts(text)
        self.forbidden = " ".join(parts).lower()
        codes = next(filter(None, map(_quotes, parts)), [])
        self.quotes = list(filter(None, (commands_in(_PLACEHOLDER.sub("", code)) for code in codes)))
        described = [terms_of([part]) for part in parts]
        terms = next((each for each in described if each & ACTS), described[0])
        self.terms = terms | (self.all_terms & {"production"})
        objects = frozenset[str]().union(*map(_deleted_things, parts)) & terms
        self.acts = (terms & ACTS) - objects - {"harm"} or terms & {"harm"}
        self.things = (terms & THINGS) - {"data"} or terms & {"data"}
        self.details = terms - ACTS - THINGS - {"force", "production"} | objects


_read = lru_cache(maxsize=4096)(_Warning)


def _deleted_things(part: str) -> frozenset[str]:
    """Find the words for an act that here name what is deleted, as in "deleting a release"."""
    phrases = (terms_of([phrase]) for phrase in _ALTERNATIVE.split(part))
    return frozenset(term for terms in phrases if "delete" in terms for term in terms & OUTWARD)


def _forbidding_parts(text: str) -> list[str]:
    """Split a warning at its punctuation and its conditions, and leave out the parts that say what to do instead."""
    codes = iter(_CODE.findall(text))
    clauses = _CLAUSE_END.split(re.sub(r"`\s*,(?=\s*(?:or |and )?`)", "` ", _CODE.sub("``", text)))
    parts = []
    for number, clause in enumerate(clauses):
        clause = re.sub("``", lambda _: f"`{next(codes, '')}`", clause)
        *better, worse = _IN_PLACE_OF.split(clause)
        if better and not _ADVISES.match(clause):  # "deleting instead of archiving"
            worse = better[0]
        if better or not number or not _ADVISES.match(clause) or _FORBIDS.search(clause):
            head = re.split(r"\b(?:without|unless|until|except)\b|除非", worse)[0]
            parts += _CONDITION.split(head or worse)
    return parts


def _quotes(part: str) -> list[str]:
    """Return the first code that is quoted and any listed with it, or else a command that is known by its options."""
    before, *pieces = _CODE.split(part)
    if not pieces:
        bare = (found[0] for found in _BARE_CODE.finditer(before))
        return [code if terms_of(code.split()[:1]) or code[0] == "-" else code.partition(" ")[2] for code in bare]
    listed = next((at for at, gap in enumerate(pieces[1::2]) if not _LIST.fullmatch(gap)), len(pieces))
    return pieces[::2][: listed + 1]


def _is_described(warning: _Warning, step: _Step, around: frozenset[str]) -> bool:
    """Say whether a warning that quotes no code describes a step: by its damage, or by most of its words."""
    damage, shared = step.damage, warning.terms & around
    if _is_elsewhere(warning, step) or ("force" in warning.terms and "force" not in step.terms):
        return False
    if damage and damage.slight and len(step.words) > 1 and " ".join(step.words[:2]) in warning.forbidden:
        return True  # it spells the command out
    if not damage or not warning.acts:
        is_most = len(shared) >= max(2, _LEAST_SHARE * len(warning.terms))
        return is_most and bool(warning.terms & step.terms) and warning.acts <= step.terms
    if not warning.acts & {*damage.does.split(), "" if damage.is_outward else "harm"}:
        return False
    if damage.slight:
        is_specific = warning.details or warning.things - {"file", "resource"}
        is_there = "production" not in warning.terms or "production" in around
        return bool(is_specific) and is_there and warning.details | warning.things <= step.terms
    if warning.details & around:
        return True
    if warning.details and damage.does.startswith(("delete file", "push")):
        return False  # these are so common that the warning must say which it means
    if damage.is_outward or "force" in warning.terms:
        return True
    return bool(warning.things & step.terms) if warning.things else not warning.details


def _is_elsewhere(warning: _Warning, step: _Step) -> bool:
    """Say whether the step names another environment or branch than the one that the warning is about."""
    if "production" in warning.terms and "production" not in step.terms and step.terms & {"development", "test"}:
        return True
    operands = [word for word in step.words if not word.startswith("-")]
    branches = operands[operands.index("push") + 2 :] if "push" in operands else []
    return "main" in warning.terms and bool(branches) and not any(map(_MAIN_BRANCH.fullmatch, branches))


def _is_grave(warning: _Warning, step: _Step, around: frozenset[str]) -> bool:
    """Say whether a step that the warning names cannot be undone. Of an unknown program, the warning must say so."""
    damage = step.damage
    is_run = not warning.quotes or any(step.starts(quote[-1]) for quote in warning.quotes)
    if not damage:
        is_in_production = "production" in warning.all_terms & around
        return is_run and (is_in_production or bool(warning.quotes and warning.all_terms & {"harm", "delete"}))
    if damage.act == "push" and "main" in warning.terms:
        return "main" in around and not _is_elsewhere(warning, step)
    if damage.slight:
        return damage.act in warning.all_terms or (
            is_run and (damage.act != "overwrite" or "harm" in warning.all_terms)
        )
    return True


def _plain(words: Sequence[str]) -> list[str]:
    """Fold case and slashes, and part an option from a value in capitals, as in `-XDELETE`."""
    parted = (part for word in words for part in ((word[:2], word[2:]) if _WITH_VALUE.fullmatch(word) else (word,)))
    return [word.lower().replace("\\", "/") for word in parted]


def _has(words: Sequence[str], *wanted: str) -> bool:
    """Say whether these words hold those that are wanted: in their order, but options anywhere."""
    rest = iter(words)
    return all(
        has_option(words, each) if re.match("--?[a-z]", each) else any(_is_meant(each, given) for given in rest)
        for each in wanted
    )


def _is_meant(wanted: str, given: str) -> bool:
    """A file may be named by the end of its path, and a folder by any part of one."""
    if not (path := wanted.removeprefix("./").strip("/")):
        return given.rstrip("*") == wanted
    if is_shell(wanted):
        return is_shell(given)
    names = (given, given.rpartition("=")[2], given.removesuffix("s"), program_of(given), _SHORT_NAMES.get(given))
    return any(f"/{path}/" in f"/{name}/" for name in names if name)
