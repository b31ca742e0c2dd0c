"""The kit's entry point. Hosts start `hook` and `mcp`; the rest is for a person on a machine with no brain."""

import os
import sys
from pathlib import Path

from graphmem.errors import GraphmemError


def main(arguments: list[str]) -> None:
    """Each verb imports only what it needs, and no argument parser stands before a hook: those exit with 2."""
    if arguments[:1] == ["hook"]:
        from graphmem.hosts.hooks import run_hook

        run_hook(Path(arguments[-1]))
        return
    try:
        if arguments[:1] == ["mcp"]:
            _serve_mcp(Path(arguments[-1]))
        else:
            from graphmem.hosts.guest import run

            run(arguments)
    except GraphmemError as error:
        sys.exit(error.detail)
    except KeyboardInterrupt:
        sys.exit(130)


def _serve_mcp(path: Path) -> None:
    import threading
    import time
    from contextlib import suppress

    from graphmem.hosts import tending
    from graphmem.hosts.bridge import Bridge
    from graphmem.local.connection import Connection

    def keep_tending() -> None:
        while True:
            with suppress(GraphmemError, OSError):
                tending.tend(Connection.load(path))
            time.sleep(tending.EVERY_SECONDS)

    connection = Connection.load(path)
    # Cursor starts its servers in the user's home, and names the open folders in this variable.
    opened = os.environ.get("WORKSPACE_FOLDER_PATHS", "") if connection.host == "cursor" else ""
    cwd = next((Path(each) for each in (opened, opened.partition(",")[0]) if each and Path(each).is_dir()), Path.cwd())
    tending.adopt_workspace(connection, cwd)
    if connection.url:
        threading.Thread(target=keep_tending, daemon=True).start()
    Bridge(connection, cwd).serve()
