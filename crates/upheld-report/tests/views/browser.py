"""Opens a report in headless Chromium, and fails on any console error, dialog or request.

`browser.py REPORT.html [FOLDER]` prints the seconds until the report is drawn, and writes screenshots to the folder.
"""

import shutil
import sys
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import sync_playwright

LOOKS = {"light": ("light", 1200), "dark": ("dark", 1200), "narrow": ("light", 390)}


@contextmanager
def opened(*reports):
    """Yields a page that shows the first report, and may go to the others."""
    addresses = [Path(report).resolve().as_uri() for report in reports]
    faults = []
    with sync_playwright() as playwright:
        program = shutil.which("chromium")
        assert program, "chromium is not on PATH"
        browser = playwright.chromium.launch(executable_path=program, args=["--host-resolver-rules=MAP * ~NOTFOUND"])
        page = browser.new_page(viewport={"width": 1200, "height": 900})
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.url in addresses or faults.append(request.url))
        page.goto(addresses[0])
        try:
            settle(page)
            yield page
        finally:
            browser.close()
            assert not faults, faults


def settle(page):
    """Waits until what is on the screen has been drawn."""
    for _ in range(3):
        page.evaluate("new Promise(requestAnimationFrame)")


def point_at(plot, share):
    box = plot.bounding_box()
    plot.page.mouse.move(box["x"] + 56 + share * (box["width"] - 64), box["y"] + box["height"] / 2)


def looks(page):
    """Switches the page to each look in turn, tall enough to draw all of it."""
    for name, (scheme, width) in LOOKS.items():
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size({"width": width, "height": 900})
        page.set_viewport_size({"width": width, "height": min(page.evaluate("document.body.scrollHeight"), 6000)})
        settle(page)
        assert page.evaluate("document.documentElement.scrollWidth") <= width, f"the {name} page scrolls sideways"
        yield name


if __name__ == "__main__":
    with opened(sys.argv[1]) as page:
        print(page.evaluate("performance.now()") / 1000)
        for name in looks(page) if len(sys.argv) > 2 else []:
            page.screenshot(path=Path(sys.argv[2]) / f"{Path(sys.argv[1]).stem}-{name}.png")
