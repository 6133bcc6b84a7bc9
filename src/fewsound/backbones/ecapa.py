"""ECAPA-TDNN (Desplanques, Thienpondt and Demuynck, 2020), the thesis's backbone.

Attribute names, the doubled `conv.conv` and `norm.norm` included, are those of SpeechBrain's checkpoints.
"""

import math
from collections import OrderedDict
from dataclasses import asdict, dataclass
from typing import Any

import torch
from torch import Tensor, nn

from fewsound.backbones.base import Backbone, full_precision

MELS = 60
RATE_HZ = 16_000
WINDOW_SAMPLES = 400
HOP_SAMPLES = 160
RANGE_DB = 80.0
RES2NET_GROUPS = 8
DILATIONS = (2, 3, 4)
VARIANCE_FLOOR = 1e-12


@dataclass(frozen=True)
class EcapaShape:
    """The defaults are those of speechbrain/lang-id-voxlingua107-ecapa."""

    channels: int = 1024
    attention: int = 128
    squeeze: int = 128
    output: int = 256


class EcapaBackbone(Backbone):
    kind = "ecapa"

    def __init__(self, shape: EcapaShape, normalise_variance: bool = False) -> None:
        super().__init__()
        self.shape, self.normalise_variance, self.dimensions = shape, normalise_variance, shape.output
        joined = len(DILATIONS) * shape.channels
        self.filterbank = Filterbank()
        self.blocks = nn.ModuleList(
            [_unit(MELS, shape.channels, 5), *(_Block(shape, each) for each in DILATIONS)]
        )
        self.mfa = _unit(joined, joined)
        self.asp = _AttentivePooling(joined, shape.attention)
        self.asp_bn = _named(norm=nn.BatchNorm1d(2 * joined))
        self.fc = _convolution(2 * joined, shape.output)

    def configuration(self) -> dict[str, Any]:
        return {"shape": asdict(self.shape), "normalise_variance": self.normalise_variance}

    def normalise(self, levels: Tensor) -> Tensor:
        """Each band over the clip's own frames."""
        centred = levels - levels.mean(2, keepdim=True)
        return centred / levels.std(2, keepdim=True).clamp_min(1e-5) if self.normalise_variance else centred

    def forward(self, waveforms: Tensor) -> Tensor:
        with full_precision(waveforms):
            outputs = [self.normalise(self.filterbank(waveforms))]
        for block in self.blocks:
            outputs.append(block(outputs[-1]))
        pooled = self.asp(self.mfa(torch.cat(outputs[2:], dim=1)))
        vectors: Tensor = self.fc(self.asp_bn(pooled))[..., 0]
        return vectors


class Filterbank(nn.Module):
    """The one that the checkpoint was trained on: [batch, samples] to decibels, [batch, mels, frames]."""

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


class _Block(nn.Module):
    def __init__(self, shape: EcapaShape, dilation: int) -> None:
        super().__init__()
        self.tdnn1 = _unit(shape.channels, shape.channels)
        self.res2net_block = _Res2Net(shape.channels // RES2NET_GROUPS, dilation)
        self.tdnn2 = _unit(shape.channels, shape.channels)
        self.se_block = _named(
            conv1=_convolution(shape.channels, shape.squeeze),
            relu=nn.ReLU(),
            conv2=_convolution(shape.squeeze, shape.channels),
            sigmoid=nn.Sigmoid(),
        )

    def forward(self, frames: Tensor) -> Tensor:
        changed = self.tdnn2(self.res2net_block(self.tdnn1(frames)))
        return torch.addcmul(frames, changed, self.se_block(changed.mean(2, keepdim=True)))


class _Res2Net(nn.Module):
    def __init__(self, width: int, dilation: int) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(_unit(width, width, 3, dilation) for _ in range(RES2NET_GROUPS - 1))

    def forward(self, frames: Tensor) -> Tensor:
        untouched, *groups = frames.chunk(RES2NET_GROUPS, dim=1)
        outputs: list[Tensor] = []
        for unit, group in zip(self.blocks, groups, strict=True):
            outputs.append(unit(group + outputs[-1] if outputs else group))
        return torch.cat([untouched, *outputs], dim=1)


class _AttentivePooling(nn.Module):
    def __init__(self, channels: int, attention: int) -> None:
        super().__init__()
        self.tdnn = _unit(3 * channels, attention)
        self.conv = _convolution(attention, channels)

    def forward(self, frames: Tensor) -> Tensor:
        length = frames.shape[2]
        context = _mean_and_deviation(frames, 1 / length).expand(-1, -1, length)
        scores = self.conv(torch.tanh(self.tdnn(torch.cat([frames, context], dim=1))))
        return _mean_and_deviation(frames, scores.float().softmax(2))


def _mean_and_deviation(frames: Tensor, weights: Tensor | float) -> Tensor:
    """[batch, channels, frames] to [batch, 2 * channels, 1]."""
    mean = (frames.float() * weights).sum(2, keepdim=True)
    variance = ((frames - mean).square() * weights).sum(2, keepdim=True)
    return torch.cat([mean, variance.clamp_min(VARIANCE_FLOOR).sqrt()], dim=1)


def _unit(inputs: int, outputs: int, kernel: int = 1, dilation: int = 1) -> nn.Sequential:
    convolution = _convolution(inputs, outputs, kernel, dilation)
    return _named(conv=convolution, relu=nn.ReLU(), norm=_named(norm=nn.BatchNorm1d(outputs)))


def _convolution(inputs: int, outputs: int, kernel: int = 1, dilation: int = 1) -> nn.Sequential:
    padding = dilation * (kernel // 2)
    return _named(conv=nn.Conv1d(inputs, outputs, kernel, 1, padding, dilation, padding_mode="reflect"))


def _named(**layers: nn.Module) -> nn.Sequential:
    return nn.Sequential(OrderedDict(layers))
