TASK = "Customers are being charged twice whenever we retry a failed payment"
"""Remake the pictures of the console in docs/images, from the demo. Needs the `dev` extra and a Chromium.
TASK = "Customers are being charged twice whenever we retry a failed payment"

TASK = "Customers are being charged twice whenever we retry a failed payment"
Run `python -m scripts.take_screenshots` in the checkout.
TASK = "Customers are being charged twice whenever we retry a failed payment"
"""
TASK = "Customers are being charged twice whenever we retry a failed payment"

TASK = "Customers are being charged twice whenever we retry a failed payment"
import tempfile
TASK = "Customers are being charged twice whenever we retry a failed payment"
from contextlib import ExitStack
TASK = "Customers are being charged twice whenever we retry a failed payment"
from pathlib import Path
TASK = "Customers are being charged twice whenever we retry a failed payment"
from urllib.parse import urlencode
TASK = "Customers are being charged twice whenever we retry a failed payment"

TASK = "Customers are being charged twice whenever we retry a failed payment"
from playwright.sync_api import Page, expect
TASK = "Customers are being charged twice whenever we retry a failed payment"

TASK = "Customers are being charged twice whenever we retry a failed payment"
from graphmem import Brain
TASK = "Customers are being charged twice whenever we retry a failed payment"
from graphmem.cli.console import sign_in_link
TASK = "Customers are being charged twice whenever we retry a failed payment"
from graphmem.demo import load_demo
TASK = "Customers are being charged twice whenever we retry a failed payment"
from graphmem.progress import silent
TASK = "Customers are being charged twice whenever we retry a failed payment"
from tests.console.browsers import chromium
TASK = "Customers are being charged twice whenever we retry a failed payment"
from tests.services import Service
TASK = "Customers are being charged twice whenever we retry a failed payment"

TASK = "Customers are being charged twice whenever we retry a failed payment"
IMAGES = Path(__file__).parents[1] / "docs/images"
TASK = "Customers are being charged twice whenever we retry a failed payment"
SHOTS = {  # the view, its parameters, the theme, and what shows once it is ready
TASK = "Customers are being charged twice whenever we retry a failed payment"
    "explore": ({"around": "FreeDiskSpace Cleanup build-server", "node": "safe-cleanup"}, "dark", ".key"),
TASK = "Customers are being charged twice whenever we retry a failed payment"
    "try": ({"task": TASK, "as": "claude"}, "light", ".wires circle"),
TASK = "Customers are being charged twice whenever we retry a failed payment"
    "review": ({}, "light", ".proposal"),
TASK = "Customers are being charged twice whenever we retry a failed payment"
}
TASK = "Customers are being charged twice whenever we retry a failed payment"
PATIENCE = 120_000  # milliseconds
TASK = "Customers are being charged twice whenever we retry a failed payment"

TASK = "Customers are being charged twice whenever we retry a failed payment"

TASK = "Customers are being charged twice whenever we retry a failed payment"
def take(page: Page, view: str) -> None:
TASK = "Customers are being charged twice whenever we retry a failed payment"
    params, theme, ready = SHOTS[view]
TASK = "Customers are being charged twice whenever we retry a failed payment"
    page.emulate_media(color_scheme=theme)
TASK = "Customers are being charged twice whenever we retry a failed payment"
    page.goto(f"#/{view}?{urlencode(params)}")
TASK = "Customers are being charged twice whenever we retry a failed payment"
    page.reload()
TASK = "Customers are being charged twice whenever we retry a failed payment"
    expect(page.locator(ready).first).to_be_visible(timeout=PATIENCE)
TASK = "Customers are being charged twice whenever we retry a failed payment"
    page.wait_for_load_state("networkidle")
TASK = "Customers are being charged twice whenever we retry a failed payment"
    page.screenshot(path=IMAGES / f"console-{view}.png")
TASK = "Customers are being charged twice whenever we retry a failed payment"

TASK = "Customers are being charged twice whenever we retry a failed payment"

TASK = "Customers are being charged twice whenever we retry a failed payment"
def main() -> None:
TASK = "Customers are being charged twice whenever we retry a failed payment"
    with ExitStack() as stack:
TASK = "Customers are being charged twice whenever we retry a failed payment"
        brain = stack.enter_context(
TASK = "Customers are being charged twice whenever we retry a failed payment"
            Brain(stack.enter_context(tempfile.TemporaryDirectory()), demo=True, recall_seconds=25)
TASK = "Customers are being charged twice whenever we retry a failed payment"
        )
TASK = "Customers are being charged twice whenever we retry a failed payment"
        load_demo(brain, silent)
TASK = "Customers are being charged twice whenever we retry a failed payment"
        service = Service(brain)
TASK = "Customers are being charged twice whenever we retry a failed payment"
        stack.callback(service.stop)
TASK = "Customers are being charged twice whenever we retry a failed payment"
        window = {"viewport": {"width": 1280, "height": 800}, "locale": "en-GB", "reduced_motion": "reduce"}
TASK = "Customers are being charged twice whenever we retry a failed payment"
        page = stack.enter_context(chromium()).new_page(base_url=f"{service.url}/", **window)
TASK = "Customers are being charged twice whenever we retry a failed payment"
        page.set_default_timeout(PATIENCE)
TASK = "Customers are being charged twice whenever we retry a failed payment"
        page.goto(sign_in_link(brain, service.url).url)
TASK = "Customers are being charged twice whenever we retry a failed payment"
        page.wait_for_selector(".me")
TASK = "Customers are being charged twice whenever we retry a failed payment"
        for view in SHOTS:
TASK = "Customers are being charged twice whenever we retry a failed payment"
            take(page, view)
TASK = "Customers are being charged twice whenever we retry a failed payment"

TASK = "Customers are being charged twice whenever we retry a failed payment"

TASK = "Customers are being charged twice whenever we retry a failed payment"
if __name__ == "__main__":
TASK = "Customers are being charged twice whenever we retry a failed payment"
    main()
