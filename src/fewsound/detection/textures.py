"""Everyday sounds and alerts: the encoder's vector of each second, whatever the order or rhythm within it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from fewsound.arrays import Floats, unit
from fewsound.audio import Sound
from fewsound.detection.matches import NEAR_MISS_ODDS, Hearing, Match, Recent, Scanner, Template
from fewsound.detection.occurrences import Occurrence, band_of
from fewsound.encoders.embedding import embed, embedder_for
from fewsound.encoders.generated import assorted_sounds, noise
from fewsound.encoders.protocol import Encoder
from fewsound.encoders.spectrogram import Scale, Spectrogram
from fewsound.encoders.unrelated import has_unrelated, unrelated

_WINDOW_S, _STEP_S = 1.0, 0.5
_SCALE = Scale(hop_s=0.02, window_s=0.032, top_hz=8000, knee_hz=700, bands=16)
_WINDOW, _STEP = round(_WINDOW_S / _SCALE.hop_s), round(_STEP_S / _SCALE.hop_s)
_NOISES = ((1, 0.01), (1, 0.3), (2, 0.6))  # slope, and level against the example's
_WINDOWS_EACH = 5
_LEFT_OUT_SHARE = 0.6  # what a new clip scores against the examples themselves, until they can say
_THRESHOLD, _AT_SPREAD = 0.63, 0.12
_LONGEST_PAUSE_S = 2.0  # a smoke alarm rests for 1.5 s
_MEMORY = 0.6  # the weight of the window before
_SAME_DB = 2.0


@dataclass(frozen=True, eq=False, kw_only=True)
class Texture(Template):
    """A vector's score is `(vector - origin) @ direction`. A typical example's is 1."""

    origin: Floats
    direction: Floats
    centroid: Floats

    @classmethod
    def scanners(cls, templates: Sequence[Self], hearing: Hearing) -> list[Scanner]:
        return [TextureScanner(templates, hearing)]

    @property
    def slope(self) -> float:
        return 5.0

    def least_score(self, least_odds: float = NEAR_MISS_ODDS) -> float:
        """A near miss keeps an event going, so it must be nearer than for a sound that is over at once."""
        return (super().least_score(least_odds) + self.threshold) / 2


def learn_texture(label: str, examples: Sequence[Occurrence], encoder: Encoder) -> Texture:
    """The direction that best parts the examples' seconds from sound in general (Hariharan et al., 2012)."""
    random = np.random.default_rng(0)
    windows = [_windows(example.sound.at_rate(encoder.sample_rate), random) for example in examples]
    origin, directions, variances = _spread(encoder)
    vectors = unit(embed([sound for own in windows for sound, _ in own], encoder)) - origin
    each = np.split(vectors, np.cumsum([len(own) for own in windows])[:-1])
    means = np.stack(
        [np.average(rows, 0, [share for _, share in own]) for rows, own in zip(each, windows, strict=True)]
    )
    ridge = (variances[:-1].sum() + variances[-1] * (len(origin) - len(variances) + 1)) / len(origin)
    gains = (variances[-1] + ridge) / (variances[:-1] + ridge) - 1

    def direction_of(mean: Floats) -> Floats:
        whitened = mean + directions @ (gains * (mean @ directions))
        return np.asarray(whitened / np.sqrt(max(whitened @ mean, 1e-12)))

    mean = means.mean(axis=0)
    direction = direction_of(mean)
    scores = [_LEFT_OUT_SHARE * direction @ mean]
    if len(means) > 1:
        scores += [
            np.quantile(rows @ direction_of(np.delete(means, at, 0).mean(axis=0)), 0.75)
            for at, rows in enumerate(each)
        ]
    direction /= max(float(np.mean(scores)), 1e-6)
    # The more that sound in general varies along it, the higher it must be. Only a preset knows how much.
    variance = (
        variances[-1] * direction @ direction
        + (variances[:-1] - variances[-1]) @ (direction @ directions) ** 2
    )
    spread = np.sqrt(variance) if has_unrelated(encoder) else 2 * _AT_SPREAD
    low_hz, high_hz = band_of(examples)
    return Texture(
        label=label,
        low_hz=low_hz,
        high_hz=high_hz,
        threshold=float(_THRESHOLD * (spread / _AT_SPREAD) ** 0.3),
        pause_s=min(_LONGEST_PAUSE_S, 2 * float(np.median([example.seconds for example in examples]))),
        origin=origin,
        direction=direction.astype(np.float32),
        centroid=unit(mean + origin).astype(np.float32),
    )


def _windows(sound: Sound, random: np.random.Generator) -> list[tuple[Sound, float]]:
    """A few seconds as a scanner would hear them, clean and in noise, with their shares of the sound."""
    length = round(_WINDOW_S * sound.rate)
    samples = np.pad(sound.samples / max(float(sound.samples.std()), 1e-9), length)
    energy = np.concatenate([[0], np.cumsum(samples.astype(np.float64) ** 2)])
    found = []
    for slope, level in _NOISES:
        starts = np.arange(random.integers(length // 8, length // 2), len(samples) - length, length // 2)
        shares = energy[starts + length] - energy[starts]
        shares /= max(shares.max(), 1e-12)
        loud = np.flatnonzero(shares >= 0.1 * shares.max())
        for at in random.permutation(loud)[:_WINDOWS_EACH]:
            heard = samples[starts[at] : starts[at] + length] + level * noise(random, length, slope)
            found.append((Sound(heard, sound.rate), float(shares[at]) + 1e-6))
    return found


@cache
def _spread(encoder: Encoder) -> tuple[Floats, Floats, Floats]:
    """The mean vector of sound in general, its strongest directions, and the variances along and off them."""
    if has_unrelated(encoder):
        mean, directions, variances = (
            unrelated(encoder.source, name) for name in ("mean", "directions", "variances")
        )
        return mean, np.linalg.qr(directions)[0], variances
    vectors = unit(
        embed([Sound(each, encoder.sample_rate) for each in assorted_sounds(encoder.sample_rate)], encoder)
    )
    _, lengths, directions = np.linalg.svd(vectors - vectors.mean(axis=0), full_matrices=False)
    return vectors.mean(axis=0), directions.T, np.append(lengths**2 / len(vectors), 1e-9)


class TextureScanner:
    def __init__(self, textures: Sequence[Texture], hearing: Hearing) -> None:
        self._textures, self._hearing = textures, hearing
        self._embedder = embedder_for(hearing.encoder, hearing.cached)
        self._spectrogram = Spectrogram(_SCALE, hearing.rate)
        self._samples, self._power = Recent(), Recent(_SCALE.bands)
        self._directions = np.stack([texture.direction for texture in textures])
        self._scores = np.zeros(len(textures))
        self._vector, self._outline = textures[0].origin, np.full((4, _SCALE.bands), np.inf)
        self._scanned = 0

    @property
    def settled(self) -> Mapping[str, float]:
        return {texture.label: (self._scanned + _STEP - _WINDOW) * _SCALE.hop_s for texture in self._textures}

    def feed(self, samples: Floats, is_last: bool) -> list[Match]:
        self._samples.add(samples)
        self._power.add(self._spectrogram.feed(samples, is_last))
        stops = list(range(self._scanned + _STEP, len(self._power) + 1, _STEP))
        if is_last and len(self._power) >= max([self._scanned, *stops]) + _STEP // 5:
            stops.append(len(self._power))
        spans = [(max(stop - _WINDOW, 0), stop) for stop in stops]
        changed = [span for span in spans if self._has_changed(self._power[span[0] : span[1]])]
        vectors = dict(zip(changed, self._hearing.each(self._vector_of, changed), strict=True))
        found = []
        for span in spans:
            self._vector = vectors.get(span, self._vector)
            found += self._matches(*span)
            self._scanned = span[1]
        self._power.forget(self._scanned - _WINDOW)
        self._samples.forget(int((self._scanned - _WINDOW) * _SCALE.hop_s * self._hearing.rate))
        return found

    def _has_changed(self, power: Floats) -> bool:
        """A second like the last one encoded keeps its vector, so a quiet room costs little."""
        outline = 10 * np.log10([part.mean(axis=0) for part in np.array_split(power, 4)])
        if is_new := np.sqrt(np.mean((outline - self._outline) ** 2, axis=1)).max() > _SAME_DB:
            self._outline = outline
        return bool(is_new)

    def _vector_of(self, span: tuple[int, int]) -> Floats:
        first, last = (round(frame * _SCALE.hop_s * self._hearing.rate) for frame in span)
        sound = Sound(self._samples[first:last], self._hearing.rate)
        return self._textures[0].origin if sound.is_silent else unit(self._embedder(sound))

    def _matches(self, first: int, stop: int) -> list[Match]:
        scores = np.einsum("td,d->t", self._directions, self._vector - self._textures[0].origin)
        steadied, self._scores = (scores + _MEMORY * self._scores) / (1 + _MEMORY), scores
        found = []
        for texture, own, score in zip(self._textures, scores, steadied.tolist(), strict=True):
            if min(own, score) > texture.least_score(self._hearing.least_odds):
                start, end = (first + _loud_part(self._power[first:stop], texture)) * _SCALE.hop_s
                likeness = float(texture.centroid @ self._vector)
                found.append(texture.match(float(start), float(end), score, self._vector, likeness))
        return [
            match for match in found if match.score > match.template.least_score(self._hearing.least_odds)
        ]


def _loud_part(power: Floats, texture: Texture) -> Floats:
    """The first and last frame that stand out in the class's band, or the window's own if none does."""
    edges_hz = _SCALE.edges_hz
    energy = power[
        :, (edges_hz[2:] > min(texture.low_hz, edges_hz[-2])) & (edges_hz[:-2] < texture.high_hz)
    ].sum(axis=1)
    quiet, loudest = np.quantile(energy, 0.1), energy.max()
    threshold = max(np.sqrt(quiet) * np.sqrt(loudest), loudest / 1000) if loudest > 6 * quiet else 0
    loud = np.flatnonzero(energy >= threshold)
    return np.array([loud[0], loud[-1] + 1])
