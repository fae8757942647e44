"""The region encoder as a trainable network. `mien.face.encoder` runs its export."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor, nn

from mien.face.geometry import REGIONS
from tools.training import measures

FEATURES = 24  # numbers a region
CHANNELS = 48
CELLS = 7  # a side of the last feature map. Cells are 12 patch pixels apart
ERROR_UNIT, TILT_UNIT = 3.0, 15.0  # pixels and degrees
# It makes training half as fast again, and far slower where the processor must emulate it.
HAS_BFLOAT16 = bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def _block(columns: range, rows: range) -> list[int]:
    return [row * CELLS + column for row in rows for column in columns]


# The six cells that each region reads.
REGION_CELLS = [
    _block(range(3, 6), range(0, 2)),
    _block(range(1, 4), range(0, 2)),
    _block(range(4, 7), range(1, 3)),
    _block(range(0, 3), range(1, 3)),
    _block(range(2, 5), range(2, 4)),
    _block(range(4, 7), range(3, 5)),
    _block(range(0, 3), range(3, 5)),
    _block(range(2, 5), range(4, 6)),
    _block(range(2, 5), range(5, 7)),
]


class Output(NamedTuple):
    features: Tensor  # (9, batch, FEATURES)
    coverage: Tensor  # (9, batch) logits
    error: Tensor  # (batch, 6) in ERROR_UNIT
    tilt: Tensor  # (batch, 2) in TILT_UNIT
    face: Tensor  # (batch, 1) logits
    levels: Tensor  # (batch, levels), standardised


def convolution(inputs: int, outputs: int, size: int, stride: int, pad: int = 0) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, size, stride, pad, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class PerRegion(nn.Module):
    """A linear layer with its own weights for each region, over (9, batch, inputs)."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(len(REGIONS), inputs, outputs) / inputs**0.5)
        self.bias = nn.Parameter(torch.zeros(len(REGIONS), 1, outputs))

    def forward(self, x: Tensor) -> Tensor:
        return x @ self.weight + self.bias


def by_region(trunk: nn.Module, pictures: Tensor) -> Tensor:
    """The cells that each region reads, as (9, batch, 6 * channels)."""
    return _regions(_cells(trunk, pictures))


def _cells(trunk: nn.Module, pictures: Tensor) -> Tensor:
    with torch.autocast("cpu", enabled=trunk.training and HAS_BFLOAT16):
        return trunk(pictures.contiguous(memory_format=torch.channels_last)).float()  # type: ignore[no-any-return]


def _regions(cells: Tensor) -> Tensor:
    flat, chosen = cells.permute(0, 2, 3, 1).flatten(1, 2), torch.tensor(REGION_CELLS).flatten()
    return flat.index_select(1, chosen).view(-1, len(REGIONS), 6 * cells.size(1)).transpose(0, 1)


class Lids(nn.Module):
    """A finer look at each eye, the right one mirrored. The trunk's strides step over a lid."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            convolution(1, 16, 4, 2),
            convolution(16, 16, 3, 2),
            nn.Flatten(),
            nn.Linear(16 * 4 * 7, 48),
            nn.ReLU(),
            nn.Linear(48, 1),
        )

    def forward(self, picture: Tensor) -> Tensor:
        """(batch, 2), to add to the closures."""
        band = picture[..., 19:39, :]
        eyes = torch.cat([band[..., 49:81], band[..., 15:47].flip(-1)])
        eyes = eyes.contiguous(memory_format=torch.channels_last)
        return self.layers(eyes).view(2, -1).T  # type: ignore[no-any-return]


class EncoderNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        # Each cell sees 35 pixels, so no other region's look reaches a region's features.
        self.trunk = nn.Sequential(
            convolution(1, 16, 5, 3),
            convolution(16, 32, 3, 2),
            convolution(32, 48, 3, 2, 1),
            convolution(48, 64, 2, 1),
            convolution(64, CHANNELS, 1, 1),
        )
        self.lids = Lids()
        self.overview = nn.Sequential(
            convolution(CHANNELS, 64, 3, 2), nn.Flatten(), nn.Linear(64 * 9, 96), nn.ReLU()
        )
        self.overview_out = nn.Linear(96, len(REGIONS) + 9)
        self.region_hidden = PerRegion(6 * CHANNELS, 48)
        # Where the patch lies and how the head is tilted, so that a region can allow for them.
        self.region_view = PerRegion(8, 48)
        self.region_out = PerRegion(48, FEATURES + 1)
        self.readout = PerRegion(FEATURES, measures.WIDTH)
        self.levels = nn.Linear(len(REGIONS) * FEATURES, len(measures.LEVELS))
        self.level_mask = torch.zeros(len(measures.LEVELS), len(REGIONS), FEATURES)
        for row, (_, own, helping) in zip(self.level_mask, measures.LEVELS.values(), strict=True):
            row[measures.regions(f"{own} {helping}")] = 1

    def forward(self, patches: Tensor) -> Output:
        grey = patches[:, None].float()
        mean = grey[..., 24:72, 24:72].mean(dim=(2, 3), keepdim=True) + 1
        picture = grey / (grey + mean) - 0.5  # the same at any exposure
        cells = _cells(self.trunk, picture)
        overview = self.overview_out(self.overview(cells))
        coverage, view, face = overview.split([len(REGIONS), 8, 1], 1)
        hidden = self.region_hidden(_regions(cells)) + self.region_view(0.3 * view.detach())
        features, own_coverage = self.region_out(hidden.relu()).split([FEATURES, 1], -1)
        weight = self.levels.weight * self.level_mask.flatten(1)
        levels = nn.functional.linear(features.transpose(0, 1).flatten(1), weight, self.levels.bias)
        levels = torch.cat([levels[:, :2] + self.lids(picture), levels[:, 2:]], 1)
        error, tilt = view.split([6, 2], 1)
        return Output(features, coverage.T + own_coverage[..., 0], error, tilt, face, levels)
