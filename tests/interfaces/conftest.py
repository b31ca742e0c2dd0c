import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest
from fastapi.testclient import TestClient
from graphmem_api import create_app

from graphmem import Brain

WATCHED = {"PYTHONPATH": os.pathsep.join([str(Path(__file__).with_name("watched")), *sys.path])}


class Served:
    """A real `graphmem serve`, on a free port."""

    def __init__(self, log, *flags):
        self._log = log
        with log.open("wb") as output:
            command = [sys.executable, "-m", "graphmem", "serve", "--port", "0", *flags]
            self.process = subprocess.Popen(command, stdout=output, stderr=output, env=os.environ | WATCHED)
        self.wait_until(lambda: "is serving" in self.output)
        self.url = next(word for word in self.output.split() if word.startswith("http://"))

    @property
    def output(self):
        return self._log.read_text("utf-8")

    def logged(self, message):
        lines = (json.loads(line) for line in self.output.split("\n")[:-1] if line.startswith("{"))
        return [line for line in lines if line["message"].startswith(message)]

    def wait_until(self, condition):
        given_up = time.monotonic() + 600
        while not (result := condition()):
            assert self.process.poll() is None, self.output
            assert time.monotonic() < given_up, self.output
            time.sleep(0.05)
        return result

    def client(self, token):
        return httpx.Client(
            base_url=self.url, headers={"Authorization": f"Bearer {token}"}, timeout=120, trust_env=False
        )


@pytest.fixture
def serve(tmp_path):
    started = []

    def serve(*flags):
        started.append(Served(tmp_path / f"serve{len(started)}.log", *flags))
        return started[-1]

    yield serve
    for served in started:
        served.process.terminate()
        served.process.wait(120)


@pytest.fixture
def no_model(monkeypatch):
    monkeypatch.setenv("GRAPHMEM_MODEL", "none")


@pytest.fixture
def door():
    """Opens a brain with these settings and no model, and gives it with a client of its application."""
    with ExitStack() as stack:

        def door(**settings):
            brain = stack.enter_context(Brain(model="none", **settings))
            return brain, stack.enter_context(TestClient(create_app(brain), base_url="http://127.0.0.1:7411"))

        yield door
