"""What each class looks like as a window of a noisy recording, and how well a window matches it."""

import zlib
from dataclasses import dataclass

import numpy as np

from fewsound.arrays import Floats, unit
from fewsound.audio import Sound
from fewsound.detection.foreground import frame_samples, widened
from fewsound.detection.shapes import LADDER, Sounding
from fewsound.detection.windows import MARGIN, Windows
from fewsound.encoders.generated import noise
from fewsound.heads.head import Head

_COPIES_SNR_DB = (16, 8)
_ACCEPT_AT = 0.42
_OTHERS_WEIGHT = 0.3
_LEAK_WEIGHT = 0.45
_RIVAL_WEIGHT = 1.0
_FAINT_WEIGHT = 0.1
_CLEAR_SALIENCE = 15.0
_NOISE_WEIGHT = 0.0
_SPAN_POWER = 0.0
_BG = 1.0
_SNR_WEIGHT = 0.0


def noisy_copies(sound: Sound, part: Sounding) -> list[Sound]:
    """The sounding part of an example, cut as a window would be, in two levels of generated noise."""
    hop, random = frame_samples(sound.rate), np.random.default_rng(zlib.crc32(sound.samples.tobytes()))
    frames = np.pad(sound.samples, (MARGIN * hop, MARGIN * hop + -len(sound.samples) % hop)).reshape(-1, hop)
    samples = frames[widened(np.pad(part.mask, MARGIN), MARGIN)][: LADDER[-1]].ravel()
    levels = [float(samples.std()) * 10 ** (-snr_db / 20) for snr_db in _COPIES_SNR_DB]
    return [
        Sound(samples + level * noise(random, len(samples), random.uniform(0.3, 1.3)), sound.rate, sound.name)
        for level in levels
    ]


@dataclass(frozen=True, eq=False)
class Templates:
    """`means` [classes, dimensions] and `rivals`, which are known to be no class, are adapted vectors."""

    head: Head
    means: Floats
    rivals: Floats

    def likeness(self, vectors: Floats, background: Floats | None = None) -> Floats:
        """[windows, classes]: about 1 for a typical sound of the class, and 0 for an unrelated one.

        What a window shares with the recording's own `background` vector does not count.
        """
        adapted, levels = self.head.rule.adapt(vectors), self.head.levels
        lengths = np.linalg.norm(self.means, axis=1)
        centroids = unit(self.means)
        cosines = adapted @ centroids.T
        rival = (adapted @ self.rivals.T).max(axis=1, keepdims=True, initial=-1)
        penalty = _RIVAL_WEIGHT * np.maximum(rival - cosines, 0)
        if background is not None and _BG:
            behind = self.head.rule.adapt(background[None])[0]
            shared, class_shared = np.maximum(adapted @ behind, 0)[:, None], np.maximum(centroids @ behind, 0)
            left = np.sqrt(np.maximum(1 - shared**2, 0.1) * np.maximum(1 - class_shared**2, 0.1))
            cosines = (cosines - shared * class_shared) / left
        spans = levels.spans / lengths
        spans = spans**_SPAN_POWER * 0.7 ** (1 - _SPAN_POWER)
        return np.asarray((cosines - penalty - levels.other / lengths) / spans)

    def margins(self, likeness: Floats, windows: Windows) -> Floats:
        """[windows, classes]. From 0 up, the window is an occurrence of the class."""
        others = (likeness.sum(axis=1, keepdims=True) - likeness) / max(likeness.shape[1] - 1, 1)
        faintness = np.maximum(np.log(_CLEAR_SALIENCE / np.minimum(windows.salience, _CLEAR_SALIENCE)), 0)
        doubt = (
            _LEAK_WEIGHT * windows.leak
            + _FAINT_WEIGHT * faintness
            + _SNR_WEIGHT * np.log(np.clip(windows.salience, 15, 150) / 50)
        )
        return np.asarray(likeness - _OTHERS_WEIGHT * others - doubt[:, None] - _ACCEPT_AT)
