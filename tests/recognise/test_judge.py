"""The shipped judge of commands, on the questions that scripted moves put to it."""

import numpy as np
import pytest

from mien.package import runtime
from mien.recognise.switches.judge import CHANNELS, JUDGED
from tests.support.timelines import AT_REST, moving_head, timed_findings
from tools.render.moves import along, glide, still
from tools.training.judge_examples import UNREST, Listener

GRAPH = runtime.open_graph(runtime.model_file(None, runtime.JUDGE))


def first_window(path, **head):
    timed_findings(moving_head(path, 30, **head), listener := Listener(reopens=False))
    _, _, window = listener.heard[0]
    return window


def wink(side="left"):
    def levels(t):
        shut, narrowed = (np.interp(t, [2, 2.1, 2.4, 2.5], [0.15, x, x, 0.15]) for x in (0.8, 0.3))
        lids = (shut, narrowed) if side == "left" else (narrowed, shut)
        return AT_REST._make((*lids, *AT_REST[2:]))

    return first_window(still(2).path, levels=levels)


def nod():
    return first_window(along(pitch=glide([0, 0, -11, 0], [1, 0.25, 0.25])))


def log_odds(name, window):
    return GRAPH.run(None, {"window": window})[0][JUDGED.index(name)]


@pytest.mark.parametrize(
    ("name", "move", "channel", "restless"),
    [("wink_left", wink, "usual_lead", 1.0), ("nod", nod, "usual_head", 20.0)],
)
def test_a_command_counts_no_less_after_long_calm_than_after_unrest(name, move, channel, restless):
    calm, after_unrest = move(), move()
    calm[CHANNELS.index(channel)], after_unrest[CHANNELS.index(channel)] = restless / 20, restless
    assert log_odds(name, calm) > max(log_odds(name, after_unrest), 0)


def test_a_move_is_no_part_of_the_unrest_that_it_is_judged_against():
    wide = along(yaw=glide([0, 0, 25, -25, 0], [1, 0.3, 0.5, 0.3]))
    assert first_window(wide)[UNREST].max() < 1
    assert wink()[UNREST].max() < 0.01
    fidgets = along(roll=glide([0, *[4, -4] * 8, 0], [0.3] * 17))
    assert first_window(np.vstack([fidgets, wide]))[CHANNELS.index("usual_head"), 0] > 10


def test_both_eyes_are_judged_alike():
    left, right = (log_odds(f"wink_{side}", wink(side)) for side in ("left", "right"))
    assert left == pytest.approx(right, abs=1e-3)
