import json
import re
from typing import NamedTuple

import pytest

from mien import cli
from mien.replay import player
from tests.support.clips import write_images
from tests.support.scripted import ScriptedSensor

PROGRESS = re.compile(r", at \d+:\d\d|\d done")


class Outcome(NamedTuple):
    status: int
    events: list
    messages: list

    @property
    def names(self):
        return [f"{e['event_type']} {e.get('phase', '')}".strip() for e in self.events]


@pytest.fixture
def replay(capfd, caplog, tmp_path, monkeypatch):
    """Runs `mien replay` in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        caplog.clear()
        status = cli.main(["replay", *map(str, arguments)])
        out, err = capfd.readouterr()
        logged = [f"mien: {r.message}" for r in caplog.records if r.name.startswith("mien")]
        messages = [line for line in err.splitlines() + logged if not PROGRESS.search(line)]
        return Outcome(status, [json.loads(line) for line in out.splitlines()], messages)

    return run


@pytest.fixture
def clip(monkeypatch, tmp_path):
    """Ten frames, in which the scripted sensor sees its face."""
    monkeypatch.setattr(player, "Sensor", ScriptedSensor)
    return write_images(tmp_path / "clip", range(100, 200, 10), size=(360, 640)).name
