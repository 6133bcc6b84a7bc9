"""The four augmentations of the thesis's table 4.1, on batches of waveforms [batch, samples].

Each clip has a random generator of its own, so its view depends on neither its neighbours
nor the device.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

SNR_DB = (3.0, 30.0)
WHITE_NOISE_DECAY = (-1.0, 0.0)
MIXED_NOISE_DECAY = (-2.0, 2.0)
SHIFT_RATIO = (-0.5, 0.5)

VOCODER_HOP_S = 0.008
VOCODER_OVERLAP = 4


def augment(
    waveforms: Tensor, rate: int, generators: Sequence[np.random.Generator], semitones: float
) -> Tensor:
    """Apply all four. The noises come last, so that their SNR holds in the result."""

    def draw(bounds: tuple[float, float]) -> Tensor:
        return waveforms.new_tensor([generator.uniform(*bounds) for generator in generators])

    views = shift_time(shift_pitch(waveforms, rate, draw((-semitones, semitones))), draw(SHIFT_RATIO))
    for decay in (WHITE_NOISE_DECAY, MIXED_NOISE_DECAY):
        noise = coloured_noise(views.shape[1], rate, draw(decay), generators)
        views = add_noise(views, noise, draw(SNR_DB))
    return views


def coloured_noise(
    samples: int, rate: int, decay: Tensor, generators: Sequence[np.random.Generator]
) -> Tensor:
    """Noise whose amplitude is divided by r ** decay, r running from 1 to sqrt(rate / 2)."""
    bins = samples // 2 + 1
    white = np.stack([each.standard_normal((bins, 2), np.float32) for each in generators])
    ramp = torch.linspace(1, (rate / 2) ** 0.5, bins, device=decay.device)
    gain = torch.exp(-decay[:, None] * ramp.log())
    spectrum = torch.view_as_complex(torch.from_numpy(white).to(decay.device)) * gain
    noise: Tensor = torch.fft.irfft(spectrum, samples)
    return noise


def add_noise(waveforms: Tensor, noise: Tensor, snr_db: Tensor) -> Tensor:
    gain = waveforms.norm(dim=1) / noise.norm(dim=1) * 10 ** (-snr_db / 20)
    return torch.addcmul(waveforms, noise, gain[:, None])


def shift_time(waveforms: Tensor, ratio: Tensor) -> Tensor:
    """Delay each clip by a share of its length; what falls off one end returns at the other."""
    samples = waveforms.shape[1]
    starts = -(ratio * samples).round().long() % samples
    return _cut(waveforms.repeat(1, 2), starts[:, None], samples)[:, 0]


def shift_pitch(waveforms: Tensor, rate: int, semitones: Tensor) -> Tensor:
    """Play each clip faster or slower, then restore its length with a phase vocoder."""
    samples = waveforms.shape[1]
    hop = round(VOCODER_HOP_S * rate)
    window = torch.hann_window(VOCODER_OVERLAP * hop, device=waveforms.device)
    speed = 2 ** (semitones.double() / 12)
    size = len(window)
    played = functional.pad(_at_speed(waveforms, speed), (size // 2 + hop, 2 * size))
    frames = -(-samples // hop) + 1
    starts = (torch.arange(frames, device=speed.device) * hop / speed[:, None]).round().long()
    spans = _cut(played, starts, size + hop)
    # The offset gives a silent bin a phase, without which the product below would stay zero.
    earlier = torch.fft.rfft(spans[..., :-hop] * window) + 1e-12
    current = torch.fft.rfft(spans[..., hop:] * window) + 1e-12
    # Turn each frame so that its phase carries on from the frame before it.
    turns = _unit(current[:, :-1]) * _unit(earlier[:, 1:]).conj()
    current[:, 1:] *= turns.cumprod(1)
    return _overlap_add(torch.fft.irfft(current) * window, window)[:, size // 2 :][:, :samples]


def _unit(spectrum: Tensor) -> Tensor:
    # Several times as fast as Tensor.sgn.
    return spectrum * (spectrum.real.square() + spectrum.imag.square() + 1e-36).rsqrt()


def _overlap_add(frames: Tensor, window: Tensor) -> Tensor:
    batch, count, size = frames.shape
    parts = frames.reshape(batch, count, VOCODER_OVERLAP, -1)
    hop = size // VOCODER_OVERLAP
    total = frames.new_zeros(batch, count + VOCODER_OVERLAP - 1, hop)
    cover = torch.zeros_like(total[0])
    for index, weight in enumerate(window.square().reshape(-1, hop)):
        total[:, index : index + count] += parts[:, :, index]
        cover[index : index + count] += weight
    return (total / cover.clamp_min(1e-6)).flatten(1)


def _at_speed(waveforms: Tensor, speed: Tensor) -> Tensor:
    """Resample each clip by its own factor. Rows that end early are filled with zeros."""
    samples = waveforms.shape[1]
    spectrum = torch.fft.rfft(waveforms)
    bins = torch.arange(spectrum.shape[1], device=speed.device)
    spectrum *= bins <= samples / 2 / speed[:, None]  # the rest would alias
    # At twice the rate, a straight line between samples is close enough.
    dense = functional.pad(2 * torch.fft.irfft(spectrum, 2 * samples), (0, 2))
    length = int((samples / speed.min()).ceil())
    places = (torch.arange(length, device=speed.device) * (2 * speed[:, None])).clamp_max(2 * samples)
    left = places.long()
    return dense.gather(1, left).lerp(dense[:, 1:].gather(1, left), (places - left).float())


def _cut(signals: Tensor, starts: Tensor, size: int) -> Tensor:
    """[batch, samples] and [batch, frames] to [batch, frames, size]."""
    rows = torch.arange(len(signals), device=signals.device)[:, None]
    return signals.unfold(1, size, 1)[rows, starts]
