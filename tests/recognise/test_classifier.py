import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest

from mien import ExpressionSettings, Sensor, Tuning
from mien.errors import MienError
from mien.face.encoder import Encoder
from mien.package import runtime
from mien.recognise.expressions.classifier import Classifier, evidence, read_parameters
from tests.support.clips import smile
from tools.belief import export
from tools.belief.model import FACE, Potentials
from tools.replays import events_of, read

FORMAT_1 = Path(__file__).with_name("format_1")  # the model of release 0.1.0


@pytest.fixture
def model(tmp_path):
    return shutil.copytree(runtime.model_file(None, runtime.CLASSIFIER).parent, tmp_path / "mine")


def test_a_folder_in_format_2_is_read_whole(model):
    """These names are what users have stored: a change to them needs a migration."""
    assert np.load(model / "classifier.npz")["format"] == 2
    assert set(read_parameters(model)) == {
        *("hidden_weight", "hidden_bias", "state_weight", "state_bias", "fade"),
        *("log_prior", "log_weight", "mean", "variance"),
    }
    classifier, look = Classifier(model), np.zeros((9, 26))
    states = classifier.states(evidence(look, look, np.zeros((9, 9))))
    assert classifier.infer(states, np.ones(9, "f4")).posterior.sum() == pytest.approx(1)


def test_a_folder_in_format_1_gives_the_posterior_that_it_gave_in_its_release():
    y, x = np.mgrid[:96, :96]
    patches = [np.uint8(128 + 60 * np.sin(x / k) * np.cos(y / 7)) for k in (5, 6)]
    now, rest = (
        np.column_stack([Encoder(FORMAT_1).read(patch).features, np.full((9, 2), tilt)])
        for patch, tilt in zip(patches, (25, 0), strict=True)
    )
    classifier = Classifier(FORMAT_1)
    states = classifier.states(evidence(now, now - rest, np.full((9, 9), 0.01)))
    np.testing.assert_allclose(
        classifier.posterior(states, np.float32([1] * 7 + [0, 0])),
        [0.00756, 0.0113, 0.01893, 0.00096, 0.01056, 0.01882, 0.93187],
        atol=2e-4,
    )
    assert classifier.fade == 0  # its graph takes only flags
    assert Encoder(FORMAT_1).read(patches[0])[1:] == Encoder().read(patches[0])[1:]


def test_a_retrained_folder_in_format_1_keeps_its_own_names(tmp_path):
    model = shutil.copytree(FORMAT_1, tmp_path / "mine")
    potentials = Potentials.among(read_parameters(model))
    swapped = Potentials(*(array[[0, 1, 2, 5, 4, 3, 6]] for array in potentials))
    onnx.save(export.graph(FACE, swapped), model / runtime.CLASSIFIER)
    stored = {file.name: file.read_bytes() for file in model.iterdir()}
    for folder, name in ((FORMAT_1, "happiness"), (model, "surprise")):
        sensor = Sensor(Tuning(expressions=ExpressionSettings(model=folder)))
        assert [e.event_type for e in events_of(sensor, read(smile())) if e.phase] == [name] * 3
    assert stored == {file.name: file.read_bytes() for file in model.iterdir()}


def test_a_model_from_a_later_release_is_refused(model):
    np.savez(model / runtime.PARAMETERS, format=runtime.MODEL_FORMAT + 1)
    with pytest.raises(MienError, match="upgrade mien"):
        Classifier(model)


@pytest.mark.parametrize("name", [runtime.PARAMETERS, runtime.CLASSIFIER])
def test_a_damaged_or_missing_file_is_named(model, name):
    (model / name).write_bytes((model / name).read_bytes()[:1000])
    with pytest.raises(MienError, match=f"{name}: not a"):
        Classifier(model)
    (model / name).unlink()
    with pytest.raises(MienError, match=f"{name}: .* missing"):
        Classifier(model)
