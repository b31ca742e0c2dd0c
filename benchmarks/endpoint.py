"""Our embedding model behind OpenAI's API, on loopback, so that every peer works with the same vectors."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from benchmarks.vectors import plain_model


@contextmanager
def serving() -> Iterator[str]:
    """Gives the base URL. Inside `kept_vectors()` it answers from disk where it can."""
    embed = plain_model()

    class Embeddings(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True  # else each reply waits 40 ms, and the peer is blamed

        def handle(self) -> None:
            with suppress(ConnectionError):  # a peer that ends drops its connections
                super().handle()

        def do_POST(self) -> None:
            asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            vectors = embed([asked["input"]] if isinstance(asked["input"], str) else asked["input"])
            rows = [{"object": "embedding", "index": n, "embedding": row} for n, row in enumerate(vectors.tolist())]
            body = json.dumps({"object": "list", "model": asked["model"], "data": rows}).encode()
            self.send_response(HTTPStatus.OK)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, format: str, *args: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Embeddings) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()
