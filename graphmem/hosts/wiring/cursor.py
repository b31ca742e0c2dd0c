"""Connect Cursor, by hooks of its own form in `hooks.json`, and the MCP server in `mcp.json`."""

from pathlib import Path
from typing import Any

from graphmem.hosts.wiring import jsonc
from graphmem.hosts.wiring.entries import HOOK_TIMEOUT, Hooks, Server, hook_command, json_edit
from graphmem.hosts.wiring.host import Edit, Host, Launch

_ACTING = "^(Shell|Write|Delete)$"
_EVENTS = {
    "sessionStart": "",
    "beforeSubmitPrompt": "",
    "preToolUse": "^(Shell|Write|Delete|MCP:.*)$",
    "postToolUse": _ACTING,
    "postToolUseFailure": _ACTING,
    "afterAgentResponse": "",
    "sessionEnd": "",
}


class Cursor(Host):
    name, title, folder = "cursor", "Cursor", ".cursor"

    def edits(self, home: Path) -> list[Edit]:
        return [Edit(home / "hooks.json", _add_hooks, Hooks(_handlers).remove), json_edit(home / "mcp.json", Server())]

    def loaded(self, home: Path, cwd: Path) -> list[Path]:
        return [path for name in ("AGENTS.md", ".cursorrules") if (path := cwd / name).is_file()]


def _handlers(launch: Launch) -> dict[str, dict[str, Any]]:
    handler = {"command": hook_command(launch, powershell=True), "timeout": HOOK_TIMEOUT}
    return {event: handler | ({"matcher": matcher} if matcher else {}) for event, matcher in _EVENTS.items()}


def _add_hooks(text: str, launch: Launch) -> str:
    """Add our hooks, and the file's version if it has none.

    Disconnecting leaves the version, which any other hook needs.
    """
    return Hooks(_handlers).add(text if "version" in jsonc.load(text) else jsonc.put(text, ["version"], 1), launch)


CURSOR = Cursor()
