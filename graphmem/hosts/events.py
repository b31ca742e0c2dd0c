"""Read the event that a host gives its hooks, in terms that are the same for every host."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from graphmem.hosts.dialects import EVENT_NAMES, TOOL_NAMES
from graphmem.hosts.session import ToolCall
from graphmem.local.records import read_record

_SHELLS = {"Bash", "PowerShell", "Shell"}
_EDITORS = {"Edit", "MultiEdit", "Write", "NotebookEdit", "Delete"}
_REPLIES = ("last_assistant_message", "text", "prompt_response")
_PATCHED = re.compile(r"^\*\*\* (Add File|Update File|Delete File|Move to): (.+)$", re.MULTILINE)
_RELAYED = re.compile(r"\s*<(task-notification|teammate-message|channel|system-reminder)\b")
_GEMINI_FAILURE = re.compile(r"Output: (.*)\nExit Code: (\d+)(?:\n(?:Signal|Background|Process).*)?\n\S*\Z", re.DOTALL)
_TRANSCRIPT_TAIL = 4 * 2**20


class Event(NamedTuple):
    """Wraps the JSON of one hook event.

    A field that is missing, or of another type than the host documents, counts as empty.
    """

    fields: dict[str, Any]
    host_home: Path

    @property
    def name(self) -> str:
        """Return the event's name as Claude Code has it."""
        name = self.text("hook_event_name")
        return EVENT_NAMES.get(name, name[:1].upper() + name[1:])

    @property
    def session_id(self) -> str:
        return self.text("conversation_id", "session_id")

    @property
    def was_stopped(self) -> bool:
        """Say whether the user or a hook stopped the call, which says nothing about the call itself."""
        return bool(self.fields.get("is_interrupt")) or self.text("failure_type") == "permission_denied"

    def is_from_user(self, prompt: str) -> bool:
        """Say whether the user wrote the prompt.

        Other agents' messages and the results of background work arrive as prompts too, but do not speak for the user.
        """
        return not self.fields.get("agent_id") and not _RELAYED.match(prompt)

    def text(self, *names: str) -> str:
        """Return the first of these fields that holds any text."""
        return _text(self.fields, *names)

    def call(self) -> ToolCall | None:
        """Return the event's tool call, or None for a tool that only reads or is graphmem's own."""
        name, given = self.text("tool_name"), _object(self.fields.get("tool_input"))
        name = TOOL_NAMES.get(name, name)
        if server := _object(self.fields.get("mcp_context")):  # Gemini CLI's own name for it is ambiguous
            name = f"mcp__{server.get('server_name')}__{server.get('tool_name')}"
        command, edits, deletes, plan = "", [], [], None
        if name in _SHELLS:
            command = _text(given, "command")
        elif name in _EDITORS:
            edits = [*filter(None, [_text(given, "file_path", "notebook_path", "path")])]
        elif name == "apply_patch":
            patched = [(how, path.strip()) for how, path in _PATCHED.findall(_text(given, "command"))]
            edits, deletes = [path for _, path in patched], [path for how, path in patched if how == "Delete File"]
        elif name in ("TodoWrite", "update_plan"):
            plan = _steps(given.get("todos", given.get("plan")))
        elif name in ("TaskCreate", "TaskUpdate"):
            plan = _steps(self._tasks()) or None
        elif name.startswith("mcp__") and not name.startswith("mcp__graphmem__"):
            command = f"{name} {json.dumps(given, ensure_ascii=False)}"
        elif name.startswith("MCP:"):  # Cursor does not say whose tool it is
            command = f"mcp__{name.removeprefix('MCP:')} {json.dumps(given, ensure_ascii=False)}"
        if not command and not edits and plan is None:
            return None
        purpose = _text(given, "description") or self.text("agent_message")
        content = _text(given, "new_string", "content", "new_source", "command") if edits else ""  # the last is a patch
        return ToolCall(name, command, purpose, edits, plan, deletes, content)

    def error(self) -> str | None:
        """Return the call's error, or None if it worked.

        Only some hosts have an event for every failure. Others report a command that failed as any other.
        """
        if self.name.endswith("Failure"):
            return self.text("error", "error_message")
        response = self.fields.get("tool_response", self.fields.get("tool_output"))
        result = self._logged_result() if "turn_id" in self.fields else _object(response)
        if "llmContent" in result:  # Gemini CLI gives an exit code only in its text for the model
            failed = _GEMINI_FAILURE.search(_text(result, "llmContent"))
            return (
                f"Exit code {failed[2]}\n{failed[1]}"
                if failed
                else _text(_object(result.get("error")), "message") or None
            )
        if not (code := result.get("exit_code", result.get("exitCode"))) and result.get("status") != "failed":
            return None
        output = _text(result, "aggregated_output", "stderr", "stdout", "output")
        return f"Exit code {code}\n{output}" if code else output

    def reply(self) -> str:
        """Return the model's last words in this turn."""
        if self.fields.keys() & set(_REPLIES):
            return self.text(*_REPLIES)
        last = next((row for row in self._transcript(b'"role"') if row.get("role") in ("user", "assistant")), {})
        parts = last.get("content") if last.get("role") == "assistant" else None
        return "\n".join(_text(_object(part), "text") for part in parts) if isinstance(parts, list) else ""

    def _logged_result(self) -> dict[str, Any]:
        """Read a call's result from the transcript.

        Codex gives a hook the output of a command, and only its transcript the exit code.
        """
        call = self.text("tool_use_id")
        items = (_object(_object(row.get("payload")).get("item")) for row in self._transcript(call.encode()))
        return next((item for item in items if item.get("id") == call), {})

    def _tasks(self) -> list[dict[str, Any]]:
        """Read the agent's to-do list.

        A call names one task. The host keeps the whole list, as a numbered file for each.
        """
        folder = self.host_home / "tasks" / (os.environ.get("CLAUDE_CODE_TASK_LIST_ID") or self.session_id)
        return [read_record(path) for path in sorted(folder.glob("*.json"), key=lambda path: path.stem.zfill(9))]

    def _transcript(self, holding: bytes) -> Iterator[dict[str, Any]]:
        """Yield the transcript's recent rows that hold these bytes, the last first."""
        with suppress(OSError), Path(self.text("transcript_path")).open("rb") as file:
            file.seek(max(file.seek(0, os.SEEK_END) - _TRANSCRIPT_TAIL, 0))
            yield from (_object(line) for line in reversed(file.read().splitlines()) if holding in line)


def _steps(items: Any) -> list[tuple[str, bool]] | None:
    if not isinstance(items, list):
        return None
    steps = (
        (_text(item, "content", "step", "subject", "description"), item.get("status")) for item in map(_object, items)
    )
    return [(step, status == "completed") for step, status in steps if step and status != "cancelled"]


def _text(fields: dict[str, Any], *names: str) -> str:
    return next((value for name in names if isinstance(value := fields.get(name), str) and value), "")


def _object(value: Any) -> dict[str, Any]:
    """Return a value as a dict, which is empty if it is none. Some hosts send an object as a string of JSON."""
    if isinstance(value, str | bytes):
        with suppress(ValueError):
            value = json.loads(value)
    return value if isinstance(value, dict) else {}
