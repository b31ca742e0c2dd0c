"""An operation that is only listed in its feature reaches every interface."""

import json

import click
import pytest
from click.testing import CliRunner
from pydantic import BaseModel

from graphmem import Client
from graphmem.cli import main
from graphmem.cli.commands import all_commands
from graphmem.core.context import Context
from graphmem.core.operation import operation
from graphmem.features import OPERATIONS


class Echo(BaseModel):
    said: str


@operation("GET /v1/echoes/{number}/{host}")
def echo_words(ctx: Context, number: int, host: str, words: list[str], *, loud: bool = True) -> Echo:
    """Say it again."""
    said = f"{number} {host}: {' '.join(words)}"
    return Echo(said=said.upper() if loud else said)


@pytest.fixture
def added(monkeypatch):
    monkeypatch.setitem(OPERATIONS, "echo_words", echo_words)


def test_it_reaches_the_client_http_and_the_command_line(added, service):
    with Client() as client:
        assert client.echo_words(1, "a/b", ["so", "long"]) == Echo(said="1 A/B: SO LONG")
        assert not hasattr(client, "misspelt")
    ran = CliRunner().invoke(click.Group(commands=list(all_commands())), "echo-words 2 far so long --no-loud")
    assert json.loads(ran.stdout) == {"said": "2 far: so long"}


def test_no_operations_command_is_hidden_by_another_of_the_same_name():
    assert len(list(all_commands())) == len(main.commands)
