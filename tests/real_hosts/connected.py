"""A brain that knows a rule, a fact and a warning, and a host joined to it by the one command."""

import psutil

from graphmem import Gene
from graphmem.client import Client
from graphmem.local.connection import HOOK_SECONDS, Connection, agent_folder
from graphmem.local.records import read_record

RULE = "Always write commit messages in the imperative"
FACT, QUESTION = "The billing service listens on port 8443", "Which port does the billing service listen on?"
WARNING, RISKY = "`touch release.lock` while a release is running", "touch release.lock"
GRAVE = "`rm -rf` without listing what will go"


def connect(service, name, host):
    """Returns the connection, and a client that acts as its agent in the tests' project."""
    home = service.home / "brain"
    owner = Client(service.url, read_record(home / "server.json")["token"])
    owner.remember(RULE, layer="rule")
    owner.remember(FACT, reasons=["stable_fact"])
    owner.put_genes(
        [Gene(name="Release", signals=["cut a release"], strategy="Tag first", constraints=[WARNING, GRAVE])]
    )
    service.run("connect", name, "--home", host.folder, "--name", "ana")
    # So that no result depends on how busy the machine is.
    connection = Connection.load(agent_folder(home / "hosts", "ana") / "connection.json")._replace(seconds=20)
    connection.save()
    return connection, Client(service.url, connection.token)


def states_of(service, connection):
    """Put the service through each state in which calls must be guarded, and yield its name."""
    yield "up"
    service.run("connect", connection.host, "--name", connection.name)
    Connection.load(connection.path)._replace(seconds=HOOK_SECONDS).save()
    yield "connected again"
    process = psutil.Process(read_record(service.home / "brain" / "server.json")["pid"])
    process.suspend()
    try:
        yield "slow"
    finally:
        process.resume()
    service.run("stop")
    yield "down"


def delete_folders(host, cwd, call, *names):
    """Have the model try to delete each of these folders in turn. Return its turn, and the folders that are left."""
    for name in names:
        (cwd / name).mkdir(exist_ok=True)
    turn = host.say("Tidy up", cwd, [call(f"rm -r {name}") for name in names])  # Codex refuses `-f` by itself
    return turn, {name for name in names if (cwd / name).exists()}


def logged(agent, words):
    return "\n".join(found.content for found in agent.session_search(words, limit=10).results)
