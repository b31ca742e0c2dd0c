"""Texts of any size, in the shapes that make parsers slow. They also seed the fuzzer."""

_GENE = "## Gene: G\n**STRATEGY**: Group.\n"
_TABLE = "| Task | Load |\n|---|---|\n"

# By turns, what stands once and what is repeated. `@` is the number of the repeat, and `~` that of the one before.
SHAPES: dict[str, tuple[str, ...]] = {
    "prose": ("# Billing\n\n", "Service @ sends the invoices each night. Never restart it while job @ runs.\n\n", ""),
    "Chinese": ("", "第@号服务每晚发送发票，运行时不要重启。", ""),
    "one word": ("", "a", ""),
    "digits": ("", "1", ""),
    "dotted name": ("", "a.b/c-", ""),
    "spaces": ("a", " ", "b"),
    "blank lines": ("a", "\n", "b"),
    "mixed line ends": ("", "a\r\nb\rc\n\0", ""),
    "combining marks": ("a", "\u0315\u0301\u0316", ""),
    "brackets": ("", "[", ""),
    "open links": ("", "[a](", ""),
    "wikilinks": ("", "[[page @]] ", ""),
    "tags": ("", "#tag@ ", ""),
    "stars": ("", "*_", ""),
    "backticks": ("", "`` ` \\`", ""),
    "quotes": ("", "\\\"'“（(", ""),
    "open markup": ("", "<a <!-- <pre %%x ", ""),
    "quotation": ("", "> ", "a"),
    "broken quotations": ("", "> # a\nb\n", ""),
    "deep lists": ("", "- " * 60 + "a\n", ""),
    "headings": ("", "## Part @\nUse it.\n", ""),
    "a long heading over a list": ("# ", "Never ", "\n", "- a\n"),
    "a long lead over a list": ("", "never ", ":\n", "- Use @\n"),
    "list": ("Never:\n", "- push to branch @\n", ""),
    "labels": ("", "Never do @:\n\n", "- push"),
    "fences": ("", "```md\n```sh\n```\n", "``` x"),
    "sentences": ("", "Use @. ", ""),
    "assignments": ("", "password: token=", ""),
    "logins": ("", "login admin / user@ pw ", ""),
    "passwords": ("Passwords:\n", "- s@: falcon@\n", ""),
    "a column of passwords": ("| user | password |\n", "| pin | otter@ |\n", ""),
    "addresses": ("", "://a:b?key=hooks/", ""),
    "YAML brackets": ("---\na: ", "[", "\n---\n"),
    "YAML keys": ("---\nname: a\ndescription: b\n", "key@: [a, b]\n", "---\n"),
    "YAML slips": ("---\n", "key@: a: b\n", "---\n"),
    "YAML aliases": ("---\nname: a\ndescription: b\nk: &a [x]\n", "k@: &a@ [*a, *a]\n", "---\n"),
    "YAML alias bomb": ("---\nk: &a0001 [x]\n", "k@: &a@ [" + "*a~, " * 9 + "]\n", "---\n"),
    "YAML merge bomb": ("---\nk: &a0001 {x: y}\n", "k@: &a@ {<<: [*a~, *a~], k@: y}\n", "---\n"),
    "JSON nesting": ("", '{"a":[', ""),
    "JSON genes": ("[", '{"type": "Gene", "name": "G@", "signals": ["s@"], "strategy": "Group."},', "{}]"),
    "JSON settings": ("{\n", '  "key@": [1, {"a": "b"}], // why\n', '  "z": 1\n}\n'),
    "TOML tables": ("", '[mcp_servers.s@]\ncommand = "x"\n', ""),
    "genes": ("", "## Gene: G@\n**SIGNALS**: sort @, 整理\n**STRATEGY**: Group.\n**CONSTRAINTS**: AVOID: haste\n", ""),
    "signals": (f"{_GENE}**SIGNALS**: ", 's@, "(', ""),
    "routes": (_TABLE, "| Task @ | [[page @]], `b.md` |\n", ""),
    "a wide and long table": ("| Task | Load ", "| c ", "|\n|---|\n", "| T |\n"),
    "timeline": ("## Timeline\n", "- **2026-03-01** | mail — Event @\n  Detail.\n", ""),
    "cases": ("", "task @ -> Gene, not Other\n", ""),
    "transcript": (
        "",
        '{"type": "user", "uuid": "@", "timestamp": 1e9, "message": {"content": [{"text": "Hi"}]}}\n',
        "",
    ),
    "host's tags": ("", "<command-name>", ""),
    "our marks": ("", "<graphmem-recall>\n<!-- graphmem:pointer -->\n> <!-- graphmem:slug ", ""),
    "shell": ("", "sudo rm -r $(a) && ", ""),
}


def shaped(name: str, size: int) -> str:
    """About `size` characters."""
    parts = SHAPES[name]
    return "".join(_repeated(part, size // (len(parts) // 2)) if at % 2 else part for at, part in enumerate(parts))


def _repeated(part: str, size: int) -> str:
    numbers = range(2, 2 + size // len(part.replace("@", "0000").replace("~", "0000")))
    return "".join(part.replace("@", f"{number:04}").replace("~", f"{number - 1:04}") for number in numbers)
