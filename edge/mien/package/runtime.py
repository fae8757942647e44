"""Our own trained models: where they are, and onnxruntime set up to run them quietly."""

from __future__ import annotations

import os
from pathlib import Path

from mien.errors import MienError
from mien.package import shipped

# Its Linux wheels report usage by default, and the switch in its API comes too late.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

ENCODER, CLASSIFIER, PARAMETERS = "encoder.onnx", "classifier.onnx", "classifier.npz"
SECOND = "second_"  # before those three names, for the second look
JUDGE = "judge.onnx"
MODEL_FORMAT = 4
ENCODER_LAYOUT = "mien readings 2"  # an encoder's description, if `readings` are laid out as now
CURE = "name a folder that training wrote, or leave the model setting out to use the shipped one"


def model_file(folder: Path | None, name: str) -> Path:
    """A file of the model in `folder`, or of the shipped model."""
    file = (folder or shipped.folder("models")) / name
    if not file.is_file():
        raise MienError(f"{file}: this part of the model is missing; {CURE}")
    return file


def open_graph(file: Path) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1  # a pool would spin
    options.enable_cpu_mem_arena = False  # it would hold megabytes, and is no quicker
    options.log_severity_level = 4
    try:
        return onnxruntime.InferenceSession(file, options, ["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's errors share no narrower base
        raise MienError(f"{file}: not a readable ONNX graph; {CURE}") from error
