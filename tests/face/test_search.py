import numpy as np
import pytest

from mien.face.detector import Window
from mien.face.search import Search, tile
from tests.support.stage import wall


def looks(frames, counts_at=lambda point: True, fps=30):
    """The windows chosen, by time, once the first sweep of the wall is over."""
    search = Search(wall(), -2, counts_at)
    for index in range(10):
        search.next_window(wall(), index / 10 - 2)
    chosen = {k / fps: search.next_window(frame, k / fps) for k, frame in enumerate(frames)}
    return {t: window for t, window in chosen.items() if window}


def marked(frame, level, corner=np.s_[415:475, 560:620]):
    frame = frame.copy()
    frame[corner] = level
    return frame


@pytest.mark.parametrize("size", [(240, 320), (480, 640), (640, 360), (1080, 1920), (2160, 3840)])
def test_every_face_from_60_px_lies_whole_and_large_enough_in_some_window(size):
    x, y, side, _ = np.array(tile(*size)).T
    rng = np.random.default_rng(0)
    for width in np.geomspace(60, 0.8 * min(size), 500):
        row, column = rng.uniform(width / 2, np.array(size) - width / 2)
        whole = np.maximum(abs(x - column), abs(y - row)) + 0.4 * width <= side / 2
        assert (whole & (width >= 0.149 * side)).any()


def test_noise_and_flicker_in_a_still_room_leave_only_the_patrol():
    rng = np.random.default_rng(0)
    grain = rng.normal(0, 6, (7, 480, 640))
    frames = [(wall() * rng.uniform(0.92, 1.08) + g).clip(0, 255).astype(np.uint8) for g in grain]
    assert len(looks(frames * 50)) == 1  # in twelve seconds


def test_a_change_is_looked_at_only_where_it_is():
    assert list(looks([marked(wall(), 255)] * 20).values()) == [
        Window(320, 240, 640),
        Window(480, 320, 320),
    ]


def test_change_in_an_ignored_zone_is_not_looked_at():
    assert looks([marked(wall(), k % 5 * 60) for k in range(90)], lambda at: at.real < 500) == {}


def test_endless_motion_is_searched_everywhere_at_a_bounded_rate():
    windows = list(looks([wall(seed) for seed in range(3)] * 300).values())  # thirty seconds
    assert 30 <= len(windows) <= 50
    assert {window._replace(roll=0) for window in windows[-20:]} == set(tile(480, 640))
    assert {round(np.degrees(window.roll)) for window in windows} == {0, 90, -90}


def test_a_fan_does_not_delay_the_look_at_something_that_comes_and_stays():
    fan = [marked(wall(), k % 5 * 60) for k in range(5)]
    visited = [marked(frame, 255, np.s_[20:80, 20:80]) for frame in fan]
    found = [
        t for t, window in looks(fan * 90 + visited * 6).items() if window == Window(160, 160, 320)
    ]
    assert 15 <= found[0] <= 15.3


def test_false_alarms_come_out_of_the_allowance():
    search, count = Search(wall(), 0, lambda point: True), 0
    for k in range(900):
        if search.next_window(wall(k % 3), k / 30):
            search.note_false_alarm()
            count += 1
    assert 15 <= count <= 30
