"""Real hosts in scratch homes, around a real service. These tests run apart: `pytest -n0 tests/real_hosts`."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.conftest import CACHE

ROOT = Path(__file__).parents[2]
# So that no result depends on how busy the machine is.
PATIENT = {"GRAPHMEM_RECALL_SECONDS": "300", "GRAPHMEM_HOOK_SECONDS": "25"}


class Service:
    """`graphmem start` in a scratch home. `env` is all the environment that its owner's commands have."""

    def __init__(self, home):
        home.mkdir()
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.home = home
        self.env = {
            "PATH": os.defpath,
            "HOME": str(home),
            "PYTHONPATH": os.pathsep.join(map(str, (ROOT, ROOT / "api"))),
            "PYTHONUTF8": "1",
            "GRAPHMEM_HOME": str(home / "brain"),
            "GRAPHMEM_CACHE": str(CACHE),
            "GRAPHMEM_PORT": str(self.port),
            **PATIENT,
        }

    def run(self, *arguments):
        """Runs a command as the owner and returns what it printed, parsed if it was asked for JSON."""
        command = [sys.executable, "-m", "graphmem", *map(str, arguments)]
        done = subprocess.run(command, env=self.env, cwd=self.home, capture_output=True, encoding="utf-8", timeout=600)
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads(done.stdout) if "--json" in arguments else done.stdout


@pytest.fixture
def service(tmp_path):
    service = Service(tmp_path / "owner")
    try:
        service.run("start")
        service.run("query", "Is the model loaded?")
        yield service
    finally:
        service.run("stop")


@pytest.fixture
def project(tmp_path):
    """Makes a checkout of the one repository, under any name."""

    def checkout(name="billing"):
        folder = tmp_path / "work" / name
        folder.mkdir(parents=True)
        for arguments in (["init", "--quiet"], ["remote", "add", "origin", "https://example.com/acme/billing.git"]):
            subprocess.run(["git", *arguments], cwd=folder, env={"PATH": os.environ["PATH"]}, check=True)
        return folder

    return checkout
