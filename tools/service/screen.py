"""A real X display with no monitor, and Chromium on it, which notes the keys that it gets."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Iterator
from contextlib import closing, contextmanager

from playwright.sync_api import Page, sync_playwright
from Xlib import X, display

RECORDER = """<textarea autofocus style="position: fixed; inset: 0"></textarea><script>
const seen = [];
for (const type of ["keydown", "keyup"])
  addEventListener(type, ({ key, repeat }) => repeat || seen.push([type, key, Date.now() / 1000]));
</script>"""
FLAGS = ["--disable-gpu", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND", "--kiosk"]


class Screen:
    def __init__(self, name: str) -> None:
        self.name, self._display = name, display.Display(name)

    def down(self) -> int:
        """How many keys and buttons are."""
        buttons = X.Button1Mask | X.Button2Mask | X.Button3Mask
        mask = self._display.screen().root.query_pointer().mask & buttons
        return sum(bits.bit_count() for bits in (*self._display.query_keymap(), mask))

    def pointer(self) -> tuple[int, int]:
        place = self._display.screen().root.query_pointer()
        return place.root_x, place.root_y

    def close(self) -> None:
        self._display.close()


@contextmanager
def screen(xvfb: str = "Xvfb") -> Iterator[Screen]:
    command = [xvfb, "-displayfd", "1", "-screen", "0", "1920x1080x24", "-nolisten", "tcp"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        assert server.stdout
        try:
            with closing(Screen(f":{server.stdout.readline().strip()}")) as made:
                yield made
        finally:
            server.terminate()


@contextmanager
def browser_on(shown_on: Screen, chromium: str) -> Iterator[Page]:
    """Its page's `seen` has the type, the key and the Unix time of each press and release."""
    with sync_playwright() as driver:
        browser = driver.chromium.launch(
            executable_path=chromium,
            headless=False,
            args=FLAGS,
            env={**os.environ, "DISPLAY": shown_on.name},
        )
        page = browser.new_page(viewport={"width": 1900, "height": 950})
        page.set_content(RECORDER)
        page.click("textarea")
        yield page
        browser.close()
