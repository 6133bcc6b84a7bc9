"""The two graphs of a Whisper encoder: a clip to its vector, and a stretch to its frames."""

from collections.abc import Callable, Mapping

import numpy as np
import onnx

from fewsound.encoders.graph import BOOL, END, FLOAT, INT64, Graph, Shape
from fewsound.encoders.runtime import open_session
from fewsound.encoders.whisper.checkpoint import Weights
from fewsound.encoders.whisper.layers import Silence, log_mel, power_spectrum, run_layers
from fewsound.encoders.whisper.recipe import (
    FRAME_SAMPLES,
    RATE_HZ,
    WHISPER,
    Block,
    Dense,
    Readout,
    Recipe,
    View,
)
from fewsound.encoders.whisper.sounding import PEAK, frame_energy, levelled_frames, sounding_frames
from fewsound.encoders.whisper.spectral import PIECE_FRAMES, WIDTHS, spectral_features, spectral_means

_SILENCE_KEYS = 32
_SILENCE_STARTS_AT_FRAME = 50


def silence_context(weights: Weights, depth: int) -> Silence:
    """Run one hummed syllable padded to 30 s, and keep a few of the padding's keys and values.

    Whisper only ever saw padded clips, and its attention rests on that padding. These stand in for it.
    """
    g = Graph()
    spectrum = power_spectrum(g, g.input("waveform", FLOAT, ["samples"]))
    layers = run_layers(g, log_mel(g, spectrum, weights), weights, depth)
    frames = len(weights["embed_positions.weight"])
    edges = np.linspace(_SILENCE_STARTS_AT_FRAME, frames, _SILENCE_KEYS + 1)
    picks = ((edges[:-1] + edges[1:]) / 2).astype(np.int64)
    outputs: dict[str, tuple[str, int, Shape]] = {
        f"{name}_": (g.Gather(name, picks, axis=1), FLOAT, [1, "k", "w"])
        for name in layers.keys + layers.values
    }
    time = np.arange(RATE_HZ // 2) / RATE_HZ
    harmonics = np.arange(1, 20)[:, None]
    hum = (np.sin(2 * np.pi * harmonics * (140 - 20 * time) * time) / harmonics).sum(0) * np.hanning(
        len(time)
    )
    waveform = np.zeros(frames * FRAME_SAMPLES, np.float32)
    waveform[2000 : 2000 + len(hum)] = PEAK * hum / np.abs(hum).max()
    found = open_session(g.model(outputs).SerializeToString()).run(None, {"waveform": waveform})
    return Silence(found[:depth], found[depth:], (frames - _SILENCE_STARTS_AT_FRAME) / _SILENCE_KEYS)


class WhisperGraphs:
    def __init__(self, weights: Weights, recipe: Recipe, readout: Readout, int8: bool) -> None:
        self._weights, self._recipe, self._readout, self._int8 = weights, recipe, readout, int8
        self._silence = silence_context(weights, recipe.depth) if recipe.silence else None
        self._width = len(weights["conv1.bias"])
        # A deviation is finished from two sums that add up over pieces: the mean and the mean square.
        deviations = [block.layer for block in recipe.blocks if block.statistic == "deviation"]
        means = sorted({block.layer for block in recipe.blocks if block.statistic != "order"})
        orders = [block.layer for block in recipe.blocks if block.statistic == "order"]
        self._layers: Mapping[str, list[int]] = {"mean": means, "deviation": deviations, "order": orders}

    def clip(self) -> onnx.ModelProto:
        """`waveform` [samples] to `vector` [1, dimensions]. A long clip runs in equal pieces."""
        g = Graph(self._int8)
        frames = sounding_frames(g, g.input("waveform", FLOAT, ["samples"]), self._recipe.trimming)
        level, order = self._pooling_weights(g, g.Unsqueeze(frame_energy(g, frames), [0]))
        atoms, count = self._readout.atoms, sum(map(len, self._layers.values()))

        def whisper_sums(body: Graph, start: str, stop: str) -> str:
            weights = (body.cut(weight, start, stop, axis=1) for weight in (level, order))
            return self._sums(body, body.cut(frames, start, stop), *weights)

        def spectral_sums(body: Graph, start: str, stop: str) -> str:
            assert atoms is not None
            means = spectral_means(body, power_spectrum(body, body.cut(frames, start, stop)), atoms)
            return body.Mul(means, body.ReduceSum(body.cut(level, start, stop, axis=1)))

        sums = _over_pieces(g, frames, self._recipe.piece_frames, (count, 1, self._width), whisper_sums)
        spectral = None
        if atoms is not None:
            means = _over_pieces(g, frames, PIECE_FRAMES, (1, sum(WIDTHS.values())), spectral_sums)
            spectral = spectral_features(g, means)
        vector = read_out(g, self._pooled(g, sums), self._readout, spectral)
        return g.model({"vector": (vector, FLOAT, [1, "dimensions"])})

    def frames(self) -> onnx.ModelProto:
        """`waveform` [samples] to `frames` [1, samples / 640, 2 * width]. Merging would blur a phrase."""
        g = Graph(self._int8)
        frames = levelled_frames(g, g.input("waveform", FLOAT, ["samples"]))
        states = self._states(g, frames, None)
        last = g.Concat(*states[-2:], axis=2)
        pairs = g.Add(g.cut(last, 0, -1, axis=1, step=2), g.cut(last, 1, END, axis=1, step=2))
        return g.model({"frames": (pairs, FLOAT, [1, "frames", 2 * self._width])})

    def _pooling_weights(self, g: Graph, energy: str) -> tuple[str, str]:
        """Two [1, frames]: weights that favour loud frames, and ones that fall from + to - in time."""

        def shares(strength: str) -> str:
            return g.LpNormalization(g.Add(strength, 1e-12), axis=-1, p=1)

        amplitude = g.Sqrt(energy)
        loud = shares(amplitude)
        elapsed = g.Sub(g.CumSum(loud, 1), g.Mul(loud, 0.5))
        return shares(g.Sqrt(amplitude)), g.Mul(loud, g.Cos(g.Mul(elapsed, np.pi)))

    def _states(self, g: Graph, frames: str, merge_after: int | None) -> list[str]:
        mel = log_mel(g, power_spectrum(g, frames), self._weights)
        return run_layers(g, mel, self._weights, self._recipe.depth, self._silence, merge_after).states

    def _sums(self, g: Graph, frames: str, level: str, order: str) -> str:
        """[sums, 1, width]"""
        states = self._states(g, frames, self._recipe.merge_after)
        sums = [g.MatMul(level, states[layer]) for layer in self._layers["mean"]]
        sums += [g.MatMul(level, g.Mul(states[layer], states[layer])) for layer in self._layers["deviation"]]
        sums += [g.MatMul(order, states[layer]) for layer in self._layers["order"]]
        return g.Concat(*sums, axis=0)

    def _pooled(self, g: Graph, sums: str) -> str:
        names = [(statistic, layer) for statistic, layers in self._layers.items() for layer in layers]
        parts = dict(zip(names, g.node("Split", [sums], len(names), num_outputs=len(names)), strict=True))

        def finished(block: Block) -> str:
            value = parts[block.statistic, block.layer]
            if block.statistic != "deviation":
                return value
            mean = parts["mean", block.layer]
            return g.Sqrt(g.Max(g.Sub(value, g.Mul(mean, mean)), 1e-10))

        return g.Transpose(g.Concat(*map(finished, self._recipe.blocks), axis=0), perm=[1, 0, 2])


def _over_pieces(
    g: Graph, frames: str, longest: int, shape: tuple[int, ...], part_of: Callable[[Graph, str, str], str]
) -> str:
    """The sum of `part_of(body, start, stop)` over equal pieces of at most `longest` frames."""
    count = g.length(frames)
    pieces = g.Div(g.Add(count, [longest - 1]), [longest])
    body = Graph(parent=g)
    index, go_on = body.input(g.name(), INT64, []), body.input(g.name(), BOOL, [])
    so_far = body.input(g.name(), FLOAT, shape)
    start, stop = (body.Div(body.Mul(body.Add(index, [step]), count), pieces) for step in (0, 1))
    total = body.Add(so_far, part_of(body, start, stop))
    loop = body.proto({g.name(): (go_on, BOOL, []), g.name(): (total, FLOAT, shape)})
    return g.Loop(g.Squeeze(pieces), True, np.zeros(shape), body=loop)


def read_out(g: Graph, pooled: str, readout: Readout, spectral: Mapping[str, str] | None = None) -> str:
    """[clips, blocks, width] to [clips, dimensions]."""
    if not readout.views:
        return g.Flatten(pooled)
    sources = {WHISPER: pooled, **(spectral or {})}
    views = [_view(g, sources[view.source], view) for view in readout.views]
    joined = g.Concat(*views, axis=1)
    if readout.mixer is None:
        return joined
    kinds = g.Softmax(_dense(g, joined, readout.mixer.kinds))
    gains = g.node(
        "Split", [g.Sqrt(g.MatMul(kinds, readout.mixer.shares))], len(views), axis=1, num_outputs=len(views)
    )
    return g.Concat(*map(g.Mul, views, gains), axis=1)


def _view(g: Graph, pooled: str, view: View) -> str:
    blocks = g.Mul(g.Sub(g.Gather(pooled, view.blocks, axis=1), view.mean), view.scale)
    x = g.Flatten(g.unit(blocks) if view.unit_blocks else blocks)
    for layer in view.layers:
        x = _dense(g, x, layer)
    return g.unit(x) if view.unit_output else x


def _dense(g: Graph, x: str, layer: Dense) -> str:
    x = g.dense(x, layer.weight, layer.bias, layer.exact)
    return g.Relu(x) if layer.relu else x
