"""Looking at, and clicking on, what is drawn on the canvas."""

from playwright.sync_api import expect

_CY = "(surface) => surface._cyreg.cy"


def drawn(page):
    return set(page.locator(".surface").evaluate(f"(s) => ({_CY})(s).nodes(':visible').map((n) => n.data('label'))"))


def click_node(page, label):
    place = f"(s, label) => ({_CY})(s).nodes().filter((n) => n.data('label') === label).renderedPosition()"
    surface = page.locator(".surface")
    surface.click(position=surface.evaluate(place, label))


def expect_in_legend(page, text):
    expect(page.locator(".legend")).to_contain_text(text)
