"""Find secrets that a syntax has a place for: addresses, connection strings, credential files, headers and commands."""

import re
from collections.abc import Iterator

from graphmem.text.secrets.labels import places_of
from graphmem.text.secrets.patterns import lazy
from graphmem.text.secrets.values import (
    FUNCTION_WORDS,
    Look,
    Span,
    describes,
    is_blanked,
    is_stand_in,
    look_of,
    looks_generated,
)

_PASSWORD, _ADDRESS = "a password", "a URL with a password"
_ARGUMENT = r"""(?P<quote>["'])?(?P<value>(?(quote)[^"'\n]{1,200}+|(?!-)[!#-%(-:<-_a-{}~]{1,200}+))"""
_OTHER_ARGUMENTS = r"[^\n;|&`]{0,200}?(?<!\S)"
_OPTIONS = {  # what stands between a program's name and its password
    ("sshpass ",): "(?:-v )?-p ?",
    ("redis-cli ", "valkey-cli "): f"{_OTHER_ARGUMENTS}-a ",
    ("docker login ", "podman login ", "registry login ", "az login ", "oc login "): f"{_OTHER_ARGUMENTS}-p[ =]?",
    ("mongo ", "mongosh ", "mongodump ", "mongorestore ", "cypher-shell ", "cqlsh "): f"{_OTHER_ARGUMENTS}-p ?",
    ("zip ", "sqlcmd ", "ipmitool ", "mosquitto_pub ", "mosquitto_sub "): f"{_OTHER_ARGUMENTS}-P ?",
    ("7z ", "unrar "): f"{_OTHER_ARGUMENTS}-p",
    ("mysql", "mariadb"): f"{_OTHER_ARGUMENTS}-p(?!\\d{{1,5}}\\b)",
    ("ldapsearch ", "ldapadd ", "ldapmodify "): f"{_OTHER_ARGUMENTS}-w ?",
    ("curl ",): r"""[^\n]{0,200}?(?<!\S)(?:-u|--user)[ =]?["']?[^\s:]{1,100}:""",
    ("smbclient ", "rpcclient "): f"{_OTHER_ARGUMENTS}-U ?[^\\s%]{{1,100}}%",
    ("htpasswd ",): r"-[a-zA-Z]{0,3}b[a-zA-Z]{0,3} \S{1,200} \S{1,100} ",
    ("sqlplus ", "expdp ", "impdp ", "oracle:thin:"): r"(?:-\w )?\w{1,60}/",
    ("net user ", "rabbitmqctl add_user "): r"\S{1,60} (?!/)",
    ("snmpwalk ", "snmpget "): f"{_OTHER_ARGUMENTS}-c ",
    ("--password ", "--passphrase ", "--pass ", "-storepass ", "-keypass ", " pass:", "requirepass "): "",
    ("identified by ", "with password ", "encrypted password ", "login password "): "(?=[\"'])",
}
# For each: words of which the text must hold one, the grammar, and what it finds. Most text is spared most grammars.
_GRAMMARS = [
    (("://",), lazy(r"://[^\s:/@]{0,100}:(?!\d*/)(?P<value>[^\s/?]{1,200}(?:/[^\s/?@]{1,40})?)@[\w\[$<{]"), _ADDRESS),
    (("://",), lazy(r"://(?P<value>[A-Za-z\d_-]{24,200}+):?@\w"), _ADDRESS),
    (  # Go's DSN, and an address with no scheme
        ("@",),
        lazy(
            r"(?<![\w/.:-])(?!mailto:|sip:|npm:)[\w.-]{1,60}+:(?!//)(?P<value>[!#-&(-~]{3,100})"
            r"@(?:(?:tcp|unix|cloudsql)?\(|/\w|[\w.-]{1,100}+:\d{2,5}\b|\d{1,3}\.\d{1,3}\.\d{1,3}\.\d)"
        ),
        "a connection string with a password",
    ),
    (  # host:port:database:user:password
        (":",),
        lazy(
            r"(?<![\w.:*/-])(?:[\w.-]{1,200}+|\*):(?:\d{4,5}|\*):(?:[A-Za-z_][\w-]{0,63}+|\*):"
            r"(?:[A-Za-z_][\w.@-]{0,63}+|\*):(?P<value>[!#-&(-_a-~]{3,200}+)"
        ),
        "a line of a password file",
    ),
    (
        ("machine ", "default"),
        lazy(r"\blogin\s{1,9}\S{1,99}\s{1,9}password[ \t]{1,9}(?P<value>[!-~]{4,200}+)"),
        _PASSWORD,
    ),
    (
        ("chpasswd",),
        lazy(r"""\becho ["']?\w{1,60}:(?P<value>[^\s"']{1,200}+)["']? ?\| ?(?:sudo )?chpasswd"""),
        _PASSWORD,
    ),
    (
        ("sudo -s", "-stdin"),
        lazy(r"""\becho (?:-n )?["']?(?P<value>[^\s"']{1,200}+)["']? ?\| ?(?:sudo -S|[^\n|]{0,100}-stdin)"""),
        _PASSWORD,
    ),
    (
        ("auth",),
        lazy(r"""(?i:auth)\w{0,9} ?=? ?\(["'][^"'\n]{1,60}["'], ?["'](?P<value>[^"'\n]{4,200})["']"""),
        _PASSWORD,
    ),
    (  # `u: ana p: ...`, where one letter is a label only because a user comes before it
        ("p:", "p=", "密"),
        lazy(
            r"(?i:\b(?:u|un|usr|user|username|l|login) ?[:=]|用户名?|[账帐][号户]?)[: ]{0,3}"
            r"(?:[A-Za-z]|1\d{10})[\w.@-]{0,60}+"
            r"[\s,，;；/|]{1,9}(?:[pP] ?[:=]|密:?) ?(?!\d+\.|\d{1,5}\b)(?P<value>[!#-&(-_a-~]{4,200}+)"
        ),
        _PASSWORD,
    ),
    (("wifi:",), lazy(r"WIFI:(?:[A-Z]:[^;\n]{0,99};){0,3}P:(?P<value>[^;\n]{4,99});"), _PASSWORD),
]
_AFTER_PROGRAM = {name: lazy(option + _ARGUMENT) for names, option in _OPTIONS.items() for name in names}
_NEXT_WORD = lazy(r" ?(\w*)")
_OF_AN_OPTION = lazy("(?:flag|option|argument|parameter|switch)s?")
_HEADER = lazy(r"(?:[Bb]earer|[Bb]asic|BEARER) (?P<value>[\w+/.~-]{8,}+=*+)(?![(\[])")
_URL = lazy(r"""(?:://|\bhooks\.)[^\s"'`<>()\[\]\x80-\U0010ffff]++""")
_HOOK = lazy(r"(?i:hooks?\b|/bot\d|/robot\b|/reset|/magic|ftqq\.com|hc-ping\.com)")
_SEGMENT = lazy(r"(?<=[/:@])[\w-]{16,}+")
_PARAMETER = lazy(r"[?&#;][\w.-]{0,30}?(?i:sig|sign|signature|token|key|secret|auth|code|pwd|jwt)=(?P<value>[^&#]++)")


def in_syntax(text: str, lowered: str) -> Iterator[Span]:
    """Yield the secrets that stand where a grammar expects one."""
    for needed, grammar, kind in _GRAMMARS:
        if any(word in lowered for word in needed):
            for found in grammar.finditer(text):
                value = found["value"].rstrip(".,") if found.end("value") == found.end() else found["value"]
                if not is_stand_in(value):
                    yield Span(found.start("value"), found.start("value") + len(value), kind)
    yield from _in_commands(text, lowered)
    if "bearer " in lowered or "basic " in lowered:
        yield from _in_headers(text, lowered)
    if "://" in text or "hooks." in text:
        yield from _in_links(text)


def _in_commands(text: str, lowered: str) -> Iterator[Span]:
    for name, arguments in _AFTER_PROGRAM.items():
        for at in places_of(name, lowered):
            given = arguments.match(text, at + len(name))
            if given and not is_stand_in(given["value"]) and not _is_prose(given):
                yield Span(*given.span("value"), _PASSWORD)


def _is_prose(given: re.Match[str]) -> bool:
    """Return whether this only talks of an option, as in "the --password flag" or "sshpass -p leaks it"."""
    word, following = given["value"].rstrip(".,:)"), _NEXT_WORD.match(given.string, given.end())
    goes_on = bool(following and following[1] in FUNCTION_WORDS)
    is_plain = not given["quote"] and word.isalpha()
    return len(word) < 3 or (is_plain and (goes_on or describes(word) or bool(_OF_AN_OPTION.fullmatch(word))))


def _in_headers(text: str, lowered: str) -> Iterator[Span]:
    for header in _HEADER.finditer(text):
        value, is_named = header["value"], "authorization" in lowered[max(0, header.start() - 20) : header.start()]
        if (looks_generated(value) or (is_named and not re.fullmatch("[a-z_.-]+", value))) and not is_stand_in(value):
            yield Span(*header.span("value"), "an authorization header")


def _in_links(text: str) -> Iterator[Span]:
    """Yield what makes a link work for whoever holds it: a webhook's last part, a signature or a token."""
    for url in _URL.finditer(text):
        if hook := _HOOK.search(text, *url.span()):
            for part in _SEGMENT.finditer(text, hook.end(), url.end()):
                is_made_up = looks_generated(part[0]) or (part[0].isalpha() and not part[0].islower())
                if is_made_up and not is_blanked(part[0]):
                    yield Span(*part.span(), "a webhook's address")
        for parameter in _PARAMETER.finditer(text, *url.span()):
            value = parameter["value"].rstrip(".,;")
            if not is_stand_in(value[:200]) and (looks_generated(value) or look_of(value[:200]) >= Look.ODD):
                yield Span(parameter.start("value"), parameter.start("value") + len(value), "a signed link")
