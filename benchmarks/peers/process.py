"""A peer at work: its adapter, spoken to in lines of JSON."""

import json
import os
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from benchmarks.documents import Document
from benchmarks.peers.environments import PEERS, environment, python_of

_ADAPTERS = Path(__file__).with_name("adapters")
_LOG, _HELD = "adapter.log", "held.json"
_QUIET = {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1", "ORT_DISABLE_TELEMETRY": "1", "DO_NOT_TRACK": "1"}


@dataclass(frozen=True)
class Answer:
    """Distinct documents, best first. `seconds` is timed in the peer's process, around its own call."""

    ids: list[str]
    scores: list[float]
    seconds: float


class Peer:
    def __init__(self, process: subprocess.Popen[str], home: Path) -> None:
        self._process, self._home = process, home
        self._held = set(json.loads((home / _HELD).read_bytes()) if (home / _HELD).exists() else ())
        self._reply()  # it is ready

    @property
    def held(self) -> int:
        return len(self._held)

    def add(self, documents: Sequence[Document]) -> float:
        """The seconds until all are searchable. What the home holds already is skipped."""
        new = [{**asdict(each), "passages": each.passages} for each in documents if each.id not in self._held]
        if not new:
            return 0
        seconds: float = self._call("add", documents=new)["seconds"]
        self._held.update(each.id for each in documents)
        (self._home / _HELD).write_text(json.dumps(sorted(self._held)), "utf-8")
        return seconds

    def search(self, text: str, limit: int, group: str = "") -> Answer:
        reply = self._call("search", text=text, limit=limit, group=group)
        best: dict[str, float] = {}
        for document, score in reply["result"]:
            best.setdefault(document, score)
        return Answer([*best][:limit], [*best.values()][:limit], reply["seconds"])

    def _call(self, method: str, **arguments: object) -> Any:
        print(json.dumps([method, arguments]), file=self._process.stdin, flush=True)
        return self._reply()

    def _reply(self) -> Any:
        if line := next(self._process.stdout or iter(()), ""):
            return json.loads(line)
        log = self._home / _LOG
        raise RuntimeError(f"The peer stopped. {log} ends:\n{log.read_text('utf-8', 'replace')[-2000:]}")


@contextmanager
def running(name: str, home: Path, url: str, **options: object) -> Iterator[Peer]:
    """It sees no variable of ours, keeps all in `home`, and embeds at `url`. `options` go to its adapter."""
    recipe, folder, home = PEERS[name], environment(name), home.resolve()
    home.mkdir(parents=True, exist_ok=True)
    variables = {
        **{name: os.environ[name] for name in ("SYSTEMROOT",) if name in os.environ},
        **dict.fromkeys(("HOME", "USERPROFILE", "TMPDIR", "TEMP"), str(home)),
        **{"PYTHONUTF8": "1", "PYTHONWARNINGS": "ignore", "HF_HUB_CACHE": str(folder / "models")},
        **{"OPENAI_BASE_URL": url, "OPENAI_API_KEY": "unused"},
        "OPENBLAS_NUM_THREADS": "1",  # as in graphmem: small products are quicker so
        **_QUIET,
        **recipe.variables,
    }
    command = [python_of(folder), _ADAPTERS / recipe.adapter, json.dumps(options)]
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with (
        (home / _LOG).open("wb") as log,
        subprocess.Popen(command, cwd=home, env=variables, stderr=log, **pipes) as process,
    ):
        try:
            yield Peer(process, home)
        except BaseException:
            process.kill()
            raise
