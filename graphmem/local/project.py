"""Find which project a folder belongs to. Git's files are read directly: a hook has no time to start git."""

import hashlib
import os
import re
from pathlib import Path

_SECTION = re.compile(r'\s*\[\s*(?:remote\s+"(.*)"\s*\])?')
_URL = re.compile(r'\s*url\s*=\s*"?([^"\r\n]*?)"?\s*(?:[ \t][#;].*)?$', re.IGNORECASE)
_ADDRESS = re.compile(r"[a-z+]+://(?:.*@)?([^/:@]+)(?::\d*)?/(.+)|(?:[^/]*@)?([^/:\\]{2,}):(?!//)(.+)", re.IGNORECASE)
_HEAD = re.compile(r"ref:\s*refs/|[0-9a-f]{40}")
_LONGEST = 180


def project_of(folder: Path) -> str | None:
    """Return a folder's project, such as `github.com/acme/shop`, which is the same for every clone and worktree.

    A repository with no remote gets a name of its own, and a folder outside any has none.
    """
    root = repository_of(folder)
    if not root:
        return None
    git = _git_folder(root / ".git")
    remotes = _remotes(_text(git / "config"))
    if address := _ADDRESS.fullmatch(remotes.get("origin") or next(iter(remotes.values()), "")):
        host, path = filter(None, address.groups())
        return _tidy(f"{host}/{path.strip('/').removesuffix('.git')}")
    place = hashlib.sha256(os.fsencode(git)).hexdigest()[:8]
    return f"{_tidy(git.parent.name)}-{place}"


def repository_of(folder: Path) -> Path | None:
    """Return the root of the repository that holds a folder, if any.

    A home that is kept in git is no project, or everything under it would be one.
    """
    root = nearest_repository(Path(os.path.realpath(folder)))
    return None if root == Path(os.path.realpath(Path.home())) else root


def nearest_repository(folder: Path) -> Path | None:
    """Return the folder itself or the nearest above it that is the root of a repository, which a home may be."""
    return next(filter(is_repository, (folder, *folder.parents)), None)


def is_repository(folder: Path) -> bool:
    """Say whether a folder's `.git` has a head or a remote, or points elsewhere. Sandboxes leave empty ones behind."""
    git = folder / ".git"
    return bool(_HEAD.match(_text(git / "HEAD")) or _text(git).startswith("gitdir:") or _remotes(_text(git / "config")))


def _git_folder(path: Path) -> Path:
    """Find the repository's own git folder. In a worktree or a submodule, `.git` is a file that points to it."""
    if pointer := _text(path).removeprefix("gitdir:").strip():
        path = path.parent / pointer
    return Path(os.path.realpath(path / _text(path / "commondir").strip()))


def _remotes(config: str) -> dict[str, str]:
    remotes: dict[str, str] = {}
    remote = None
    for line in config.splitlines():
        if section := _SECTION.match(line):
            remote = section[1]
        elif remote and (url := _URL.match(line)):
            remotes.setdefault(remote, url[1])
    return remotes


def _text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig", errors="replace")
    except OSError:
        return ""


def _tidy(name: str) -> str:
    return re.sub(r"[^\w./~+-]+", "-", name.lower())[-_LONGEST:]
