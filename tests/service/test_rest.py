"""A fixed rest, with the real sensor on a rendered head."""

import itertools
import json
import math
from functools import cache
from types import SimpleNamespace

import cv2
import pytest

from mien import GestureSettings, Sensor, Tuning
from mien.face.observation import Pose
from mien.service.rest import FILE, MAX_SOURCES, RestKeeper
from mien.settings import Settings, SignalSettings
from mien.validation import build
from tests.support.brokers import Subscriber, eventually
from tests.support.disk import room_for
from tests.support.service import running
from tests.support.stage import portrait
from tests.support.stand_ins import Socket
from tools.render.puppet import Posture, Puppet

FIXED = GestureSettings(rest="fixed")
REST = (4.0, -3.0, 2.0, math.log(100))


@cache
def head(roll, step):
    picture, points = portrait("man")
    puppet = Puppet(points, 100)
    puppet.dress(picture)
    return puppet.draw(Posture(yaw=step, roll=roll, x=step / 50), Pose(0, 0, 0))


class Sitter(Socket):
    def __init__(self, roll, scale=1):
        super().__init__()
        self.roll, steps, ticks = roll, itertools.cycle((0, 1, 2, 1)), itertools.count()
        self.picture = lambda: cv2.resize(head(self.roll, next(steps)), None, fx=scale, fy=scale)
        self.clock = lambda: next(ticks) / 30


def test_it_is_set_over_mqtt_and_outlives_a_restart_but_no_old_message_sets_it(mosquitto, tmp_path):
    def sitting(sitter):
        sections = {"gestures": FIXED, "signals": SignalSettings(10)}
        return running(
            mosquitto.url, sitter, sections=sections, sensor=Sensor(Tuning(gestures=FIXED))
        )

    def roll_is(degrees):
        user.messages.clear()
        eventually(lambda: len(user.texts("mien/desk/signals")) > 20)
        (face,) = user.last("mien/desk/signals")["faces"]
        return face["roll"] == pytest.approx(degrees, abs=3)

    with Subscriber(mosquitto.start()) as user:
        with sitting(sitter := Sitter(0)):
            eventually((tmp_path / "state" / FILE).exists)
            sitter.roll = 7
            eventually(lambda: roll_is(7))
            user.publish("mien/desk/rest/set", "")
            eventually(lambda: roll_is(0))
        user.publish("mien/desk/rest/set", "sent while it was away", retain=True)
        with sitting(Sitter(-12, scale=1.5)):
            eventually(lambda: user.last("mien/desk/state").get("held") == ["tilt_right"])
            assert roll_is(-19)


def restored(folder, width=640, source="pi", then=None, **sections):
    sensor = SimpleNamespace(fixed_rest=None)
    keeper = RestKeeper(folder, source, sensor)
    keeper.restore(build(Settings, sections), width)
    found, sensor.fixed_rest = sensor.fixed_rest, then or sensor.fixed_rest
    keeper.keep()
    return found


@pytest.mark.parametrize(
    ("crop", "width", "face"),
    [((0, 0, 1, 1), 1280, 200), ((0.25, 0, 0.75, 1), 320, 100), ((0, 0, 0.5, 0.5), 640, 200)],
)
def test_it_fits_any_crop_and_size_of_picture(tmp_path, crop, width, face):
    restored(tmp_path, then=REST)
    wanted = (*REST[:3], math.log(face))
    assert restored(tmp_path, width, camera={"crop": crop}) == pytest.approx(wanted, abs=0.001)


@pytest.mark.parametrize("change", [{"camera": {"rotation": 90}}, {"face": {"mirrored": True}}])
def test_a_turned_or_mirrored_picture_forgets_it(tmp_path, change):
    restored(tmp_path, then=REST)
    assert restored(tmp_path, **change) is restored(tmp_path) is None


def test_each_of_the_last_sources_has_its_own(tmp_path):
    for number in range(MAX_SOURCES + 1):
        assert restored(tmp_path, source=f"{number}.mp4", then=(number, 0, 0, 4)) is None
    assert restored(tmp_path, source="0.mp4") is None
    assert restored(tmp_path, source="1.mp4")[0] == 1


def test_setting_it_while_the_camera_is_off_forgets_it(tmp_path):
    restored(tmp_path, then=REST)
    RestKeeper(tmp_path, "pi", SimpleNamespace(set_rest=lambda: None)).set()
    assert restored(tmp_path) is None


@pytest.mark.parametrize("damage", [{"width": 0}, {"yaw": math.nan}, {"roll": "3"}, {"yaw": None}])
def test_a_damaged_file_is_told_and_stops_nothing(tmp_path, damage):
    restored(tmp_path, then=REST)
    stored = json.loads((tmp_path / FILE).read_text())
    stored["rests"]["pi"] |= damage
    (tmp_path / FILE).write_text(json.dumps(stored))
    assert "cannot be read" in RestKeeper(tmp_path, "pi", None).problem
    assert restored(tmp_path) is None


def test_a_full_disk_is_told(tmp_path):
    keeper = RestKeeper(tmp_path, "pi", sensor := SimpleNamespace())
    keeper.restore(Settings(), 640)
    sensor.fixed_rest = REST
    with room_for(10):
        keeper.keep()
    assert "will not outlive a restart" in keeper.problem
