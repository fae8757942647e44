"""The call for help."""

import json
import time

import pytest

from mien import (
    ArmingSettings,
    CallSettings,
    GestureSettings,
    MienError,
    SwitchSettings,
    Tuning,
    moves,
)
from mien.recognise.switches.board import Switchboard
from tests.support.brokers import Gate, Subscriber, eventually
from tests.support.service import health_with, names, running


def standing_call(subscriber):
    return json.loads(eventually(lambda: subscriber.last("mien/desk/call")))


def test_it_outlasts_an_outage_that_drops_a_nod_and_stands_for_a_late_subscriber(mosquitto):
    sections = {"call": CallSettings("long_blink")}
    with (
        Subscriber(mosquitto.start()) as early,
        Gate(mosquitto) as gate,
        running(gate.url, sections=sections, max_event_age=0.5) as device,
    ):
        device.sensor.coming += ["nod", "long_blink", "nod"]
        eventually(lambda: device.service.publisher.dropped == 4)
        gate.open()
        health_with(early, dropped_events=4)
        (call,) = eventually(early.events)
        with Subscriber(mosquitto) as late:
            wanted = {name: call[name] for name in ("schema", "id", "time", "event_type")}
            assert standing_call(late) == wanted
        assert names(early) == ["long_blink"]


def test_it_stands_only_for_its_wait(listener):
    with running(listener.url, sections={"call": CallSettings("shake", wait=5)}) as device:
        assert standing_call(listener)["time"] is None
        began = time.monotonic()
        device.sensor.coming.append("shake")
        eventually(lambda: standing_call(listener)["time"])
        eventually(lambda: standing_call(listener)["time"] is None)
        assert time.monotonic() - began >= 5


@pytest.mark.parametrize(
    ("guard", "reason"),
    [
        ({"arming": ArmingSettings("brow_raise")}, "not armed"),
        ({"gestures": GestureSettings(only_facing=True)}, "not facing"),
    ],
)
def test_it_needs_no_arming_and_no_facing(guard, reason):
    tuning = Tuning(call=CallSettings("shake"), **guard)
    board = Switchboard(tuning, {}, doubt=lambda *_: "", was_facing=lambda _: False)
    for name in ("shake", "nod"):
        board.pulse(name, 1.0, 0.5, 0.9)
    assert [finding.event_type for finding in board.update(1.0)] == ["shake"]
    assert [miss[:2] for miss in board.misses] == [("nod", reason)]


@pytest.mark.parametrize("name", ["nod", "nodd"])
def test_one_that_cannot_fire_is_a_problem(name):
    tuning = Tuning(call=CallSettings(name), switches={"nod": SwitchSettings(enabled=False)})
    assert "nobody can call" in moves.read_folder(tuning)[1][0]


def test_its_move_cannot_be_forgotten(tmp_path):
    with pytest.raises(MienError, match="calls for help"):
        moves.forget(tmp_path, "pout", Tuning(call=CallSettings("pout")))
