import json
import shutil
import tempfile
from pathlib import Path

import hypothesis
import pytest
from hypothesis import strategies as st

from mien.errors import MienError
from mien.service.live_settings import FILE, LiveSettings
from mien.settings import Settings
from mien.tuning import ExpressionSettings, GestureSettings, TaughtSettings, switch_key
from mien.validation import build
from tests.support.brokers import Subscriber, eventually
from tests.support.disk import room_for
from tests.support.service import health_with, running

SET = "mien/desk/settings/set"


def controls(subscriber):
    return json.loads(subscriber.last("mien/desk/settings") or "{}")


def test_changes_outlive_a_restart_until_undone_or_reset(tmp_path):
    base, calls = Settings(), []
    live = LiveSettings(base, tmp_path, lambda: calls.append(live.current))
    live.change({"switches.nod.cooldown": 2, "camera.rotation": 90})
    live.change({"face.ignore_zones": [[0, 0, 0.5, 1]], "taught.moves.pucker.hold": 1})
    assert calls[-1] is live.current
    assert (live.current.switch("nod").cooldown, live.current.switch("pucker").hold) == (2, 1)
    assert LiveSettings(base, tmp_path).current == live.current
    live.change({"camera.rotation": None})
    assert LiveSettings(base, tmp_path).current.camera == base.camera
    live.reset()
    assert LiveSettings(base, tmp_path).current == live.current == base


@pytest.mark.parametrize(
    ("key", "value", "told"),
    [
        ("switches.nod.cooldown", -1, "must be from 0 to 3600"),
        ("switches.nod.cooldown", float("nan"), "must be from"),
        ("face.only_zones", [[1, 0, 0, 1]], "face.only_zones must"),
        *(
            (key, "x", "cannot be changed")
            for key in (
                *("camera.source", "camera.password", "mqtt.url", "device", "preview.host"),
                *("taught.folder", "expressions.model", "face.asset_folder", "camera"),
                *("gestures.held", "switches.nodd.enabled", "expressions.fear.enabled"),
            )
        ),
    ],
)
def test_a_bad_change_changes_nothing(tmp_path, key, value, told):
    live = LiveSettings(Settings(), tmp_path)
    with pytest.raises(MienError, match=told):
        live.change({"arming.seconds": 9, key: value})
    assert live.current == LiveSettings(Settings(), tmp_path).current == Settings()


def test_a_later_edit_of_the_file_wins(tmp_path):
    LiveSettings(Settings(), tmp_path).change({"gestures.nod_repeats": 2, "arming.seconds": 9})
    current = LiveSettings(Settings(gestures=GestureSettings(nod_repeats=3)), tmp_path).current
    assert (current.gestures.nod_repeats, current.arming.seconds) == (3, 9)


SECTIONS = st.none() | st.fixed_dictionaries(
    {}, optional={"threshold": st.sampled_from([0.5, 0.7]), "cooldown": st.just(2)}
)


@hypothesis.settings(derandomize=True, deadline=None, max_examples=40)
@hypothesis.given(SECTIONS, SECTIONS, st.sampled_from(["tilt_left", "pout"]))
def test_a_change_gives_way_only_to_another_value_of_its_own_key(before, after, name):
    def file(section):
        table = {} if section is None else {name: section}
        return build(
            Settings, {"taught": {"moves": table}} if name == "pout" else {"switches": table}
        )

    with tempfile.TemporaryDirectory() as folder:
        LiveSettings(file(before), Path(folder)).change({f"{switch_key(name)}.threshold": 0.2})
        now = LiveSettings(file(after), Path(folder)).current.switch(name).threshold
    was, written = (file(each).switch(name).threshold for each in (before, after))
    assert now == (0.2 if was == written else written)


def test_what_0_2_0_stored_outlives_a_new_section_in_the_file(tmp_path):
    shutil.copy(Path(__file__).parents[1] / "released/0.2.0" / FILE, tmp_path)
    live = LiveSettings(build(Settings, {"switches": {"tilt_left": {"cooldown": 1}}}), tmp_path)
    assert (live.problems, live.current.switch("tilt_left").threshold) == ([], 0.25)
    assert live.changes.keys() == json.loads((tmp_path / FILE).read_text())["changes"].keys()


def test_a_choice_made_under_0_2_0_outlives_the_change_of_its_default(tmp_path):
    key = "actions.long_blink_on_reopening"
    (tmp_path / FILE).write_text(json.dumps({"changes": {key: {"file": False, "value": False}}}))
    assert LiveSettings(Settings(), tmp_path).changes == {key: False}


@pytest.fixture
def stored(tmp_path):
    changes = {"arming.gesture": "nod", "switches.wink_left.hold": 1.0}
    LiveSettings(Settings(), tmp_path).change(changes)
    return (tmp_path / FILE).read_text()


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[: text.index("wink_left") + 20],
        lambda text: text.replace('"value": 1.0', '"value": 1.0,'),
        lambda text: text.replace("1.0", "99"),
        lambda text: text.replace("wink_left", "wink"),
        lambda text: text.replace('"value": 1.0', '"valeu": 1.0'),
        lambda text: text.replace('"changes"', '"change"'),
        lambda text: text + "\0" * 99,
    ],
)
def test_a_damaged_file_keeps_its_arming_is_told_and_is_never_lost(tmp_path, stored, damage):
    (tmp_path / FILE).write_text(damaged := damage(stored))
    live = LiveSettings(Settings(), tmp_path)
    assert live.current.arming.gesture == "nod"
    assert FILE in live.problems[0]
    live.change({"arming.seconds": 9})
    again = LiveSettings(Settings(), tmp_path)
    assert (again.current.arming.gesture, again.current.arming.seconds) == ("nod", 9)
    (kept,) = tmp_path.glob("*damaged*")
    assert kept.read_text() == damaged
    assert again.problems == live.problems and str(kept) in again.problems[0]
    kept.unlink()
    assert live.problems == []


@pytest.mark.parametrize("content", ["", "[]", '{"changes": 1}', '{"changes": {"a": {}}}', "\xff"])
def test_a_file_with_nothing_to_save_is_told(tmp_path, content):
    (tmp_path / FILE).write_text(content, "latin-1")
    live = LiveSettings(Settings(), tmp_path)
    assert live.current == Settings() and "correct or delete it" in live.problems[0]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_people_type_and_save_it(tmp_path, encoding):
    typed = '{"changes": {"arming.gesture": "nod", "arming.seconds": {"value": 9}}}'
    (tmp_path / FILE).write_text(typed, encoding)
    live = LiveSettings(Settings(), tmp_path)
    assert (live.changes, live.problems) == ({"arming.gesture": "nod", "arming.seconds": 9}, [])


def test_a_later_format_is_left_as_it_is(tmp_path, stored):
    (tmp_path / FILE).write_text(later := stored.replace('"format": 1', '"format": 2'))
    live = LiveSettings(Settings(), tmp_path)
    live.change({"arming.seconds": 9})
    assert (live.current.arming.gesture, live.current.arming.seconds) == ("nod", 9)
    assert "newer mien" in live.problems[0]
    assert (tmp_path / FILE).read_text() == later


def test_a_full_disk_keeps_the_good_file_and_the_change_counts_and_says_so(tmp_path, stored):
    live = LiveSettings(Settings(), tmp_path)
    with room_for(len(stored) // 2):
        live.change({"arming.seconds": 9})
    assert live.current.arming.seconds == 9
    assert "will not outlive a restart" in live.problems[0]
    assert [file.read_text() for file in tmp_path.iterdir()] == [stored]
    live.change({"arming.seconds": 9})
    assert live.problems == [] and LiveSettings(Settings(), tmp_path).current == live.current


def test_what_is_wrong_with_stored_settings_or_the_arming_move_is_in_health(listener, tmp_path):
    (taught := tmp_path / "state/taught").mkdir(parents=True)
    (taught / "pout.json").write_text("{")
    (taught.parent / FILE).write_text('{"changes": {"arming.gesture": "pout", "swi')

    def told(words):
        return any(words in each for each in listener.last("mien/desk/health").get("problems", []))

    with running(listener.url, sections={"taught": TaughtSettings(taught)}):
        eventually(lambda: told("is damaged") and told("pout, which cannot be used, so no switch"))
        (taught / "pout.json").unlink()
        eventually(lambda: told("pout, which is no gesture, action or taught move"))


def test_a_refusal_reaches_the_sender(mosquitto):
    with Subscriber(mosquitto.start()) as user, running(mosquitto.url):
        eventually(lambda: controls(user))
        user.publish(SET, '{"arming.seconds": 0}')
        refusal = json.loads(eventually(lambda: user.last("mien/desk/settings/refused")))
        assert refusal["reason"].startswith("arming.seconds must be from 0.5 to 600")
        health_with(user, problems=[f"settings/set was refused: {refusal['reason']}"])
        user.publish(SET, '{"arming.seconds": 1}')
        health_with(user, problems=[])


def test_a_change_sent_while_it_is_stopped_is_made(mosquitto):
    with Subscriber(mosquitto.start()) as user:
        with running(mosquitto.url):
            eventually(lambda: controls(user))
        user.publish(SET, '{"arming.seconds": 9}')
        with running(mosquitto.url):
            eventually(lambda: controls(user)["arming.seconds"] == 9)


def test_over_mqtt(mosquitto, caplog):
    sections = {"expressions": ExpressionSettings(disabled=("anger",))}
    wanted = {"expressions.fear.enabled": False, "switches.wink_left.hold": 1.5}
    with Subscriber(mosquitto.start()) as user:
        user.publish(SET, '{"arming.seconds": 9}', retain=True)
        with running(mosquitto.url, sections=sections) as device:
            usual = eventually(lambda: controls(user))
            device.service.settings.change({"camera.rotation": 90})
            eventually(lambda: device.sensor.times and device.sensor.shape == (64, 48))
            bad = ['{"camera.source": "usb"}', '{"signals.rate": 30}', '{"arming.gesture": "x"}']
            bad += ['{"arming.seconds": 0}', '{"expressions.fear.enabled": 1}', "[", "[]", b"\xff"]
            for payload in (*bad, json.dumps(wanted)):
                user.publish(SET, payload)
            eventually(lambda: controls(user) == usual | wanted)
            assert caplog.text.count("refused a change") == len(bad)
            assert device.sensor.tuning.expressions.disabled == ("anger", "fear")
        with running(mosquitto.url, sections=sections) as device:
            eventually(lambda: device.sensor.times)
            assert device.sensor.tuning.switch("wink_left").hold == 1.5
            user.publish(SET, "RESET")
            eventually(lambda: controls(user) == usual)
            assert device.sensor.shape == (64, 48)  # not Home Assistant's to reset
    assert usual["arming.seconds"] == 5


def test_a_move_taught_beside_the_service_reaches_home_assistant(listener, tmp_path):
    with running(listener.url, sections={"taught": TaughtSettings(tmp_path / "taught")}) as device:
        eventually(lambda: controls(listener))
        device.sensor.moves = ("pucker",)
        (tmp_path / "taught").mkdir()
        eventually(lambda: "taught.moves.pucker.hold" in controls(listener))
        eventually(lambda: "pucker" in listener.last("homeassistant/device/mien_desk/config"))
    assert device.sensor.tuning
