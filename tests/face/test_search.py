import numpy as np
import pytest

from mien.face.search import Search, tile
from tests.support.stage import wall


def looks(frames, fps=30):
    """The windows chosen, once the first sweep of the wall is over."""
    search = Search(wall(), -1)
    for index in range(10):
        search.next_window(wall(), index / 10 - 1, 1)
    chosen = [search.next_window(frame, index / fps, 1) for index, frame in enumerate(frames)]
    return [window for window in chosen if window]


@pytest.mark.parametrize("size", [(240, 320), (480, 640), (640, 360), (1080, 1920), (2160, 3840)])
def test_every_face_from_60_px_lies_whole_and_large_enough_in_some_window(size):
    x, y, side = np.array(tile(*size)).T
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
    changed = wall().copy()
    changed[415:475, 560:620] = 255
    assert [(w.x, w.y, w.side) for w in looks([changed] * 20)] == [(320, 240, 640), (480, 320, 320)]


def test_endless_motion_is_searched_everywhere_at_a_bounded_rate():
    windows = looks([wall(seed) for seed in range(3)] * 200)  # twenty seconds
    assert 200 <= len(windows) <= 245
    assert set(windows[-20:]) == set(tile(480, 640))
