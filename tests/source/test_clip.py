import os
import shutil
import subprocess
import sys
import tracemalloc

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from mien import assets
from mien.errors import MienError
from mien.source._luma import full_range
from mien.source.clip import Clip
from mien.source.clip_times import steady_times
from tests.support.clips import (
    H264,
    convert,
    cut_short,
    filmed_sideways,
    smile,
    turning_to_portrait,
    write_images,
)

SHORT = "-an -frames:v 12"
SMALL = "-an -s 160x90"


def read(path, **options):
    with Clip(path, **options) as clip:
        return list(clip), clip.notes


def times(path, **options):
    return [frame.t for frame in read(path, **options)[0]]


def difference(frames, others):
    """In grey levels, for the worst frame."""
    return max(cv2.absdiff(a.image, b.image).mean() for a, b in zip(frames, others, strict=False))


def refusal(path, capfd):
    with pytest.raises(MienError) as failure:
        read(path)
    assert capfd.readouterr() == ("", ""), "the libraries have their own say"
    assert str(failure.value).startswith(str(path))
    assert "\n" not in str(failure.value)
    return str(failure.value)


@pytest.fixture(scope="module")
def original():
    return read(smile())[0]


def test_frames_are_grey_timed_and_in_arrays_of_their_own(original):
    assert [frame.t for frame in original] == pytest.approx(np.arange(72) / 30, abs=1e-6)
    assert original[0].image.shape == (360, 640)
    assert difference(original[:1], original[-1:]) > 1
    coloured = read(smile(), colour=True)[0]
    grey = cv2.cvtColor(coloured[5].image, cv2.COLOR_BGR2GRAY)
    assert cv2.absdiff(grey, original[5].image).mean() < 2
    assert difference(coloured[:1], coloured[-1:]) > 1
    assert all(frame.image.flags.carray for frame in original + coloured)


def test_limited_range_luma_is_stretched_to_the_nearest_level():
    luma, grey = np.arange(256, dtype=np.uint8)[None], np.zeros((1, 256), np.uint8)
    full_range(luma, grey)
    assert grey[0] == pytest.approx(np.clip((np.arange(256) - 16) * 255 / 219, 0, 255), abs=0.56)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mov", H264),
        ("a.mkv", H264),
        ("a.ts", H264),
        ("a.webm", "-c:v libvpx-vp9 -deadline realtime -cpu-used 8 -b:v 2M"),
        ("a.avi", "-c:v mjpeg -q:v 2"),
        ("a.gif", "-pix_fmt gray"),
        ("a.h264", H264),
        ("a.mjpeg", "-q:v 2"),
        ("hevc.mp4", "-c:v libx265 -preset ultrafast -crf 16 -x265-params log-level=none"),
        ("ten_bit.mp4", f"{H264} -pix_fmt yuv420p10le"),
        ("full_range.mp4", f"{H264} -pix_fmt yuvj420p"),
        ("full_range.webm", "-c:v libvpx-vp9 -deadline realtime -b:v 2M -vf scale=out_range=pc"),
        ("full_ten.mkv", f"{H264} -vf scale=out_range=pc -pix_fmt yuv420p10le -color_range pc"),
        ("packed.avi", "-c:v rawvideo -pix_fmt yuyv422"),
        ("grey.mkv", "-c:v ffv1 -pix_fmt gray"),
        ("folder/%d.png", "-compression_level 1"),
    ],
)
def test_every_form_of_a_recording_gives_the_same_frames(tmp_path, original, name, options):
    path = convert(tmp_path / name, f"{SHORT} {options}")
    frames, _ = read(path.parent if "%" in name else path)
    assert [frame.t for frame in frames] == pytest.approx(np.arange(12) / 30, abs=0.005)
    assert difference(frames, original) < 2.5


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_a_phone_clip_comes_upright(tmp_path, original, degrees):
    assert difference(read(filmed_sideways(tmp_path, degrees))[0], original) < 2


def test_jpeg_frames_follow_their_exif_orientation(tmp_path, original):
    exif = Image.Exif()
    exif[0x0112] = 6  # turn clockwise to view
    Image.fromarray(np.rot90(original[0].image)).save(tmp_path / "a.mjpeg", "JPEG", exif=exif)
    assert difference(read(tmp_path / "a.mjpeg")[0], original) < 2


def test_a_clip_stored_as_its_mirror_image_is_turned_back(tmp_path, original):
    data = bytearray(convert(tmp_path / "a.mp4", f"{SHORT} -vf hflip {H264}").read_bytes())
    matrix = data.rindex(b"tkhd") + 44
    data[matrix : matrix + 4] = (-1 << 16).to_bytes(4, signed=True)
    (tmp_path / "a.mp4").write_bytes(data)
    assert difference(read(tmp_path / "a.mp4")[0], original) < 2


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("wide.mp4", f"-vf scale=320:360,setsar=2 {H264}"),
        ("tall.h264", f"-vf scale=640:180,setsar=1/2 {H264}"),
        ("container_only.mkv", "-vf scale=320:360,setsar=2 -c:v libvpx -deadline realtime -b:v 2M"),
    ],
)
def test_pixels_come_square(tmp_path, original, name, options):
    path = convert(tmp_path / name, f"{SHORT} {options}")
    assert difference(read(path)[0], original) < 2.5
    assert read(path, colour=True)[0][0].image.shape == (360, 640, 3)


def test_a_stream_that_turns_to_portrait_keeps_its_shapes(tmp_path, original):
    frames, _ = read(turning_to_portrait(tmp_path))
    assert [frame.image.shape for frame in frames] == [(360, 640)] * 12 + [(360, 280)] * 60
    assert cv2.absdiff(frames[40].image, original[40].image[:, 180:460]).mean() < 2
    assert [frame.t for frame in frames] == pytest.approx(np.arange(72) / 30, abs=0.001)


@pytest.mark.parametrize(
    ("name", "cover"),
    [("a.mp4", "mjpeg -disposition:0 attached_pic"), ("a.mkv", "mjpeg"), ("a.mov", "libx264")],
)
def test_a_cover_picture_is_not_the_video(tmp_path, name, cover):
    still = write_images(tmp_path / "cover", [9], size=(720, 1280)) / "1.png"
    options = f"-i {smile()} -map 0 -map 1:v -c:v:1 copy -c:v:0 {cover}"
    assert len(times(convert(tmp_path / name, options, source=still))) == 72


def test_a_song_with_a_cover_is_no_video(tmp_path, capfd):
    still = write_images(tmp_path / "cover", [9]) / "1.png"
    options = "-f lavfi -i sine=d=1 -map 0 -map 1 -c:v png -disposition:0 attached_pic"
    assert "no video in it" in refusal(convert(tmp_path / "a.m4a", options, source=still), capfd)


@pytest.mark.parametrize("wrong", [0, 1, 10, 70])
def test_one_timestamp_a_minute_ahead_moves_no_frame(tmp_path, wrong):
    ahead = rf"setts=pts=PTS+eq(N\,{wrong})*60/TB"
    path = convert(tmp_path / "a.mkv", f"{SMALL} {H264} -bsf:v {ahead}")
    assert times(path) == pytest.approx(np.arange(72) / 30, abs=0.002)


@pytest.mark.parametrize(
    ("stamps", "expected"),
    [
        ([5, 6, 67, 68, 69, 10, 11], [0, 1, 2, 3, 4, 5, 6]),  # a run of wrong ones
        ([65, 66, 7, 68, 70], [0, 1, 2, 3, 5]),  # one far behind
        ([5, 6, 66, 67, 69], [0, 1, 61, 62, 64]),  # a real pause
        ([65, 66, 0, 2, 5], [0, 1, 2, 4, 7]),  # two recordings joined
        ([5, 6, 6, 7, 8], [0, 1, 1.5, 2, 3]),  # one twice
    ],
)
def test_wrong_stamps_are_told_from_pauses_and_restarts(stamps, expected):
    assert [t for _, t in steady_times(enumerate(stamps), 1.0)] == expected


def test_the_service_does_not_load_ffmpeg_for_a_camera():
    program = "import sys, mien.cli.run, mien.source.usb_camera; sys.exit('av' in sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize("name", ["av1.mp4", "av1.webm"])
def test_av1_is_read(tmp_path, name):
    path = convert(tmp_path / name, f"{SMALL} -frames:v 3 -c:v libaom-av1 -cpu-used 8")
    assert len(times(path)) == 3


@pytest.mark.parametrize(
    ("name", "options", "known", "unknown"),
    [
        ("a.mp4", H264, b"avc1", b"zq99"),
        ("a.mkv", "-c:v libvpx -deadline realtime", b"V_VP8", b"V_ZQ9"),
        ("a.avi", "-c:v mjpeg", b"MJPG", b"zq99"),
    ],
)
def test_an_unknown_codec_is_told(tmp_path, capfd, name, options, known, unknown):
    path = convert(tmp_path / name, f"{SMALL} -frames:v 3 {options}")
    path.write_bytes(path.read_bytes().replace(known, unknown))
    assert "cannot decode its video" in refusal(path, capfd)


def test_a_variable_rate_keeps_its_times(tmp_path):
    keep = r"select=lt(n\,9)+gt(n\,68)"
    path = convert(tmp_path / "a.mkv", f"{SMALL} -vf {keep} -fps_mode vfr {H264}")
    assert times(path) == pytest.approx(np.array([*range(9), 69, 70, 71]) / 30, abs=0.001)


def test_fps_replaces_the_clips_own_times():
    assert times(smile(), fps=10) == pytest.approx(np.arange(72) / 10)


@pytest.mark.parametrize("fps", [0, -30, 1e9, float("nan"), float("inf")])
def test_an_impossible_rate_is_refused(fps):
    with pytest.raises(MienError, match="1 to 1000"):
        Clip(smile(), fps)


def test_a_bare_stream_says_which_rate_it_assumes(tmp_path):
    path = convert(tmp_path / "a.h264", f"{SMALL} {H264}")
    assert "30 fps is assumed" in read(path)[1][0]
    assert read(path, fps=15)[1] == []


def test_rpicam_vids_timestamp_file_times_a_bare_stream(tmp_path):
    path = convert(tmp_path / "a.h264", f"{SMALL} -frames:v 4 {H264}")
    (tmp_path / "a.pts").write_bytes(b"# timecode format v2\r\n500.000\r\n550.5\r\n700\r\n\r\n")
    assert times(path) == [0, 0.0505, 0.2, 0.3]  # the last at the mean rate
    assert times(shutil.copy(smile(), tmp_path / "a.mp4"))[1] == pytest.approx(1 / 30, abs=1e-6)
    (tmp_path / "a.pts").write_text("0\n33,3\n")
    with pytest.raises(MienError, match=r"a\.pts: line 2"):
        Clip(path)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.integers(0, 10**9) | st.integers(0, 50), max_size=7))
def test_time_rises_whatever_the_timestamps(tmp_path_factory, stamps):
    folder = write_images(tmp_path_factory.mktemp("stamps") / "clip", range(5))
    folder.with_suffix(".pts").write_text("\n".join(map(str, stamps)))
    found = times(folder)
    assert found[0] == 0
    assert len(found) == 5
    assert np.all(np.diff(found) > 0)


@pytest.mark.parametrize("name", ["Zoë's clip (1).mp4", "a:b %d.mp4", "no_suffix", "caf\udce9.mp4"])
def test_any_file_name_works(tmp_path, monkeypatch, name):
    if "\udce9" in name and sys.platform != "linux":
        pytest.skip("names here are always Unicode")
    monkeypatch.chdir(tmp_path)
    assert len(times(shutil.copy(smile(), name))) == 72


def test_images_come_in_counting_order_without_strays(tmp_path):
    folder = write_images(tmp_path / "été", range(12), name="frame {}.PNG")
    for stray in ("._frame 1.PNG", "cover.png", "notes 1.txt"):
        (folder / stray).write_text("not a frame")
    assert [frame.image[0, 0] for frame in read(folder)[0]] == list(range(12))


def test_a_bad_image_in_a_folder_is_named(tmp_path, capfd):
    folder = write_images(tmp_path / "clip", range(3))
    write_images(folder, [0], size=(10, 10), name="4.png")
    assert "4.png: its size differs" in refusal(folder, capfd)
    (folder / "2.png").write_text("not an image")
    assert "2.png: the image is damaged" in refusal(folder, capfd)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: None, "no such file"),
        (lambda path: path.touch(), "empty"),
        (lambda path: path.mkdir(), "no numbered images"),
        (lambda path: os.mkfifo(path), "not an ordinary file"),
        (lambda path: path.write_text("words\n" * 5000), "no video in it"),
        (lambda path: path.write_bytes(smile().read_bytes()[:100_000]), "cut short"),
    ],
)
@pytest.mark.parametrize("name", ["bad.mp4", "bad.txt", "bad.h264"])
def test_bad_input_gets_its_cause(tmp_path, capfd, name, make, cause):
    make(tmp_path / name)
    assert cause in refusal(tmp_path / name, capfd)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", f"{H264} -movflags faststart"),
        ("fragments.mp4", f"{H264} -g 10 -movflags frag_keyframe+empty_moov"),
        ("a.mkv", H264),
        ("a.avi", "-c:v mjpeg"),
        ("a.gif", ""),
        ("a.mjpeg", ""),
    ],
)
def test_a_cut_file_gives_its_frames_and_then_says_so(tmp_path, name, options):
    frames = []
    path = cut_short(convert(tmp_path / name, f"{SMALL} {options}"))
    with Clip(path) as clip, pytest.raises(MienError, match="ends early"):
        frames.extend(clip)
    assert 20 < len(frames) < 60


def test_a_file_with_a_blank_tail_says_that_it_ends_early(tmp_path):
    path = convert(tmp_path / "a.mkv", f"{SMALL} {H264}")
    data = path.read_bytes()
    path.write_bytes(data[: len(data) // 2].ljust(len(data), b"\0"))
    assert "ends early" in read(path)[1][-1]


def test_damage_in_the_middle_is_stepped_over(tmp_path):
    path = convert(tmp_path / "a.mp4", f"{SMALL} {H264} -g 10")
    data = bytearray(path.read_bytes())
    data[len(data) // 2 : len(data) // 2 + 5000] = bytes(5000)
    path.write_bytes(data)
    frames, notes = read(path)
    assert frames[-1].t == pytest.approx(71 / 30, abs=0.001)
    assert notes == ["some frames are damaged and were skipped"]


@pytest.mark.parametrize("name", ["a.mkv", "a.mp4"])
def test_whole_files_are_not_taken_for_cut(tmp_path, name):
    path = convert(tmp_path / name, f"-f lavfi -i sine=d=4 -map 0:v -map 1 -s 160x90 {H264}")
    assert len(times(path)) == 72, "the sound is longer"
    path.write_bytes(path.read_bytes() + b"a phone's own trailer")
    assert len(times(path)) == 72


def test_a_trimmed_phone_clip_reads_to_its_end():
    with Clip(assets.fetch("face_noface.mov")) as clip:
        assert sum(1 for _ in clip) == 169
    assert clip.notes == []


def test_frames_past_the_limit_are_refused(tmp_path, capfd):
    video = convert(tmp_path / "a.avi", "-an -frames:v 1 -s 8200x16 -c:v mjpeg")
    for path in (video, write_images(tmp_path / "tall", [0], size=(8200, 16))):
        assert "limit of 8192" in refusal(path, capfd)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(1, 30_000), st.integers(0, 1000), st.binary(max_size=8))
def test_a_mangled_file_is_read_or_refused(tmp_path_factory, length, where, junk):
    data = bytearray(smile().read_bytes()[:length])
    data[where : where + len(junk)] = junk
    path = tmp_path_factory.mktemp("mangled") / "a.mp4"
    path.write_bytes(data)
    try:
        assert np.all(np.diff(times(path)) > 0)
    except MienError as error:
        assert str(error).startswith(str(path))


def test_reading_holds_only_a_frame_or_two():
    tracemalloc.start()
    with Clip(smile()) as clip:
        before = tracemalloc.get_traced_memory()[0]
        tracemalloc.reset_peak()
        assert sum(1 for _ in clip) == 72
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak - before < 2 * 640 * 360 * 3
