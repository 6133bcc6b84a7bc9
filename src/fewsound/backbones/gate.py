"""A tiny network that imitates Whisper's frames, to decide cheaply where Whisper must listen."""

import torch
from torch import Tensor, nn
from torch.nn import functional

BANDS, STRIDE, DIMENSIONS = 48, 4, 128
_WIDTH, _TAPS, _BLOCKS = 144, 5, 6
LEVEL_FRAMES = 12
DYNAMIC_RANGE = 1e-6


class _Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.taps = nn.Parameter(torch.randn(_TAPS, _WIDTH) / _TAPS)
        self.mix = nn.Sequential(
            nn.LayerNorm(_WIDTH), nn.Linear(_WIDTH, 2 * _WIDTH), nn.ReLU(), nn.Linear(2 * _WIDTH, _WIDTH)
        )

    def forward(self, x: Tensor) -> Tensor:
        past = functional.pad(x, (0, 0, _TAPS - 1, 0)).transpose(1, 2)
        heard = functional.conv1d(past, self.taps.T[:, None], groups=_WIDTH).transpose(1, 2)
        mixed: Tensor = x + self.mix(heard)
        return mixed


class GateNetwork(nn.Module):
    """Band powers [clips, frames, STRIDE * BANDS] to [clips, frames, DIMENSIONS], from the past alone."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(STRIDE * BANDS, _WIDTH),
            *(_Block() for _ in range(_BLOCKS)),
            nn.LayerNorm(_WIDTH),
            nn.Linear(_WIDTH, DIMENSIONS),
        )

    def forward(self, power: Tensor) -> Tensor:
        # Measured from the loudest of the last half second, so that gain does not matter.
        loudest = functional.pad(power.amax(dim=2)[:, None, None], (LEVEL_FRAMES - 1, 0))
        level = functional.max_pool2d(loudest, (1, LEVEL_FRAMES), 1)[:, 0].transpose(1, 2)
        return functional.normalize(self.layers(torch.log(power / level + DYNAMIC_RANGE) / 4 + 2), dim=2)
