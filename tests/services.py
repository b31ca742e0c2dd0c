"""The real service in a thread of the test's own process, where the model is loaded already."""

import threading
from contextlib import ExitStack

import uvicorn
from graphmem_api import create_app
from graphmem_api.server import listen

from graphmem.home import Home
from graphmem.running_server import RunningServer


class Service:
    """It is recorded in its home, so commands and hosts find it. It does no chores."""

    def __init__(self, brain):
        self.brain, self.home, self.port, self._up = brain, Home(brain.settings), 0, ExitStack()
        self.start()

    def start(self):
        listener = self._up.enter_context(listen("127.0.0.1", self.port))
        listener.listen()
        self.port = listener.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        server = uvicorn.Server(uvicorn.Config(create_app(self.brain, "home"), log_level="warning", ws="none"))
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        self._up.callback(thread.join)
        self._up.callback(setattr, server, "should_exit", True)
        self._up.enter_context(self.home.serving(RunningServer(self.url, "home")))

    def stop(self):
        self._up.close()
