"""Write a model folder."""

from __future__ import annotations

import io
import shutil
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from mien.face import comparison
from mien.face.geometry import PATCH
from mien.package import runtime
from mien.recognise import model
from mien.recognise.switches.judge import AGES, CHANNELS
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


def _graph(net: nn.Module, example: Tensor, takes: str, gives: list[str]) -> onnx.ModelProto:
    buffer = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            net.eval(),
            (example,),
            buffer,  # type: ignore[arg-type]
            input_names=[takes],
            output_names=gives,
            opset_version=export.OPSET,
            dynamo=False,
        )
    return onnx.load_from_string(buffer.getvalue())


def save_encoder(student: Student, folder: Path) -> None:
    patch = torch.zeros(PATCH, PATCH, dtype=torch.uint8)
    graph = _graph(_OnePatch(student), patch, "patch", ["features", "readings"])
    graph.doc_string = runtime.ENCODER_LAYOUT
    onnx.save(graph, folder / runtime.ENCODER)


def save_change_encoder(net: nn.Module, folder: Path) -> None:
    maps = torch.zeros(comparison.SIDE, comparison.SIDE, comparison.MAPS, dtype=torch.int8)
    onnx.save(_graph(net, maps, "maps", ["features"]), folder / (runtime.SECOND + runtime.ENCODER))


def save_classifier(projection: Projection, belief: BeliefNet, folder: Path, prefix: str) -> None:
    potentials = Potentials(*(tensor.detach().numpy() for tensor in belief.potentials()))
    arrays: dict[str, object] = {"format": runtime.MODEL_FORMAT, "fade": FADE}
    arrays |= {**projection.arrays(), **potentials._asdict()}
    np.savez(folder / (prefix + runtime.PARAMETERS), **arrays)  # type: ignore[arg-type]
    onnx.save(export.graph(FACE, potentials), folder / (prefix + runtime.CLASSIFIER))


def save_judge(net: nn.Module, folder: Path) -> None:
    window = torch.zeros(len(CHANNELS), len(AGES))
    onnx.save(_graph(net, window, "window", ["log_odds"]), folder / runtime.JUDGE)


@contextmanager
def whole_model(folder: Path) -> Iterator[Path]:
    """Gives a draft to write the parts in. If all goes well it is sealed, and becomes `folder`.

    Whatever else `folder` held is carried over.
    """
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{folder.name}-", dir=folder.parent) as scratch:
        draft = Path(scratch, "new")
        draft.mkdir()
        yield draft
        with np.load(draft / runtime.PARAMETERS) as stored:
            arrays = {**stored, "digests": model.digests(draft / name for name in model.PARTS)}
        np.savez(draft / runtime.PARAMETERS, **arrays)
        model.Model(draft)
        if folder.exists():
            own = shutil.ignore_patterns(runtime.PARAMETERS, *model.PARTS)
            shutil.copytree(folder, draft, ignore=own, dirs_exist_ok=True)
            folder.rename(Path(scratch, "old"))
        draft.rename(folder)
