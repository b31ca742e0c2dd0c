"""Connect WorkBuddy, by the MCP server in `mcp.json` and, in place of hooks, a block in its memory file."""

from pathlib import Path

from graphmem.hosts.wiring.block import block_edit
from graphmem.hosts.wiring.entries import Server, json_edit
from graphmem.hosts.wiring.host import Edit, Host, Launch
from graphmem.local import settings_files

_UNTIL_THE_BRIEF = "Call graphmem's `recall` before a task, and its `remember` when you learn something that lasts."


class WorkBuddy(Host):
    name, title, folder, variable = "workbuddy", "WorkBuddy", ".workbuddy", "WORKBUDDY_CONFIG_DIR"

    def edits(self, home: Path) -> list[Edit]:
        return [json_edit(home / "mcp.json", Server()), block_edit(self.block_file(home), _UNTIL_THE_BRIEF)]

    def loaded(self, home: Path, cwd: Path) -> list[Path]:
        paths = [home / "SOUL.md", home / "MEMORY.md", cwd / self.folder / "memory" / "MEMORY.md"]
        return [path for path in paths if path.is_file()]

    def block_file(self, home: Path) -> Path:
        return home / "MEMORY.md"

    def notes(self, home: Path, launch: Launch) -> list[str]:
        servers = settings_files.text(home / "mcp.json")
        is_new = Server().add(servers, launch) != servers
        return ["In WorkBuddy, open Connectors and trust the graphmem server."] if is_new else []


WORKBUDDY = WorkBuddy()
