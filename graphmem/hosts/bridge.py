"""Serve MCP over standard input and output, passing each request to the service with the agent's token and project."""

import json
import os
import sys
import threading
import time
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

from graphmem.errors import GraphmemError, Unavailable
from graphmem.hosts import service
from graphmem.hosts.journal import Journal
from graphmem.hosts.outage import wake
from graphmem.hosts.service_client import ServiceClient
from graphmem.local.connection import Connection
from graphmem.local.records import read_record, write_record

Message = dict[str, Any]

_CALL_SECONDS = 120
_START_SECONDS = 25  # how long a service that was just started may take to answer
_PROTOCOL = "2025-06-18"
_CACHED_METHODS = {
    "initialize": "initialize",
    "tools/list": "tools",
    "resources/templates/list": "templates",
    "prompts/list": "prompts",
}
_PAUSED = "Nothing was stored, because the user has paused capture here. They can end that with `graphmem resume`."
_SECRET = "Nothing was stored, because it holds a secret from this conversation. Write down only where that is kept."
_PARSE_ERROR, _UNKNOWN_METHOD, _FAILED = -32700, -32601, -32603


class Bridge:
    """Forwards a host's MCP requests to the service.

    A host lists tools once, as it starts. So the last list is kept, and serves while the service is away.
    """

    def __init__(self, connection: Connection, cwd: Path, session: str = "") -> None:
        """Prepare to forward requests. The service lets a `session` replace only text that it has seen."""
        self._session = session
        self._connection, self._client = connection, ServiceClient(connection, cwd)
        self._path = f"/mcp?{urlencode(self._client.in_play)}"
        self._printing = threading.Lock()

    def serve(self) -> None:
        """Answer requests until the host closes our input, as it also does by dying."""
        self._session = os.urandom(16).hex()
        answering: list[threading.Thread] = []
        for line in filter(bytes.strip, sys.stdin.buffer):
            answering = [*filter(threading.Thread.is_alive, answering), self._answering(line)]
        deadline = time.monotonic() + self._connection.seconds
        for thread in answering:
            thread.join(max(deadline - time.monotonic(), 0))

    def forward(self, request: Message) -> Message:
        """Pass a request on, and return a reply with a `result` or an `error`, whatever happens."""
        method = request["method"]
        if method == "ping":
            return {"result": {}}
        if method == "server/discover":  # so that the client falls back to the handshake
            return _error(_UNKNOWN_METHOD, "Use `initialize`.")
        if method == "tools/call" and (refusal := self._refusal(request.get("params"))):
            return _failed_call(refusal)
        kept = (
            self._connection.folder / "mcp" / f"{_CACHED_METHODS[method]}.json" if method in _CACHED_METHODS else None
        )
        last = read_record(kept) if kept else {}
        try:
            reply = self._ask(request, self._connection.seconds) if last else self._ask_awake(request)
        except GraphmemError as error:
            said = f"{error.detail} Go on without memory, and tell the user."
            if method == "tools/call":
                return _failed_call(said)
            return {"result": last} if last else _error(_FAILED, said)
        if kept and "result" in reply and reply["result"] != last:
            write_record(kept, reply["result"])
        return reply

    def tools(self) -> list[dict[str, Any]]:
        """Return the service's MCP tools, or the last known list if it is away."""
        return list(self.forward({"id": 1, "method": "tools/list"}).get("result", {}).get("tools", ()))

    def call_tool(self, name: str, arguments: dict[str, Any]) -> tuple[str, bool]:
        """Call a tool, and return its answer and whether that is an error."""
        reply = self.forward({"id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}})
        if "error" in reply:
            return reply["error"]["message"], True
        return "\n".join(part["text"] for part in reply["result"]["content"]), bool(reply["result"].get("isError"))

    def prime(self) -> None:
        """Fetch and cache the answers that a host needs in order to start."""
        hello = {"protocolVersion": _PROTOCOL, "capabilities": {}, "clientInfo": {"name": "kit", "version": "1"}}
        for method in _CACHED_METHODS:
            self.forward({"id": 1, "method": method, "params": hello if method == "initialize" else {}})

    def _refusal(self, params: object) -> str | None:
        """Say why a call may not be passed on, if it would store something. It names no session, so any turn counts."""
        turns = map(Journal, self._connection.folder.glob("sessions/*.turn"))
        why = _PAUSED if self._client.paused else _SECRET if any(each.known_secrets(params) for each in turns) else None
        return None if not why or self._stores_nothing(params) else why

    def _stores_nothing(self, params: object) -> bool:
        reading = (tool["name"] for tool in self.tools() if tool.get("annotations", {}).get("readOnlyHint"))
        return isinstance(params, dict) and params.get("name") in ("forget", *reading)

    def _answering(self, line: bytes) -> threading.Thread:
        thread = threading.Thread(target=self._answer, args=[line], daemon=True)
        thread.start()
        return thread

    def _answer(self, line: bytes) -> None:
        try:
            request = dict(json.loads(line))
        except (ValueError, TypeError, RecursionError):
            request, reply = {}, _error(_PARSE_ERROR, "That line is not a JSON object.")
        else:
            if "id" not in request or not isinstance(request.get("method"), str):
                return  # a notification: the service keeps no state for it to change
            reply = self.forward(request)
        with self._printing:
            sys.stdout.buffer.write(json.dumps({**reply, "jsonrpc": "2.0", "id": request.get("id")}).encode() + b"\n")
            sys.stdout.buffer.flush()

    def _ask_awake(self, request: Message) -> Message:
        """Send a request, after starting the service if it is down.

        Only the health check is repeated, so no write happens twice.
        """
        if not self._is_up() and wake(self._connection):
            deadline = time.monotonic() + _START_SECONDS
            while not self._is_up() and time.monotonic() < deadline:
                time.sleep(0.5)
        return self._ask(request, _CALL_SECONDS)

    def _is_up(self) -> bool:
        try:
            return bool(self._connection.url or service.ask(self._connection, "/healthz", None, _START_SECONDS))
        except Unavailable:
            return False

    def _ask(self, request: Message, seconds: float) -> Message:
        headers = {"MCP-Protocol-Version": _PROTOCOL, "Graphmem-Session": quote(self._session, errors="replace")}
        return dict(service.ask(self._connection, self._path, {**request, "jsonrpc": "2.0"}, seconds, headers))


def _failed_call(text: str) -> Message:
    return {"result": {"content": [{"type": "text", "text": text}], "isError": True}}


def _error(code: int, message: str) -> Message:
    return {"error": {"code": code, "message": message}}
