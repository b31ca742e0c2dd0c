"""Connecting Hermes. PyYAML, which Hermes reads and rewrites its settings with, is the judge of each edit."""

from dataclasses import replace

import pytest
import yaml as pyyaml
from hypothesis import given, settings
from hypothesis import strategies as st

from graphmem import Conflict, InvalidInput
from graphmem.hosts.wiring import HOSTS, Launch, plan_connect, plan_disconnect, yaml

HERMES = HOSTS["hermes"]
GUARDED = {"plugins": {"enabled": ["graphmem-guard"]}}
BY_HAND = """\
# 我的设置
---
agent:
    persona: |
        memory:
          provider: none of your business  # not a comment
    motto: "two
memory: lines"
    toolsets: [web, "a]",  # [
memory]
toolsets:
- memory
memory:   # what it keeps
    # memory_enabled: false
    provider: {provider}  # chosen in May
    nested:
        provider: other

mcp_servers: {{}}
last: it's # no line end"""


class Home:
    def __init__(self, root):
        self.folder, self.backups = root / ".hermes", root / "backups"
        self.folder.mkdir()
        self.config = self.folder / "config.yaml"
        kit = root / ("Ana's 工具 " * 12).strip()
        self.launch = Launch("C:\\Program Files\\python.exe", kit / "kit.pyz", kit / "connection.json")

    def connect(self, **changes):
        plan = plan_connect(HERMES, self.folder, replace(self.launch, **changes))
        plan.apply(self.backups)
        return plan

    def disconnect(self):
        plan_disconnect(HERMES, self.folder).apply(self.backups)

    @property
    def settings(self):
        return pyyaml.safe_load(self.config.read_bytes())

    def rewrite(self, **changes):
        self.config.write_text(pyyaml.safe_dump(self.settings | changes, allow_unicode=True), "utf-8")


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path)


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
@pytest.mark.parametrize("provider", ["", "''", "null", "honcho", '"mem0"'])
def test_connecting_changes_two_settings_and_disconnecting_restores_the_bytes(home, provider, encoding, newline):
    home.config.write_bytes(original := BY_HAND.format(provider=provider).replace("\n", newline).encode(encoding))
    expected = home.settings
    former = expected["memory"]["provider"]
    expected["memory"] |= {"provider": "graphmem"} | ({"provider_before_graphmem": former} if former else {})

    assert not home.connect(replace_provider=True).notes
    assert home.settings == expected | GUARDED
    assert f"# chosen in May{newline}    nested:".encode() in home.config.read_bytes()
    compile((home.folder / "plugins/graphmem/__init__.py").read_text("ascii"), "plug-in", "exec")
    assert not home.connect().changes

    home.disconnect()
    assert home.config.read_bytes() == original
    assert list(home.folder.iterdir()) == [home.config]


def test_another_provider_stays_until_asked_and_returns_though_hermes_rewrites_the_file(home):
    home.config.write_text("memory:\n  provider: honcho\nmcp_servers:\n  git:\n    command: git-mcp\n")
    before = home.settings
    command, *args = home.launch.command("mcp")

    assert "honcho" in home.connect().notes[0]
    assert home.settings["memory"] == {"provider": "honcho"}
    assert home.settings["mcp_servers"] == before["mcp_servers"] | {"graphmem": {"command": command, "args": args}}
    assert not home.connect().changes
    home.rewrite(model="a")
    assert not home.connect().changes
    home.connect(python="/moved/python")
    assert home.settings["mcp_servers"]["graphmem"] == {"command": "/moved/python", "args": args}

    home.rewrite(model="b")
    home.connect(replace_provider=True)
    assert (home.settings["memory"]["provider"], home.settings["mcp_servers"]) == ("graphmem", before["mcp_servers"])
    home.rewrite(model="c")
    home.disconnect()
    assert home.settings == before | {"model": "c"}


def test_a_fresh_home_is_left_empty_and_a_later_choice_of_provider_is_kept(home):
    home.connect()
    assert home.settings == {"memory": {"provider": "graphmem"}} | GUARDED
    home.disconnect()
    assert not list(home.folder.iterdir())

    home.config.write_text("memory:\n  provider: honcho\n")
    home.connect(replace_provider=True)
    home.rewrite(memory=home.settings["memory"] | {"provider": "mem0"})
    home.disconnect()
    assert home.settings == {"memory": {"provider": "mem0"}}


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ("memory: {provider: honcho}\n", "one `key: value` to a line"),
        ("memory:\n  - provider\n", "one `key: value` to a line"),
        ("memory: &shared\n  a: 1\nother: *shared\n", "anchor"),
        ("base: &base\n  provider: honcho\nmemory:\n  <<: *base\n", "merge"),
        ("memory:\n  a: 1\nmemory:\n  b: 2\n", "twice"),
        ("a: 1\n---\nb: 2\n", "not one valid YAML document"),
        ('{"memory": {}}', "not a mapping"),
        ("a: 'open\nb: [2]\n", "see line 1"),
        ("memory:\n\tprovider: honcho\n", "see line 2"),
        ("a: 1\nstray\n", "see line 2"),
        ("memory:\n  provider: mem0\nmcp_servers:\n  graphmem:\n    url: http://brain/mcp\n", "set up by hand"),
    ],
)
def test_what_cannot_be_edited_safely_is_refused_whole(home, config, cause):
    home.config.write_text(config)
    with pytest.raises((InvalidInput, Conflict), match=rf"config\.yaml was left alone.*{cause}"):
        home.connect()
    home.disconnect()
    assert (list(home.folder.iterdir()), home.config.read_text()) == ([home.config], config)


def test_someone_elses_plug_in_of_our_name_is_left_alone(home, folder):
    theirs = folder({"plugins/graphmem/__init__.py": "print('mine')\n"}, ".hermes") / "plugins/graphmem/__init__.py"
    with pytest.raises(Conflict, match="Another plug-in"):
        home.connect()
    home.disconnect()
    assert theirs.read_text() == "print('mine')\n"


def test_what_hermes_loads_is_its_notes_and_the_first_kind_of_context_file(folder):
    names = ["home/SOUL.md", "home/memories/MEMORY.md", "home/memories/USER.md", "repo/.git/HEAD", "HERMES.md"]
    files = dict.fromkeys([*names, "repo/app/AGENTS.md", "repo/app/CLAUDE.md"], "")
    root = folder(files | {"home/config.yaml": "memory:\n  user_profile_enabled: false\n"})

    def loaded():
        return [path.relative_to(root).as_posix() for path in HERMES.loaded(root / "home", root / "repo/app")]

    assert loaded() == [*names[:2], "repo/app/AGENTS.md"]
    folder({"repo/.hermes.md": ""})
    assert loaded() == [*names[:2], "repo/.hermes.md"]


PIECES = [
    "memory",
    "provider",
    ": ",
    ":",
    " #",
    "\n",
    " ",
    "- ",
    "'",
    '"',
    "[",
    "}",
    "|",
    "&a",
    "---",
    "\\",
    "记😀",
    "on",
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=8).map("".join)
KEYS = st.sampled_from(["memory", "provider", "a"]) | TEXTS.filter(lambda key: key and "\n" not in key)
VALUES = st.recursive(
    TEXTS | st.none() | st.integers(0, 9),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=5,
)


@settings(max_examples=120)
@given(
    others=st.dictionaries(KEYS.filter(lambda key: key != "memory"), VALUES, max_size=3),
    section=st.none() | st.dictionaries(KEYS, VALUES, max_size=3),
    value=VALUES,
    indent=st.sampled_from([2, 4]),
    width=st.sampled_from([12, 80]),
    flow=st.sampled_from([False, None]),
    style=st.sampled_from([None, None, '"', "|", ">"]),
)
def test_an_edit_means_to_pyyaml_what_was_asked_and_no_more(others, section, value, indent, width, flow, style):
    def dump(data, **how):
        return pyyaml.safe_dump(data, indent=indent, width=width, allow_unicode=True, **how)

    around = dump({"z": [0], **others}, default_flow_style=flow, default_style=style)
    text = "first: 1\n" + dump({"memory": section}) + around.removesuffix("...\n")
    before = pyyaml.safe_load(text)
    section = before.pop("memory") or {}

    edited = yaml.put(text, "memory", "provider", value)
    assert pyyaml.safe_load(edited) == before | {"memory": section | {"provider": value}}
    rest = {key: each for key, each in section.items() if key != "provider"}
    assert pyyaml.safe_load(yaml.drop(edited, "memory", "provider")) == before | ({"memory": rest} if rest else {})
    assert yaml.get(yaml.put(edited, "memory", "provider", "mem0"), "memory", "provider") == "mem0"
