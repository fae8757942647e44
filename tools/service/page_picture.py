"""Make docs/images/preview.jpg: three of the page's tabs on a phone. Needs Chromium.

The face is scikit-image's astronaut, a public-domain NASA portrait.
"""

from __future__ import annotations

import io
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

from mien.replay import palette
from tools.pictures import IMAGES, film_astronaut
from tools.service.mosquitto import Mosquitto

MIEN = (sys.executable, "-m", "mien")
WIDTH, HEIGHT, GAP, DENSITY = 390, 720, 12, 1.25
TABS = ("Aim", "Tune", "Face")
SETTINGS = """device = "desk"
face.live_only = false
face.ignore_zones = [[0.0, 0.0, 0.27, 0.6]]
switches.tilt_left.threshold = 0.35
preview.port = 0
"""


def photograph(link: str) -> list[Image.Image]:
    with sync_playwright() as driver:
        offline = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=offline)
        page = browser.new_page(
            viewport={"width": WIDTH, "height": HEIGHT}, device_scale_factor=DENSITY, is_mobile=True
        )
        page.goto(link)
        shots: list[Image.Image] = []
        for tab in TABS:
            page.get_by_role("tab", name=tab).click()
            page.locator("#expression", has_text="happiness").wait_for(state="attached")
            shots.append(Image.open(io.BytesIO(page.screenshot())))
        return shots


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, Mosquitto() as broker:
        os.environ["STATE_DIRECTORY"] = scratch
        clip, file = film_astronaut(Path(scratch, "clip"), (640, 440), 1.8), Path(scratch, "toml")
        file.write_text(SETTINGS)
        options = [f"--config={file}", f"--mqtt={broker.settings.url}"]
        run = [*MIEN, "run", *options, "--loop", f"--source={clip}"]
        with subprocess.Popen(run, stdout=subprocess.PIPE) as service:
            try:
                assert service.stdout and service.stdout.readline()
                command = [*MIEN, "preview", *options, "--host=127.0.0.1"]
                printed = subprocess.check_output(command, text=True)
                shots = photograph(re.findall(r"http://\S+", printed)[0])
            finally:
                service.terminate()
    step = shots[0].width + GAP
    sheet = Image.new("RGB", (step * len(shots) - GAP, shots[0].height), palette.LINE)
    for number, shot in enumerate(shots):
        sheet.paste(shot, (number * step, 0))
    sheet.save(IMAGES / "preview.jpg", quality=80, subsampling=0, optimize=True)


if __name__ == "__main__":
    main()
