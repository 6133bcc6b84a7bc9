"""Clips in forms that a browser can show and play."""

import numpy as np

from fewsound.audio import Sound, to_wav
from fewsound.classifier import Classifier

_PLAYABLE_HZ = (8000, 48000)


def heard_hz(classifier: Classifier) -> float:
    """The top of the band that the classifier listens to."""
    return classifier.encoder.sample_rate * classifier.state.vectors.slowdown / 2


def playable_wav(sound: Sound) -> bytes:
    """16-bit, at a rate that every browser plays."""
    sound = sound.at_rate(int(np.clip(sound.rate, *_PLAYABLE_HZ)))
    scaled = sound.samples / max(1, np.abs(sound.samples).max(initial=0))
    return to_wav(Sound(np.rint(scaled * 32767) / 32768, sound.rate))
