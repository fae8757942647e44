import numpy as np
import pytest

from mien.errors import MienError
from mien.recognise.switches.board import Switchboard
from mien.tuning import (
    ActionSettings,
    ArmingSettings,
    GestureSettings,
    SwitchSettings,
    TaughtSettings,
    Tuning,
)


class Bench:
    """Holds levels for so many seconds, and gives what is reported meanwhile."""

    def __init__(self, fps=30, **sections):
        self.doubt, self.is_facing, self._fps, self._t = "", True, fps, 0.0
        tuning = Tuning(**sections)
        self.board = Switchboard(tuning, {}, lambda *_: self.doubt, lambda _: self.is_facing)
        self.board.retune(tuning, ["puff"])

    @property
    def misses(self):
        return [(name, reason) for name, reason, _ in self.board.misses]

    def hold(self, seconds, **levels):
        findings = []
        for _ in range(round(seconds * self._fps)):
            self._t += 1 / self._fps
            for name, level in levels.items():
                self.board.set(name, self._t, level)
            findings += self.board.update(self._t)
        return [" ".join(filter(None, (found.event_type, found.phase))) for found in findings]

    def press(self, name, seconds=1.0):
        return self.hold(seconds, **{name: 0.8}) + self.hold(0.2, **{name: 0.0})

    def nod(self):
        self.board.pulse("nod", self._t, self._t - 0.5, 0.9)
        return self.hold(0.1)


@pytest.mark.parametrize("fps", [15, 30])
def test_a_switch_fires_once_after_its_hold_and_is_held_until_most_of_the_way_back(fps):
    bench = Bench(fps, switches={"tilt_left": SwitchSettings(threshold=0.3, hold=1.0)})
    assert bench.hold(3, tilt_left=0.29) == bench.hold(0.9, tilt_left=0.31) == []
    assert bench.hold(0.2, tilt_left=0.28) == bench.hold(0.9, tilt_left=0.31) == []  # from 0 again
    assert bench.hold(0.2, tilt_left=0.31) == ["tilt_left"]
    assert bench.hold(3, tilt_left=0.2) == bench.hold(3, tilt_left=0.9) == []
    assert bench.board.held == ("tilt_left",)
    assert bench.board.meters()["tilt_left"] == (0.9, 0.3, True)
    bench.hold(0.1, tilt_left=0.1)
    assert bench.board.held == ()


def test_a_switchs_own_hold_comes_before_its_sections():
    tuning = Tuning(
        actions=ActionSettings(wink_hold=2), switches={"wink_left": SwitchSettings(hold=0)}
    )
    assert [tuning.switch(name).hold for name in ("wink_left", "wink_right")] == [0, 2]


@pytest.mark.parametrize(
    ("switches", "cause"),
    [({"wink": SwitchSettings()}, "wink_left"), ({"nod": SwitchSettings(hold=1)}, "nod_repeats")],
)
def test_a_setting_that_would_do_nothing_is_refused(switches, cause):
    with pytest.raises(MienError, match=cause):
        Tuning(switches=switches)


def test_a_switch_that_is_off_shows_its_level_and_nothing_else():
    off = SwitchSettings(enabled=False)
    bench = Bench(
        switches={"nod": off, "mouth_open": off}, taught=TaughtSettings(moves={"puff": off})
    )
    assert bench.hold(2, mouth_open=0.8, puff=0.8) == bench.nod() == []
    assert bench.board.meters()["mouth_open"] == (0.8, 0.5, False)


def test_a_try_in_the_cooldown_never_fires_late():
    bench = Bench(switches={"brow_raise": SwitchSettings(cooldown=3)})
    assert bench.press("brow_raise") == ["brow_raise"]
    assert bench.press("brow_raise", 5) == []
    assert bench.press("brow_raise") == ["brow_raise"]


def test_commands_count_only_just_after_the_arming_gesture_and_a_hold_outlasts_it():
    bench = Bench(arming=ArmingSettings("long_blink", seconds=3))
    assert bench.press("puff") == bench.nod() == []
    assert bench.press("long_blink") + bench.nod() == ["long_blink", "nod"]
    assert bench.hold(6, puff=0.8) == ["puff begin"]
    assert bench.hold(0.1, puff=0.0) + bench.nod() == ["puff end"]


def test_a_long_blink_on_reopening_is_not_sleep_or_a_hand():
    bench = Bench()
    assert bench.hold(2, long_blink=0.8) == []
    assert bench.board.held == ()
    assert bench.hold(0.1, long_blink=0.0) == ["long_blink"]
    assert bench.press("long_blink", 0.4) == bench.press("long_blink", 4) == []
    assert bench.hold(1, long_blink=0.8) + bench.hold(1, long_blink=None) == []
    assert bench.hold(1, long_blink=0.0) == []


def test_a_hidden_switch_is_soon_let_go_and_does_not_fire_again_when_it_shows():
    bench = Bench()
    assert bench.hold(1, puff=0.8) + bench.hold(0.3, puff=None) == ["puff begin"]
    assert bench.hold(0.4, puff=None) == ["puff end"]
    assert bench.hold(2, puff=0.8) == []


def test_new_settings_keep_a_hold_unless_they_turn_it_off():
    bench = Bench()
    bench.hold(1, puff=0.8, mouth_open=0.8)
    bench.board.retune(Tuning(switches={"mouth_open": SwitchSettings(enabled=False)}), ["puff"])
    assert (bench.hold(1), bench.board.held) == ([], ("puff",))
    bench.board.retune(Tuning())
    assert (bench.hold(1), bench.board.held) == (["puff end"], ())


@pytest.mark.parametrize("seed", range(5))
def test_every_begin_has_one_end_whatever_happens(seed):
    rng, bench, phases = np.random.default_rng(seed), Bench(), []
    for _ in range(200):
        phases += bench.hold(rng.uniform(0.05, 0.8), puff=rng.choice([None, 0.0, 0.4, 0.9]))
        if rng.random() < 0.1:
            own = SwitchSettings(rng.random() < 0.7, cooldown=rng.uniform(0, 2))
            bench.board.retune(Tuning(taught=TaughtSettings(moves={"puff": own})), ["puff"])
    phases += [f"puff {finding.phase}" for finding in bench.board.release()]
    assert phases == ["puff begin", "puff end"] * max(len(phases) // 2, 1)


def test_a_hold_is_a_deadline_that_needs_no_further_level():
    bench = Bench()
    bench.hold(1 / 30, tilt_left=0.8)
    assert bench.board.deadline == pytest.approx(0.6 + 1 / 30)
    assert bench.hold(0.55) + bench.hold(0.1) == ["tilt_left"]
    assert bench.board.deadline == np.inf


def test_a_long_blink_can_fire_while_the_eyes_are_still_shut():
    bench = Bench(actions=ActionSettings(long_blink_on_reopening=False))
    assert (bench.hold(1, long_blink=0.8), bench.board.held) == (["long_blink"], ("long_blink",))


def test_a_move_in_doubt_is_judged_again_for_as_long_as_it_is_held():
    bench = Bench()
    bench.doubt = "in talk"
    assert bench.hold(1, brow_raise=0.8) == []
    bench.doubt = ""
    assert bench.press("brow_raise", 0.1) == ["brow_raise"]
    assert bench.misses == []


def test_a_long_blink_is_judged_again_as_the_eyes_open():
    bench = Bench()
    bench.hold(1, long_blink=0.8)
    bench.doubt = "in talk"
    assert bench.hold(0.1, long_blink=0.0) == []
    assert bench.misses == [("long_blink", "in talk")]


@pytest.mark.parametrize(
    ("reason", "sections", "name", "script"),
    [
        ("too small", {}, "tilt_left", [(1, 0.4)]),
        ("too short", {}, "tilt_left", [(0.4, 0.8)]),
        ("too long", {}, "long_blink", [(5, 0.8)]),
        ("covered", {}, "mouth_open", [(0.3, 0.8), (0.2, None)]),
        ("not armed", {"arming": ArmingSettings("nod")}, "puff", [(1, 0.8)]),
        (
            "cooling down",
            {"switches": {"tilt_left": SwitchSettings(cooldown=9)}},
            "tilt_left",
            [(1, 0.8), (1, 0.0), (1, 0.8)],
        ),
    ],
)
def test_a_try_that_comes_near_is_one_miss_with_its_reason(reason, sections, name, script):
    bench = Bench(**sections)
    for seconds, level in [*script, (1, 0.0)]:
        bench.hold(seconds, **{name: level})
    assert bench.misses == [(name, reason)]


def test_a_blink_and_a_small_stir_are_no_misses_and_nor_is_a_switch_that_is_off():
    bench = Bench(switches={"tilt_right": SwitchSettings(enabled=False)})
    bench.press("long_blink", 0.2)
    bench.hold(2, tilt_left=0.3, tilt_right=0.4)
    bench.hold(1, tilt_left=0.0, tilt_right=0.0)
    assert bench.misses == []


def test_only_facing_leaves_postures_alone():
    bench = Bench(gestures=GestureSettings(only_facing=True))
    bench.is_facing = False
    assert bench.nod() + bench.press("puff") + bench.press("turn_left") == ["turn_left"]
    assert bench.misses == [("nod", "not facing"), ("puff", "not facing")]
