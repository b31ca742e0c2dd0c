"""Follow a host's session from its start, through each turn and tool call, to its end."""

import os
import shlex
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from graphmem.errors import GraphmemError
from graphmem.hosts.journal import Journal
from graphmem.hosts.masking import masked, secrets_in, without_copies
from graphmem.hosts.service_client import LONGEST_TURN, ServiceClient, ends, message, now, session_path
from graphmem.local.connection import Connection
from graphmem.local.pausing import is_paused
from graphmem.local.project import repository_of
from graphmem.local.records import file_name, read_record, write_record
from graphmem.text import tool_log
from graphmem.text.frames import frame

# Lengths are in characters.
_LONGEST_QUERY = 4000
_LONGEST_TOOL_TEXT = 2000
_LONGEST_CONTENT = 1000
_LONGEST_LOADED_FILE = 200_000
_LONGEST_ITEM = 500  # a path, or a step of a plan
_MOST_ITEMS = 30  # the files of a turn, or the steps of its plan
_MOST_GUIDES = 100
_CLOSING_SECONDS = 0.5  # a host that is closing gives its hooks little time
ASK_TO_REMEMBER = frame(
    "brief", "## To keep\n- `remember` the lasting things that you are told or find out, each in a full sentence."
)


class ToolCall(NamedTuple):
    """Describes a tool call in the same terms for every host.

    `plan` is the agent's whole to-do list, each step with whether it is done.
    """

    name: str
    command: str = ""
    purpose: str = ""
    edits: Sequence[str] = ()
    plan: Sequence[tuple[str, bool]] | None = None
    deletes: Sequence[str] = ()  # those of `edits` that a patch deletes
    content: str = ""  # what it writes in them

    @property
    def action(self) -> str:
        """Return the command, or the tool's name with its files, shortened to fit a request."""
        return ends(self.command or (f"{self.name} {' '.join(self.edits)}" if self.edits else ""), _LONGEST_TOOL_TEXT)

    @property
    def in_full(self) -> str:
        """Return the call as a command line, with nothing cut."""
        name = "Edit" if self.name == "apply_patch" else self.name
        lines = (shlex.join(["Delete" if path in self.deletes else name, path]) for path in self.edits)
        return self.command or "\n".join(lines)


class Session:
    """Reports a session's events to the service.

    Its methods return text for the model, and `notices` gathers what the user should be told. A subagent's
    work is logged in its parent's session, but it has a context of its own, so it is given things apart.
    """

    def __init__(
        self, connection: Connection, session_id: str, cwd: str | Path | None = None, subagent: str = ""
    ) -> None:
        self.connection, self.cwd = connection, Path(cwd or Path.cwd())
        self.id = session_id if 0 < len(session_id) <= 200 else file_name(session_id)
        self._context_id = file_name(f"{self.id} {subagent}") if subagent else self.id
        self.client = ServiceClient(connection, self.cwd)
        self.notices = self.client.notices
        self._turn = Journal(connection.folder / "sessions" / f"{file_name(self.id)}.turn")
        self._pending_start = connection.folder / "sessions" / f"{file_name(self.id)}.start"

    def start(self, compacted: bool = False, loaded: Sequence[str] = ()) -> str:
        """Return the brief and the handoff, less what the host has `loaded` itself.

        If the service is away, return the last brief.
        """
        asked = {"compacted": compacted, "loaded": _within_limits(loaded)}
        rendered = self._start({**asked, "guides": guides} if (guides := _guides(self.cwd)) else asked)
        self.client.warnings()
        if rendered is None:
            return self._defer_start(asked)
        return rendered if self.client.paused else "\n".join(filter(None, (rendered, ASK_TO_REMEMBER)))

    def start_subagent(self, loaded: Sequence[str] = ()) -> str:
        """Return the brief, and the guidelines that the parent has in use."""
        asked = {"parent": self.id, "loaded": _within_limits(loaded)}
        return str(self.client.ask(session_path(self._context_id, "start"), asked).get("rendered", ""))

    def start_again(self, loaded: Sequence[str]) -> None:
        """Have the next prompt bring the brief, for a host that reports a compaction but takes no reply to it."""
        write_record(self._pending_start, {"asked": masked({"compacted": True, "loaded": _within_limits(loaded)})})

    def open_turn(self, prompt: str) -> None:
        """Open a turn and log its prompt."""
        paused = self.client.paused
        self._close_turn("")  # one that the user interrupted
        request = "" if paused else self._masked(ends(prompt, LONGEST_TURN))
        self._turn.add(paused=paused, request=request)
        self.client.log(self.id, message("user", request))

    def before_turn(self, prompt: str) -> str:
        """Open a turn, and return the packet for it."""
        deadline, paused = time.monotonic() + self.connection.seconds, self.client.paused
        self.open_turn(prompt)
        pending = read_record(self._pending_start)
        brief = self._start(pending["asked"]) if pending else None
        asked = {"message": ends(prompt, _LONGEST_QUERY)} | ({"listen": False} if paused else {})
        packet = self._ask_for_text("/v1/recall", asked, deadline - time.monotonic())
        self.client.send(deadline - time.monotonic())
        return "\n".join(filter(None, (brief if brief != pending.get("given") else "", packet)))

    def before_tool(self, call: ToolCall) -> str:
        """Return the warnings and the guidance that concern this call, each once in a context."""
        files = [self._relative(path, self.cwd) for path in call.edits[:_MOST_ITEMS]]
        asked = {"action": call.action, "purpose": call.purpose[:_LONGEST_TOOL_TEXT], "files": files}
        if call.content and not self._is_paused(call):
            asked["content"] = masked(call.content[: 10 * _LONGEST_TOOL_TEXT])[:_LONGEST_CONTENT]
        return self._ask_for_text("/v1/warnings", asked | {"session_id": self._context_id})

    def after_tool(self, call: ToolCall, error: str | None = None) -> None:
        """Record a finished call.

        A call that works waits on disk for the next failure or the turn's end, unless it looks like a repair.
        """
        if self._is_paused(call):
            self._turn.add(paused=True)
        elif error is None:
            did = [tool_log.bare(call.command), *(tool_log.EDITED + self._relative(path) for path in call.edits)]
            acts = list(filter(tool_log.acts, did))
            self._turn.add(**self._masked({"did": acts, "edits": call.edits, "plan": call.plan}))
            if call.command and any(tool_log.resembles(did[0], each) for each in self._turn.unmended()):
                self._log_calls(mended=did[0])
        else:
            said = tool_log.failure(" ".join(call.action.split()) or call.name, ends(error, _LONGEST_TOOL_TEXT))
            failure = message("tool", self._masked(said), speaker=call.name[:200], failed=True)
            self._log_calls(failure, failed=tool_log.bare(call.command))

    def repair_for(self, call: ToolCall, error: str) -> str:
        """Return what mended the same error before."""
        return self._ask_for_text("/v1/warnings", {"action": call.action, "error": ends(error, _LONGEST_TOOL_TEXT)})

    def after_turn(self, reply: str) -> None:
        """Capture the turn with its reply, and send what waits."""
        deadline = time.monotonic() + self.connection.seconds / 2
        self._close_turn(reply)
        self.client.send()
        if (
            self.connection.url and not self.client.outage.is_backing_off
        ):  # on its own machine, the service looks for itself
            from graphmem.hosts.skills import send_skills  # no other event pays for this import

            with suppress(GraphmemError):
                send_skills(self.connection, deadline - time.monotonic())

    def end(self) -> None:
        """Capture a turn that is still open, and send what there is time for."""
        self._close_turn("")
        self._pending_start.unlink(missing_ok=True)
        self.client.send(_CLOSING_SECONDS)

    def remember(self, text: str, *, private: bool = False, instead_of: str = "") -> None:
        """Mirror an entry of the host's own memory. Empty text withdraws the entry that it stands `instead_of`."""
        self.client.capture("/v1/mirror", text=text, private=private, instead_of=instead_of, session_id=self.id)
        self.client.send()

    def _is_paused(self, call: ToolCall) -> bool:
        places = (self.cwd, *((self.cwd / path).parent for path in call.edits))
        return any(is_paused(self.connection.hosts_folder, place) for place in places)

    def _start(self, asked: dict[str, Any]) -> str | None:
        if not (started := self.client.ask(session_path(self.id, "start"), asked)):
            return None
        self._pending_start.unlink(missing_ok=True)
        write_record(self._last_briefs()[0], {"rendered": started["rendered"]})
        if (waiting := started["proposals"]) and asked.get("compacted") is False:
            count = "1 proposal waits" if waiting == 1 else f"{waiting} proposals wait"
            self.notices.append(f"graphmem: {count} for you. See `graphmem review`.")
        return str(started["rendered"])

    def _defer_start(self, asked: dict[str, Any]) -> str:
        """Note that the next prompt must ask for the brief again, and return the last brief."""
        rendered = str(next(filter(None, map(read_record, self._last_briefs())), {}).get("rendered", ""))
        write_record(self._pending_start, {"asked": masked(asked), "given": rendered})
        return rendered

    def _last_briefs(self) -> list[Path]:
        """Return the files that cache the brief of this project, and the brief outside any project."""
        projects = (self.client.in_play.get("project", ""), "")
        return [self.connection.folder / "briefs" / f"{file_name(project)}.json" for project in projects]

    def _ask_for_text(self, path: str, asked: dict[str, Any], seconds: float | None = None) -> str:
        """Ask for text to give the model, and return it.

        The service counts an answer that came too late as given, and gives it again only after a new start, so one is
        then scheduled.
        """
        asked = without_copies(asked, self._turn.known_secrets(asked))
        reply = self.client.ask(path, {"session_id": self.id, **asked}, seconds)
        if not reply and self.client.outage.is_backing_off and not self._pending_start.exists():
            self._defer_start({})
        return str(reply.get("rendered", ""))

    def _close_turn(self, reply: str) -> None:
        """Capture the open turn, unless any part of it was paused, and delete its file."""
        turn = self._turn
        if (turn.is_open or reply) and not any(turn.all("paused")):
            reply = self._masked(ends(reply, LONGEST_TURN))  # first, since it may name a secret that the rest holds
            files = dict.fromkeys(self._relative(path) for edits in turn.all("edits") for path in edits)
            plans = turn.all("plan")
            self.client.capture(
                session_path(self.id, "turns"),
                request=next(iter(turn.all("request")), ""),
                reply=reply,
                calls=tool_log.shortened(turn.unlogged_calls()),
                files=list(files)[-_MOST_ITEMS:],
                plan=[{"step": step[:_LONGEST_ITEM], "done": done} for step, done in plans[-1][:_MOST_ITEMS]]
                if plans
                else None,
                at=now(),
            )
        turn.close()

    def _log_calls(self, *failure: dict[str, object], **news: str) -> None:
        """Log the calls that have worked since calls were last logged, and then the one that failed."""
        calls = self._turn.unlogged_calls()
        self._turn.add(logged=True, **news)
        worked = [message("tool", tool_log.successes(calls), failed=False)] if calls else []
        self.client.log(self.id, *worked, *failure)
        self.client.send()

    def _masked(self, said: Any) -> Any:
        """Mask a JSON value of this turn. A secret found in any part of the turn is masked in all of it."""
        found, known = secrets_in(said), self._turn.known_secrets(said)
        if new := found - known:
            self._turn.add_secrets(new)
            self.client.spool.mask_copies(session_path(self.id, ""), new)
        return masked(said, found | known)

    def _relative(self, path: str, otherwise: Path | None = None) -> str:
        """Return a path as another clone of the repository would name it. Outside one, `otherwise` is the root."""
        file = Path(os.path.realpath(self.cwd / path))
        root = repository_of(self.cwd) or (otherwise and Path(os.path.realpath(otherwise)))
        return (file.relative_to(root) if root and file.is_relative_to(root) else file).as_posix()[-_LONGEST_ITEM:]


def _within_limits(loaded: Sequence[str]) -> list[str]:
    return [text[:_LONGEST_LOADED_FILE] for text in loaded][:1000]


def _guides(cwd: Path) -> dict[str, str]:
    """Read the guides that `adopt` wrote, in the working folder or the root of its repository."""
    from graphmem.text.decoding import decode  # no other event pays for this import

    texts: dict[str, str] = {}
    for folder in {cwd, repository_of(cwd) or cwd}:
        for path in sorted(folder.glob("agent-guides*/*.md"))[:_MOST_GUIDES]:
            with suppress(OSError, GraphmemError):
                text = (
                    decode(path.read_bytes()).text
                    if path.is_file() and path.stat().st_size <= _LONGEST_LOADED_FILE
                    else ""
                )
                texts |= {str(path): text} if "graphmem:guide" in text else {}
    return texts
