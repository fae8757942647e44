import cv2
import numpy as np
import pytest

from mien import assets
from mien.face import tflite
from mien.face._layer import CompiledLayer
from mien.face.layers import Layers
from tools.benchmark.known_motion import sample_faces


@pytest.mark.parametrize("name", assets.NETWORKS.checksums)
def test_the_networks_answer_as_they_do_in_opencv(name):
    file = assets.fetch(name)
    layers, reference = Layers(tflite.read(file.read_bytes())), cv2.dnn.readNetFromTFLite(str(file))
    noise = np.random.default_rng(0).integers(0, 256, (64, 64), np.uint8)
    for grey in (noise, *(face.grey for face in sample_faces())):
        layers.input[:] = cv2.resize(grey, layers.input.shape) / 255
        reference.setInput(np.tile(layers.input, (1, 3, 1, 1)))
        outputs = layers.run()
        assert len(outputs) == 2
        for ours, theirs in zip(outputs.values(), reference.forward(list(outputs)), strict=True):
            np.testing.assert_allclose(ours, theirs.ravel(), rtol=1e-4, atol=2e-3)


def arrays(**shapes):
    fitting = {
        "source": (6, 6, 8),
        "target": (4, 4, 16),
        "depthwise": (1, 9, 8),
        "weights": (2, 1, 8, 8),
        "biases": 16,
        "leaks": 16,
    }
    return {name: shape and np.ones(shape, "f4") for name, shape in (fitting | shapes).items()}


@pytest.mark.parametrize(
    "change",
    [
        arrays(source=(5, 6, 8)),
        arrays(source=(6, 5, 8)),
        arrays(source=(6, 6, 16)),
        arrays(target=(4, 3, 16)),
        arrays(target=(4, 4, 8)),
        arrays(leaks=8),
        arrays(depthwise=None),
        arrays(source=(6, 6, 136), depthwise=(17, 9, 8), weights=(2, 1, 136, 8)),
        {"source": np.ones((6, 12, 8), "f4")[:, ::2]},
        {"stride": 2},
    ],
)
def test_arrays_that_do_not_fit_are_refused(change):
    fitting = arrays() | {"stride": 1, "shortcut": True}
    CompiledLayer(**fitting).run()
    assert (fitting["target"] == [9 * 8 + 2] * 8 + [9 * 8 + 1] * 8).all()
    with pytest.raises(ValueError, match=r"fit together|adjacent"):
        CompiledLayer(**fitting | change)
