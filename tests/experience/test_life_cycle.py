"""A lesson's whole way, as hosts report it to a real service: from a failed task into another agent's brief."""

import json
import sys

from graphmem.hosts import hooks
from graphmem.hosts.bridge import Bridge
from graphmem.hosts.hermes_provider import Provider
from graphmem.local.connection import Connection, agent_folder

STRATEGY = "Back up the database before running a migration."
LESSON = f"{STRATEGY} Never run `alembic upgrade` without a fresh dump."
WARNING = "AVOID: running `alembic upgrade` without a fresh dump"
MIGRATE = {"tool_name": "Bash", "tool_input": {"command": "alembic upgrade head"}}


class Host:
    """Claude Code's side: it runs the hook on each event, and its model calls tools over MCP, with no session id."""

    def __init__(self, service, name, cwd, host="claude-code"):
        folder, token = agent_folder(service.home.hosts_folder, name), service.brain.add_agent(name).token
        where = {"folder": folder, "host_home": cwd / name, "python": sys.executable, "machine": "desk"}
        self.connection = Connection(host=host, token=token, url=service.url, seconds=120, **where)
        self.connection.save()
        self.cwd, self.brain = cwd, service.brain.acting(token=token)

    def hook(self, event, session, **fields):
        """What it adds to the model's context."""
        sent = {"hook_event_name": event, "session_id": session, "cwd": str(self.cwd), **fields}
        return hooks.answer(self.connection, sent).get("hookSpecificOutput", {}).get("additionalContext", "")

    def complete(self, session, task, outcome, **more):
        arguments = {"task": task, "outcome": outcome, **more}
        reply, failed = Bridge(self.connection, self.cwd).call_tool("complete_task", arguments)
        assert not failed, reply
        self.hook("Stop", session, last_assistant_message=f"That was a {outcome}.")

    def hears(self, session):
        """All that a new session is told, up to its first migration."""
        brief = self.hook("SessionStart", session, source="startup")
        packet = self.hook("UserPromptSubmit", session, prompt="Run the database migration that adds a discount column")
        return brief, packet, self.hook("PreToolUse", session, **MIGRATE)


def test_a_failed_tasks_lesson_reaches_another_agents_brief(service, cli, folder, monkeypatch):
    monkeypatch.delenv("CLAUDE_PROJECT_DIR", raising=False)
    shop = folder({".git/config": '[remote "origin"]\n\turl = git@github.com:acme/shop.git\n'}, "shop")
    owner, ana, bo = service.brain, Host(service, "ana", shop), Host(service, "bo", shop)
    owner.add_starter_genes()
    starters = len(owner.list_genes().genes)

    ana.hook("SessionStart", "monday", source="startup")
    ana.hook("UserPromptSubmit", "monday", prompt="Migrate the orders table to the new schema, before Priya is back")
    ana.hook("PostToolUseFailure", "monday", **MIGRATE, error='Exit code 1\nERROR: column "total" contains nulls')
    ana.complete("monday", "Migrate the orders table", "failure", summary="Rows were lost.", lessons=[LESSON])
    warned = ana.hook("PreToolUse", "monday", **MIGRATE)
    assert WARNING in warned
    assert 'column "total" contains nulls' in warned
    assert "alembic" not in "".join(bo.hears("first"))

    # From here on the agent never names its lesson: recall brings it, and that puts it to the test.
    successes = [
        ("tuesday", "Add a nullable email column to users, with a migration", "Add an email column to users"),
        ("tuesday", "Do it again, the column should be unique", "Make the email column unique"),
        ("wednesday", "Apply the pending schema change for invoices", "Apply the invoices schema change"),
        ("thursday", "Drop the coupons table from the database, Priya agrees", "Drop the coupons table"),
    ]
    for worked, (session, prompt, task) in zip([1, 1, 2, 3], successes, strict=True):
        assert not owner.list_proposals().proposals
        ana.hook("UserPromptSubmit", session, prompt=prompt)
        ana.complete(session, task, "success")
        (strategy,) = ana.brain.list_strategies().strategies
        assert (strategy.stage, strategy.worked, strategy.failed) == ("experience", worked, 0)

    (first,) = owner.list_proposals().proposals
    shown = cli("review")
    assert all(said in shown for said in (LESSON, "worked: 3; failed: 0", "Drop the coupons table"))
    assert STRATEGY not in "".join(bo.hears("second"))
    owner.settle_proposals([first.id], "accept")

    (second,) = owner.list_proposals().proposals
    brief, packet, warned = bo.hears("third")
    assert f"> {LESSON}" in packet  # quoted, as any page is
    assert (STRATEGY in brief, warned, len(owner.list_genes().genes)) == (False, "", starters)
    assert "Priya" not in json.dumps([shown, second.model_dump_json()])
    before = owner.changes().cursor
    owner.settle_proposals([second.id], "accept")

    (change,) = owner.changes(before).changes
    (gene,) = owner.list_genes("BackUpDatabase").genes
    brief, packet, warned = bo.hears("fourth")
    assert f"BackUpDatabase: {STRATEGY}" in brief
    assert WARNING in packet
    assert WARNING in warned
    assert (gene.author, gene.signals[0]) == ("ana", "running a migration")
    assert "gene BackUpDatabase" in cli("strategies", "--as", "ana")

    owner.undo(change.seq)
    brief, _, warned = bo.hears("fifth")
    assert (STRATEGY in brief, warned, len(owner.list_genes().genes)) == (False, "", starters)


def test_a_failure_is_answered_with_its_repair_and_calls_that_work_are_logged_together(service, tmp_path):
    ana = Host(service, "ana", tmp_path)

    def run(session, command, error=None):
        call = {"tool_name": "Bash", "tool_input": {"command": command}}
        return (
            ana.hook("PostToolUseFailure", session, **call, error=error)
            if error
            else ana.hook("PostToolUse", session, **call)
        )

    def logged():
        return ana.brain.stats().nodes["message"]

    ana.hook("UserPromptSubmit", "one", prompt="Start the storefront")
    assert run("one", "npm run dev", "Error: listen EADDRINUSE: address already in use :::3000") == ""
    for command in ("lsof -i :3000", "npx kill-port 3000"):
        run("one", command)
    assert logged() == 2
    run("one", "npm run dev")
    for page in range(20):
        run("one", f"curl localhost:3000/page/{page}")
    assert logged() == 3

    offered = run("two", "npm run dev", "Exit code 1\nError: listen EADDRINUSE: address already in use 0.0.0.0:8080")
    assert "> What worked: `npx kill-port 3000`, then the same command again." in offered
    assert run("two", "npm start", "Error: listen EACCES: permission denied 0.0.0.0:80") == ""
    ana.hook("Stop", "one", last_assistant_message="It is up.")
    assert logged() == 7


def test_hermes_gets_the_repair_with_its_next_prefetch(service, tmp_path):
    provider = Provider(Host(service, "hermes", tmp_path, host="hermes").connection.path)
    missing = "bash: jq: command not found"

    def turn(session, *calls):
        provider.initialize(session)
        provider.prefetch("Count the orders in the export")
        messages = []
        for n, (command, output) in enumerate(calls):
            call = {"id": n, "function": {"name": "terminal", "arguments": json.dumps({"command": command})}}
            result = json.dumps({"exit_code": 127 * bool(output), "output": output})
            messages += [{"tool_calls": [call]}, {"role": "tool", "tool_call_id": n, "content": result}]
        provider.sync_turn("Count the orders in the export", "Here is how it went.", messages=messages)

    turn("one", ("jq length a.json", missing), ("brew install jq", ""), ("jq length a.json", ""))
    turn("two", ("jq length b.json", missing))
    assert "What worked: `brew install jq`" in provider.prefetch("Try again")
