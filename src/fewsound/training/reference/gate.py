"""Train the gate to give Whisper's frames of clean sound from the spectrogram of a spoilt copy."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from fewsound.arrays import Floats
from fewsound.backbones.gate import BANDS, DIMENSIONS, DYNAMIC_RANGE, LEVEL_FRAMES, STRIDE, GateNetwork
from fewsound.backbones.hardware import Hardware
from fewsound.encoders.gate import LOOKAHEAD_FRAMES
from fewsound.encoders.graph import END, FLOAT, Graph, Shape
from fewsound.encoders.spectrogram import QUIETEST_POWER
from fewsound.storage import atomic_write

_BATCH, _WARMUP_STEPS, _LEARNING_RATE = 24, 50, 4e-3
_WHITENING_CLIPS, _NOISE_SHARE, _RIDGE = 800, 0.1, 0.3

log = logging.getLogger(__name__)


def train_gate(powers: Floats, targets: Floats, is_speech: Sequence[bool], steps: int) -> GateNetwork:
    """`powers` are [clips, hops, bands] and `targets` [clips, frames, dimensions]."""
    torch.manual_seed(0)
    clips, wanted, speaks = torch.from_numpy(powers), torch.from_numpy(targets), torch.tensor(is_speech)
    clips /= clips.mean(dim=(1, 2), keepdim=True)
    noises, network = torch.nonzero(~speaks)[:, 0], GateNetwork()
    inner = {name: p for name, p in network.named_parameters() if ".mix." in name and p.ndim == 2}
    rest = [p for name, p in network.named_parameters() if name not in inner]
    optimisers = [
        torch.optim.Muon(inner.values(), _LEARNING_RATE, weight_decay=0.02, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(rest, _LEARNING_RATE, fused=True),
    ]
    hardware = Hardware.choose("cpu")
    for step in range(steps):
        picks, others = torch.randint(len(clips), (2, _BATCH))
        others[::2] = noises[torch.randint(len(noises), (_BATCH // 2,))]
        heard = _spoilt(clips[picks], clips[others] * speaks[picks, None, None])
        with hardware.autocast():
            frames = network(heard.reshape(_BATCH, -1, STRIDE * BANDS))
        cosine = (frames[:, LOOKAHEAD_FRAMES:].float() * wanted[picks, :-LOOKAHEAD_FRAMES]).sum(2).mean()
        (-cosine).backward()
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = _LEARNING_RATE * min(
                (step + 1) / _WARMUP_STEPS, 1 - step / steps
            )
            optimiser.step()
            optimiser.zero_grad()
        if step % 1000 == 0:
            log.info("gate: step %d of %d, cosine %.3f", step, steps, cosine.item())
    _whiten(network.eval(), clips[speaks][:_WHITENING_CLIPS], clips[~speaks][:_WHITENING_CLIPS])
    return network


@torch.no_grad()
def _whiten(network: GateNetwork, speech: Tensor, others: Tensor) -> None:
    """Make what all talk varies by, and what noise gives, count less: far fewer candidates then pass."""
    said, heard = (
        network(each.reshape(len(each), -1, STRIDE * BANDS)).flatten(0, 1) for each in (speech, others)
    )
    variances, directions = torch.linalg.eigh(said.T.cov() + _NOISE_SHARE * heard.T @ heard / len(heard))
    whitening = directions / (variances + _RIDGE * variances.mean()).sqrt() @ directions.T
    for values in network.layers[-1].parameters():
        values.copy_(whitening @ values)


def _spoilt(power: Tensor, other: Tensor) -> Tensor:
    """Another room, throat, microphone and bandwidth, with `other` sounding 5 to 20 dB below."""

    def between(low: float, high: float, chance: float = 1) -> Tensor:
        return (low + (high - low) * torch.rand(_BATCH, 1, 1)) * (torch.rand(_BATCH, 1, 1) < chance)

    hops, bands = torch.arange(power.shape[1]), torch.arange(float(BANDS))
    lags = hops[:, None] - hops
    echoes = torch.exp(-lags.clamp(0, 60) / (3 + 6 * torch.rand(1))) * (lags > 0)
    power = power + between(0.01, 0.1, chance=0.3) * (echoes @ power)
    power = power @ (1 - (bands[:, None] - bands * between(0.92, 1.08) - between(-1, 1)).abs()).clamp(min=0)
    power = power + other * 10 ** -between(0.5, 2) * between(1, 1, chance=0.75)
    colour = torch.exp(functional.interpolate(torch.randn(_BATCH, 1, 6), BANDS, mode="linear"))
    return power * colour * (bands < BANDS - between(4, 15, chance=0.15)) + QUIETEST_POWER


def write_gate(network: GateNetwork, path: Path) -> None:
    """As a graph for streams: `power` [frames, hops * bands] and the past give frames and the new past."""
    g, weights = Graph(), {name: value.numpy() for name, value in network.layers.state_dict().items()}
    power = g.input("power", FLOAT, ["frames", STRIDE * BANDS])
    pasts: dict[str, tuple[str, int, Shape]] = {}
    frames = g.Range(0, g.Squeeze(g.length(power)), 1)

    def windows(length: int) -> str:
        return g.Add(g.Unsqueeze(frames, [1]), np.arange(length))

    def with_past(x: str, shape: list[int]) -> str:
        joined = g.Concat(g.input(name := f"past{len(pasts)}", FLOAT, shape), x, axis=0)
        pasts[f"new_{name}"] = g.cut(joined, -shape[0], END), FLOAT, shape
        return joined

    def linear(x: str, name: str) -> str:
        # Stored in 8 bits. The runtime turns them back into floats when it loads the graph.
        step = np.abs(weight := weights[f"{name}.weight"].T).max(axis=0) / 127
        whole = g.Cast(np.rint(weight / step).astype(np.int8), to=FLOAT)
        return g.Gemm(x, g.Mul(whole, step), weights[f"{name}.bias"])

    def normalised(x: str, name: str) -> str:
        return g.LayerNormalization(x, weights[f"{name}.weight"], weights[f"{name}.bias"])

    loudest = with_past(g.ReduceMax(power, [1], keepdims=0), [LEVEL_FRAMES - 1])
    level = g.ReduceMax(g.Gather(loudest, windows(LEVEL_FRAMES)), [1])
    x = linear(g.Add(g.Mul(g.Log(g.Add(g.Div(power, level), DYNAMIC_RANGE)), 0.25), 2.0), "0")
    last, taps = len(network.layers) - 1, windows(len(weights["1.taps"]))
    for block in range(1, last - 1):
        count, width = weights[f"{block}.taps"].shape
        recent = g.Gather(with_past(x, [count - 1, width]), taps)
        heard = g.ReduceSum(g.Mul(recent, weights[f"{block}.taps"]), [1], keepdims=0)
        inner = g.Relu(linear(normalised(heard, f"{block}.mix.0"), f"{block}.mix.1"))
        x = g.Add(x, linear(inner, f"{block}.mix.3"))
    output = g.unit(linear(normalised(x, str(last - 1)), str(last)))
    with atomic_write(path) as file:
        file.write(g.model({"frames": (output, FLOAT, ["frames", DIMENSIONS]), **pasts}).SerializeToString())
