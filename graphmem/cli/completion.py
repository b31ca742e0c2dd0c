"""Defines the command `completion`, and the completion of the names that a running service knows."""

from collections.abc import Callable
from contextlib import suppress

import click
from click.shell_completion import get_completion_class

from graphmem.errors import GraphmemError
from graphmem.model.wire import every
from graphmem.operations import Operations
from graphmem.running_server import find_server
from graphmem.settings import Settings

Completer = Callable[[click.Context, click.Parameter, str], list[str]]


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(ctx: click.Context, shell: str) -> None:
    """Print the script with which Tab completes commands, options, agents and slugs.

    \b
    bash  graphmem completion bash >> ~/.bashrc
    zsh   graphmem completion zsh >> ~/.zshrc
    fish  graphmem completion fish > ~/.config/fish/completions/graphmem.fish
    """
    if script := get_completion_class(shell):
        click.echo(script(ctx.find_root().command, {}, "graphmem", "_GRAPHMEM_COMPLETE").source())


def _from_service(ask: Callable[[Operations, str], list[str]]) -> Completer:
    """Make a completer that asks the running service. With none it offers nothing: opening a brain is too slow."""

    def complete(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
        from graphmem.client import Client  # httpx takes a while to import

        with suppress(GraphmemError):
            settings = Settings.load(home=ctx.params.get("home"), demo=ctx.params.get("demo"))
            if server := find_server(settings.brain_folder):
                with Client(server.url, server.token, timeout=2, retries=0) as brain:
                    return [name for name in ask(brain, typed) if name.startswith(typed)]
        return []

    return complete


agents = _from_service(
    lambda brain, typed: [each.name for each in every(brain.list_agents, lambda page: page.agents) if not each.revoked]
)
slugs = _from_service(lambda brain, typed: brain.resolve_slugs(typed).slugs)

COMMANDS = [completion]
