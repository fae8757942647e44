"""The region encoder as a trainable network. `mien.face.encoder` runs its export."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from mien.face.geometry import REGIONS
from tools.training import measures

FEATURES = 24  # numbers a region
CHANNELS = 48
CELLS = 8  # a side of the last feature map; a cell is 12 patch pixels
ERROR_UNIT = 3.0  # pixels


def _block(columns: range, rows: range) -> list[int]:
    return [row * CELLS + column for row in rows for column in columns]


# The eight cells that each region reads.
REGION_CELLS = [
    _block(range(3, 7), range(0, 2)),
    _block(range(1, 5), range(0, 2)),
    [*_block(range(4, 7), range(1, 3)), *_block(range(4, 6), range(3, 4))],
    [*_block(range(1, 4), range(1, 3)), *_block(range(2, 4), range(3, 4))],
    _block(range(3, 5), range(1, 5)),
    [*_block(range(5, 7), range(3, 6)), *_block(range(4, 5), range(3, 5))],
    [*_block(range(1, 3), range(3, 6)), *_block(range(3, 4), range(3, 5))],
    _block(range(2, 6), range(5, 7)),
    _block(range(2, 6), range(6, 8)),
]


def _convolution(inputs: int, outputs: int, size: int, stride: int) -> list[nn.Module]:
    convolution = nn.Conv2d(inputs, outputs, size, stride, padding=1, bias=False)
    return [convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)]


class PerRegion(nn.Module):
    """A linear layer with its own weights for each region, over (9, batch, inputs)."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(len(REGIONS), inputs, outputs) / inputs**0.5)
        self.bias = nn.Parameter(torch.zeros(len(REGIONS), 1, outputs))

    def forward(self, x: Tensor) -> Tensor:
        return torch.baddbmm(self.bias, x, self.weight)


class EncoderNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.trunk = nn.Sequential(
            *_convolution(1, 16, 5, 3),
            *_convolution(16, 32, 4, 2),
            *_convolution(32, 32, 3, 1),
            *_convolution(32, CHANNELS, 4, 2),
        )
        self.context = nn.Sequential(*_convolution(CHANNELS, CHANNELS, 3, 1))
        self.overview = nn.Sequential(*_convolution(CHANNELS, 48, 4, 2))
        self.overview_hidden = nn.Linear(48 * 16, 64)
        self.overview_out = nn.Linear(64, len(REGIONS) + 6)
        self.region_hidden = PerRegion(8 * CHANNELS, 48)
        self.region_out = PerRegion(48, FEATURES + 1)
        self.readout = PerRegion(FEATURES, measures.WIDTH)
        self.dropout = nn.Dropout2d(0.06)

    def forward(self, patches: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Features (9, batch, FEATURES), coverage logits (9, batch) and placement error."""
        grey = patches[:, None].float()
        mean = grey[..., 24:72, 24:72].mean(dim=(2, 3), keepdim=True) + 1
        picture = (grey - mean) / (grey + mean)  # the same at any exposure
        cells = self.trunk(picture.contiguous(memory_format=torch.channels_last))
        cells = cells + self.context(cells)
        overview = self.overview_out(self.overview_hidden(self.overview(cells).flatten(1)).relu())
        chosen = torch.tensor(REGION_CELLS).flatten()
        flat = self.dropout(cells).permute(0, 2, 3, 1).flatten(1, 2)
        regions = flat.index_select(1, chosen).view(len(grey), len(REGIONS), -1).transpose(0, 1)
        out = self.region_out(self.region_hidden(regions).relu())
        coverage = out[..., FEATURES] + overview[:, : len(REGIONS)].T
        return out[..., :FEATURES], coverage, overview[:, len(REGIONS) :] * ERROR_UNIT
