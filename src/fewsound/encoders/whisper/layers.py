"""Whisper's front end and encoder (Radford et al., 2022) as ONNX nodes, for a waveform of any length."""

from dataclasses import dataclass

import numpy as np

from fewsound.arrays import Floats
from fewsound.encoders.graph import END, Graph
from fewsound.encoders.whisper.checkpoint import Weights
from fewsound.encoders.whisper.recipe import RATE_HZ

FFT_SAMPLES = 400
HOP_SAMPLES = 160
_HEAD_WIDTH = 64
_DYNAMIC_RANGE = 1e-8


@dataclass(frozen=True)
class Layers:
    """The stem's and blocks' outputs, and the blocks' keys and values: each [1, frames, width]."""

    states: list[str]
    keys: list[str]
    values: list[str]


@dataclass(frozen=True)
class Silence:
    """Each block's keys and values for a few frames of padding, which each stand for `frames_each`."""

    keys: list[Floats]
    values: list[Floats]
    frames_each: float


def mel_filters(bands: int) -> Floats:
    """[201, bands] triangles of equal area on Slaney's scale: linear to 1 kHz, logarithmic above."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE_HZ / 2000) / step, bands + 2)
    edges_hz = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp(step * (mels - 15)))
    bins_hz = np.fft.rfftfreq(FFT_SAMPLES, 1 / RATE_HZ)
    triangles = [edges_hz[band : band + 3] for band in range(bands)]
    return np.stack([np.interp(bins_hz, hz, [0, 2 / (hz[2] - hz[0]), 0]) for hz in triangles], axis=1)


def power_spectrum(g: Graph, waveform: str) -> str:
    """Samples, in any shape, to [samples / 160, 201]."""
    half = FFT_SAMPLES // 2
    padded = g.Pad(g.Reshape(waveform, [-1]), [half, 2 * HOP_SAMPLES - half], mode="reflect")
    hops = g.Reshape(padded, [-1, HOP_SAMPLES])
    tail = g.cut(g.cut(hops, 2, END), 0, FFT_SAMPLES - 2 * HOP_SAMPLES, axis=1)
    frames = g.Concat(g.cut(hops, 0, -2), g.cut(hops, 1, -1), tail, axis=1)
    # A matrix product is several times as fast as ONNX Runtime's STFT.
    # The window is symmetric, so each frame folds in half about its middle sample, which counts twice.
    basis = np.fft.rfft(np.diag(np.hanning(FFT_SAMPLES + 1)[:-1]))[1 : half + 1]
    basis[-1] /= 2
    rising, falling = g.cut(frames, 1, half + 1, axis=1), g.cut(frames, -1, half - 1, axis=1, step=-1)
    real = g.MatMul(g.Add(rising, falling), basis.real)
    imaginary = g.MatMul(g.Sub(rising, falling), basis.imag)
    return g.Add(g.Mul(real, real), g.Mul(imaginary, imaginary))


def log_mel(g: Graph, spectrum: str, weights: Weights) -> str:
    """[frames, 201] to [frames, bands]: (log10 + 4) / 4, with a floor 80 dB under the loudest value."""
    power = g.MatMul(spectrum, mel_filters(weights["conv1.weight"].shape[1]))
    floor = g.Max(g.Mul(g.ReduceMax(power, keepdims=0), _DYNAMIC_RANGE), 1e-10)
    return g.Add(g.Mul(g.Log(g.Max(power, floor)), 0.25 / np.log(10)), 1.0)


def run_layers(
    g: Graph,
    mel: str,
    weights: Weights,
    depth: int,
    silence: Silence | None = None,
    merge_after: int | None = None,
) -> Layers:
    """Run the stem and `depth` blocks. Those after the first `merge_after` see pairs of frames as one."""
    stem = _convolution(g, _convolution(g, mel, weights, "conv1", 1), weights, "conv2", 2)
    frames = g.length(stem)
    layers = Layers([g.Unsqueeze(stem, [0])], [], [])
    x = g.Add(layers.states[0], g.cut(g.value(weights["embed_positions.weight"]), 0, frames))
    masks, pair_of = _silence_masks(g, frames, silence, 1), None
    for index in range(depth):
        if index == merge_after:
            x, pair_of = _merge_pairs(g, x, frames)
            masks = _silence_masks(g, g.Shape(x, start=1, end=2), silence, 2)
        prefix = f"layers.{index}."
        block = {name.removeprefix(prefix): w for name, w in weights.items() if name.startswith(prefix)}
        queries, keys, values = _attention_inputs(g, x, block)
        layers.keys.append(keys)
        layers.values.append(values)
        if silence:
            keys = g.Concat(keys, silence.keys[index], axis=1)
            values = g.Concat(values, silence.values[index], axis=1)
        heads = len(block["fc2.bias"]) // _HEAD_WIDTH
        attended = g.MultiHeadAttention(queries, keys, values, *masks, num_heads=heads)
        x = g.Add(x, _linear(g, attended, block, "self_attn.out_proj"))
        inner = g.Gelu(_linear(g, _normalised(g, x, block, "final_layer_norm"), block, "fc1"))
        x = g.Add(x, _linear(g, inner, block, "fc2"))
        layers.states.append(g.Gather(x, pair_of, axis=1) if pair_of else x)
    return layers


def _merge_pairs(g: Graph, x: str, frames: str) -> tuple[str, str]:
    """The mean of each two frames, and for each frame the pair that it went into."""
    count = g.Squeeze(frames)
    firsts = g.Range(0, count, 2)
    seconds = g.Min(g.Add(firsts, 1), g.Sub(count, 1))
    return g.Mul(g.Add(g.Gather(x, firsts, axis=1), g.Gather(x, seconds, axis=1)), 0.5), g.Div(
        g.Range(0, count, 1), 2
    )


def _silence_masks(g: Graph, frames: str, silence: Silence | None, merged: int) -> list[str]:
    """Attention's optional inputs. Adding log(n) to a key's score counts it n times."""
    if silence is None:
        return []
    repeats = np.full(silence.keys[0].shape[1], np.log(silence.frames_each / merged))
    row = g.Concat(g.ConstantOfShape(frames), repeats, axis=0)
    return ["", "", g.Expand(row, g.Concat([1, 1], frames, [1], axis=0))]


def _convolution(g: Graph, x: str, weights: Weights, name: str, stride: int) -> str:
    """Three taps as one matrix product over neighbouring frames, which int8 can then speed up."""
    padded = g.Pad(x, [1, 0, 1, 0])
    taps = [g.cut(padded, start, stop, step=stride) for start, stop in ((0, -2), (1, -1), (2, END))]
    kernel = weights[f"{name}.weight"].transpose(2, 1, 0)
    return g.Gelu(g.dense(g.Concat(*taps, axis=1), np.concatenate(list(kernel)), weights[f"{name}.bias"]))


def _linear(g: Graph, x: str, block: Weights, name: str) -> str:
    return g.dense(x, block[f"{name}.weight"].T, block[f"{name}.bias"])


def _normalised(g: Graph, x: str, block: Weights, name: str) -> str:
    return g.LayerNormalization(x, block[f"{name}.weight"], block[f"{name}.bias"])


def _attention_inputs(g: Graph, x: str, block: Weights) -> list[str]:
    no_bias = np.zeros_like(block["fc2.bias"])
    weight = np.concatenate([block[f"self_attn.{part}_proj.weight"] for part in "qkv"]).T
    bias = np.concatenate([block.get(f"self_attn.{part}_proj.bias", no_bias) for part in "qkv"])
    joined = g.dense(_normalised(g, x, block, "self_attn_layer_norm"), weight, bias)
    return g.node("Split", [joined], 3, axis=2, num_outputs=3)
