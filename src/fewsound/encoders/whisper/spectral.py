"""What Whisper passes over: a clip's fine spectrum, its modulations, and its peaks, as ONNX nodes.

Each statistic is a mean over time, so that it adds up over the pieces of a long clip.
"""

from collections.abc import Mapping

import numpy as np

from fewsound.arrays import Floats
from fewsound.encoders.graph import Graph
from fewsound.encoders.spectrogram import band_edges_hz
from fewsound.encoders.whisper.recipe import RATE_HZ

_BINS, _BANDS, _TOP_HZ = 201, 64, 7800
_KNEE_HZ, _PEAKS_KNEE_HZ = 2000, 700  # bands are even below these; 700 is the mel scale
PIECE_FRAMES = 1500  # 30 s, so that a long call is not its own noise floor
_FLOOR = 1e-6  # of the loudest value
# The periods of the filters, in frames of 10 ms and in bands. The first of each only smooths.
_PERIODS_FRAMES, _PERIODS_BANDS = (0, 3, 6, 12, 24, 48), (0, 4, 8, 16)
_PLACES, _POOLED_BANDS = _BANDS // 2, 16
_LEVEL_REMOVED = 0.8  # of what all the filters of a band share, which is mostly how near the sound is
_PATCH_STEPS, _PATCH_BANDS, ATOMS = 12, 16, 32
_STEP_FRAMES, _STANDS_OUT = 8, 2.0
_FAINT = 0.05  # a patch with less contrast than this matches nothing well

_FILTERS = (2 * len(_PERIODS_FRAMES) - 1) * len(_PERIODS_BANDS)
WIDTHS = {"spectrum": _BINS, "modulations": 2 * _FILTERS * _POOLED_BANDS, "peaks": ATOMS * _PLACES}


def spectral_means(g: Graph, power: str, atoms: Floats) -> str:
    """`power` [frames, 201] to [1, all the widths]. `atoms` are [32, patch size]."""
    bands = g.MatMul(power, _band_filters(_KNEE_HZ))
    _, floor = _steps_and_floor(g, bands)
    standing_out = g.Log(g.Max(g.Div(bands, g.Mul(floor, _STANDS_OUT)), 1.0))
    parts = (
        g.ReduceMean(_log(g, power), [0]),
        _modulations(g, _log(g, bands)),
        _modulations(g, g.Squeeze(standing_out, [0, 1])),
        _peaks(g, foreground(g, power), atoms),
    )
    return g.Concat(*(g.Reshape(part, [1, -1]) for part in parts), axis=1)


def spectral_features(g: Graph, means: str) -> Mapping[str, str]:
    """Each source's [1, 1, width], from the means over a whole clip."""
    spectrum, energies, peaks = g.node("Split", [means, list(WIDTHS.values())], len(WIDTHS), axis=1)
    levels = g.Reshape(g.Log(g.Add(energies, 1e-4)), [2, _FILTERS, _POOLED_BANDS])
    fits = g.Sqrt(g.Add(peaks, 1e-20))
    features = (
        g.Sub(spectrum, g.ReduceMean(spectrum)),
        g.Sub(levels, g.Mul(g.ReduceMean(levels, [1]), _LEVEL_REMOVED)),
        g.Sub(fits, g.ReduceMean(fits)),
    )
    return {name: g.Reshape(each, [1, 1, -1]) for name, each in zip(WIDTHS, features, strict=True)}


def _log(g: Graph, power: str) -> str:
    return g.Log(g.Add(power, g.Add(g.Mul(g.ReduceMax(power, keepdims=0), _FLOOR), 1e-12)))


def _band_filters(knee_hz: float) -> Floats:
    edges_hz = band_edges_hz(_TOP_HZ, knee_hz, _BANDS)
    bins_hz = np.linspace(0, RATE_HZ / 2, _BINS)
    triangles = np.stack([np.interp(bins_hz, edges_hz[at : at + 3], [0, 1, 0]) for at in range(_BANDS)], 1)
    return np.asarray(triangles / triangles.sum(axis=0))


def _gabor(offsets: Floats, period: int, smoothing: float) -> np.typing.NDArray[np.complex128]:
    """Filters along the first axis that ignore a constant, or with a period of 0 only smooth."""
    envelope = np.exp(-0.5 * (offsets / (0.45 * period or smoothing)) ** 2)
    envelope /= envelope.sum(axis=0)
    if not period:
        return np.asarray(envelope, complex)
    wave = envelope * np.exp(2j * np.pi * offsets / period)
    return np.asarray(wave - envelope * wave.sum(axis=0))


def _modulations(g: Graph, levels: str) -> str:
    """The energy of rising and falling ripples at each rate, scale and place (Chi et al., 2005)."""
    offsets = np.arange(_BANDS)[:, None] + 0.5 - (np.arange(_PLACES) + 0.5) * _BANDS / _PLACES
    across = np.hstack([_gabor(offsets, period, 1.5) for period in _PERIODS_BANDS])
    image = g.Unsqueeze(g.Sub(levels, g.ReduceMean(levels)), [0, 1])
    energies = []
    for period in _PERIODS_FRAMES:
        reach = period or 6
        along = _gabor(np.arange(-reach, reach + 1.0), period, 3)
        taps, ripples = [along.real], across
        if period:
            taps, ripples = (
                [along.real, along.imag],
                np.block([[across, across], [1j * across, -1j * across]]),
            )
        filtered = g.Conv(
            image,
            np.array(taps)[:, None, :, None],
            pads=[reach, 0, reach, 0],
            strides=[max(reach // 2, 2), 1],
        )
        rows = g.Reshape(g.Transpose(filtered, perm=[0, 2, 1, 3]), [-1, len(ripples)])
        waves = g.MatMul(rows, np.stack([ripples.real, ripples.imag], axis=2).reshape(len(ripples), -1))
        energies.append(g.ReduceMean(g.Mul(waves, waves), [0]))
    return g.ReduceMean(g.Reshape(g.Concat(*energies, axis=1), [-1, 2 * _PLACES // _POOLED_BANDS]), [1])


def _steps_and_floor(g: Graph, bands: str) -> tuple[str, str]:
    """The power in steps of 80 ms, [1, 1, steps, bands], and each band's median step."""
    size = [_STEP_FRAMES, 1]
    steps = g.AveragePool(g.Unsqueeze(bands, [0, 1]), kernel_shape=size, strides=size)
    half = g.Div(g.Add(g.Shape(steps, start=2, end=3), [1]), [2])
    median = g.ReduceMax(g.node("TopK", [steps, half], 2, axis=2, largest=0, sorted=0)[0], [2])
    return steps, g.Add(median, g.Add(g.Mul(g.ReduceMax(steps), _FLOOR), 1e-12))


def foreground(g: Graph, power: str) -> str:
    """[1, 1, steps, bands]: the picture in which atoms are sought, and from which they are learnt."""
    steps, floor = _steps_and_floor(g, g.MatMul(power, _band_filters(_PEAKS_KNEE_HZ)))
    return g.Log(g.Add(g.Div(steps, floor), 1.0))


def patch_window() -> Floats:
    return np.asarray(np.outer(np.hanning(_PATCH_STEPS + 4)[2:-2], np.hanning(_PATCH_BANDS + 4)[2:-2]))


def _peaks(g: Graph, image: str, atoms: Floats) -> str:
    """How well each atom fits somewhere near each band (Stowell and Plumbley, 2014).

    The mean is of the cosine's eighth power, so one small call counts for more than seconds of forest.
    """
    window = patch_window()
    shapes = atoms.reshape(-1, *window.shape) * np.sqrt(window)
    shapes -= window * shapes.sum(axis=(1, 2), keepdims=True) / window.sum()

    def slide(x: str, kernels: Floats) -> str:
        pads = [_PATCH_STEPS // 2, _PATCH_BANDS // 2, _PATCH_STEPS // 2, _PATCH_BANDS // 2 - 1]
        return g.Conv(x, kernels[:, None], pads=pads, strides=[2, 2])

    mean = slide(image, window[None] / np.sqrt(window.sum()))
    contrast = g.Sub(slide(g.Mul(image, image), window[None]), g.Mul(mean, mean))
    fits = g.Relu(slide(image, shapes))
    squared = g.Div(g.Mul(fits, fits), g.Add(contrast, _FAINT * window.size))
    fourth = g.Mul(squared, squared)
    return g.ReduceMean(g.Mul(fourth, fourth), [2])
