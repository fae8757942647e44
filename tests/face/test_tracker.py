import doctest
import threading
import tracemalloc

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mien.face.tracker
from mien.face._tracker import Core
from mien.face.geometry import CENTRE, FACE_WIDTH, REGION_BOXES, REGIONS, face_width, transform
from mien.face.tracker import LAYOUT, RESULTS, Tracker
from tests.support import float_tracker
from tools.benchmark import known_motion as known
from tools.benchmark.known_motion import AFFINE, INNER_FACE, PLANAR, Face, rms, tracked

STILL = np.zeros(9)
EVERYTHING = 2 ** len(REGIONS) - 1


@pytest.fixture
def face():
    return known.sample_faces()[0]


@pytest.fixture
def rng():
    return np.random.default_rng(7)


def shift(x, y):
    return np.array([x, 0, 0, y, 0, 0, 0, 0, 0.0])


def bits(*regions):
    return sum(1 << REGIONS.index(region) for region in regions)


def slip(tracker, placement):
    """Patch pixels between the tracker's placement and the right one."""
    points = known.points_of(INNER_FACE)
    error = known.distance(transform(tracker.placement, points), transform(placement, points))
    return error * FACE_WIDTH / face_width(placement)


def head_cases(rng, distances=(0.5, 2, 4, 6, 6), model=PLANAR):
    for face in known.sample_faces():
        for furthest in distances:
            head = known.random_motion(rng, model, INNER_FACE, furthest)
            yield face, head, known.moved(face, head)


def region_cases(rng, region, distances=(1, 3, 6)):
    for face in known.sample_faces():
        for furthest in distances:
            head = known.random_motion(rng, PLANAR, INNER_FACE, 2)
            own = known.random_motion(rng, known.model_of(region), REGION_BOXES[region], furthest)
            yield face, head, own, known.moved(face, head, region, own)


def test_the_example_runs():
    assert doctest.testmod(mien.face.tracker) == (0, 6)


@pytest.mark.parametrize("model", [PLANAR, AFFINE], ids=["planar", "affine"])
def test_head_motion_comes_back(rng, model):
    cases = head_cases(rng, model=model)
    errors = [known.head_error(tracked(face, frame).step[0], head) for face, head, frame in cases]
    assert max(errors) < 0.1


@pytest.mark.parametrize("parameter", range(8))
def test_each_planar_parameter_comes_back_alone(rng, parameter):
    cases = head_cases(rng, (1, 3, 6), np.eye(9)[parameter])
    errors = [known.head_error(tracked(face, frame).step[0], head) for face, head, frame in cases]
    assert rms(errors) < 0.1


@pytest.mark.parametrize("scattered", [False, True], ids=["block", "scattered"])
def test_head_motion_comes_back_with_a_quarter_replaced(rng, scattered):
    errors = []
    for face, head, frame in head_cases(rng):
        noise = rng.integers(0, 256, frame.shape, np.uint8)
        spoilt = (
            np.where(rng.random(frame.shape) < 0.25, noise, frame)
            if scattered
            else known.covered(frame, face, known.random_quarter(INNER_FACE, rng), rng)
        )
        errors.append(known.head_error(tracked(face, spoilt).step[0], head))
    assert rms(errors) < 0.3


@pytest.mark.parametrize("region", REGIONS)
def test_a_regions_motion_comes_back(rng, region):
    clean, spoilt = [], []
    for face, head, own, frame in region_cases(rng, region):
        covered = known.covered(frame, face, known.random_quarter(REGION_BOXES[region], rng), rng)
        clean.append(known.region_error(tracked(face, frame).step, head, region, own))
        spoilt.append(known.region_error(tracked(face, covered).step, head, region, own))
    assert rms(clean) < 0.1
    assert rms(spoilt) < 0.3


def test_the_head_matches_floating_point(rng):
    for face, _, frame in head_cases(rng, (1, 3)):
        reference = float_tracker.fit(face, frame, INNER_FACE, CENTRE, PLANAR)
        assert known.head_error(tracked(face, frame).step[0], reference) < 0.05


@pytest.mark.parametrize("region", REGIONS)
def test_a_region_matches_floating_point(rng, region):
    box, model, errors = REGION_BOXES[region], known.model_of(region), []
    for face, _, _, frame in region_cases(rng, region, (1, 2)):
        step = tracked(face, frame).step
        reference = float_tracker.fit(face, frame, box, known.centre_of(box), model, step[0])
        errors.append(known.region_error(step, step[0], region, reference))
    assert rms(errors) < (0.06 if "cheek" in region else 0.05)  # smooth skin shows motion badly


def test_a_sudden_jump_is_followed(rng):
    for face, head, frame in head_cases(rng, (10, 14)):
        assert known.head_error(tracked(face, frame).step[0], head) < 0.2


@pytest.mark.parametrize("levels", [1, 2, 3, 4])
def test_no_motion_gives_exactly_zero(face, levels):
    tracker = tracked(face, face.grey, levels)
    assert not (tracker.step.any() or tracker.change.any() or tracker.outliers.any())
    np.testing.assert_array_equal(tracker.placement, face.placement)


@pytest.mark.parametrize(("gain", "offset"), [(0.55, 0), (0.8, 25), (1.2, -15), (1, 20)])
def test_a_change_of_exposure_is_neither_motion_nor_change(face, gain, offset):
    frame = cv2.convertScaleAbs(known.moved(face, shift(2, -1)), alpha=gain, beta=offset)
    tracker = tracked(face, frame)
    assert known.head_error(tracker.step[0], shift(2, -1)) < 0.1
    assert abs(tracker.step[1:, [0, 3]]).max() < 0.2
    assert tracker.change.max() < 0.02


def test_a_dim_noisy_face_is_followed(face, rng):
    def dim(grey):
        return (grey / 5 + rng.normal(8, 1.5, grey.shape)).astype(np.uint8)

    tracker = tracked(Face(dim(face.grey), face.placement), dim(known.moved(face, shift(4, 2))))
    assert known.head_error(tracker.step[0], shift(4, 2)) < 0.2


@pytest.mark.parametrize("zoom", [0.4, 1, 2.5, 6, 12])
def test_results_do_not_depend_on_the_faces_size(face, zoom):
    def resized(grey):
        how = cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR
        return cv2.resize(grey, None, fx=zoom, fy=zoom, interpolation=how)

    placement = face.placement * zoom + [[0, 0, (zoom - 1) / 2]]
    frame = known.moved(face, shift(3, -2))
    tracker = tracked(Face(resized(face.grey), placement), resized(frame))
    assert known.head_error(tracker.step[0], shift(3, -2)) < 0.1
    assert cv2.absdiff(tracker.patch, tracked(face, frame).patch).mean() < 2.5


@pytest.mark.parametrize("turn", [np.fliplr, np.rot90, np.flipud], ids=lambda f: f.__name__)
def test_a_mirrored_or_turned_view_gives_the_same_motion(face, turn):
    index = np.indices(face.grey.shape)[::-1]
    origin, across, down = (np.array([turn(i)[p] for i in index]) for p in [(0, 0), (0, 1), (1, 0)])
    to_turned = cv2.invertAffineTransform(np.c_[across - origin, down - origin, origin] * 1.0)
    placement = to_turned @ np.vstack([face.placement, [0, 0, 1]])
    tracker = tracked(Face(turn(face.grey), placement), turn(known.moved(face, shift(3, 1))))
    assert known.head_error(tracker.step[0], shift(3, 1)) < 0.1


def test_padded_rows_give_the_same_bits(face):
    frame = known.moved(face, shift(1, 2))
    padded = np.pad(frame, [(0, 0), (3, 61)], constant_values=255)[:, 3:-61]
    np.testing.assert_array_equal(tracked(face, padded).step, tracked(face, frame).step)


def test_simd_can_be_turned_off_and_changes_nothing(face, rng):
    frame = known.moved(face, known.random_motion(rng, PLANAR, INNER_FACE, 5))
    plain = Tracker(simd=False)
    plain.place(face.grey, face.placement, restart=True)
    plain.track(frame, 1 / 30)
    assert plain.kernels == "c"
    np.testing.assert_array_equal(plain.step, tracked(face, frame).step)


def slide_an_object_over(face, speed, hidden):
    """A strong texture comes in from the picture's left, and keeps moving over half the face."""
    height, width = face.grey.shape
    blotches = np.random.default_rng(1).integers(0, 256, (40, 150), np.uint8)
    texture = cv2.resize(blotches, (4 * width, height))
    tracker = tracked(face, face.grey)
    for k in range(30):
        edge = int(transform(face.placement, np.array([min(45, 15 + 3 * k * speed), 48]))[0])
        start = 2 * width - round(k * speed * face.placement[0, 0])
        frame = np.hstack([texture[:, start : start + edge], face.grey[:, edge:]])
        tracker.track(frame, 1 / 30, hidden)
    return tracker


@pytest.mark.parametrize("speed", [0.3, 1, 4])
def test_an_object_over_hidden_regions_does_not_drag_the_head(speed):
    side = ["right_brow", "right_eye", "right_cheek", "nose", "mouth", "chin"]
    rows = [REGIONS.index(region) for region in side]
    for face in known.sample_faces():
        tracker = slide_an_object_over(face, speed, bits(*side))
        assert slip(tracker, face.placement) < 0.5
        assert not (tracker.step[1:][rows].any() or tracker.motion[1:][rows].any())
        assert not tracker.travel[rows].any()


def test_an_object_that_nobody_has_noticed_does_not_drag_it_either(face):
    assert slip(slide_an_object_over(face, 2, hidden=0), face.placement) < 0.5


def test_a_wholly_hidden_face_stays_where_it_is(face):
    tracker = tracked(face, known.moved(face, shift(3, 0)))
    before = tracker.placement.copy()
    tracker.track(face.grey[::-1], 1 / 30, EVERYTHING)
    assert slip(tracker, before) < 0.01


@pytest.mark.parametrize("hidden", [0, bits("mouth")])
def test_outliers_and_change_point_at_what_was_covered(face, rng, hidden):
    frame = known.covered(face.grey, face, REGION_BOXES["mouth"], rng)
    tracker = tracked(face, frame, hidden=hidden)
    mouth, eyes = 1 + REGIONS.index("mouth"), [1 + REGIONS.index("left_eye")]
    assert tracker.outliers[mouth] > 0.5
    assert tracker.change[mouth] > 0.2
    assert max(tracker.outliers[eyes]) < 0.01
    assert max(tracker.change[eyes]) < 0.01


def test_a_face_at_the_frames_edge_is_followed_by_what_is_inside(face):
    width = int(transform(face.placement, np.array([56, 48]))[0])
    frame = known.moved(face, shift(2, 1))[:, :width]
    tracker = tracked(Face(face.grey[:, :width], face.placement), frame)
    inside = dict(zip(REGIONS, tracker.inside, strict=True))
    assert tracker.step[0, [0, 3]] == pytest.approx([2, 1], abs=0.2)
    assert (inside["right_eye"], inside["left_cheek"]) == (1, 0)
    assert 0.4 < inside["mouth"] < 0.8
    assert frame[:, -1].min() <= tracker.patch[:, -1].min()


@pytest.mark.parametrize("fps", [15, 30, 60])
def test_rates_are_in_face_widths_a_second_at_any_frame_rate(face, fps):
    tracker = tracked(face, face.grey)
    for k in range(1, fps // 5 + 1):
        tracker.track(known.moved(face, shift(0.5 * FACE_WIDTH * k / fps, 0)), 1 / fps)
        expected = 0.5 * (1 - 0.5 ** (30 * k / fps))  # the paper's filter halves the gap at 30 fps
        assert tracker.motion[0, 0] == pytest.approx(expected, abs=0.02)


def test_an_anchor_keeps_the_filters_and_a_restart_clears_them(face):
    frame = known.moved(face, shift(2, 0), "mouth", shift(0, 2))
    tracker = tracked(face, frame)
    motion, travel = tracker.motion.copy(), tracker.travel.copy()
    tracker.place(frame, face.placement)
    np.testing.assert_array_equal(tracker.placement, face.placement)
    np.testing.assert_array_equal(tracker.motion, motion)
    np.testing.assert_array_equal(tracker.travel, travel)
    tracker.place(frame, tracker.placement, restart=True)
    np.testing.assert_array_equal(tracker.placement, face.placement)
    assert not (tracker.motion.any() or tracker.travel.any())


def test_travel_and_outlines_follow_a_smile_and_then_relax(face):
    smile = np.array([0, 0, 0, 0, 0, 0, 0, 0, -2 / 20**2])
    frame = known.moved(face, STILL, "mouth", smile)
    home, tracker = tracked(face, face.grey).outlines()["mouth"], tracked(face, frame)
    lift = (home - tracker.outlines()["mouth"])[:, 1] / face.placement[1, 1]
    assert lift[[0, 3, 6]] == pytest.approx([2, 0, 2], abs=0.2)
    for seconds in (0, 1.5):
        for _ in range(int(30 * seconds)):
            tracker.track(frame, 1 / 30)
        expected = smile[8] * FACE_WIDTH * np.exp(-seconds / 1.5)
        assert tracker.travel[REGIONS.index("mouth"), 8] == pytest.approx(expected, rel=0.1)
    for _ in range(600):
        tracker.track(frame, 1 / 30)
    fresh = tracked(Face(frame, tracker.placement), frame)
    assert abs(tracker.outlines()["mouth"] - fresh.outlines()["mouth"]).max() < 0.05


def test_a_blink_does_not_collapse_the_eyes_outline(face):
    closing = np.array([0, 0, 0, 1, 0, -0.3, 0, 0, 0])
    tracker = tracked(face, known.moved(face, STILL, "left_eye", closing))
    before, after = tracked(face, face.grey).outlines(), tracker.outlines()
    assert tracker.step[1 + REGIONS.index("left_eye"), 5] == pytest.approx(-0.3, abs=0.03)
    assert np.ptp(after["left_eye"] - before["left_eye"], axis=0).max() < 0.2


def test_noise_cannot_carry_the_placement_or_the_outlines_away(face, rng):
    tracker = tracked(face, face.grey)
    for _ in range(1000):
        tracker.track(cv2.resize(rng.integers(0, 256, (20, 20), np.uint8), (280, 280)), 1 / 30)
    most, least = np.linalg.svd(tracker.placement[:, :2])[1]
    assert 0.1 - 1e-9 <= most <= 40 and least >= 0.499 * most
    to_patch = cv2.invertAffineTransform(tracker.placement)
    for name, outline in tracker.outlines().items():
        box = np.reshape(REGION_BOXES[name], (2, 2))
        points = transform(to_patch, outline)
        assert (points > box[0] - 15).all() and (points < box[1] + 15).all()


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    shape=st.tuples(st.integers(1, 150), st.integers(1, 150)),
    steps=st.tuples(*[st.sampled_from([1, -1, 2, -3])] * 2),
    placement=st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=6, max_size=6),
    dt=st.floats(),
    levels=st.integers(1, 4),
)
def test_any_size_stride_and_placement_gives_finite_results(shape, steps, placement, dt, levels):
    frames = np.random.default_rng(0).integers(0, 256, (2, *shape), np.uint8)
    first, second = frames[:, :: steps[0], :: steps[1]]
    tracker = Tracker(levels)
    tracker.place(first, np.reshape(placement, (2, 3)), restart=True)
    tracker.track(second, dt)
    for name in ("placement", "step", "motion", "travel", "outliers", "change", "inside"):
        assert np.isfinite(getattr(tracker, name)).all(), name


@pytest.mark.parametrize(
    ("grey", "placement", "message"),
    [
        (np.zeros((0, 5), np.uint8), np.eye(2, 3), "cannot be tracked"),
        (np.zeros((5, 5), np.float32), np.eye(2, 3), "dtype"),
        (np.zeros((5, 5, 3), np.uint8), np.eye(2, 3), "dimensions"),
        (np.zeros((5, 5), np.uint8), np.eye(2), "2x3"),
        (np.zeros((5, 5), np.uint8), np.full((2, 3), np.nan), "finite"),
    ],
)
def test_bad_arguments_are_refused(grey, placement, message):
    with pytest.raises(ValueError, match=message):
        Tracker().place(grey, placement)


def test_misuse_is_refused(face):
    with pytest.raises(ValueError, match="place the tracker"):
        Tracker().track(face.grey, 1 / 30)
    with pytest.raises(ValueError, match="1 to 4 levels"):
        Tracker(levels=5)
    layout = [((90, 0, 100, 10), 1, False, True), *LAYOUT[1:]]
    with pytest.raises(ValueError, match="not inside the patch"):
        Core(layout, FACE_WIDTH, np.zeros(RESULTS.itemsize, np.uint8), 2, True)


def test_tracking_keeps_no_memory_and_copies_no_frame(face):
    tracker = tracked(face, face.grey)
    tracemalloc.start()
    for _ in range(200):
        tracker.track(face.grey, 1 / 30)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 4096


def test_trackers_in_threads_do_not_disturb_each_other(face):
    frames = [known.moved(face, shift(2, 1)), face.grey] * 100
    trackers = [tracked(face, face.grey) for _ in range(3)]

    def follow(tracker):
        for frame in frames:
            tracker.track(frame, 1 / 30)

    threads = [threading.Thread(target=follow, args=[tracker]) for tracker in trackers[1:]]
    for thread in threads:
        thread.start()
    follow(trackers[0])
    for thread in threads:
        thread.join()
    assert len({tracker.placement.tobytes() for tracker in trackers}) == 1
