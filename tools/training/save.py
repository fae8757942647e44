"""Write a model folder."""

from __future__ import annotations

import io
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from mien import runtime
from mien.face.geometry import PATCH
from tools.belief import export
from tools.belief.model import FACE, Potentials
from tools.training import measures
from tools.training.classifier_net import BeliefNet, Projection
from tools.training.encoder_fit import Objective
from tools.training.encoder_net import EncoderNet


class _OnePatch(nn.Module):
    """The encoder as `mien.face.encoder` calls it."""

    def __init__(self, net: EncoderNet, objective: Objective) -> None:
        super().__init__()
        self.net = net
        first = measures.LEVEL_REGIONS, 0, 0
        spread, mean = objective.spread[first], objective.mean[first]
        self.weight = torch.zeros(*net.readout.weight.shape[:2], len(spread))
        for level, region in enumerate(measures.LEVEL_REGIONS):
            self.weight[region, :, level] = net.readout.weight.data[region, :, 0] * spread[level]
        self.bias = net.readout.bias.data[first] * spread + mean

    def forward(self, patch: Tensor) -> tuple[Tensor, Tensor]:
        features, coverage, error = self.net(patch[None])
        levels = torch.addmm(self.bias, features.reshape(1, -1), self.weight.flatten(0, 1))
        readings = torch.cat([coverage.sigmoid().view(1, -1), error, levels], 1)
        return features.squeeze(1), readings.view(-1)


def save_encoder(net: EncoderNet, objective: Objective, folder: Path) -> None:
    patch, buffer = torch.zeros(PATCH, PATCH, dtype=torch.uint8), io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            _OnePatch(net, objective).eval(),
            (patch,),
            buffer,  # type: ignore[arg-type]
            input_names=["patch"],
            output_names=["features", "readings"],
            opset_version=export.OPSET,
            dynamo=False,
        )
    folder.mkdir(parents=True, exist_ok=True)
    (folder / runtime.ENCODER).write_bytes(buffer.getvalue())


def save_classifier(projection: Projection, belief: BeliefNet, folder: Path) -> None:
    potentials = Potentials(*(tensor.detach().numpy() for tensor in belief.potentials()))
    arrays = {"format": runtime.MODEL_FORMAT, **projection.arrays(), **potentials._asdict()}
    np.savez(folder / runtime.PARAMETERS, **arrays)  # type: ignore[arg-type]
    onnx.save(export.graph(FACE, potentials), folder / runtime.CLASSIFIER)
