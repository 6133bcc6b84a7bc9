"""The 60-mel filterbank that the ECAPA checkpoint was trained on."""

import math

import torch
from torch import Tensor, nn

MELS = 60
RATE_HZ = 16_000
WINDOW_SAMPLES = 400
HOP_SAMPLES = 160
RANGE_DB = 80.0


class Filterbank(nn.Module):
    """[batch, samples] to decibels, [batch, mels, frames]."""

    window: Tensor
    triangles: Tensor

    def __init__(self) -> None:
        super().__init__()
        mels = torch.linspace(0, 2595 * math.log10(1 + RATE_HZ / 2 / 700), MELS + 2)
        points_hz = 700 * (10 ** (mels / 2595) - 1)
        # Unlike the usual mel triangles, these are symmetric in Hz.
        centres, half_widths = points_hz[1:-1, None], points_hz.diff()[:-1, None]
        bins_hz = torch.linspace(0, RATE_HZ / 2, WINDOW_SAMPLES // 2 + 1)
        triangles = (1 - (bins_hz - centres).abs() / half_widths).clamp_min(0)
        self.register_buffer("triangles", triangles, persistent=False)
        self.register_buffer("window", torch.hamming_window(WINDOW_SAMPLES), persistent=False)

    def forward(self, waveforms: Tensor) -> Tensor:
        spectrum = torch.stft(
            waveforms,
            WINDOW_SAMPLES,
            HOP_SAMPLES,
            window=self.window,
            pad_mode="constant",
            return_complex=True,
        )
        power = spectrum.real.square() + spectrum.imag.square()
        levels = 10 * (self.triangles @ power).clamp_min(1e-10).log10()
        return levels.maximum(levels.amax((1, 2), keepdim=True) - RANGE_DB)
