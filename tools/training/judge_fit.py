"""Train the judge of commands: a few small convolutional networks, whose answers are averaged."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from mien.recognise.switches.judge import AGES, CHANNELS, JUDGED, Face, Head
from tools.training.judge_examples import UNREST
from tools.training.questions import Questions

MEMBERS, WIDTH = 5, 32
STEPS, BATCH, RATE = 7000, 256, 4e-3
CALM_MARGIN, CALM_WEIGHT = 0.2, 0.2  # log odds, and their weight in the loss
UNITS = (*Face(1, 1, 1, 1, 1, 0.5, 0.3, 0.2), *Head(6, 6, 6, 8, 8, 12, 25), 0.8, 12, 0.8)
SIDEWAYS = "yaw", "roll", "leftward"


def _other_sides(names: tuple[str, ...]) -> list[int]:
    """The place of each name's twin, or its own."""
    twins = {"left": "right", "right": "left"}
    return [names.index("_".join(twins.get(x, x) for x in name.split("_"))) for name in names]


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
        self.caution = torch.zeros(len(JUDGED))  # log odds that are taken off each answer

    def votes(self, windows: Tensor) -> Tensor:
        """(MEMBERS, batch, JUDGED), from each channel's value and speed, both squashed."""
        values = windows / self.units
        speeds = nn.functional.pad(3 * (values[..., 1:] - values[..., :-1]).abs(), (1, 0))
        both = torch.cat([values, speeds], 1)
        both = both / (1 + both.abs() / 3)
        return torch.stack([member(both) for member in self.members])

    def forward(self, window: Tensor) -> Tensor:
        """A move and its mirror image are judged alike, which also evens out chance."""
        signs = torch.tensor([[-1.0 if name in SIDEWAYS else 1.0] for name in CHANNELS])
        both = torch.stack([window, window[_other_sides(CHANNELS)] * signs])
        own, mirrored = self.votes(both).mean(0).unbind()
        return (own + mirrored[_other_sides(JUDGED)]) / 2 - self.caution


def fit(questions: Questions, left_out: int | None, seed: int) -> JudgeNet:
    torch.manual_seed(seed)
    return favour_calm(_descend(JudgeNet(), questions, left_out), questions, left_out, seed)


def favour_calm(net: JudgeNet, questions: Questions, left_out: int | None, seed: int) -> JudgeNet:
    """Footage of talk has no long calm, so a command after one must be taught to count in full."""
    torch.manual_seed(seed)
    return _descend(net.train(), questions, left_out, with_calm=True)


def _descend(
    net: JudgeNet, questions: Questions, left_out: int | None, with_calm: bool = False
) -> JudgeNet:
    steps, rate = (STEPS // 10, RATE / 10) if with_calm else (STEPS, RATE)
    weight = questions.weight * (questions.fold != (-1 if left_out is None else left_out))
    kinds = 2 * questions.name + questions.is_meant
    chances = weight / torch.bincount(kinds, weight)[kinds]  # as many of each kind
    optimiser = torch.optim.AdamW(net.parameters(), rate, weight_decay=0.1)
    for step, rows in enumerate(torch.multinomial(chances, steps * BATCH, True).split(BATCH)):
        own = slice(None), torch.arange(BATCH), questions.name[rows]
        votes = net.votes(questions.window[rows])[own]
        wanted = questions.is_meant[rows].float().expand_as(votes)
        loss = nn.functional.binary_cross_entropy_with_logits(votes, 0.01 + 0.98 * wanted)
        if with_calm:
            calmed = questions.window[rows]
            calmed[:, UNREST] *= torch.rand(BATCH, 1, 1) ** 2 / 2
            shortfall = (votes - net.votes(calmed)[own]).mean(0) + CALM_MARGIN
            loss = loss + CALM_WEIGHT * (wanted * shortfall.relu()).mean()
        loss.backward()
        optimiser.param_groups[0]["lr"] = rate * (1 - step / steps)
        optimiser.step()
        optimiser.zero_grad()
    return net.eval()
