import shutil

import numpy as np
import pytest

from mien import runtime
from mien.errors import MienError
from mien.recognise.classifier import Classifier, read_parameters


@pytest.fixture
def model(tmp_path):
    return shutil.copytree(runtime.model_file(None, runtime.CLASSIFIER).parent, tmp_path / "mine")


def test_a_folder_in_format_1_is_read_whole(model):
    """These names are what users have stored: a change to them needs a migration."""
    assert {"encoder.onnx", "classifier.onnx", "classifier.npz"} <= {
        f.name for f in model.iterdir()
    }
    assert np.load(model / "classifier.npz")["format"] == 1
    assert set(read_parameters(model)) == {
        *("hidden_weight", "hidden_bias", "state_weight", "state_bias"),
        *("log_prior", "log_weight", "mean", "variance"),
    }
    classifier, features = Classifier(model), np.zeros((9, 24))
    states = classifier.states(features, features, np.zeros((9, 9)))
    assert classifier.infer(states, np.ones(9, "f4")).posterior.sum() == pytest.approx(1)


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
