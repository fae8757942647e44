import shutil
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import pytest

from mien import ExpressionSettings, Sensor, Tuning
from mien.errors import MienError
from mien.face.encoder import Encoder
from mien.package import runtime
from mien.recognise.expressions.classifier import evidence, read_parameters
from mien.recognise.model import PARTS, Model, digests
from mien.recognise.switches.judge import JUDGED, History
from tests.support.clips import smile
from tools.belief import export
from tools.belief.model import FACE, Potentials
from tools.replays import events_of, read

FORMAT_1 = Path(__file__).with_name("format_1")  # the model of release 0.1.0
FORMAT_2 = Path(__file__).with_name("format_2")  # the classifier of release 0.2.0


@pytest.fixture
def model(tmp_path):
    return shutil.copytree(runtime.model_file(None, runtime.CLASSIFIER).parent, tmp_path / "mine")


def names_of_the_smile(folder):
    sensor = Sensor(Tuning(expressions=ExpressionSettings(model=folder)))
    return [e.event_type for e in events_of(sensor, read(smile())) if e.phase]


def test_a_folder_in_format_4_is_read_whole(model):
    """These names are what users have stored: a change to them needs a migration."""
    assert (
        *("encoder.onnx", "classifier.onnx"),
        *("second_encoder.onnx", "second_classifier.onnx", "second_classifier.npz", "judge.onnx"),
    ) == PARTS
    parameters = read_parameters(model / "classifier.npz")
    assert parameters["format"] == 4
    assert set(parameters) == {
        *("format", "digests", "hidden_weight", "hidden_bias", "state_weight", "state_bias"),
        *("fade", "log_prior", "log_weight", "mean", "variance"),
    }
    assert names_of_the_smile(model) == ["happiness"] * 3


def test_a_folder_in_format_1_gives_the_posterior_that_it_gave_in_its_release():
    y, x = np.mgrid[:96, :96]
    patches = [np.uint8(128 + 60 * np.sin(x / k) * np.cos(y / 7)) for k in (5, 6)]
    model = Model(FORMAT_1)
    classifier = model.first
    now, rest = (
        np.column_stack(
            [classifier.read(model.encoder.read(patch)).features, np.full((9, 2), tilt)]
        )
        for patch, tilt in zip(patches, (25, 0), strict=True)
    )
    states = classifier.states(evidence(now, now - rest, np.full((9, 9), 0.01)))
    np.testing.assert_allclose(
        classifier.posterior(states, np.float32([1] * 7 + [0, 0])),
        [0.00756, 0.0113, 0.01893, 0.00096, 0.01056, 0.01882, 0.93187],
        atol=2e-4,
    )
    assert classifier.fade == 0  # its graph takes only flags
    assert model.encoder.read(patches[0]).levels == Encoder().read(patches[0]).levels


def copy_of_format_2(folder):
    """That release's encoder is the one that moves still use."""
    shutil.copytree(FORMAT_2, folder)
    shutil.copy(runtime.model_file(None, "moves.onnx"), folder / runtime.ENCODER)
    potentials = Potentials.among(read_parameters(folder / runtime.PARAMETERS))
    onnx.save(export.graph(FACE, potentials), folder / runtime.CLASSIFIER)
    return folder


@pytest.mark.parametrize("copy", [partial(shutil.copytree, FORMAT_1), copy_of_format_2])
def test_a_retrained_folder_of_an_earlier_format_keeps_its_own_names(copy, tmp_path):
    model = copy(tmp_path / "mine")
    assert names_of_the_smile(model) == ["happiness"] * 3
    potentials = Potentials.among(read_parameters(model / runtime.PARAMETERS))
    swapped = Potentials(*(array[[0, 1, 2, 5, 4, 3, 6]] for array in potentials))
    onnx.save(export.graph(FACE, swapped), model / runtime.CLASSIFIER)
    stored = {file.name: file.read_bytes() for file in model.iterdir()}
    assert names_of_the_smile(model) == ["surprise"] * 3
    assert stored == {file.name: file.read_bytes() for file in model.iterdir()}


def test_a_folder_in_format_3_keeps_its_second_look_and_its_judge(model):
    """That second look read the patch as the first does, and that judge had 17 channels."""
    first = read_parameters(model / runtime.PARAMETERS) | {"format": 3}
    vetoing = Potentials.among(first | {"log_prior": np.float32([-40] * 6 + [0])})
    shutil.copy(model / "encoder.onnx", model / "second_encoder.onnx")
    np.savez(model / "second_classifier.npz", **first)
    onnx.save(export.graph(FACE, vetoing), model / "second_classifier.onnx")
    judge = """<ir_version: 8, opset_import: ["": 13]>
        judge (float[17, 32] window) => (float[17] log_odds) {
            most = ReduceMax<axes = [1], keepdims = 0>(window)
            log_odds = Exp(most)
        }"""
    onnx.save(onnx.parser.parse_model(judge), model / runtime.JUDGE)
    np.savez(model / runtime.PARAMETERS, **first | {"digests": digests(model / n for n in PARTS)})
    assert names_of_the_smile(model) == []  # its second look vetoes everything
    assert all(Model(model).judge.is_meant(name, History(), 0, 1) for name in JUDGED)


def test_a_model_from_a_later_release_is_refused(model):
    np.savez(model / runtime.PARAMETERS, format=runtime.MODEL_FORMAT + 1)
    with pytest.raises(MienError, match="upgrade mien"):
        Model(model)


@pytest.mark.parametrize("name", [runtime.PARAMETERS, *PARTS])
def test_a_damaged_or_missing_file_is_named(model, name):
    (model / name).write_bytes((model / name).read_bytes()[:1000])
    with pytest.raises(MienError, match=f"/{name}: (not a|damaged)"):
        Model(model)
    (model / name).unlink()
    with pytest.raises(MienError, match=f"/{name}: .* missing"):
        Model(model)


def test_parts_that_were_not_trained_together_are_refused(model, tmp_path):
    older, oldest = copy_of_format_2(tmp_path / "2"), shutil.copytree(FORMAT_1, tmp_path / "1")
    shutil.copy(older / runtime.ENCODER, model)
    shutil.copy(older / runtime.ENCODER, oldest)
    shutil.copy(FORMAT_1 / runtime.ENCODER, older)
    for folder in (model, older, oldest):
        with pytest.raises(MienError, match=r"encoder\.onnx: .*not trained together"):
            Model(folder)
