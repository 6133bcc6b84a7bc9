"""Everyday sounds and alerts: the encoder's vector of each second, whatever the order or rhythm within it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from fewsound.arrays import Floats, unit
from fewsound.audio import Sound
from fewsound.detection.matches import NEAR_MISS_ODDS, Hearing, Match, Recent, Scanner, Template
from fewsound.detection.occurrences import Occurrence, band_of
from fewsound.detection.unmixing import learn_spectra, unmix
from fewsound.encoders.embedding import embed, embedder_for
from fewsound.encoders.generated import noise
from fewsound.encoders.protocol import Encoder
from fewsound.encoders.spectrogram import Scale, Spectrogram
from fewsound.encoders.unrelated import general_sound

_WINDOW_S, _STEP_S = 1.0, 0.5
_SCALE = Scale(hop_s=0.02, window_s=0.032, top_hz=8000, knee_hz=700, bands=16)
_WINDOW, _STEP = round(_WINDOW_S / _SCALE.hop_s), round(_STEP_S / _SCALE.hop_s)
_NOISES = ((1, 0.01), (1, 0.3), (2, 0.6))  # slope, and level against the example's
_WINDOWS_EACH = 5
_LEFT_OUT_SHARE = 0.6  # what a new clip scores against the examples themselves, until they can say
# The threshold is this share of what the examples score, and more if sound in general spreads more widely.
_THRESHOLD, _AT_SPREAD, _RISE_WITH_SPREAD = 0.68, 0.12, 0.25
_RIVAL_RIDGE = 0.15
_LONGEST_PAUSE_S = 2.0  # a smoke alarm rests for 1.5 s
_MEMORY = 0.6  # the weight of the window before
_LASTING_GAIN, _LONG_WINDOWS = 0.07, 10  # a likeness that lasts is surer
_WORTH_UNMIXING = 0.2  # what the second class must score, under the first, to be heard again without it
_SAME_DB = 2.0
_NEAR = 0.7  # of the least score that is wanted: half a sound can give that little


@dataclass(frozen=True, eq=False, kw_only=True)
class Texture(Template):
    """A whitened vector's score is `vector @ direction`, which is scaled for a threshold of 1.

    For each example, `means` has its mean vector and `probes` one of its better seconds. `spectra` part
    it from another class that sounds at the same time.
    """

    means: Floats
    probes: Floats
    spectra: Floats
    direction: Floats = field(default_factory=lambda: np.empty(0, np.float32))

    @classmethod
    def scanners(cls, templates: Sequence[Self], hearing: Hearing) -> list[Scanner]:
        return [TextureScanner(templates, hearing)]

    @property
    def slope(self) -> float:
        return 3.5

    def least_score(self, least_odds: float = NEAR_MISS_ODDS) -> float:
        """A near miss keeps an event going, so it must be nearer than for a sound that is over at once."""
        return super().least_score(0.7 * least_odds)

    def settle(self, encoder: Encoder) -> Self:
        """Aim at what the examples have and the negatives lack, so that both can also sound at once."""
        rivals = self.negatives.reshape(-1, len(self.centroid))
        rivals = rivals[rivals @ self.centroid > 0]
        aims = np.vstack([self.means.sum(axis=0), self.means.sum(axis=0) - self.means])
        gram = rivals @ rivals.T + _RIVAL_RIDGE * np.eye(len(rivals))
        aims = unit(aims - np.linalg.solve(gram, rivals @ aims.T).T @ rivals)
        direction, left_out = aims[0], (aims[1:] * self.probes).sum(axis=1) if len(self.means) > 1 else []
        typical = max(np.mean([_LEFT_OUT_SHARE * direction @ self.means.mean(axis=0), *left_out]), 1e-3)
        spread = general_sound(encoder).spread_along(direction) / typical
        scale = typical * _THRESHOLD * (spread / _AT_SPREAD) ** _RISE_WITH_SPREAD
        return replace(self, direction=(direction / scale).astype(np.float32))


def learn_texture(label: str, examples: Sequence[Occurrence], encoder: Encoder) -> Texture:
    """The direction that best parts the examples' seconds from sound in general (Hariharan et al., 2012)."""
    random = np.random.default_rng(0)
    sounds = [example.sound.at_rate(encoder.sample_rate) for example in examples]
    windows = [_windows(sound, random) for sound in sounds]
    vectors = general_sound(encoder).whiten(embed([sound for own in windows for sound, _ in own], encoder))
    each = np.split(vectors, np.cumsum([len(own) for own in windows])[:-1])
    means = np.stack(
        [np.average(rows, 0, [share for _, share in own]) for rows, own in zip(each, windows, strict=True)]
    )
    probes = [
        rows[np.argsort(rows @ others)[round(0.75 * (len(rows) - 1))]]
        for rows, others in zip(each, means.sum(axis=0) - means, strict=True)
    ]
    low_hz, high_hz = band_of(examples)
    return Texture(
        label=label,
        low_hz=low_hz,
        high_hz=high_hz,
        threshold=1,
        pause_s=min(_LONGEST_PAUSE_S, 2 * float(np.median([example.seconds for example in examples]))),
        centroid=unit(means.mean(axis=0)).astype(np.float32),
        means=means.astype(np.float32),
        probes=np.stack(probes),
        spectra=learn_spectra([sound.samples for sound in sounds]),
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


class _Heard(NamedTuple):
    vector: Floats
    scores: Floats


class TextureScanner:
    """Hears each whole second once, and the second that straddles two only if either of them comes near."""

    def __init__(self, textures: Sequence[Texture], hearing: Hearing) -> None:
        self._textures, self._hearing = textures, hearing
        self._embedder = embedder_for(hearing.encoder, hearing.cached)
        self._spectrogram = Spectrogram(_SCALE, hearing.rate)
        self._samples, self._power = Recent(), Recent(_SCALE.bands)
        self._directions = np.stack([texture.direction for texture in textures])
        self._near = _NEAR * np.array([texture.least_score(hearing.least_odds) for texture in textures])
        self._general = general_sound(hearing.encoder)
        self._runs = {texture.label: (0, -np.inf) for texture in textures}  # how many matches, and their end
        self._before = _Heard(0 * textures[0].direction, np.zeros(len(textures)))
        # For the whole seconds and for the others: the outline of the last one encoded, and what it held.
        self._encoded = [(np.full((4, _SCALE.bands), np.inf), self._before)] * 2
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
        straddling = [stop for stop in stops if stop % _WINDOW == _STEP]
        heard = self._hear_each([stop for stop in stops if stop not in straddling], 0)
        known = {self._scanned: self._before, **heard}
        near = [stop for stop, each in known.items() if (each.scores > self._near).any()]
        is_wanted = {stop: any(abs(stop - other) <= _STEP for other in near) for stop in straddling}
        if stops and not is_wanted.get(stops[-1], True):
            # The next whole second will tell. If there is none, this one alone holds the end.
            is_wanted[stops[-1] if is_last else stops.pop()] = is_last
        heard |= self._hear_each([stop for stop in straddling if is_wanted[stop]], 1)
        found = []
        for stop in stops:
            now = heard.get(stop, _Heard(self._before.vector, 0 * self._before.scores))
            found += self._matches(now, max(stop - _WINDOW, 0), stop)
            self._before, self._scanned = now, stop
        self._power.forget(self._scanned - _WINDOW)
        self._samples.forget(int((self._scanned - _WINDOW) * _SCALE.hop_s * self._hearing.rate))
        return found

    def _hear_each(self, stops: list[int], series: int) -> dict[int, _Heard]:
        """A second like the last one encoded keeps its vector, so a quiet room costs little."""
        if not stops:
            return {}
        (known, latest), changed = self._encoded[series], []
        for stop in stops:
            quarters = np.array_split(self._power[max(stop - _WINDOW, 0) : stop], 4)
            outline = 10 * np.log10([quarter.mean(axis=0) for quarter in quarters])
            if np.sqrt(np.mean((outline - known) ** 2, axis=1)).max() > _SAME_DB:
                known = outline
                changed.append(stop)
        new = dict(zip(changed, self._hearing.each(self._hear, changed), strict=True))
        heard = {stop: (latest := new.get(stop, latest)) for stop in stops}
        self._encoded[series] = known, latest
        return heard

    def _hear(self, stop: int) -> _Heard:
        """The vector and each class's score. One sound can hide another, so the best two are heard apart."""
        first, last = (
            round(frame * _SCALE.hop_s * self._hearing.rate) for frame in (max(stop - _WINDOW, 0), stop)
        )
        sound = Sound(self._samples[first:last], self._hearing.rate)
        vector = self._vector_of(sound)
        scores = self._directions @ vector
        if len(pair := np.argsort(scores)[-2:].tolist()) == 2:
            weaker, stronger = pair
            may_be_hidden = _WORTH_UNMIXING < scores[weaker] < self._textures[weaker].threshold
            if may_be_hidden and scores[stronger] > self._textures[stronger].least_score():
                scores[pair] = np.maximum(scores[pair], self._scores_apart(sound, pair))
        return _Heard(vector, scores)

    def _scores_apart(self, sound: Sound, pair: list[int]) -> list[float]:
        """Filtering alone can make a sound like a class, so the scores count only if both parts are sure."""
        sound, scores = sound.at_rate(self._hearing.encoder.sample_rate), []
        for at, part in zip(
            pair, unmix(sound.samples, *(self._textures[at].spectra for at in pair)), strict=True
        ):
            scores.append(float(self._vector_of(Sound(part, sound.rate)) @ self._directions[at]))
            if scores[-1] < self._textures[at].threshold:
                return [0, 0]
        return scores

    def _vector_of(self, sound: Sound) -> Floats:
        return 0 * self._directions[0] if sound.is_silent else self._general.whiten(self._embedder(sound))

    def _matches(self, heard: _Heard, first: int, stop: int) -> list[Match]:
        vector, scores = heard
        steadied = (scores + _MEMORY * self._before.scores) / (1 + _MEMORY)
        found = []
        for texture, own, score in zip(self._textures, scores, steadied.tolist(), strict=True):
            if min(own, score) > texture.least_score(self._hearing.least_odds):
                start, end = (first + _loud_part(self._power[first:stop], texture)) * _SCALE.hop_s
                if min(own, score) > texture.least_score():
                    count, last_end = self._runs[texture.label]
                    count = min(count + 1, _LONG_WINDOWS) if start < last_end + texture.pause_s else 1
                    self._runs[texture.label] = count, end
                    score += _LASTING_GAIN * math.log(count)
                found.append(Match(texture, float(start), float(end), score, vector))
        return found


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
