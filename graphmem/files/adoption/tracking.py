"""Make git track a guide exactly when it tracks the instruction file that the text came from."""

from collections.abc import Sequence
from itertools import count
from pathlib import Path

from graphmem.errors import Conflict, InvalidInput
from graphmem.files.adoption.plan import GuideFolder
from graphmem.files.workspace.git_ignores import ignored_by_git
from graphmem.local import settings_files
from graphmem.model.nodes import digest

IGNORE_FILE = ".gitignore"


def guide_folder(workspace: Path) -> GuideFolder:
    """Choose the folder for guides, and list what it holds. A link, or one with rules for git, is passed over."""

    def is_usable(folder: GuideFolder) -> bool:
        places = (workspace / folder.name, workspace / folder.local)
        in_the_way = any(each.is_symlink() or (each.exists() and not each.is_dir()) for each in places)
        return not in_the_way and not any((places[0] / name).exists() for name in (IGNORE_FILE, ".git"))

    usual = GuideFolder().name
    folder = next(filter(is_usable, (GuideFolder(name=f"{usual}-{n}" if n > 1 else usual) for n in count(1))))
    for path in (each for name in (folder.name, folder.local) for each in (workspace / name).glob("*")):
        folder.taken[f"{path.parent.name}/{path.name}"] = _digest(path)
    return folder


def exceptions(workspace: Path, folder: GuideFolder, guides: Sequence[str]) -> list[str]:
    """Return the lines that `.gitignore` needs for git to track these guides, and nothing else that it ignores."""
    ignored = ignored_by_git(workspace, [workspace / each for each in guides])
    if not ignored:
        return []
    others = [workspace / each for each in folder.taken if each.startswith(f"{folder.name}/") and each not in guides]
    if not ignored_by_git(workspace, others):
        return [f"!/{folder.name}/", f"!/{folder.name}/*.md"]
    return [f"!/{folder.name}/", f"/{folder.name}/*", *(f"!/{each}" for each in guides)]


def check_tracked(workspace: Path, guides: Sequence[str]) -> None:
    if ignored := ignored_by_git(workspace, [workspace / each for each in guides]):
        raise Conflict(
            f"Git ignores {min(ignored)} by a rule outside this folder, so a clone would lack its instructions. "
            "Nothing was changed. Remove that rule first."
        )


def with_lines(path: Path, lines: Sequence[str]) -> bytes:
    """Return the bytes of an ignore file with these lines at its end."""
    added = "".join(f"{line}\n" for line in lines)
    data = settings_files.read(path) or b""
    newline = b"\r\n" if b"\r\n" in data else b"\n"
    return data + newline * (bool(data) and not data.endswith(b"\n")) + added.encode().replace(b"\n", newline)


def _digest(path: Path) -> str:
    try:
        return (
            digest(settings_files.text(path))
            if path.suffix == ".md" and path.is_file() and not path.is_symlink()
            else ""
        )
    except InvalidInput:
        return ""
