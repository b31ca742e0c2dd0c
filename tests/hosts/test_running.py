"""Hooks and processes when things go wrong, and where capture must stop."""

import json
import os
import socket
import subprocess
import sys
import time

import psutil
import pytest

from graphmem import Brain
from graphmem.hosts.outage import Outage
from graphmem.hosts.session import Session, ToolCall
from graphmem.hosts.spool import Spool
from graphmem.local.connection import KIT, connections
from graphmem.local.project import project_of
from graphmem.local.records import read_record, write_record
from graphmem.text.host_notes import entries


def logged(brain, agent="claude-code"):
    return [turn.content for turn in reversed(brain.acting(agent).session_search("", 50, window=0).results)]


def eventually(condition):
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return result


def test_with_the_service_down_the_brief_comes_from_disk_and_turns_wait(service, connect, hook):
    brain = service.brain
    brain.remember("Always answer in French", layer="rule")
    connection = connect()
    service.stop()

    started = hook(connection, "SessionStart")
    assert "Always answer in French" in started["hookSpecificOutput"]["additionalContext"]
    assert "wait on disk" in started["systemMessage"]
    assert hook(connection, "UserPromptSubmit", prompt="We deploy on Tuesdays.") == {}
    assert hook(connection, "Stop", last_assistant_message="Noted.") == {}
    spool = Spool(connection)
    spool.add("/v1/remember", {"text": "x" * 5000})
    waiting = {file: file.read_bytes() for file in spool.waiting()}

    brain.remember("Never deploy on Fridays", layer="rule")
    service.start()
    assert "Never deploy on Fridays" in str(hook(connection, "UserPromptSubmit", prompt="hello"))
    assert (spool.waiting(), len(list(spool.refused.iterdir()))) == ([], 1)
    for file, data in waiting.items():  # as if the answers had been lost
        file.write_bytes(data)
    spool.send(60)
    assert logged(brain) == ["We deploy on Tuesdays.", "Noted.", "hello"]
    assert [page.title for page in brain.list_pages().pages] == ["We deploy on Tuesdays."]

    service.stop()
    assert "systemMessage" in hook(connection, "UserPromptSubmit", prompt="And now?")
    brain.purge(brain.list_rules().rules[0].id)
    assert "French" not in str(hook(connection, "SessionStart"))


def test_a_service_that_hangs_is_given_up_on_and_then_left_alone(connect, hook):
    with socket.create_server(("127.0.0.1", 0)) as hanging:
        connection = connect()._replace(url=f"http://127.0.0.1:{hanging.getsockname()[1]}", seconds=0.3)
        connection.save()
        assert "is slow" in hook(connection, "UserPromptSubmit", prompt="Fix the build")["systemMessage"]
        assert hook(connection, "PreToolUse", tool_name="Bash", tool_input={"command": "make"}) == {}
        assert hook(connection, "Stop", last_assistant_message="Done.") == {}
        hanging.setblocking(False)
        hanging.accept()[0].close()
        with pytest.raises(BlockingIOError):
            hanging.accept()
    assert len(Spool(connection).waiting()) == 2


def test_a_packet_that_came_too_late_is_given_again(service, connect):
    service.brain.remember("The ledger is kept in Postgres")
    connection, question = connect(), "Where is the ledger kept?"
    Session(connection, "s").start()
    assert Session(connection._replace(seconds=1e-9), "s").before_turn(question) == ""
    assert service.brain.acting("claude-code").recall(question, session_id="s").items  # as the service went on to do
    Outage(connection).end()
    assert ["Postgres" in Session(connection, "s").before_turn(question) for _ in range(2)] == [True, False]


def test_pausing_and_excluding_stop_all_capture_but_not_recall(service, connect, cli, repository):
    brain, connection = service.brain, connect()
    brain.remember("The ledger is kept in Postgres")
    shop, clone, other = repository(), repository("clone"), repository("a/shop", "https://example.com/else/shop")

    def work(cwd, meanwhile=lambda: None):
        session = Session(connection, "s", cwd)
        assert "Postgres" in Session(connection, os.urandom(4).hex(), cwd).before_turn("Where is the ledger kept?")
        session.before_turn("Remember that the quokka is called Bo")
        meanwhile()
        session.after_tool(ToolCall("Edit", edits=["quokka.py"]))
        session.after_turn("The quokka is noted.")

    cursor = brain.changes().cursor
    cli("pause")
    work(other, meanwhile=lambda: cli("resume"))
    cli("pause", shop)
    work(clone)
    Session(connection, "s", shop / ".git").after_tool(ToolCall("Bash", "cat quokka"), "No such file")
    Session(connection, "s", shop).remember("The quokka sleeps at noon")
    outside = Session(connection, "s", other)
    outside.after_tool(ToolCall("Edit", edits=[str(shop / "quokka.md")]))
    outside.after_turn("The quokka is written up.")
    assert (brain.changes().cursor, logged(brain)) == (cursor, [])
    assert not any(b"quokka is" in file.read_bytes() for file in connection.folder.rglob("*") if file.is_file())

    work(other)
    assert len(logged(brain)) == 4
    assert "Capture is on" in cli("resume", clone)


def test_a_project_is_its_repository(folder, repository, tmp_path):
    remotes = [
        "git@GitHub.com:Acme/shop.git",
        "https://me:p@ss@github.com/acme/shop/",
        "ssh://git@github.com:22/acme/shop",
    ]
    clones = [repository(f"{n}/anything", remote) for n, remote in enumerate(remotes)]
    folder({"worktrees/w/commondir": "../..\n"}, "0/anything/.git")
    worktree = folder({".git": f"gitdir: {clones[0]}/.git/worktrees/w\n", "src/a.py": ""}, "w")
    assert {project_of(each) for each in (*clones, worktree / "src")} == {"github.com/acme/shop"}

    twins = [folder({".git/HEAD": "ref: refs/heads/main\n"}, "x/My Shop"), repository("y/My Shop", "../elsewhere")]
    assert len({project_of(each) for each in twins}) == 2
    assert project_of(twins[0]).startswith("my-shop-")
    assert project_of(tmp_path) is project_of(repository("user") / "Documents") is None


def test_an_empty_or_invalid_git_folder_is_no_repository(repository, folder, tmp_path):
    shop = repository("shop", "git@github.com:acme/shop.git")
    for empty in (tmp_path, shop / "empty"):
        (empty / ".git").mkdir(parents=True)
    inside = [shop / "empty", folder({".git": ""}, "shop/file"), folder({".git/HEAD": "junk"}, "shop/junk")]
    assert [project_of(each) for each in (tmp_path / "a", *inside)] == [None, *["github.com/acme/shop"] * 3]


def test_a_note_is_read_as_its_entries():
    note = "---\na: b\n---\n# Day\n<!-- graphmem:begin (x) -->\n- ours\n<!-- graphmem:end -->\n"
    note += "- One\n  - within\n1. Two:\n\n"
    note += "```\n# code\n\n```\n\nA paragraph\nof two lines.\n§\n- [x] One more\n- One more"
    paragraphs = ["One\n  - within", "Two:\n```\n# code\n\n```", "A paragraph\nof two lines."]
    assert entries(note) == [*paragraphs, "[x] One more", "One more"]


def test_a_killed_host_leaves_no_mcp_server_behind(connect):
    connection = connect()
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "host", "version": "1"}}
    host = (
        "import subprocess as s, sys, time; p = s.Popen(sys.argv[2:], stdin=s.PIPE);"
        "p.stdin.write(sys.argv[1].encode() + b'\\n'); p.stdin.flush(); time.sleep(600)"
    )
    request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello})
    for server in ([connection.hosts_folder / KIT, "mcp", connection.path], ["-m", "graphmem", "mcp"]):
        with subprocess.Popen(
            [sys.executable, "-c", host, request, sys.executable, *server], stdout=subprocess.PIPE
        ) as run:
            assert "serverInfo" in json.loads(run.stdout.readline())["result"]
            (child,) = psutil.Process(run.pid).children()
            run.kill()
            assert run.stdout.read() == b""  # which ends only when nothing holds it open
            eventually(lambda child=child: not child.is_running() or child.status() == psutil.STATUS_ZOMBIE)


def test_the_service_in_the_background_comes_back_after_a_kill_but_not_after_a_stop(cli, hook, monkeypatch, tmp_path):
    for name, value in {"MODEL": "none", "PORT": "0", "LLM_KEY": "not-for-disk"}.items():
        monkeypatch.setenv(f"GRAPHMEM_{name}", value)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Cannot listen" in cli("start", "--port", taken.getsockname()[1], status=1)
    assert not cli("status", "--json", status=3)["running"]
    try:
        assert "Started the service" in cli("connect", "claude-code")
        (connection,) = connections(tmp_path / "home/hosts")
        first = cli("start", "--json")["pid"]
        assert "not-for-disk" not in (tmp_path / "home/start.json").read_text()

        psutil.Process(first).kill()
        psutil.Process(first).wait()
        assert "being started" in hook(connection, "UserPromptSubmit", prompt="Fix the build")["systemMessage"]
        eventually(lambda: not Spool(connection).waiting())  # by the service, with no further hook
        second = psutil.Process(cli("status", "--json")["pid"])

        record = read_record(tmp_path / "home/server.json")
        with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as bystander:
            write_record(tmp_path / "home/server.json", record | {"pid": bystander.pid})  # as from another container
            refusal = cli("stop", status=1)
            write_record(tmp_path / "home/server.json", record)
            bystander.communicate(b"\n")
        assert ("another container" in refusal, bystander.returncode) == (True, 0)
        monkeypatch.setattr(psutil.Process, "open_files", lambda _: [])  # as it may be on Windows
    finally:
        cli("stop")
    assert not second.is_running() or second.status() == psutil.STATUS_ZOMBIE
    (connection.folder / "outage.json").unlink()
    assert "being started" not in hook(connection, "SessionStart")["systemMessage"]
    with Brain() as brain:
        assert logged(brain) == ["Fix the build"]
