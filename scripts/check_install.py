"""Install graphmem as a stranger would, away from the checkout, and see it serve the demo on both stores.

python scripts/check_install.py PYTHON wheel|git    needs uv on the PATH
"""

import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

ROOT = Path(__file__).resolve().parents[1]


def install(python: str, source: str, folder: Path) -> Path:
    subprocess.run(["uv", "venv", "--quiet", "--python", python, folder / "venv"], check=True)
    if source == "wheel":
        subprocess.run(["uv", "build", "--quiet", "--wheel", "--out-dir", folder, ROOT], check=True)
    package = next(folder.glob("*.whl")) if source == "wheel" else f"graphmem @ git+{ROOT.as_uri()}"
    subprocess.run(["uv", "pip", "install", "--quiet", "--python", folder / "venv", package], check=True)
    return folder / "venv" / ("Scripts" if os.name == "nt" else "bin") / "graphmem"


def serve_the_demo(graphmem: Path, *store: str) -> None:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def get(path: str) -> str:
        with build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}/{path.lstrip('/')}", timeout=60) as reply:
            return str(reply.read().decode())

    def is_ready() -> bool:
        with suppress(OSError):
            return bool(get("healthz"))
        return False

    with subprocess.Popen([graphmem, "serve", "--demo", "--port", str(port), *store]) as service:
        try:
            while not is_ready():
                assert service.poll() is None, "The service ended."
                time.sleep(1)
            files = re.findall(r'(?:src|href)="([^"#:]+\.(?:js|css))"', get("/"))
            assert files
            assert all(map(get, files))
            routed = subprocess.check_output([graphmem, "route", "把旧的构建目录删掉", "--demo", "--json"])
            assert "RecoverableDelete" in [gene["name"] for gene in json.loads(routed)["genes"]]
        finally:
            service.terminate()


def main(python: str, source: str) -> None:
    os.environ.pop("PYTHONPATH", None)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["GRAPHMEM_HOME"] = str(Path(folder, "home"))
        graphmem = install(python, source, Path(folder))
        serve_the_demo(graphmem)
        serve_the_demo(graphmem, "--neo4j", "local")
        os.chdir(ROOT)
    print(f"From the {source} source, on {python}, it serves the demo and the console on both stores.")


if __name__ == "__main__":
    main(*sys.argv[1:])
