"""Fetches Neo4j's jars. They are under the GPL, so we ship only their Maven coordinates and checksums."""

import hashlib
import os
import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock

from graphmem.errors import InvalidInput, Unavailable
from graphmem.model.progress import Progress

if TYPE_CHECKING:
    from jgo.maven import MavenContext

VERSION = "2026.08.1"
JAR_LIST = Path(__file__).with_name("jars.txt")

_TASK = "Downloading Neo4j (bytes)"
_THREADS = 8
_ATTEMPTS = 3


@dataclass(frozen=True)
class Jar:
    """Describes one file of a Maven repository. `coordinates` are `group:artifact:version[:classifier]`."""

    coordinates: str
    size: int
    sha256: str

    @classmethod
    def of(cls, coordinates: str, path: Path) -> "Jar":
        with path.open("rb") as file:
            return cls(coordinates, path.stat().st_size, hashlib.file_digest(file, "sha256").hexdigest())

    @property
    def filename(self) -> str:
        return "-".join(self.coordinates.split(":")[1:]) + ".jar"

    def is_at(self, path: Path) -> bool:
        return path.is_file() and Jar.of(self.coordinates, path) == self


def shipped_jars() -> list[Jar]:
    rows = (line.split() for line in JAR_LIST.read_text("utf-8").splitlines() if not line.startswith("#"))
    return [Jar(coordinates, int(size), sha256) for coordinates, size, sha256 in rows]


def fetch_jars(jars: Sequence[Jar], lib: Path, progress: Progress, repository: str | None = None) -> None:
    """Make `lib` hold these jars and no others, fetching those that are missing or damaged."""
    lib.mkdir(parents=True, exist_ok=True)
    with _lock(lib):
        for stray in set(lib.glob("*.jar")) - {lib / jar.filename for jar in jars}:
            stray.unlink()
        missing = [jar for jar in jars if not jar.is_at(lib / jar.filename)]
        if missing:
            _download(missing, lib, progress, repository)


def class_path(lib: Path) -> str:
    """Return Java's class path.

    Browser's unpacked files come first: Neo4j cannot serve those from a jar under a path such as `缓存 x`.
    """
    return f"{unpacked_browser(lib)}{os.pathsep}{lib / '*'}"


def unpacked_browser(lib: Path) -> Path:
    """Return the folder of Neo4j Browser's files, unpacking them the first time."""
    (browser,) = lib.glob("neo4j-browser-*.jar")
    unpacked, partial = browser.with_suffix(""), browser.with_suffix(".partial")
    with _lock(lib):
        if not unpacked.exists():
            shutil.unpack_archive(browser, partial, "zip")
            partial.rename(unpacked)
    return unpacked


def _lock(lib: Path) -> FileLock:
    return FileLock(lib / "download.lock")


def _download(jars: Sequence[Jar], lib: Path, progress: Progress, repository: str | None) -> None:
    unchecked = lib / "unchecked"
    maven = _maven(unchecked, repository)
    done, total = 0, sum(jar.size for jar in jars)
    progress(_TASK, done, total)
    pool = ThreadPoolExecutor(_THREADS)
    try:
        sizes = {pool.submit(_fetch, jar, maven, lib): jar.size for jar in jars}
        for fetched in as_completed(sizes):
            fetched.result()
            done += sizes[fetched]
            progress(_TASK, done, total)
    finally:
        pool.shutdown(cancel_futures=True)
        shutil.rmtree(unchecked, ignore_errors=True)


def _maven(downloads: Path, repository: str | None) -> "MavenContext":
    from jgo.maven import MavenContext  # Slow to import, and needed once.

    if not repository:
        return MavenContext(repo_cache=downloads, timeout=30)
    if repository.startswith(("http://", "https://")):
        return MavenContext(repo_cache=downloads, timeout=30, remote_repos={"mirror": repository.rstrip("/")})
    folder = Path(repository).expanduser()
    if not folder.is_dir():
        raise InvalidInput("GRAPHMEM_MAVEN_REPOSITORY must be an http(s) URL or an existing folder.")
    return MavenContext(repo_cache=downloads, local_repos=[folder], remote_repos={})


def _fetch(jar: Jar, maven: "MavenContext", lib: Path) -> None:
    group, name, version, *classifier = jar.coordinates.split(":")
    artifact = maven.project(group, name).at_version(version).artifact(*classifier)
    for _ in range(_ATTEMPTS):
        # jgo takes any file that it finds for a whole download.
        if artifact.cached_path:
            artifact.cached_path.unlink(missing_ok=True)
        try:
            path = artifact.resolve()
        except RuntimeError:  # Its message holds the mirror's URL, which may hold a password.
            cause = "the repository lacks it or refuses access"
        except OSError as error:
            cause = str(error)
        else:
            if jar.is_at(path):
                shutil.copyfile(path, lib / jar.filename)
                return
            cause = "its SHA-256 is not the expected one"
    raise Unavailable(
        f"Cannot fetch {jar.coordinates} for the local Neo4j: {cause}. "
        "Run again to resume, or name a mirror in GRAPHMEM_MAVEN_REPOSITORY."
    )
