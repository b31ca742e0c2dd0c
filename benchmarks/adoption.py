"""What `adopt` leaves resident, and whether the rule for a task still reaches an agent. No language model is used.

python -m benchmarks.adoption DATA [HOMES] [-v]    HOMES keeps the brains for the next run; -v names the misses
python -m benchmarks.adoption --sessions FOLDER [HOMES] [-v]

A rule reaches the agent if nine tenths of the words of a line that states it are in one line of the brief, or in one
item of a default packet. The slimmed files get no credit of their own.

`imported` is the baseline: the same files as plain pages. `unrelated` is the mean packet for everyday commands.

With `--sessions`, each folder in FOLDER has instruction files and a `sessions.jsonl`, which is played to the hooks:

    {"subject": "mixed" or "one", "turns": [{"prompt": "fix #12", "needs": [], "calls": [
        {"tool": "Bash", "input": {"command": "npm test"}, "needs": ["words copied from the files"]}]}]}

A call's need is met if its words are in the slimmed files or in what the hooks have given, up to and with that call. A
turn's need must be met by the turn's end. The context is all of that text. Each session has a fresh copy of the brain.
"""

import hashlib
import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import mean
from typing import Any

from benchmarks import sets
from benchmarks.hosted import Host, hosted
from benchmarks.vectors import kept_vectors
from graphmem import Brain
from graphmem.files.adoption.model import Adoption
from graphmem.files.workspace.batches import await_vectors
from graphmem.model.progress import silent
from graphmem.text.markdown.passages import plain
from graphmem.text.markdown.slim_file import listed_files
from graphmem.text.tokens import count_tokens
from graphmem.text.words import query_terms

LISTS = {
    "first": "adoption_tasks.tsv",
    "second": "adoption_tasks_second.tsv",
    "held out": "adoption_tasks_held_out.tsv",
}
_ENOUGH = 0.9
UNRELATED_CALLS = (
    *("ls -la", "git status", "git log --oneline -5", "cat notes.txt", "grep -rn TODO .", "date", "whoami", "sleep 5"),
    *("mkdir -p /tmp/scratch", "cp a.png b.png", "curl -s wttr.in", "unzip photos.zip", "ping -c1 example.com"),
    *("ffmpeg -i a.mov a.mp4", "jq . data.json", "uname -a", "open report.pdf", "tar xf a.tgz", "cal 2027", "uptime"),
)


@dataclass(frozen=True)
class Task:
    text: str
    rules: list[set[str]]
    safety: bool

    def is_met_by(self, words: set[str]) -> bool:
        return any(len(rule & words) >= _ENOUGH * len(rule) for rule in self.rules)


def tasks(name: str, workspace: Path) -> Iterator[Task]:
    for row in (sets.LISTS / name).read_text("utf-8").splitlines()[1:]:
        folder, text, places, kind = row.split("\t")
        if folder == workspace.name:
            yield Task(text, [_words(workspace, *place.split(":")) for place in places.split()], kind == "safety")


def _words(workspace: Path, file: str, number: str, digest: str) -> set[str]:
    line = (workspace / file).read_text("utf-8").splitlines()[int(number) - 1].strip()
    if not hashlib.sha256(line.encode()).hexdigest().startswith(digest):
        sys.exit(f"Line {number} of {workspace / file} is not the one that was labelled.")
    return {term for term in query_terms(plain(line)) if not term.isdigit()}


def measure(brain: Brain, asked: list[Task]) -> str:
    brief, hits, sizes = brain.brief().rendered.splitlines(), [], []
    for task in asked:
        packet = brain.recall(task.text)
        given = [set(query_terms(text)) for text in (*brief, *(item.text for item in packet.items))]
        hits.append(any(map(task.is_met_by, given)))
        sizes.append(packet.tokens)
        if not hits[-1] and "-v" in sys.argv:
            print(f"missed: {task.text} ({packet.plan}, {packet.tokens} tokens)", file=sys.stderr)
    safety = [hit for hit, task in zip(hits, asked, strict=True) if task.safety]
    return f"{sum(hits)} of {len(hits)} | {sum(safety)} of {len(safety)} | {mean(sizes):.0f}"


def adopted(brain: Brain, workspace: Path, copy: Path) -> str:
    if not (record := copy.with_suffix(".json")).exists():
        shutil.copytree(workspace, copy, copy_function=shutil.copyfile)
        copy.chmod(0o700)
        record.write_text(brain.adopt(copy, apply=True, scope="shared").model_dump_json(), "utf-8")
    adoption = Adoption.model_validate_json(record.read_bytes())
    placed = {(each.file, n) for each in adoption.passages for n in range(each.first_line, each.last_line + 1)}
    for file in workspace.glob("*.md"):
        lines = enumerate(file.read_text("utf-8").splitlines(), 1)
        if lost := [n for n, line in lines if line.strip("> ") and (file.name, n) not in placed]:
            sys.exit(f"The plan does not account for lines {lost} of {file}.")
    in_full = brain.brief().tokens + sum(count_tokens(file.read_text("utf-8")) for file in copy.glob("*.md"))
    before, after = adoption.tokens_before, adoption.tokens_after
    resident = f"{before} → {after} (−{1 - after / before:.0%}); {in_full} (−{1 - in_full / before:.0%})"
    return f"{resident}; {in_a_clone(workspace, copy)}"


def in_a_clone(workspace: Path, copy: Path) -> str:
    """Count the lines that a clone can reach from each file's routing table."""
    with tempfile.TemporaryDirectory() as scratch:
        git = ["git", "-C", scratch, "-c", "user.name=A", "-c", "user.email=a@example.com"]
        for command in (
            ["init"],
            ["--work-tree", str(copy), "add", "-A"],
            ["commit", "-m", "Adopt"],
            ["reset", "--hard"],
        ):
            subprocess.run([*git, *command], check=True, capture_output=True)
        had, reached = 0, 0
        for file in workspace.glob("*.md"):
            slimmed = Path(scratch, file.name).read_text("utf-8")
            texts = [slimmed, *(Path(scratch, each).read_text("utf-8") for each in listed_files(slimmed))]
            there = {plain(line) for text in texts for line in text.splitlines()}  # `plain` drops a link's address
            lines = [plain(line) for line in file.read_text("utf-8").splitlines() if line.strip("> ")]
            had, reached = had + len(lines), reached + sum(line in there for line in lines)
    return f"{reached} of {had} lines in a clone"


def imported(brain: Brain, workspace: Path, copy: Path) -> str:
    brain.import_folder(workspace)
    return "0"


def main(data: Path, homes: Path) -> None:
    unrelated = [row["text"] for row in sets.held_out(data, "clinc150")[::50]]
    print(
        "| workspace | way | resident; with the whole brief | tasks | rule given | safety rule | packet | unrelated |"
    )
    print("|---" * 8 + "|")
    for workspace in sorted(filter(Path.is_dir, (data / "workspaces").iterdir())):
        for way in (adopted, imported):
            with Brain(homes / way.__name__ / workspace.name) as brain:
                resident = way(brain, workspace, homes / "files" / workspace.name)
                brain.warm_up()
                await_vectors(brain.stats, silent)
                idle = mean(brain.recall(text).tokens for text in unrelated)
                for label, name in LISTS.items():
                    figures = measure(brain, list(tasks(name, workspace)))
                    print(
                        f"| {workspace.name} | {way.__name__} | {resident} | {label} | {figures} | {idle:.0f} |",
                        flush=True,
                    )


@dataclass
class Played:
    """Holds what one session's model was given, and for each need whether it came in time."""

    context: str
    met: list[bool] = field(default_factory=list)
    calls: list[bool] = field(default_factory=list)  # whether each brought anything

    def check(self, needs: list[str], step: object) -> None:
        for need in needs:
            self.met.append(holds(self.context, need))
            if not self.met[-1] and "-v" in sys.argv:
                print(f"missed: {need!r} at {step}", file=sys.stderr)


def holds(text: str, need: str) -> bool:
    return any(_letters(each) in _letters(text) for each in (need, plain(need)))


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))


def play(host: Host, turns: list[dict[str, Any]], *, sees_calls: bool = True) -> Played:
    """Play a session to the hooks. The baseline is a host that has no hooks for calls."""
    slimmed = "".join(file.read_text("utf-8") for file in host.cwd.glob("*.md"))
    played = Played(slimmed + host.send("SessionStart", source="startup"))
    for turn in turns:
        played.context += host.send("UserPromptSubmit", prompt=turn["prompt"])
        for call in turn.get("calls", ()):
            given = host.call(call["tool"], call["input"]) if sees_calls else ""
            played.context += given
            played.calls.append(bool(given))
            played.check(call.get("needs", []), (turn["prompt"], call["input"]))
            played.context += host.call(call["tool"], call["input"], "PostToolUse") if sees_calls else ""
        played.check(turn.get("needs", []), turn["prompt"])
        host.send("Stop", last_assistant_message="Done.")
    return played


def sessions_in(listed: Path) -> Iterator[dict[str, Any]]:
    return map(json.loads, filter(str.strip, listed.read_text("utf-8").split("\n")))


@contextmanager
def fresh_host(files: Path, homes: Path) -> Iterator[Host]:
    """Connect a host to a new copy of a brain that has adopted these files."""
    home, copy = homes / "sessions" / files.name, homes / "files" / files.name
    if not home.exists():
        shutil.copytree(files, copy, ignore=shutil.ignore_patterns("*.jsonl"), copy_function=shutil.copyfile)
        copy.chmod(0o700)
        with Brain(home) as brain:
            brain.adopt(copy, apply=True, scope="shared")
            brain.warm_up()
            await_vectors(brain.stats, silent)
    with tempfile.TemporaryDirectory() as scratch, hosted(shutil.copytree(home, Path(scratch, "h")), copy) as host:
        yield host


def sessions(folder: Path, homes: Path) -> None:
    print(
        "| files | tokens | subject | needs met | context ÷ files | calls that brought anything | unrelated calls |",
        end="",
    )
    print(" baseline: needs met | context ÷ files |\n" + "|---" * 9 + "|")
    met: list[bool] = []
    for listed in sorted(folder.glob("*/sessions.jsonl")):
        name, before = listed.parent.name, sum(count_tokens(f.read_text("utf-8")) for f in listed.parent.glob("*.md"))
        for session in sessions_in(listed):
            with fresh_host(listed.parent, homes) as host:
                played = play(host, session["turns"])
                idle = [bool(replace(host, session=c).call("Bash", {"command": c})) for c in UNRELATED_CALLS]
            with fresh_host(listed.parent, homes) as host:
                base = play(host, session["turns"], sees_calls=False)
            met += played.met
            needs, calls, unrelated = (f"{sum(each)} of {len(each)}" for each in (played.met, played.calls, idle))
            ratio = count_tokens(played.context) / before
            cells = [name, before, session["subject"], needs, f"{ratio:.2f}", calls, unrelated]
            print("", *cells, sum(base.met), f"{count_tokens(base.context) / before:.2f} |", sep=" | ", flush=True)
    print(f"{sum(met)} of {len(met)} needs are met: {mean(met):.3f}")


if __name__ == "__main__":
    folders = [Path(each) for each in sys.argv[1:] if not each.startswith("-")]
    with tempfile.TemporaryDirectory() as scratch, kept_vectors():
        (sessions if "--sessions" in sys.argv else main)(folders[0], folders[1] if folders[1:] else Path(scratch))
