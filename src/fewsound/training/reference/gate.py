"""Train the gate to give Whisper's frames of clean sound from the spectrogram of a spoilt copy."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor
from torch.nn import functional

from fewsound.arrays import Floats
from fewsound.backbones.gate import BANDS, STRIDE, GateNetwork
from fewsound.encoders.gate import LOOKAHEAD_FRAMES
from fewsound.encoders.spectrogram import QUIETEST_POWER
from fewsound.storage import atomic_write

_BATCH, _WARMUP_STEPS, _LEARNING_RATE = 24, 50, 4e-3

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
    for step in range(steps):
        picks, others = torch.randint(len(clips), (2, _BATCH))
        others[::2] = noises[torch.randint(len(noises), (_BATCH // 2,))]
        heard = _spoilt(clips[picks], clips[others] * speaks[picks, None, None])
        with torch.autocast("cpu", torch.bfloat16):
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
    return network.eval()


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
    """As ONNX, with the weights stored in 8 bits."""
    program = torch.onnx.export(
        network,
        (torch.ones(1, 50, STRIDE * BANDS),),
        dynamic_shapes=({1: "frames"},),
        opset_version=18,
        verbose=False,
    )
    assert program is not None
    model = program.model_proto
    for node in [model.graph, *model.graph.node, *model.graph.value_info]:
        del node.metadata_props[:]  # the exporter's stack traces
    _store_in_8_bits(model.graph)
    with atomic_write(path) as file:
        file.write(model.SerializeToString())


def _store_in_8_bits(graph: onnx.GraphProto) -> None:
    """The runtime turns them back into floats when it loads the graph."""
    for weight in list(graph.initializer):
        if weight.data_type == onnx.TensorProto.FLOAT and len(weight.dims) == 2:
            name, values = weight.name, numpy_helper.to_array(weight)
            step = np.abs(values).max(axis=0) / 127
            weight.CopyFrom(numpy_helper.from_array(np.rint(values / step).astype(np.int8), f"{name}.whole"))
            graph.initializer.append(numpy_helper.from_array(step, f"{name}.step"))
            graph.node.insert(0, helper.make_node("Mul", [f"{name}.float", f"{name}.step"], [name]))
            graph.node.insert(
                0, helper.make_node("Cast", [weight.name], [f"{name}.float"], to=onnx.TensorProto.FLOAT)
            )
