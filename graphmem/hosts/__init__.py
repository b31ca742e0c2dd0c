"""Holds the code that runs inside an agent's host.

It is handed out as one file, the kit, which carries its few libraries. A hook starts Python anew at each event, so what
it imports avoids the slow modules, `dataclasses` among them.
"""

import sys

RUNNING_KIT: str | None = getattr(__spec__.loader, "archive", None)
if RUNNING_KIT:  # last on the path, so that a host that loads the kit into its own process keeps its own versions
    sys.path.append(f"{RUNNING_KIT}/libraries")
