import numpy as np
import pytest

from mien.errors import MienError
from mien.recognise.switches.board import Switchboard
from mien.tuning import (
    ActionSettings,
    ArmingSettings,
    SwitchSettings,
    TaughtSettings,
    Tuning,
)


class Bench:
    """Holds levels for so many seconds, and gives what is reported meanwhile."""

    def __init__(self, fps=30, **sections):
        self.board, self._fps, self._t = Switchboard(Tuning(**sections), ["puff"]), fps, 0.0
        self.board.update(0.0)

    def hold(self, seconds, **levels):
        findings = []
        for _ in range(round(seconds * self._fps)):
            self._t += 1 / self._fps
            for name, level in levels.items():
                self.board.set(name, level)
            findings += self.board.update(self._t)
        return [" ".join(filter(None, (found.event_type, found.phase))) for found in findings]

    def press(self, name, seconds=1.0):
        return self.hold(seconds, **{name: 0.8}) + self.hold(0.2, **{name: 0.0})

    def nod(self):
        self.board.pulse("nod", 0.9, self._t)
        return self.hold(0.1)


@pytest.mark.parametrize("fps", [15, 30])
def test_a_switch_fires_once_after_its_hold_and_is_held_until_most_of_the_way_back(fps):
    bench = Bench(fps, switches={"tilt_left": SwitchSettings(threshold=0.3, hold=1.0)})
    assert bench.hold(3, tilt_left=0.29) == bench.hold(0.9, tilt_left=0.31) == []
    assert bench.hold(0.2, tilt_left=0.28) == ["tilt_left"]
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
    bench = Bench(actions=ActionSettings(long_blink_on_reopening=True))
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
