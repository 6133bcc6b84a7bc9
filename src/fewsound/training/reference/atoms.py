"""The shapes that the peaks view looks for, and the features of the clips that views are fitted on."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fewsound.arrays import Floats, unit
from fewsound.audio import Sound
from fewsound.encoders.embedding import embed
from fewsound.encoders.graph import FLOAT, Graph
from fewsound.encoders.runtime import open_session
from fewsound.encoders.whisper import spectral
from fewsound.encoders.whisper.layers import power_spectrum
from fewsound.encoders.whisper.presets import Preset
from fewsound.encoders.whisper.recipe import RATE_HZ, WHISPER, Trimming
from fewsound.encoders.whisper.sounding import sounding_frames
from fewsound.parallel import map_ordered

_CLIPS, _PATCHES_EACH, _ROUNDS = 600, 40, 15


def learn_atoms(clips: Sequence[Floats]) -> Floats:
    """Spherical k-means over patches, drawn by their contrast."""
    random, window = np.random.default_rng(0), spectral.patch_window()
    some = [clips[at] for at in random.permutation(len(clips))[:_CLIPS]]
    drawn = []
    for (image,) in _run(lambda g, power: {"image": spectral.foreground(g, power)}, some):
        padded = np.pad(image[0, 0], [(side // 2, side // 2) for side in window.shape])
        patches = sliding_window_view(padded, window.shape).reshape(-1, window.size)
        patches = (patches - np.average(patches, 1, window.ravel())[:, None]) * np.sqrt(window.ravel())
        contrast = (patches**2).sum(axis=1) + 1e-9
        drawn.append(patches[random.choice(len(patches), _PATCHES_EACH, p=contrast / contrast.sum())])
    patches = unit(np.concatenate(drawn))
    atoms = random.permutation(patches)[: spectral.ATOMS]
    for _ in range(_ROUNDS):
        nearest = np.eye(spectral.ATOMS)[(patches @ atoms.T).argmax(axis=1)]
        atoms = unit(nearest.T @ patches + 1e-3 * atoms)
    return atoms.astype(np.float32)


def preset_features(preset: Preset, clips: Sequence[Floats], atoms: Floats | None) -> dict[str, Floats]:
    """What a preset's views read: each source's [clips, blocks, width]. The spectral ones need `atoms`."""
    pooled = embed([Sound(clip, RATE_HZ) for clip in clips], preset.load_pooled())
    features = {WHISPER: pooled.reshape(len(clips), len(preset.recipe.blocks), -1)}
    return features if atoms is None else features | spectral_statistics(clips, atoms)


def spectral_statistics(clips: Sequence[Floats], atoms: Floats) -> dict[str, Floats]:
    found = _run(
        lambda g, power: spectral.spectral_features(g, spectral.spectral_means(g, power, atoms)), clips
    )
    return dict(zip(spectral.WIDTHS, map(np.concatenate, zip(*found, strict=True)), strict=True))


def _run(
    outputs_of: Callable[[Graph, str], Mapping[str, str]], clips: Sequence[Floats]
) -> list[list[Floats]]:
    g = Graph()
    frames = sounding_frames(g, g.input("waveform", FLOAT, ["samples"]), Trimming())
    outputs = outputs_of(g, power_spectrum(g, frames))
    model = g.model({name: (value, FLOAT, None) for name, value in outputs.items()})
    session = open_session(model.SerializeToString())
    return list(map_ordered(lambda clip: session.run(None, {"waveform": clip}), clips))
