"""Train the judge of commands: a few small convolutional networks, whose answers are averaged."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from mien.recognise.switches.judge import AGES, CHANNELS, JUDGED, Face, Head
from tools import cores
from tools.corpus import Recording
from tools.render.traces import real_moves
from tools.training import judge_examples
from tools.training.judge_examples import Question

ORDINARY_ROUNDS, EXPRESSION_ROUNDS, REHEARSAL_ROUNDS = 8, 3, 14
MEMBERS, WIDTH = 5, 32
STEPS, BATCH, RATE = 7000, 256, 4e-3
UNITS = (*Face(1, 1, 1, 1, 1, 0.5, 0.3, 0.2), *Head(6, 6, 6, 8, 8, 12, 25), 0.8, 12, 0.8)
# Log odds that are taken off each answer, after training on as many commands as false moves.
CAUTION = dict(zip(JUDGED, (0.45, 1.55, 1.55, 1.8, -1.5, 1.6, 2.1), strict=True))


class Questions(NamedTuple):
    window: Tensor
    name: Tensor
    is_meant: Tensor
    weight: Tensor
    fold: Tensor


def gather(data: Path, traces: list[tuple[Recording, np.ndarray]], seed: int) -> Questions:
    real = real_moves(data, (0.3, 0.6))

    def ask(number: int) -> list[np.ndarray]:
        (recording, trace), rng = traces[number], np.random.default_rng([seed, number])
        asked: list[Question] = []
        is_talk = recording.label == "neutral"
        for _ in range(ORDINARY_ROUNDS if is_talk else EXPRESSION_ROUNDS):
            asked += judge_examples.ordinary(rng, recording, trace)
        rounds = REHEARSAL_ROUNDS * max(round(trace["t"][-1] / 15), 1)
        for _ in range(rounds if is_talk and trace["t"][-1] > 5 else 0):
            asked += judge_examples.rehearsed(rng, trace, real)
        return [*map(np.array, zip(*asked, strict=True)), np.full(len(asked), recording.fold)]

    parts = [part for part in cores.each(ask, range(len(traces))) if len(part[-1])]
    return Questions(*(torch.from_numpy(np.concatenate(c)) for c in zip(*parts, strict=True)))


def _member() -> nn.Module:
    return nn.Sequential(
        nn.Conv1d(2 * len(CHANNELS), WIDTH, 4, 2),
        nn.ReLU(),
        nn.Conv1d(WIDTH, WIDTH, 3, 2),
        nn.ReLU(),
        nn.Flatten(),
        nn.Dropout(0.1),
        nn.Linear(WIDTH * ((len(AGES) - 6) // 4 + 1), 2 * WIDTH),
        nn.ReLU(),
        nn.Linear(2 * WIDTH, len(JUDGED)),
    )


class JudgeNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.members = nn.ModuleList(_member() for _ in range(MEMBERS))
        self.units = torch.tensor(UNITS)[:, None]

    def votes(self, windows: Tensor) -> Tensor:
        """(MEMBERS, batch, JUDGED), from each channel's value and speed, both squashed."""
        values = windows / self.units
        speeds = nn.functional.pad(3 * (values[..., 1:] - values[..., :-1]).abs(), (1, 0))
        both = torch.cat([values, speeds], 1)
        both = both / (1 + both.abs() / 3)
        return torch.stack([member(both) for member in self.members])

    def forward(self, window: Tensor) -> Tensor:
        return self.votes(window[None]).mean(0)[0] - torch.tensor([*CAUTION.values()])


def fit(questions: Questions, left_out: int | None, seed: int) -> JudgeNet:
    torch.manual_seed(seed)
    weight = questions.weight * (questions.fold != (-1 if left_out is None else left_out))
    kinds = 2 * questions.name + questions.is_meant
    chances = weight / torch.bincount(kinds, weight)[kinds]  # as many of each kind
    net = JudgeNet()
    optimiser = torch.optim.AdamW(net.parameters(), RATE, weight_decay=0.1)
    for step, rows in enumerate(torch.multinomial(chances, STEPS * BATCH, True).split(BATCH)):
        votes = net.votes(questions.window[rows])[:, torch.arange(BATCH), questions.name[rows]]
        wanted = questions.is_meant[rows].float().expand_as(votes)
        nn.functional.binary_cross_entropy_with_logits(votes, 0.01 + 0.98 * wanted).backward()
        optimiser.param_groups[0]["lr"] = RATE * (1 - step / STEPS)
        optimiser.step()
        optimiser.zero_grad()
    return net.eval()
