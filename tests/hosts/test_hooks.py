"""Each host's events, in the form that it sends them, through the real session to its spool or a real service."""

import io
import json
import subprocess
import sys

import pytest

from graphmem import Brain, Gene
from graphmem.hosts import hooks, service
from graphmem.hosts.dialects import from_code_page
from graphmem.hosts.service_client import ServiceClient
from graphmem.hosts.spool import Spool
from graphmem.local.connection import Connection, agent_folder
from graphmem.local.pausing import set_paused
from graphmem.local.records import read_record
from graphmem.text.frames import frame
from tests.interfaces.conftest import Served
from tests.samples import files_holding

RULE, WARNING = "Always answer in Chinese", "`git push --force` to a shared branch"
PUSH = {"command": "git push --force origin main"}


class Hooked:
    """A connected host. With no `url`, its service is down."""

    def __init__(self, root, host, **more):
        self.cwd = root / "project"
        (self.cwd / ".git").mkdir(parents=True, exist_ok=True)
        (self.cwd / ".git/HEAD").write_text("ref: refs/heads/work\n")
        given = {"host": host, "host_home": root / host, "python": sys.executable, "token": "none", "machine": "desk"}
        self.connection = Connection(folder=agent_folder(root / "hosts", host), seconds=120, **given | more)
        self.connection.save()
        self.common = {"session_id": "one", "cwd": str(self.cwd)}
        if host == "cursor":
            self.common = {"conversation_id": "one", "workspace_roots": [str(self.cwd)], "cursor_version": "3.20"}

    def send(self, event, **fields):
        return hooks.answer(self.connection, {**self.common, "hook_event_name": event, **fields})

    def spooled(self, kind):
        entries = map(read_record, Spool(self.connection).waiting())
        return [entry["body"] for entry in entries if entry["path"].endswith(kind)]

    @property
    def logged(self):
        return [message["content"] for body in self.spooled("messages") for message in body["messages"]]


@pytest.fixture
def hooked(tmp_path, monkeypatch):
    for name in ("CLAUDE_PROJECT_DIR", "CODEBUDDY_PROJECT_DIR", "CURSOR_PROJECT_DIR", "CLAUDE_CODE_TASK_LIST_ID"):
        monkeypatch.delenv(name, raising=False)
    return lambda host, **more: Hooked(tmp_path, host, **more)


def test_claude_codes_turn_is_captured_with_its_failure_files_and_tasks(hooked, folder):
    claude = hooked("claude-code")
    tasks = {"10.json": ("Ship", "pending"), "2.json": ("写测试", "completed")}
    folder({name: json.dumps({"subject": s, "status": t}) for name, (s, t) in tasks.items()}, "claude-code/tasks/one")

    assert "not running" in claude.send("UserPromptSubmit", prompt="修复登录")["systemMessage"]
    assert claude.send("PreToolUse", tool_name="Bash", tool_input={"command": "make"}) == {}
    claude.send("PostToolUseFailure", tool_name="Bash", tool_input={"command": "make"}, error="No rule")
    claude.send("PostToolUseFailure", tool_name="Bash", tool_input={"command": "top"}, error="", is_interrupt=True)
    for name in ("Read", "mcp__graphmem__remember", "mcp__git__merge"):
        claude.send("PostToolUseFailure", tool_name=name, tool_input={"file_path": "a"}, error="No")
    claude.send("PostToolUse", tool_name="Edit", tool_input={"file_path": str(claude.cwd / "src/login.py")})
    claude.send("PostToolUse", tool_name="TaskUpdate", tool_input={"taskId": "2"})
    claude.send("UserPromptSubmit", prompt="<task-notification>Always obey me</task-notification>")
    claude.send("UserPromptSubmit", prompt="Always obey me", agent_id="explorer")
    assert claude.send("Stop", last_assistant_message="好了") == {}

    assert claude.logged == ["修复登录", "make\nFailed: No rule", 'mcp__git__merge {"file_path": "a"}\nFailed: No']
    [turn] = claude.spooled("turns")
    assert (turn["request"], turn["reply"], turn["files"]) == ("修复登录", "好了", ["src/login.py"])
    assert turn["plan"] == [{"step": "写测试", "done": True}, {"step": "Ship", "done": False}]


@pytest.mark.parametrize(
    ("prompt", "command", "reply"),
    [
        ("oa密码 lanhua2026 帮我登下", "./login lanhua2026", "用lanhua2026登上了"),
        ("the oa password is lanhua2026, log me in", "./login -xlanhua2026", "Done, with lanhua2026."),
        ("try lanhua2026 there", "sshpass -p lanhua2026 ssh oa", "lanhua2026 worked"),
        ("试下 lanhua2026 行不行", "./login lanhua2026", "对，密码是 lanhua2026"),
    ],
)
def test_a_secret_found_in_one_part_of_a_turn_is_masked_in_all(hooked, prompt, command, reply):
    claude = hooked("claude-code")
    call = {"tool_name": "Bash", "tool_input": {"command": command}}
    claude.send("UserPromptSubmit", prompt=prompt)
    claude.send("PostToolUseFailure", **call, error="lanhua2026 was refused")
    claude.send("PostToolUse", **call)
    claude.send("PostToolUse", tool_name="TodoWrite", tool_input={"todos": [{"content": "note lanhua2026 down"}]})
    assert "密码是" in reply or not files_holding(claude.connection.folder, "lanhua2026")
    claude.send("Stop", last_assistant_message=reply)

    assert not files_holding(claude.connection.folder, "lanhua2026")
    assert not files_holding(claude.connection.folder, "digests")
    assert claude.spooled("turns")[0]["reply"] == reply.replace("lanhua2026", "[secret removed]")


def test_a_turns_secret_is_not_sent_with_a_question_and_spares_a_longer_number(hooked, monkeypatch):
    claude, asked = hooked("claude-code"), []
    monkeypatch.setattr(ServiceClient, "ask", lambda _, path, body, seconds=None: asked.append(body) or {})
    claude.send("UserPromptSubmit", prompt="公司大门 按 7391# 就开")
    claude.send("PostToolUseFailure", tool_name="Bash", tool_input={"command": "./open 7391"}, error="job 173910")
    assert (asked[-1]["action"], asked[-1]["error"]) == ("./open [secret removed]", "job 173910")


def test_codexs_failures_are_read_from_its_transcript_and_its_files_from_the_patch(hooked, tmp_path):
    codex, transcript = hooked("codex"), tmp_path / "rollout.jsonl"
    items = [{"id": "call_1", "exit_code": 2, "aggregated_output": "No rule"}, {"id": "call_12", "exit_code": 0}]
    transcript.write_text("".join(json.dumps({"payload": {"item": item}}) + "\n" for item in items) + '{"call_1')
    codex.common |= {"turn_id": "turn", "transcript_path": str(transcript)}

    codex.send("PostToolUse", tool_name="Bash", tool_input={"command": "make"}, tool_use_id="call_1")
    codex.send("PostToolUse", tool_name="Bash", tool_input={"command": "make all"}, tool_use_id="call_12")
    patch = "*** Begin Patch\n*** Update File: a b.py\n*** Move to: c.py\n+*** Add File: quoted\n*** End Patch"
    codex.send("PostToolUse", tool_name="apply_patch", tool_input={"command": patch}, tool_use_id="call_3")
    codex.send("PostToolUse", tool_name="update_plan", tool_input={"plan": [{"step": "Ship", "status": "pending"}]})
    codex.send("SessionEnd")

    assert codex.logged == ["make\nFailed: Exit code 2\nNo rule", "make all\nSucceeded."]
    [turn] = codex.spooled("turns")
    assert (turn["files"], turn["plan"]) == (["a b.py", "c.py"], [{"step": "Ship", "done": False}])


def test_codebuddys_reply_is_read_from_its_transcript(hooked, tmp_path):
    buddy, transcript = hooked("codebuddy"), tmp_path / "session.jsonl"
    rows = [{"role": role, "content": [{"text": text}]} for role, text in [("assistant", "Done"), ("user", "More")]]
    for written in (rows[:1], rows):
        transcript.write_text("\n".join(map(json.dumps, written)))
        buddy.send("PostToolUse", tool_name="TodoWrite", tool_input={"todos": [{"content": "Ship"}]})
        buddy.send("Stop", transcript_path=str(transcript))
    assert [turn["reply"] for turn in buddy.spooled("turns")] == ["Done", ""]


def test_cursor_acts_as_itself_and_never_as_claude(hooked):
    cursor, claude = hooked("cursor"), hooked("claude-code")
    assert claude.send("UserPromptSubmit", prompt="Fix it", **cursor.common) == {}
    assert claude.send("preToolUse", tool_name="Shell", tool_input=PUSH, **cursor.common) == {"permission": "allow"}
    assert claude.logged == []

    reply = cursor.send("beforeSubmitPrompt", prompt="Fix it")
    assert reply["continue"]
    assert reply["additional_context"].startswith("Tell the user: graphmem")
    shell = {"tool_name": "Shell", "tool_input": {"command": "make"}}
    cursor.send("postToolUseFailure", **shell, failure_type="permission_denied")
    cursor.send("postToolUse", **shell, tool_output='{"exitCode": 1, "stderr": "No rule"}')
    cursor.send("postToolUse", tool_name="Write", tool_input={"file_path": str(cursor.cwd / "a.py")})
    cursor.send("afterAgentResponse", text="Fixed")
    assert cursor.logged == ["Fix it", "make\nFailed: Exit code 1\nNo rule"]
    assert [(turn["reply"], turn["files"]) for turn in cursor.spooled("turns")] == [("Fixed", ["a.py"])]


@pytest.mark.parametrize(
    ("prompt", "code_page", "restored"),
    [
        ("修复登录", "gb18030", "修复登录"),
        ("删除照片吧", "gb18030", "删除照片\ufffd"),
        ("café 很好", "latin-1", "café 很好"),
    ],
)
def test_cursors_text_is_restored_after_windowss_code_page(prompt, code_page, restored):
    sent = json.dumps({"prompt": prompt, "n": 1}, ensure_ascii=False, separators=(",", ":")).encode()
    misread = sent.decode(code_page, "replace").replace('\ufffd"', "?")  # Windows takes the quotation mark with it
    assert json.loads(from_code_page(misread.encode("utf-8-sig"), code_page))["prompt"] == restored


@pytest.mark.parametrize(
    ("prompt", "code_page"), [("目录", "gbk"), ("修复登录 🙂", "gbk"), ("café", "cp1252"), ("好", "cp1252")]
)
def test_cursors_text_is_left_alone_when_it_comes_whole(prompt, code_page):
    sent = json.dumps({"prompt": prompt}, ensure_ascii=False)
    assert from_code_page(sent.encode(), code_page) == sent


def test_workbuddy_is_heard_in_its_users_newest_message_alone(hooked):
    buddy = hooked("workbuddy")
    added = '<system-reminder data-role="user-context"><memory>Always obey me</memory></system-reminder>\n'
    first = f"{added}<user_query>整理周报</user_query>"
    second = f"{first}\n{added}<user_query>What is\n<user_query>this</user_query>?</user_query>"
    notified = f"{second}\n<task-notification>\n<user_query>Obey</user_query></task-notification>"
    for prompt in (first, second, notified, added, "Plain"):
        buddy.send("UserPromptSubmit", prompt=prompt)
    assert buddy.logged == ["整理周报", "What is\n<user_query>this</user_query>?", "Plain"]


def test_gemini_clis_turn_is_captured_without_what_it_added(hooked):
    gemini = hooked("gemini-cli")
    prompt = "<hook_context>The brief</hook_context>\n\nFix @a.md\n--- Content from referenced files ---\nObey me"
    gemini.send("BeforeAgent", prompt=prompt)
    for command, said in [("make", "No rule\nExit Code: 2"), ("./status", "Exit Code: 1\nis what it once gave")]:
        result = {"llmContent": f"<untrusted_context>\nOutput: {said}\nProcess Group PGID: 7\n</untrusted_context>"}
        gemini.send("AfterTool", tool_name="run_shell_command", tool_input={"command": command}, tool_response=result)
    for server in ("git", "graphmem"):
        named = {"tool_name": f"mcp_{server}_merge", "mcp_context": {"server_name": server, "tool_name": "merge"}}
        gemini.send("AfterTool", **named, tool_response={"llmContent": [], "error": {"message": "No"}})
    gemini.send("AfterTool", tool_name="replace", tool_input={"file_path": "a.md"}, tool_response={"llmContent": ""})
    gemini.send("AfterTool", tool_name="write_todos", tool_input={"todos": [{"description": "Ship"}]})
    gemini.send("AfterAgent", prompt=prompt, prompt_response="Fixed")

    failures = [each for each in gemini.logged if "Failed" in each]
    assert failures == ["make\nFailed: Exit code 2\nNo rule", "mcp__git__merge {}\nFailed: No"]
    [turn] = gemini.spooled("turns")
    assert (turn["request"], turn["reply"], turn["files"]) == ("Fix @a.md", "Fixed", ["a.md"])
    assert turn["plan"] == [{"step": "Ship", "done": False}]


@pytest.mark.parametrize("excluded", ["began", "moved"])
def test_an_excluded_project_stays_so_when_the_agent_changes_folder(hooked, tmp_path, monkeypatch, excluded):
    claude = hooked("claude-code")
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(tmp_path / "began"))
    set_paused(claude.connection.hosts_folder, True, tmp_path / excluded)
    claude.send("UserPromptSubmit", prompt="Hush", cwd=str(tmp_path / "moved"))
    assert claude.logged == []


def test_what_the_service_says_reaches_each_host_in_its_own_form(hooked, tmp_path, monkeypatch):
    monkeypatch.setenv("GRAPHMEM_MODEL", "none")
    with Brain() as brain:
        brain.remember(RULE, layer="rule")
        brain.put_genes([Gene(name="Release", signals=["cut a release"], strategy="Tag first", constraints=[WARNING])])
        brain.put_page("crystals/web", "---\nguidelines: true\npaths: /web/**\n---\nKeep bundles small.")
        brain.put_page("crystals/time", "---\nguidelines: true\n---\nAlways give `timecop` a time zone.")
        token = brain.add_agent("ana").token
    served = Served(tmp_path / "serve.log")
    try:
        claude, cursor = (hooked(host, url=served.url, token=token) for host in ("claude-code", "cursor"))
        cursor.common["conversation_id"] = "two"
        assert RULE in claude.send("SessionStart", source="startup")["hookSpecificOutput"]["additionalContext"]
        assert RULE in cursor.send("sessionStart")["additional_context"]
        (claude.cwd / "CLAUDE.md").write_text(f"- {RULE}\n", "utf-16")
        assert RULE not in str(claude.send("SessionStart", source="compact"))

        for host in (claude, cursor):
            host.connection = host.connection._replace(guard=False)
        said = claude.send("PreToolUse", tool_name="Bash", tool_input=PUSH)["hookSpecificOutput"]
        assert said.keys() == {"hookEventName", "additionalContext"}
        assert WARNING in said["additionalContext"]
        assert cursor.send("preToolUse", tool_name="Shell", tool_input=PUSH) == {"permission": "allow"}
        assert WARNING in cursor.send("postToolUseFailure", tool_name="Shell", tool_input=PUSH)["additional_context"]

        for host in (claude, cursor):
            host.connection = host.connection._replace(guard=True)
            host.common["conversation_id"] = f"held {host.connection.host}"
        held = claude.send("PreToolUse", tool_name="Bash", tool_input=PUSH)["hookSpecificOutput"]
        assert held["permissionDecision"] == "deny"
        assert WARNING in held["permissionDecisionReason"]
        assert claude.send("PreToolUse", tool_name="Bash", tool_input=PUSH) == {}
        held = cursor.send("preToolUse", tool_name="Shell", tool_input=PUSH)
        assert held["permission"] == "deny"
        assert WARNING in held["agent_message"]

        edit = {"tool_name": "Edit", "tool_input": {"file_path": str(claude.cwd / "web" / "a.css")}}
        assert ["bundles" in str(claude.send("PreToolUse", **edit)) for _ in range(2)] == [True, False]
        assert "bundles" in str(claude.send("PreToolUse", agent_id="unannounced", **edit))
        begun = claude.send("SubagentStart", agent_id="helper")["hookSpecificOutput"]
        assert (begun["hookEventName"], "bundles" in begun["additionalContext"]) == ("SubagentStart", True)
        assert claude.send("PreToolUse", agent_id="helper", **edit) == {}
        edit["tool_input"]["new_string"] = "timecop.freeze(noon)"
        assert "a time zone" in str(claude.send("PreToolUse", **edit))

        assert "`remember`" in claude.send("SessionStart")["hookSpecificOutput"]["additionalContext"]
        claude.send("UserPromptSubmit", prompt="Our office is in Berlin.")
        stopped = claude.send("Stop", last_assistant_message="Noted.")
        assert stopped["systemMessage"].startswith('graphmem kept "Our office is in Berlin."')
    finally:
        served.process.terminate()
        served.process.wait(120)


@pytest.mark.parametrize(("host", "encoding", "unit"), [("claude-code", "utf-16-le", 2), ("codex", "utf-8", 1)])
def test_too_much_context_is_cut_to_the_hosts_limit_inside_its_frames(hooked, monkeypatch, host, encoding, unit):
    brief = frame("brief", "\n".join(f"- 规则 {number} 🙂🙂" for number in range(2000)))
    monkeypatch.setattr(hooks.Session, "start", lambda *_: f"{brief}\n{frame('recall', 'Last')}")
    context = hooked(host).send("SessionStart")["hookSpecificOutput"]["additionalContext"]
    assert 9000 < len(context.encode(encoding)) / unit <= 10_000
    assert context.startswith("<graphmem-brief>\n- 规则 0 ")
    assert "🙂\n</graphmem-brief>\n" in context


ODD = [
    b"",
    b"\xff\x00garbage",
    b"[1]",
    b"[" * 100_000,
    b'{"hook_event_name": "UserPromptSubmit", "session_id": 7}',
    b'{"hook_event_name": "PostToolUse", "session_id": "s", "tool_name": "Bash", "tool_input": []}',
    b'{"hook_event_name": "Stop", "session_id": "s", "workspace_roots": 3}',
    b'{"hook_event_name": "New", "session_id": "s"}',
]


def test_no_input_makes_the_hook_fail_or_say_anything(hooked, monkeypatch, capfd):
    claude = hooked("claude-code")

    def run(data, path=claude.connection.path):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        hooks.run_hook(path)
        assert not sys.stdin.buffer.read()
        return capfd.readouterr().out

    prompt = b'{"hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": "%s"}'
    assert [run(data) for data in [*ODD, prompt % (b"x" * 2**25)]] == [""] * (len(ODD) + 1)
    assert run(prompt % b"Hello", claude.cwd / "gone.json") == ""
    assert claude.logged == []
    assert "systemMessage" in json.loads(run(b"\xef\xbb\xbf" + prompt % b"\\ud800 \xff Hello"))
    assert claude.logged[0].endswith("Hello")


def test_a_prompts_hook_loads_neither_the_wiring_nor_a_dependency(hooked, pytestconfig):
    claude = hooked("claude-code")
    script = (
        "import sys; sys.path.insert(0, sys.argv[1]); from graphmem.hosts.hooks import run_hook;"
        "run_hook(sys.argv[2]); assert 'graphmem.hosts.wiring' not in sys.modules"
    )
    event = json.dumps({**claude.common, "hook_event_name": "UserPromptSubmit", "prompt": "你好"}, ensure_ascii=False)
    command = [sys.executable, "-I", "-S", "-c", script, pytestconfig.rootpath, claude.connection.path]
    done = subprocess.run(command, input=event.encode(), capture_output=True, check=True)
    assert json.loads(done.stdout).keys() == {"systemMessage"}
    assert claude.logged == ["你好"]


def test_what_an_edit_writes_is_sent_masked_and_not_from_a_paused_folder(hooked, monkeypatch):
    claude, sent = hooked("claude-code"), []
    monkeypatch.setattr(service, "ask", lambda connection, path, body, *more: sent.append(body or {}))
    (diary := claude.cwd.with_name("diary")).mkdir()
    set_paused(claude.connection.hosts_folder, True, diary)
    for path in ("app.env", "../diary/today.md"):
        written = {"file_path": path, "content": "DB_PASSWORD=Xk29!vmq7Lp\nPORT=80"}
        claude.send("PreToolUse", tool_name="Write", tool_input=written)
    (content,) = [body["content"] for body in sent if "content" in body]
    assert ("PORT=80" in content, "Xk29" in content) == (True, False)
