from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pytest

from mien import ExpressionSettings, FaceSettings, MienError, Tuning
from mien.errors import redact
from mien.validation import build, choices, limits


@pytest.mark.parametrize(
    ("sections", "told"),
    [
        ({"face": FaceSettings(pyramid_levels=9)}, "face.pyramid_levels must be from 1 to 4"),
        ({"face": FaceSettings(max_faces=0)}, "face.max_faces must be from 1 to 4"),
        ({"face": FaceSettings(mirrored="no")}, "must be true or false"),
        ({"face": None}, "face is a section"),
        ({"expressions": ExpressionSettings(disabled=("happy",))}, 'did you mean "happiness"?'),
        ({"expressions": ExpressionSettings(disabled="fear")}, "must be a list"),
        ({"expressions": ExpressionSettings(sensitivity=None)}, "must be a number"),
    ],
)
def test_python_is_refused_what_the_file_is(sections, told):
    with pytest.raises(MienError) as caught:
        Tuning(**sections)
    assert told in str(caught.value)


def test_python_may_give_any_fitting_type():
    given = ExpressionSettings(sensitivity=np.float32(0.5), disabled=["fear"], model="mine")
    wanted = ExpressionSettings(sensitivity=0.5, disabled=("fear",), model=Path("mine"))
    assert Tuning(expressions=given).expressions == wanted


@dataclass(frozen=True)
class Zone:
    box: tuple[float, float] = field(metadata=limits(0, 1))


@dataclass(frozen=True)
class Room:
    zones: tuple[Zone, ...] = ()
    named: dict[str, Zone] = field(default_factory=dict, metadata=choices(["door"]))


def test_lists_and_tables_of_sections():
    room = build(Room, {"zones": [{"box": [0, 1]}], "named": {"door": {"box": [1, 1]}}})
    assert room == Room((Zone((0.0, 1.0)),), {"door": Zone((1.0, 1.0))})
    for table, told in (
        ({"zones": [{"box": [0]}]}, "zones.box must be a list of 2"),
        ({"zones": [{}]}, "zones needs box"),
        ({"named": {"door": {"box": [0, 2]}}}, "named.door.box must be from 0 to 1"),
        ({"named": {"dor": {}}}, 'did you mean "door"'),
    ):
        with pytest.raises(MienError, match=told):
            build(Room, table)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("rtsp://pi:p@ss/w#rd@cam/live: no", "rtsp://pi:***@cam/live: no"),
        ("http://cam/video?user=pi&pwd=hunter2&n=1", "http://cam/video?user=pi&pwd=***&n=1"),
        ("rtsp://cam:554/live", "rtsp://cam:554/live"),
    ],
)
def test_passwords_in_urls_are_hidden(text, shown):
    assert redact(text) == shown
