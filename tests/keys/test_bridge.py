"""Messages in and presses out, on a clock that the test moves."""

import json
import math
import random
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from mien import Tuning
from mien.keys import bindings
from mien.keys.bridge import Bridge
from mien.keys.keyboard import Keyboard
from mien.keys.pointer import NECK, Pointer
from mien.publish import controls
from mien.publish.connection import Message
from mien.sensor import FaceState
from tests.support.stand_ins import make_event

START = 1_800_000_000
MIDDLE = (960, 540)


class Desk:
    """It is the desktop, and speaks for the device."""

    def __init__(self, typed, pointer=False, dwell=None):
        self.now, self.skew, self.log, self.sounds, self.sent = 0.0, 0.0, [], [], []
        self.down, self.guarded, self.place, self.head = set(), [], MIDDLE, 0j
        keyboard = Keyboard(self, lambda keys: setattr(self, "guarded", list(keys)))
        steered = Pointer((0, 0, 1920, 1080), dwell=dwell) if pointer else None
        bound = map(bindings.parse, typed.split())
        self.bridge = Bridge("mien/desk", bound, 1.0, self, keyboard, self.sounds.append, steered)
        self.bridge._link = SimpleNamespace(offer=lambda *message: self.sent.append(message))

    def press(self, name):
        assert name in self.guarded
        self.down.add(name)
        self.log.append(f"+{name}")

    def release(self, name):
        self.down.remove(name)
        self.log.append(f"-{name}")

    def click(self, count):
        self.log.append(f"click{count}")

    def move(self, *place):
        self.place = place

    def say(self, name, payload, retained=False):
        data = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
        self.bridge.hear(Message(f"mien/desk/{name}", data, retained), self.now, START + self.now)

    def clock(self, age=0):
        return datetime.fromtimestamp(START + self.now + self.skew - age, UTC).isoformat()

    def event(self, name, phase=None, age=0, retained=False, **fields):
        event = make_event(1, name, phase, time=self.clock(age))
        self.say(event.kind, event.payload() | fields, retained)

    def state(self, *held, retained=False, **fields):
        self.say(
            "state", FaceState(True, held=held, faces=1)._replace(**fields)._asdict(), retained
        )

    def pong(self, age=0, mirrored=False):
        self.say("pong", {"time": self.clock(age), "face": 1, "aspect": 1, "mirrored": mirrored})

    def wait(self, seconds):
        self.now += seconds
        self.bridge.tick(self.now)

    def turn(self, by, seconds, mirror=1, **fields):
        """By so many degrees to the right and down."""
        for _ in range(frames := round(30 * seconds)):
            self.head += by / frames
            shift = 0.2 * NECK * math.radians(1) * self.head
            face = {"face": 1, "x": 0.5 - mirror * shift.real, "y": 0.5 + shift.imag, "width": 0.2}
            face |= {"yaw": -self.head.real, "pitch": -self.head.imag}
            face |= {"left_eye": 0, "right_eye": None} | fields
            self.say("signals", {"t": self.now, "faces": [face]})
            self.wait(1 / 30)


def test_each_kind_of_move_presses_once_with_a_sound():
    desk = Desk("Nod=Space wink_left=ctrl+tab happiness=a pout=click shake=double_click")
    for event in ("nod", "wink_left", "blink", "happiness begin", "happiness apex", "pout begin"):
        desk.event(*event.split())
        desk.wait(0.06)
    for event in ("happiness end", "pout end", "shake"):
        desk.event(*event.split())
    assert " ".join(desk.log) == "+space -space +ctrl +tab -tab -ctrl +a -a +click -click click2"
    assert desk.sounds == ["press"] * 5


@pytest.mark.parametrize("state_first", [True, False])
@pytest.mark.parametrize(
    "ending",
    [
        lambda desk: desk.state(),
        lambda desk: desk.state("tilt_left", present=False),
        lambda desk: desk.event("face_lost"),
        lambda desk: desk.say("status", b"offline"),
        lambda desk: (desk.pong(), desk.wait(2.1)),
    ],
)
def test_a_hold_lasts_until_the_move_the_face_or_the_device_goes(state_first, ending):
    desk = Desk("tilt_left=hold:left")
    for step in [desk.state, desk.event][:: 1 if state_first else -1]:
        step("tilt_left")
        desk.wait(0.1)
    desk.event("face_lost", face=2)
    desk.wait(60)
    assert desk.down == {"left"}
    ending(desk)
    assert (desk.log, desk.guarded) == (["+left", "-left"], [])


def test_a_hold_that_was_over_before_its_event_came_is_a_short_press():
    desk = Desk("tilt_left=hold:left")
    desk.state("tilt_left")
    desk.state()
    desk.event("tilt_left")
    desk.wait(0.31)
    assert desk.log == ["+left", "-left"]


def test_an_episode_holds_until_its_end_however_late_and_a_shared_key_until_both_end():
    desk = Desk("happiness=hold:a pout=hold:a")
    desk.event("happiness", "begin")
    desk.event("pout", "begin")
    desk.wait(9)
    desk.event("pout", "end")
    assert desk.down == {"a"}
    desk.event("happiness", "end", age=30)
    assert not desk.down


def test_a_retained_or_late_message_presses_nothing(caplog):
    desk = Desk("nod=a tilt_left=hold:b")
    desk.state("tilt_left", retained=True)
    desk.event("nod", retained=True)
    desk.event("nod", age=1.1)
    desk.event("tilt_left", age=3)
    assert desk.log == desk.sounds == []
    assert "nod came 1.1 s late" in caplog.text


@pytest.mark.parametrize("skew", [-86400, 3600])
def test_a_wrong_clock_makes_no_event_late_and_hides_no_late_one(skew):
    desk = Desk("nod=a shake=b")
    desk.skew = skew
    desk.pong()
    desk.pong(age=5)
    desk.event("nod", age=0.5)
    desk.event("shake", age=2)
    assert desk.log == ["+a"]


def test_a_bystander_presses_nothing():
    desk = Desk("nod=a shake=b")
    desk.state(faces=2)
    desk.pong()
    desk.event("shake", face=2)
    desk.event("nod", face=1)
    assert desk.log == ["+a"]


def test_a_move_that_cannot_fire_is_told_once(caplog):
    desk = Desk("nodd=a shake=b fear=c long_blink=hold:d pout=e nod=f")
    off = {"switches.shake.enabled": False, "expressions.fear.enabled": False}
    for _ in range(2):
        desk.say("settings", controls.values(Tuning(), ("pout",)) | off, retained=True)
    told = ["no move nodd", "shake is turned off", "fear is turned off", "long_blink can hold"]
    assert all(words in line for words, line in zip(told, caplog.messages, strict=True))


def test_whatever_comes_only_mapped_keys_are_pressed_and_none_stays_down():
    odd = [None, [], {}, "ctrl", math.nan, 1e308, -1, True, [{}], "9999-01-01T00:00:00+23:00"]
    for chance in map(random.Random, range(60)):
        desk = Desk("nod=a tilt_left=hold:shift+b pout=hold:b shake=recentre", pointer=True)
        say = desk.say

        def spoilt(name, payload, retained=False, say=say, chance=chance):
            part = payload["faces"][0] if name == "signals" and chance.random() < 0.7 else payload
            if chance.random() < 0.4:
                part[chance.choice(list(part))] = chance.choice(odd)
            say(name, payload, retained)

        desk.say = spoilt
        for _ in range(60):
            name = chance.choice(["nod", "tilt_left", "pout begin", "pout end", "shake", "blink"])
            desk.event(*name.split())
            chance.choice([desk.pong, desk.state, lambda desk=desk: desk.state("tilt_left")])()
            desk.turn(1, 0.1)
            assert desk.down <= set(desk.guarded) <= {"a", "b", "shift"}
        say("status", b"offline")
        assert not desk.down and desk.log


@pytest.mark.parametrize("mirrored", [False, True])
def test_the_pointer_goes_the_way_of_the_head_and_not_off_the_screen(mirrored):
    desk = Desk("", pointer=True)
    for by, place in ((0, MIDDLE), (10 - 5j, (1600, 220)), (-40 + 30j, (0, 1079))):
        for way in (by, 0):
            desk.pong(mirrored=mirrored)
            desk.turn(way, 0.5, mirror=-1 if mirrored else 1)
        assert desk.place == pytest.approx(place, abs=100)
    assert desk.place == (0, 1079)


def test_wavering_angles_and_a_correction_of_the_tracker_move_nothing():
    desk, chance = Desk("", pointer=True), random.Random(0)
    desk.turn(0, 0.2)
    for frame in range(200):
        noise = {name: chance.gauss(0, 0.7) for name in ("yaw", "pitch")}
        desk.turn(0, 1 / 30, x=0.5 + 0.004 * (frame > 99) + 0.0001 * (frame % 2), **noise)
        assert desk.place == MIDDLE


def test_a_camera_that_keeps_the_face_in_its_middle_steers_by_the_angles():
    desk = Desk("", pointer=True)
    for by in (0, 10, 0):
        desk.turn(by, 1, x=0.5)
    assert desk.place == pytest.approx((1600, 540), abs=15)


def test_a_move_pauses_and_another_recentres():
    desk = Desk("wink_left=pause_pointer nod=recentre", pointer=True, dwell=0.5)
    desk.turn(0, 0.2)
    desk.event("wink_left")
    desk.turn(8, 0.5)
    desk.turn(0, 1)
    assert (desk.place, desk.log) == (MIDDLE, [])
    desk.event("wink_left")
    desk.turn(0, 1)
    assert (desk.place, desk.log) == ((1472, 540), [])
    desk.event("nod")
    desk.turn(-3, 1)
    assert (desk.place, desk.sent) == (MIDDLE, [])
    desk.turn(0, 2)
    assert (desk.place, desk.sent, desk.log) == (MIDDLE, [("mien/desk/rest/set", "")], [])
    assert desk.sounds == ["pause", "resume"] * 2


@pytest.mark.parametrize(
    ("by", "fields", "asleep", "clicks"),
    [
        (5, {}, False, 1),
        (30, {}, False, 0),  # looking away
        (5, {"left_eye": 0.9, "right_eye": 0.9}, False, 0),
        (5, {"yaw": None}, False, 0),
        (5, {}, True, 0),
    ],
)
def test_a_dwell_clicks_once_for_someone_who_is_looking(by, fields, asleep, clicks):
    desk = Desk("", pointer=True, dwell=0.8)
    desk.turn(0, 2)
    desk.state(asleep=asleep)
    desk.turn(by, 0.5)
    desk.turn(0, 4, **fields)
    assert desk.log == ["click1"] * clicks


def test_a_device_that_sends_no_signals_is_told_once(caplog):
    desk = Desk("", pointer=True)
    for _ in range(4):
        desk.state()
        desk.wait(2)
    assert caplog.text.count("signals.rate") == 1


@pytest.mark.parametrize(
    ("typed", "told"),
    [
        ("nod", "no MOVE=KEY"),
        ("nod=spcae", "did you mean space?"),
        ("nod=ctrl+", "'' is no key"),
        ("nod=hold:a", "cannot hold"),
        ("face_lost=a", "no move"),
        ("pout=hold:recentre", "cannot be held"),
    ],
)
def test_a_mistyped_binding_gets_its_cure(typed, told):
    with pytest.raises(ValueError, match=told):
        bindings.parse(typed)
