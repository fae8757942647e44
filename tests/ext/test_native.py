"""The C sources on their own: on this processor, on an emulated Arm one, and under sanitizers."""

import itertools
import subprocess
from pathlib import Path

import numpy as np
import pytest

from mien import assets
from mien.face.tracker import RESULTS, Tracker
from mien.source.clip import Clip
from tests.support.programs import require
from tools.benchmark import native
from tools.benchmark.known_motion import SAMPLES
from tools.benchmark.native import Call

CHECK_KERNELS = Path(__file__).with_name("check_kernels.c")
SANITIZE = [
    "-O1",
    "-fsanitize=address,undefined,float-cast-overflow",
    "-fno-sanitize-recover=all",
    "-Wall",
    "-Wextra",
    "-Werror",
]


@pytest.fixture(scope="module")
def smile():
    """The sample smile at a third of its frame rate, with some regions hidden near the end."""
    name, _, placement = SAMPLES[0]
    with Clip(assets.fetch(name)) as clip:
        first, *rest = [frame.image for frame in itertools.islice(clip, 0, None, 3)]
    calls = [Call(grey, dt=0.1, hidden=0b110000000 * (k > 15)) for k, grey in enumerate(rest)]
    return [Call(first, np.array(placement)), *calls]


def hostile_calls(seed):
    """Frames of any size, changing under placements of any size, shape and place."""
    rng = np.random.default_rng(seed)
    calls = []
    for _ in range(60):
        shape = rng.choice([1, 2, 3, 17, 64, 97, 300, 701], 2)
        linear = rng.normal(size=(2, 2)) * rng.choice([0, 1e-9, 0.3, 1, 3, 20, 1e4, 1e300])
        corner = rng.uniform(-1, 1, 2) * rng.choice([0, 60, 600, 1e9, 1e300])
        for k in range(4):
            levels = rng.choice([1, 2, 256])
            size = shape if k < 3 else rng.integers(1, 200, 2)
            grey = (rng.integers(0, levels, size) * (255 // max(levels - 1, 1))).astype(np.uint8)
            dt = rng.choice([1 / 30, 1 / 30, 0, -1, 1e12, np.nan])
            hidden = rng.choice([0, 0, 511, rng.integers(512)])
            calls.append(Call(grey, None if k else np.column_stack([linear, corner]), dt, hidden))
    return calls


def arm_program(main, folder):
    require(native.EMULATOR[0])
    require(native.ARM_COMPILER[0])
    return [*native.EMULATOR, native.build(native.ARM_COMPILER, main, folder / "arm")]


def output_of(command):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.strip()


def test_simd_kernels_match_plain_c_under_sanitizers(tmp_path):
    program = native.build([require("cc")], CHECK_KERNELS, tmp_path / "check", SANITIZE)
    assert output_of([program]) == Tracker().kernels


def test_neon_kernels_match_plain_c(tmp_path):
    assert output_of(arm_program(CHECK_KERNELS, tmp_path)) == "neon"


def test_arm_tracks_a_real_smile_to_the_same_bits_as_the_extension(tmp_path, smile):
    tracker = Tracker()
    tracker.place(smile[0].grey, smile[0].placement, restart=True)
    results = native.drive(arm_program(native.DRIVER, tmp_path), native.script(smile))
    for call, result in zip(smile[1:], results[1:], strict=True):
        tracker.track(call.grey, call.dt, call.hidden)
        for name in ("step", "placement", "patch", "outliers", "change"):
            np.testing.assert_array_equal(result[name], getattr(tracker, name), err_msg=name)


@pytest.fixture(scope="module")
def sanitized_driver(tmp_path_factory):
    program = tmp_path_factory.mktemp("native") / "driver"
    return native.build([require("cc")], native.DRIVER, program, SANITIZE)


@pytest.mark.parametrize("levels", [1, 2, 3, 4])
def test_no_frame_or_placement_trips_a_sanitizer(sanitized_driver, smile, levels):
    calls = smile + hostile_calls(levels)
    plain, simd = (
        native.drive([sanitized_driver], native.script(calls, levels, simd)) for simd in (0, 1)
    )
    assert len(simd) == len(calls)
    assert all(np.isfinite(simd[name]).all() for name in RESULTS.names)
    assert simd.tobytes() == plain.tobytes()
