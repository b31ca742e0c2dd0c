"""Nothing public goes undocumented."""

from pathlib import Path

import click

from graphmem.cli import main
from graphmem.cli.display import show
from graphmem.features import OPERATIONS
from graphmem.settings import Settings

DOCS = Path(__file__).parents[2] / "docs"


def test_every_operation_has_a_row_with_its_route_and_role():
    rows = (DOCS / "api.md").read_text("utf-8").splitlines()
    for name, operation in OPERATIONS.items():
        cells = (f"`{name}`", f"`{operation.method} {operation.path}`", operation.role)
        assert any(all(f"| {cell} |" in row for cell in cells) for row in rows), name


def test_every_command_is_documented():
    text = (DOCS / "api.md").read_text("utf-8")
    for name, command in main.commands.items():
        for words in [f"{name} {each}" for each in command.commands] if isinstance(command, click.Group) else [name]:
            assert f"`{words}" in text


def test_every_setting_is_documented():
    text = (DOCS / "settings.md").read_text("utf-8")
    assert [name for name in Settings.model_fields if f"`GRAPHMEM_{name.upper()}`" not in text] == []


def test_every_reply_has_a_readable_form():
    formless = {name for name, each in OPERATIONS.items() if show.dispatch(each.reply) is show.dispatch(object)}
    assert formless == {
        "delete_imported",
        "export_files",
        "mend_graph",
    }  # no command prints these: `sync` reports for itself


def test_the_readmes_python_runs(capsys):
    code = (DOCS.parent / "README.md").read_text("utf-8").partition("```python\n")[2].partition("```")[0]
    exec(code, {})
    assert "> The database is backed up" in capsys.readouterr().out
