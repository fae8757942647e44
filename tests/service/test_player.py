from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from mien.errors import MienError
from mien.service import player
from mien.service.feed import Feed
from mien.service.player import ClipPlayer


@pytest.fixture
def clock(monkeypatch):
    def sleep(seconds):
        fake.now += seconds

    fake = SimpleNamespace(now=0.0, monotonic=lambda: fake.now, sleep=sleep)
    monkeypatch.setattr(player, "time", fake)
    return fake


@pytest.fixture
def clip(tmp_path):
    """One second at 30 fps; each frame is filled with its number."""
    (tmp_path / "clip").mkdir()
    for number in range(30):
        image = np.full((64, 64), number, np.uint8)
        cv2.imwrite(str(tmp_path / "clip" / f"{number:02}.png"), image)
    return str(tmp_path / "clip")


def test_a_clip_plays_at_its_own_speed_and_ends(clip, clock):
    with ClipPlayer(clip) as camera:
        for number in range(30):
            assert camera.read().image[0, 0] == number
            assert clock.now == pytest.approx(number / 30, abs=1e-3)
        with pytest.raises(EOFError):
            camera.read()


def test_a_feed_leaves_out_the_frames_within_a_pause_and_counts_them(clip, clock):
    feed = Feed(lambda: ClipPlayer(clip), is_clip=True)
    shown = [(feed.read(pause).image[0, 0], feed.spared) for pause in (0.045, 0.045, 0, 0.09)]
    assert shown == [(0, 0), (2, 1), (3, 0), (6, 2)] and feed.dropped == 0


def test_a_slow_reader_skips_frames_rather_than_lag(clip, clock):
    with ClipPlayer(clip) as camera:
        for _ in range(8):
            frame = camera.read()
            assert clock.now - frame.t <= player.MAX_LAG
            clock.sleep(0.11)
        assert camera.dropped == frame.image[0, 0] - 7 > 0


def test_a_long_still_stretch_does_not_starve_the_loop(clip, clock):
    with open(f"{clip}.pts", "w") as stamps:
        stamps.write("0\n3500\n")
    with ClipPlayer(clip) as camera:
        shown = [(frame.image[0, 0], frame.t) for frame in (camera.read() for _ in range(5))]
    assert shown == [(0, 0), (0, 1), (0, 2), (0, 3), (1, 3.5)]


@pytest.mark.parametrize("repeat", [False, True])
def test_a_feed_ends_with_its_clip_or_repeats_it_on_a_rising_clock(clip, clock, repeat):
    feed = Feed(lambda: ClipPlayer(clip), is_clip=True, repeat=repeat)
    frames = [feed.read() for _ in range(31)]
    assert frames[-1] is None
    assert feed.ended is not repeat
    if repeat:
        assert feed.read().t > frames[-2].t
        feed.release()


def test_a_bad_clip_is_an_error_and_is_not_retried(tmp_path):
    (tmp_path / "empty.mp4").touch()
    with pytest.raises(MienError, match=r"empty\.mp4"):
        Feed(lambda: ClipPlayer(str(tmp_path / "empty.mp4")), is_clip=True).read()
