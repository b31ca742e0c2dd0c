"""A TCP relay in front of a Neo4j, to make it go away without touching it."""

import select
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer
from urllib.parse import urlsplit

_COMMIT = b"\x00\x02\xb0\x12\x00\x00"  # Bolt's message, as one chunk
_SETS_THE_HEAD = b"SET h += $head"


class Relay(ThreadingTCPServer):
    daemon_threads, request_queue_size = True, 128

    def __init__(self, url: str) -> None:
        super().__init__(("127.0.0.1", 0), _Connection)
        self.target = urlsplit(url).hostname, urlsplit(url).port or 7687
        self.url = f"bolt://127.0.0.1:{self.server_address[1]}"
        self.state = "open"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *error: object) -> None:
        self.state = "cut"
        self.shutdown()
        self.server_close()

    @contextmanager
    def being(self, state: str) -> Iterator[None]:
        """`cut` closes every connection, and `hung` passes nothing on. `cut at commit` is cut once a write's COMMIT
        has gone through, so that the write lands and its answer is lost."""
        self.state = state
        try:
            yield
        finally:
            self.state = "open"


class _Connection(BaseRequestHandler):
    server: Relay

    def handle(self) -> None:
        relay, is_writing = self.server, False
        with suppress(OSError), socket.create_connection(relay.target) as neo4j:
            for each in (self.request, neo4j):
                each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while relay.state != "cut":
                heard = [] if relay.state == "hung" else [self.request, neo4j]
                for source in select.select(heard, [], [], 0.1)[0]:
                    if not (data := source.recv(1 << 16)):
                        return
                    (self.request if source is neo4j else neo4j).sendall(data)
                    if is_writing and _COMMIT in data and relay.state == "cut at commit":
                        neo4j.recv(1 << 16)
                        relay.state = "cut"
                    is_writing = _SETS_THE_HEAD in data or (is_writing and _COMMIT not in data)
