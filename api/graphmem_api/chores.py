"""Runs the service's background work: the brain's chores, the trimming of the log, and the tending of local hosts."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from graphmem.background import trim_log
from graphmem.brain import Brain
from graphmem.home import Home
from graphmem.hosts import upkeep
from graphmem.hosts.kit import install_kit
from graphmem.local.connection import connections
from graphmem_api.lanes import slow_work

_BRAIN_CHORES_SECONDS = 120

log = logging.getLogger(__name__)


@contextmanager
def doing_chores(brain: Brain) -> Iterator[None]:
    """Run the chores in threads of their own while the block lasts."""
    home, stopping = Home(brain.settings), threading.Event()
    hosts_folder = home.hosts_folder
    if connections(hosts_folder):
        install_kit(hosts_folder)  # so that an upgrade reaches the hosts

    def repeat(seconds: float, chores: Callable[[], list[Callable[[], None]]]) -> None:
        troubles: list[str | None] = []
        while not stopping.wait(seconds if troubles else 1):
            troubles = [_attempt(chore, known=troubles) for chore in chores()] or [None]

    own = threading.Thread(
        target=repeat, args=[_BRAIN_CHORES_SECONDS, lambda: [slow_work()(brain.do_chores), partial(trim_log, home)]]
    )
    own.start()
    # This one only calls the service, as a host would, so nothing waits for it to end.
    threading.Thread(target=repeat, args=[upkeep.EVERY_SECONDS, partial(_hosts, hosts_folder)], daemon=True).start()
    try:
        yield
    finally:
        stopping.set()
        brain.stop_asking()
        own.join()


def _hosts(hosts_folder: Path) -> list[Callable[[], None]]:
    return [partial(upkeep.run_upkeep, each) for each in connections(hosts_folder) if not each.url]


def _attempt(chore: Callable[[], None], known: list[str | None]) -> str | None:
    """Run a chore, and return its error's message if it fails. An error that is `known` is not logged again."""
    try:
        chore()
    except Exception as error:
        if str(error) not in known:
            log.warning("A chore has failed, and will be tried again.", exc_info=error)
        return str(error)
    return None
