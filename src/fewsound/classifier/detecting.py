"""A classifier's detector, made when it is first needed."""

import hashlib
from weakref import WeakKeyDictionary

from fewsound.audio import Sound
from fewsound.audio.band import slowed
from fewsound.classifier.examples import Example
from fewsound.classifier.state import State
from fewsound.detection import Detector
from fewsound.detection.learning import learn_detector, with_rivals_from

_DETECTORS: WeakKeyDictionary[State, Detector] = WeakKeyDictionary()


def detector_of(state: State) -> Detector:
    if state not in _DETECTORS:
        _DETECTORS[state] = _learn(state)
    return _DETECTORS[state]


def fingerprint(state: State) -> str:
    """The same for two classifiers that detect the same."""
    digest = hashlib.sha256(state.encoder.identity.encode())
    for example in state.everything:
        digest.update(repr(example.label).encode())
        digest.update(example.wav)
    return digest.hexdigest()[:24]


def _learn(state: State) -> Detector:
    encoder, slowdown = state.encoder, state.vectors.slowdown

    def heard(example: Example) -> Sound:
        return slowed(example.sound(), slowdown, encoder.sample_rate).at_rate(encoder.sample_rate)

    detector = learn_detector(
        encoder,
        slowdown,
        state.labels,
        state.head,
        state.example_vectors,
        state.class_of,
        lambda at: heard(state.examples[at]),
    )
    # The newest first: a rejected event was added to put a mistake right.
    return with_rivals_from(detector, map(heard, reversed(state.background)))
