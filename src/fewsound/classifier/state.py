"""Everything a classifier knows at one moment. A change makes a new state, so readers need no lock."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from fewsound.arrays import Floats, Ints
from fewsound.audio import Sound
from fewsound.classifier.detecting import detector_for, fingerprint
from fewsound.classifier.examples import Example, check_limits
from fewsound.classifier.slowdown import slowed
from fewsound.classifier.vectors import Vectors, update_vectors
from fewsound.detection import Detector
from fewsound.encoders.embedding import noise_vectors
from fewsound.encoders.loading import detecting_encoder
from fewsound.encoders.protocol import Encoder
from fewsound.errors import DataError
from fewsound.scoring.head import Head, check_false_accept, fit_head, pieces_needed

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Prediction:
    """`label` is None for "none of these"; `closest` is always a class.

    `confidence` is the probability that `closest` is right. `scores` has that probability for every class,
    and falls short of 1 in total by the chance that the clip is none of them. `label` is None exactly when
    that chance is above `confidence`.
    """

    label: str | None
    closest: str
    confidence: float
    scores: Mapping[str, float] = field(repr=False)


@dataclass(frozen=True, eq=False)
class State:
    encoder: Encoder
    everything: tuple[Example, ...]
    vectors: Vectors
    false_accept: float | None
    strictness: Mapping[str, float] = field(default_factory=dict)

    def changed(self, everything: Sequence[Example], false_accept: float | None) -> "State":
        check_limits(
            [example.label for example in everything], sum(example.stored_bytes for example in everything)
        )
        vectors = update_vectors(self.vectors, everything, self.encoder)
        state = replace(self, everything=tuple(everything), vectors=vectors, false_accept=false_accept)
        pieces = state.background_pieces
        if false_accept is not None and false_accept != self.false_accept:
            check_false_accept(false_accept, pieces)
        elif false_accept and pieces < min(self.background_pieces, pieces_needed(false_accept)):
            # Longer examples make for fewer pieces. The threshold then stands above them all.
            log.warning(
                "the background is now %d clip-length pieces, too few to hold the false-accept rate at %g; "
                "add more of it",
                pieces,
                false_accept,
            )
        return state

    @cached_property
    def examples(self) -> tuple[Example, ...]:
        return tuple(example for example in self.everything if example.label is not None)

    @cached_property
    def background(self) -> tuple[Example, ...]:
        return tuple(example for example in self.everything if example.label is None)

    @property
    def background_pieces(self) -> int:
        return sum(len(self.vectors.rows.get(example.id, ())) for example in self.background)

    @cached_property
    def labels(self) -> tuple[str, ...]:
        return tuple(sorted({str(example.label) for example in self.examples}))

    @cached_property
    def class_of(self) -> Ints:
        """Each example's place in `labels`."""
        places = {label: place for place, label in enumerate(self.labels)}
        return np.array([places[str(example.label)] for example in self.examples], np.intp)

    @cached_property
    def example_vectors(self) -> Floats:
        return self.vectors.of(self.examples)

    @cached_property
    def head(self) -> Head:
        self._check_taught()
        return self.head_for(self.example_vectors, self.class_of)

    def head_for(self, vectors: Floats, class_of: Ints) -> Head:
        """The head that these examples of all the classes would give, with this background and settings."""
        return fit_head(
            vectors,
            class_of,
            self.encoder.views,
            noise_vectors(self.encoder),
            self.vectors.of(self.background) if self.background else None,
            self.false_accept,
            [self.strictness.get(label, 0) for label in self.labels],
        )

    @property
    def clip_encoder(self) -> Encoder:
        """The encoder as the head needs it: slowed down, if a class lies above its band."""
        return slowed(self.encoder, self.vectors.slowdown)

    def prediction(self, sound: Sound, vector: Floats) -> Prediction:
        scores, labels, is_silent = self.head.score(vector[None]), self.labels, sound.is_silent
        chances = [0.0] * len(labels) if is_silent else scores.probabilities[0].tolist()
        closest = int(scores.closest[0])
        label = labels[closest] if scores.accepted[0] and not is_silent else None
        return Prediction(label, labels[closest], chances[closest], dict(zip(labels, chances, strict=True)))

    @cached_property
    def detector(self) -> Detector:
        self._check_taught()
        encoder = detecting_encoder(self.encoder)
        return detector_for(encoder, self.everything, self._false_accepts).stricter(self.strictness)

    @property
    def fingerprint(self) -> str:
        return fingerprint(
            detecting_encoder(self.encoder), self.everything, self._false_accepts, self.strictness
        )

    @property
    def _false_accepts(self) -> int | None:
        return None if self.false_accept is None else int(self.false_accept * self.background_pieces)

    def _check_taught(self) -> None:
        if not self.examples:
            raise DataError("the classifier has no classes yet; add some clips first")
