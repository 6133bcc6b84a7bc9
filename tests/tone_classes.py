"""Classes of noisy tones, and a small network that can learn them."""

import numpy as np
import torch


def tone_classes(classes, clips, seconds=0.2):
    random, time = np.random.default_rng(0), np.arange(round(16_000 * seconds)) / 16_000

    def clip(hz):
        return 0.3 * np.sin(2 * np.pi * hz * random.uniform(0.97, 1.03) * time) + random.normal(
            0, 0.05, len(time)
        )

    return {f"tone{n}": [(clip(300 * 1.35**n), 16_000) for _ in range(clips)] for n in range(classes)}


class CountingSpectrum(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.clips_seen = 0
        with torch.random.fork_rng():
            torch.manual_seed(0)
            self.linear, self.norm = torch.nn.Linear(129, 24), torch.nn.BatchNorm1d(24)

    def forward(self, waveforms):
        self.clips_seen += len(waveforms)
        spectrum = torch.fft.rfft(waveforms.unfold(1, 256, 256)).abs().mean(1)
        return self.norm(self.linear(spectrum.log1p()))
