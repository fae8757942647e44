"""Write a model folder."""

from __future__ import annotations

import io
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from mien.face.geometry import PATCH
from mien.package import runtime
from tools.belief import export
from tools.belief.model import FACE, Potentials
from tools.training.classifier_net import BeliefNet, Projection
from tools.training.encoder_fit import Student
from tools.training.encoder_net import ERROR_UNIT, TILT_UNIT

FADE = 2.0  # seconds in which a hidden region's last state loses its say


class _OnePatch(nn.Module):
    """The encoder as `mien.face.encoder` calls it."""

    def __init__(self, student: Student) -> None:
        super().__init__()
        self.net = student.net
        units = torch.tensor([ERROR_UNIT] * 6 + [TILT_UNIT] * 2)
        self.scale = torch.cat([units, student.level_spread])
        self.offset = torch.cat([units * 0, student.level_mean])

    def forward(self, patch: Tensor) -> tuple[Tensor, Tensor]:
        out = self.net(patch[None])
        shares = torch.cat([out.coverage.view(1, -1), out.face], 1).sigmoid()
        values = torch.cat([out.error, out.tilt, out.levels], 1) * self.scale + self.offset
        return out.features.squeeze(1), torch.cat([shares, values], 1).view(-1)


def save_encoder(student: Student, folder: Path) -> None:
    patch, buffer = torch.zeros(PATCH, PATCH, dtype=torch.uint8), io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            _OnePatch(student).eval(),
            (patch,),
            buffer,  # type: ignore[arg-type]
            input_names=["patch"],
            output_names=["features", "readings"],
            opset_version=export.OPSET,
            dynamo=False,
        )
    folder.mkdir(parents=True, exist_ok=True)
    model = onnx.load_from_string(buffer.getvalue())
    model.doc_string = runtime.ENCODER_LAYOUT
    onnx.save(model, folder / runtime.ENCODER)


def save_classifier(projection: Projection, belief: BeliefNet, folder: Path) -> None:
    potentials = Potentials(*(tensor.detach().numpy() for tensor in belief.potentials()))
    arrays: dict[str, object] = {"format": runtime.MODEL_FORMAT, "fade": FADE}
    arrays |= {**projection.arrays(), **potentials._asdict()}
    np.savez(folder / runtime.PARAMETERS, **arrays)  # type: ignore[arg-type]
    onnx.save(export.graph(FACE, potentials), folder / runtime.CLASSIFIER)
