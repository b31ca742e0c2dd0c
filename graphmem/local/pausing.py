"""Record where and when capture is stopped on this machine: everywhere, or in some projects."""

import os
import time
import unicodedata
from pathlib import Path
from typing import Any, NamedTuple

from graphmem.local.project import project_of
from graphmem.local.records import read_record, write_record

_FILE = "paused.json"


class Pause(NamedTuple):
    """Describes one pause. `folder` is empty for a pause of the whole machine, and `until` is None while it lasts."""

    folder: str
    project: str | None
    since: float
    until: float | None = None

    def covers(self, place: Path) -> bool:
        """Say whether a place is under the folder, or in any clone of its repository."""
        if not self.folder:
            return True
        here = Path(os.path.realpath(place))
        is_under = any(_is_same_folder(each, self.folder) for each in (here, *here.parents))
        return is_under or bool(self.project and self.project == project_of(here))


def read_pauses(hosts_folder: Path) -> list[Pause]:
    """Return the pauses that last, and those that have ended. An import leaves out what was said during either."""
    record = read_record(path := hosts_folder / _FILE)
    since = record.get("since", {})
    pauses = [Pause(folder, project, since.get(folder, 0)) for folder, project in record.get("projects", {}).items()]
    if record.get("everywhere"):
        pauses.insert(0, Pause("", None, since.get("") or path.stat().st_mtime))
    return [*pauses, *(Pause(*each) for each in record.get("ended", ()))]


def is_paused(hosts_folder: Path, cwd: Path) -> bool:
    """Say whether capture is paused in this folder now."""
    return any(pause.until is None and pause.covers(cwd) for pause in read_pauses(hosts_folder))


def set_paused(hosts_folder: Path, paused: bool, folder: Path | None = None) -> None:
    """Pause or resume capture. With a `folder`: for all under it, and for every clone of its repository."""
    pauses, now = read_pauses(hosts_folder), time.time()
    asked = Pause(os.path.realpath(folder), project_of(folder), now) if folder else Pause("", None, now)

    def is_meant(pause: Pause) -> bool:
        if pause.until is not None or not (folder and pause.folder):
            return pause.until is None and pause.folder == asked.folder
        is_its_project = not paused and pause.project and pause.covers(folder)
        return bool(is_its_project) or _is_same_folder(Path(asked.folder), pause.folder)

    if not paused:
        pauses = [pause._replace(until=now) if is_meant(pause) else pause for pause in pauses]
    elif any(map(is_meant, pauses)):
        pauses = [asked._replace(since=pause.since) if is_meant(pause) else pause for pause in pauses]
    else:
        pauses.append(asked)
    write_record(hosts_folder / _FILE, _as_record(pauses))


def describe_pauses(hosts_folder: Path) -> list[str]:
    """Return a sentence for each pause that lasts."""
    return [
        f"Capture is off in {pause.folder}{f', and in every clone of {pause.project}' if pause.project else ''}."
        if pause.folder
        else "Capture is paused on this machine."
        for pause in read_pauses(hosts_folder)
        if pause.until is None
    ]


def _as_record(pauses: list[Pause]) -> dict[str, Any]:
    lasting = [pause for pause in pauses if pause.until is None]
    return {
        "everywhere": any(not pause.folder for pause in lasting),
        "projects": {pause.folder: pause.project for pause in lasting if pause.folder},
        "since": {pause.folder: pause.since for pause in lasting},
        "ended": [pause for pause in pauses if pause.until is not None],
    }


def _is_same_folder(one: Path, other: str) -> bool:
    """Ask the file system, since many ignore case. For a folder that is gone, any spelling counts."""
    try:
        return str(one) == other or one.samefile(other)
    except (OSError, ValueError):
        return len({unicodedata.normalize("NFC", each).casefold() for each in (str(one), other)}) == 1
