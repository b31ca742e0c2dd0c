"""A Chromium that keeps to this machine."""

import os
import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
]


@contextmanager
def chromium():
    """The one that GRAPHMEM_TEST_CHROMIUM names, or one on the PATH, or else Playwright's own. With none, it raises."""
    on_path = filter(
        None, map(shutil.which, ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"))
    )
    executable = os.environ.get("GRAPHMEM_TEST_CHROMIUM") or next(on_path, None)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=executable, args=QUIET) as browser:
        yield browser
