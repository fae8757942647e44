"""The overlay and the plot."""

import math
import shutil
from dataclasses import replace
from pathlib import Path

import cv2
import matplotlib
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mien.events import CLASSES
from mien.face.observation import Pose
from mien.replay import annotation, palette, plot
from mien.replay.event_tables import episodes_of
from mien.replay.timeline import Timeline
from mien.source.clip import Clip
from tests.support.browser import chromium
from tests.support.clips import write_images
from tests.support.scripted import ScriptedSensor, make_face, make_step
from tests.support.stand_ins import make_event

PLAY_TO_THE_END = """async () => {
    const video = document.querySelector("video");
    video.muted = true;
    video.currentTime = 0;
    await video.play();
    await new Promise((done) => (video.onended = done));
    return [video.videoWidth, video.videoHeight, video.duration];
}"""


def share_of(image, colour):
    bgr = np.frombuffer(bytes.fromhex(colour[1:]), np.uint8)[::-1].astype(int)
    return np.mean(np.abs(image - bgr).max(axis=2) < 25)


def annotated(faces, recent=(), shape=(480, 480, 3)):
    step = make_step(faces, shape=shape)
    picture = annotation.blank(step.size)
    annotation.annotate(picture, step, recent)
    return picture


@pytest.mark.filterwarnings("error:.*did not use these options")
def test_a_browser_plays_the_overlay(replay, clip):
    names = ("out.mp4", "out.webm")
    assert [replay(clip, "--overlay", name).status for name in names] == [0, 0]
    with chromium() as browser:
        page = browser.new_page()
        for name in names:
            page.goto(Path(name).resolve().as_uri())
            assert page.evaluate(PLAY_TO_THE_END) == pytest.approx([1174, 480, 0.33], abs=0.04)


def test_the_overlay_keeps_every_frame_and_its_time(replay, clip, tmp_path):
    Path("clip.pts").write_text("\n".join(str(10 * n * n) for n in range(10)))
    upright = write_images(tmp_path / "upright", [30, 30], size=(101, 57))
    for _ in range(2):  # an earlier overlay may be replaced
        assert replay(clip, upright, "--overlay", "out.mp4").status == 0
    with Clip("out.mp4", colour=True) as video:
        frames = list(video)
    expected = [n * n / 100 for n in range(10)] + [0.85, 0.883]
    assert [frame.t for frame in frames] == pytest.approx(expected, abs=0.001)
    levels = [frame.image[460, 420, 1] for frame in frames]
    assert levels == pytest.approx([*range(100, 200, 10), 30, 30], abs=4)
    smiling = [
        share_of(frame.image, palette.CLASS_COLOURS["happiness"]) > 0.002 for frame in frames
    ]
    assert smiling == [False] * 3 + [True] * 7 + [False] * 2


def test_regions_are_drawn_where_they_are_and_covered_ones_stand_out():
    picture = annotated([make_face(400, 160, 384, occluded=("mouth",))], shape=(960, 960, 3))
    blue, _, red = picture[212, 296].astype(int)  # the middle of the mouth, at half size
    assert red > blue + 50
    assert share_of(picture[146:151, 275:315], palette.TRACKED) > 0.1  # the top of the nose


def test_a_hidden_region_shows_its_likeliest_inferred_state():
    state = dict.fromkeys(CLASSES, 0.05) | {"sadness": 0.7}
    plain, inferred = (
        annotated([make_face(400, 160, 384, occluded=("mouth",), inferred=own)], (), (960, 960, 3))
        for own in ({}, {"mouth": state})
    )
    mouth, colour = np.s_[202:222, 276:316], palette.CLASS_COLOURS["sadness"]
    assert share_of(plain[mouth], colour) == 0
    assert share_of(inferred[mouth], colour) > 0.3


def test_taught_moves_and_unknown_angles_are_drawn():
    begin = replace(make_event(1, "happiness", "begin"), kind="taught", event_type="pout")
    events = [replace(begin, t=0.0, episode="a"), replace(begin, t=1.0, episode="a", phase="end")]
    face = make_face(pose=Pose(math.nan, 0.0, 0.0), held=("pout",))
    picture = annotated([face], events)
    assert share_of(picture[annotation.EVENTS_TOP :], palette.KIND_COLOURS["taught"]) > 0
    assert share_of(picture[:, :480], palette.HELD) > 0.001
    timeline = Timeline()
    timeline.add(make_step([face], events=events))
    lanes = plot.draw(timeline).axes[0].get_yticklabels()
    assert [label.get_text() for label in lanes] == ["face", "pout"]


def test_the_plot_keeps_two_faces_apart():
    timeline = Timeline()
    for number, phase in enumerate(("begin", "apex", "end")):
        event = replace(make_event(1, "anger", phase, t=float(number)), face=2)
        faces = [make_face(), make_face(face=2, expression="anger")]
        timeline.add(make_step(faces, number=number, t=float(number), events=[event]))
    with matplotlib.rc_context(plot.STYLE):
        figure = plot.draw(timeline)
    panels = [axes for axes in figure.axes if "Probability" in axes.get_title("left")]
    assert [axes.get_title("left")[:6] for axes in panels] == ["Face 1", "Face 2"]
    assert [axes.lines[0].get_ydata()[0] for axes in panels] == pytest.approx([0.02, 0.88])
    assert len(panels[1].collections) == len(panels[0].collections) + 1, "its episode's shading"


def test_predicates_and_events_are_written_in_their_places():
    def changed_rows(picture):
        return np.flatnonzero((picture != annotated([make_face()])).any(axis=(1, 2)))

    rows = changed_rows(annotated([make_face(predicates={"head": ["rightward", "upward"] * 9})]))
    assert annotation.PREDICATES_TOP < rows.min() < rows.max() < annotation.EVENTS_TOP
    assert changed_rows(annotated([make_face()], [make_event()])).min() > annotation.EVENTS_TOP


@settings(max_examples=25, deadline=None, derandomize=True)
@given(*[st.integers(1, 900)] * 2, *[st.floats(-2000, 2000)] * 2, st.floats(1, 3000))
def test_any_face_on_any_frame_can_be_drawn(height, width, x, y, size):
    picture = annotated([make_face(x, y, size, "anger")], shape=(height, width, 3))
    assert picture.shape[0] == annotation.HEIGHT
    assert picture.shape[1] % 2 == 0


def test_the_plot_lays_clips_end_to_end():
    timeline = Timeline()
    for source in ("a.mp4", "b.mp4"):
        sensor = ScriptedSensor(source=source)
        for number in range(11):
            events = sensor.update(None, number / 10)
            timeline.add(make_step(sensor.faces(), source, number, number / 10, events))
        timeline.end_clip(sensor.finish())
    (seat,) = timeline.seats()
    moments = [(e.start, e.apex, e.end) for e in episodes_of(seat.events())]
    assert moments == [(0.3, 0.5, 1.0), (1.3, 1.5, 2.0)]
    events, probabilities, *curves = plot.draw(timeline).axes
    lanes = [label.get_text() for label in events.get_yticklabels()]
    assert lanes == ["face", "happiness", "nod", "chin covered"]
    (happiness,) = (line for line in probabilities.lines if line.get_label() == "happiness")
    assert happiness.get_ydata()[[0, 2, 10, 11]] == pytest.approx(
        [0.02, 0.88, np.nan, 0.02], nan_ok=True
    )
    assert [len(axes.lines) for axes in curves] == [3, 4, 6, 6, 6]


def test_the_plot_is_written_whatever_the_clip_is_called(replay, clip, recwarn):
    odd = shutil.copytree(clip, r"$\oops$ <b> 笑顔")
    assert replay(odd, "--plot", "out.png").status == 0
    assert share_of(cv2.imread("out.png"), palette.CLASS_COLOURS["happiness"]) > 0.005
    assert not recwarn


def test_a_single_frame_without_a_face_can_be_plotted(replay, clip, tmp_path):
    assert replay(write_images(tmp_path / "one", [0]), "--plot", "out.svg").status == 0
    assert "<svg" in Path("out.svg").read_text()
