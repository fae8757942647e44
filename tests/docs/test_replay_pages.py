"""docs/replay.md, docs/preview.md and docs/privacy.md, followed as a reader would."""

import argparse
import json
import re
import shutil
import subprocess
from contextlib import closing
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest

from mien import assets, settings
from mien.cli import replay
from mien.errors import MienError
from mien.events import EVENT_TYPES
from mien.preview.access import Access
from mien.replay import frames
from mien.replay.frames import PARTS
from mien.replay.progress import Tally
from mien.replay.summary import SummaryTable
from tests.support.brokers import Broker, Subscriber, eventually
from tests.support.clips import smile
from tests.support.examples import DOCS, examples, shell_with_mien
from tests.support.programs import require


@pytest.fixture
def shell(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return shell_with_mien(tmp_path / "bin") | {"XDG_STATE_HOME": str(tmp_path)}


def run(script, shell):
    return subprocess.check_output(["sh", "-ec", script], env=shell, text=True)


def test_the_replay_examples(shell, tmp_path, capsys):
    Path("samples").mkdir()
    for name in assets.WHEELS:  # spares the download
        shutil.copy(assets.fetch(name), "samples")
    with Broker("amqtt", tmp_path) as broker, Subscriber(broker.start()) as subscriber:
        for script in examples("replay.md", "sh"):
            assert "happiness" in run(script.replace("mqtt://localhost", broker.url), shell)
        eventually(lambda: subscriber.texts("mien/desk/expression"))
    assert all(Path(name).stat().st_size > 10_000 for name in ("seen.mp4", "seen.png"))
    for program in examples("replay.md", "python"):
        exec(program, {})
    printed = capsys.readouterr().out
    assert re.search(r"clips/single_face\.mp4 +happiness +[12]\.\d", printed)
    assert re.search(r"happiest at [0-2]\.\d s\n$", printed)
    Path("typed.csv").write_text(*examples("replay.md", "csv"))
    run("mien replay smile.mp4 --expect typed.csv", shell)
    keys = json.loads(Path("frames.jsonl").read_text().splitlines()[-1])
    section = (
        (DOCS / "replay.md")
        .read_text()
        .partition("## Numbers for every frame")[2]
        .partition("| Level")[0]
    )
    assert re.findall(r"(?m)^\| `([a-z_]+)` \|", section) == list(keys)


def test_every_column_is_documented(tmp_path):
    quoted = set(re.findall(r"`(\w+)`", (DOCS / "replay.md").read_text()))
    for column in frames.COLUMNS:
        general = re.sub(f"^({'|'.join(PARTS)})_", "PART_", column)
        general = re.sub(r"_inferred_\w+", "_inferred_CLASS", general)
        assert {column, general} & quoted, column
    with closing(SummaryTable(tmp_path / "s.jsonl", [], settings.Settings(), None)) as table:
        table.add("clip", Tally())
    counted = {name for names in EVENT_TYPES.values() for name in names}
    assert json.loads((tmp_path / "s.jsonl").read_text()).keys() - counted <= quoted


def test_every_replay_option_is_documented():
    parser = argparse.ArgumentParser(add_help=False)
    replay.add_arguments(parser)
    for option in re.findall(r"--\w+", parser.format_usage()):
        assert f"| `{option}" in (DOCS / "replay.md").read_text()


def test_the_live_page_and_the_privacy_switch(shell, tmp_path):
    require("mosquitto_pub")
    shutil.copy(smile(), "smile.mp4")
    Path("mien.toml").write_text('device = "desk"\n[preview]\nport = 0\n')
    (switch_off,), serve = examples("privacy.md", "sh"), examples("preview.md", "sh")[0].strip()
    with Broker("mosquitto", tmp_path) as broker, Subscriber(broker.start()) as subscriber:
        command = ["sh", "-c", f"exec {serve} --config mien.toml --mqtt {broker.url}"]
        with subprocess.Popen(command, env=shell, stderr=subprocess.PIPE, text=True) as service:
            try:
                url = next(line for line in service.stderr if "live page at" in line).split()[-1]

                def view():
                    return json.load(build_opener(ProxyHandler({})).open(f"{url}view"))

                eventually(lambda: any(f["expression"] for f in view().get("faces", ())))
                eventually(lambda: subscriber.last("mien/desk/enabled") == "ON")
                run(switch_off.replace("mqtt://localhost", broker.url), shell)
                eventually(lambda: subscriber.last("mien/desk/enabled") == "OFF")
                seen = view()
                assert (seen["blank"], seen["events"]) == (
                    "The camera is switched off, for privacy.",
                    [],
                )
                assert "picture" not in seen
            finally:
                service.terminate()
    assert service.returncode == 0


def test_the_settings_for_a_phone_work_only_with_a_token_of_your_own(shell):
    (text,), token = examples("preview.md", "toml"), run(examples("preview.md", "sh")[1], shell)
    file = Path("mien.toml")
    file.write_text(text)
    with pytest.raises(MienError, match=r"preview\.token"):
        Access(settings.load(file).preview)
    file.write_text(text.replace("PASTE IT HERE", token.strip()))
    assert Access(settings.load(file).preview).allows_token(token.strip())
    assert f"127.0.0.1:{settings.PreviewSettings().port}/" in (DOCS / "preview.md").read_text()
