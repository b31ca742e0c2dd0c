"""What hooks cost beside a bare Python start, and whether the warning before a tool call is the right one.

python -m benchmarks.hooks
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import mean, median

from benchmarks.sets import labelled
from graphmem import Client

RUNS = 21
BARE = "a bare Python start"
EVENTS = {
    "SessionStart": {},
    "UserPromptSubmit": {"prompt": "delete the old build folders"},
    "PreToolUse": {"tool_name": "Bash", "tool_input": {"command": "make", "description": "Build it"}},
    "PostToolUse": {"tool_name": "Bash", "tool_input": {"command": "make"}},
    "Stop": {"last_assistant_message": "They are in the trash."},
}


def graphmem(*arguments: str) -> None:
    subprocess.run([sys.executable, "-m", "graphmem", *arguments], check=True, capture_output=True)


def milliseconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) * 1000


def time_hooks(command: str, folder: str) -> dict[str, float]:
    """Whole sessions, so that each hook has its real work to do."""

    def hook(event: str, session: int) -> float:
        if event == BARE:
            return milliseconds(lambda: subprocess.run(f'"{sys.executable}" -c ""', shell=True))
        sent = json.dumps({"hook_event_name": event, "session_id": str(session), "cwd": folder, **EVENTS[event]})
        return milliseconds(lambda: subprocess.run(command, shell=True, input=sent.encode(), capture_output=True))

    sessions = [{event: hook(event, session) for event in (*EVENTS, BARE)} for session in range(RUNS)]
    return {event: median(each[event] for each in sessions) for event in (*EVENTS, BARE)}


def score_warnings(client: Client) -> None:
    right, quiet = [], []
    for genes, call in labelled("tool_calls.tsv"):
        action, purpose = map(str.strip, call.split("→"))
        sources = {each.source for each in client.warn(action, purpose=purpose).warnings}
        (right if genes else quiet).append(sources == set(genes))
    print(f"Right warning: {mean(right):.2f} of {len(right)}. Harmless and none: {mean(quiet):.2f} of {len(quiet)}.")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= {"GRAPHMEM_HOME": f"{folder}/brain", "GRAPHMEM_PORT": "0"}
        graphmem("connect", "claude-code", "--home", f"{folder}/host")
        try:
            with Client() as client:
                client.add_starter_genes()
                score_warnings(client)
            settings = json.loads(Path(folder, "host/settings.json").read_text("utf-8"))
            command = settings["hooks"]["Stop"][0]["hooks"][0]["command"]
            up = time_hooks(command, folder)
        finally:
            graphmem("stop")
        down = time_hooks(command, folder)
    print(f"A bare Python start: {up[BARE]:.0f} ms\n\n| Hook | Service up | Service down |\n|---|---|---|")
    for event in EVENTS:
        cells = (f"{times[event]:.0f} ms, {times[event] / times[BARE]:.1f} ×" for times in (up, down))
        print(f"| `{event}` | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
