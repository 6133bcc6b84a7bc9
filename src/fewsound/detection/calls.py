"""Calls: a spectrogram at the class's own scale, whose runs of energy are compared with the examples."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from fewsound.arrays import Floats, Ints
from fewsound.detection.matches import Hearing, Match, Recent, Scanner, Template
from fewsound.detection.occurrences import Occurrence, band_of, floor_of
from fewsound.detection.patches import (
    BANDS,
    LENGTH_RATIO,
    NOISE_LEVEL,
    SIDE_STEPS,
    STEPS,
    Focus,
    cut,
    levels_over,
)
from fewsound.encoders.spectrogram import Scale, Spectrogram

_LENGTH_COST, _FAINTNESS_COST = 0.15, 0.05  # for each factor of e
_TYPICAL_OF_ONE = 0.6
# Marks in a row are far more alike than the calls to come, so the threshold is a share of their score.
# It can be low if the rest of their recording shows what else sounds there.
_SHARE_IF_SURROUNDINGS_KNOWN, _SHARE_OTHERWISE, _LEAST_THRESHOLD = 0.35, 0.6, 0.18
_CLEAR_OF_NEGATIVES = 0.3  # of the way from the best known negative to a typical example
_FLOOR_FRAMES, _FLOOR_EVERY = 300, 48
_WAIT_LENGTHS = 1.5
_MOST_OVERLAP = 0.2


@dataclass(frozen=True, eq=False, kw_only=True)
class Call(Template):
    """`vectors` are [examples, variants, dimensions], and `lengths` [examples] are in frames.

    `levels` are the energies at which calls are cut out. `loudness` and `typical` are an example's.
    """

    hop_s: float
    window_s: float
    top_hz: float
    weights: Floats
    levels: Floats
    lengths: Floats
    vectors: Floats
    loudness: float
    typical: float = _TYPICAL_OF_ONE

    @classmethod
    def scanners(cls, templates: Sequence[Self], hearing: Hearing) -> list[Scanner]:
        return [CallScanner(template, hearing) for template in templates]

    @property
    def slope(self) -> float:
        """The more alike the examples and the longer the call, the more a small difference in score means."""
        return float(
            3 * (1 + 2 * min(self.focus.length * self.hop_s, 2)) / max(1 - self.typical, 0.08) ** 1.3
        )

    @cached_property
    def focus(self) -> Focus:
        return Focus(self.weights, float(np.median(self.lengths)))

    def refusing(self, wrong: Sequence[Match], highest: float) -> Self:
        highest = float(np.clip(highest, -1, self.typical))
        clear = highest + _CLEAR_OF_NEGATIVES * (self.typical - highest)
        return replace(super().refusing(wrong, highest), threshold=max(self.threshold, clear))

    def likeness(self, vectors: Floats) -> Floats:
        """[vectors, examples]"""
        cosines = vectors @ self.vectors.reshape(-1, self.vectors.shape[-1]).T
        return np.asarray(cosines.reshape(len(vectors), *self.vectors.shape[:2]).max(axis=2))

    def scores(self, likeness: Floats, lengths: Floats | Ints, patches: Floats) -> Floats:
        """The best two examples, less a cost for another length and for being fainter."""
        fits = likeness - _LENGTH_COST * np.abs(np.log(lengths[:, None] / self.lengths))
        best = np.sort(fits, axis=1)[:, -2:]
        faintness = np.maximum(np.log(self.loudness / self.focus.loudness(patches)), 0)
        return np.asarray(best.mean(axis=1, where=np.isfinite(best)) - _FAINTNESS_COST * faintness)


def _scale(hop_s: float, window_s: float, top_hz: float) -> Scale:
    return Scale(hop_s, window_s, top_hz, top_hz / 5, BANDS)


def _scale_for(examples: Sequence[Occurrence], high_hz: float) -> Scale:
    """A dozen frames to a call, or more if it is long, and a window that can resolve its lowest band."""
    seconds = float(np.median([example.seconds for example in examples]))
    hop_s = float(np.clip(seconds / STEPS, 1e-4, max(0.02, seconds / 48)))
    window_s = max(float(np.clip(seconds / 6, 4e-4, max(0.032, 40 / high_hz))), 1.5 * hop_s)
    return _scale(hop_s, window_s, min(max(example.context.rate for example in examples) / 2, 4 * high_hz))


def learn_call(label: str, examples: Sequence[Occurrence], knows_surroundings: bool) -> Call:
    """With `knows_surroundings`, `refusing` will be told what else sounds where the examples were marked."""
    low_hz, high_hz = band_of(examples)
    scale = _scale_for(examples, high_hz)
    frames = [
        levels_over(floor, power) for power, floor in (each.power_and_floor(scale) for each in examples)
    ]
    spans = np.array([[example.start, example.end] for example in examples]) / scale.hop_s
    lengths = spans[:, 1] - spans[:, 0]
    length = float(np.median(lengths))

    def patches_at(spans: Floats) -> Floats:
        return np.concatenate([cut(own, span[None], length) for own, span in zip(frames, spans, strict=True)])

    patches = patches_at(spans)
    usual = [
        np.full(BANDS, NOISE_LEVEL) if e.is_tight else own.mean(axis=0)
        for e, own in zip(examples, frames, strict=True)
    ]
    weights = np.maximum(patches[:, SIDE_STEPS:-SIDE_STEPS].mean(axis=(0, 1)) - np.mean(usual, axis=0), 1e-3)
    if any(example.marked and example.marked.high_hz for example in examples):
        weights *= np.where((scale.centres_hz > 0.9 * low_hz) & (scale.centres_hz < 1.1 * high_hz), 1, 0.1)
    weights = np.convolve(weights, [1, 6, 15, 20, 15, 6, 1], "same")
    focus = Focus((weights / weights.max()).astype(np.float32), length)
    levels = np.geomspace(0.1, 1.2 * max(float(np.median(focus.energy(patches).max(axis=1))), 0.3), 9)
    # People draw marks loosely, so each example is also kept as it would be found, and a band up and down.
    found = np.array(
        [_as_found(focus.proposals(own, levels), span) for own, span in zip(frames, spans, strict=True)]
    )
    shifts = (np.arange(BANDS) + np.arange(-1, 2)[:, None]).clip(0, BANDS - 1)
    variants = np.stack([own[..., bands] for own in (patches, patches_at(found)) for bands in shifts], axis=1)
    call = Call(
        label=label,
        low_hz=low_hz,
        high_hz=high_hz,
        threshold=0,
        hop_s=scale.hop_s,
        window_s=scale.window_s,
        top_hz=scale.top_hz,
        weights=focus.weights,
        levels=levels,
        lengths=lengths,
        vectors=focus.vectors(variants),
        loudness=float(np.median(focus.loudness(patches))),
    )
    if len(examples) > 1:
        likeness = call.likeness(focus.vectors(patches))
        np.fill_diagonal(likeness, -np.inf)
        call = replace(call, typical=float(np.quantile(call.scores(likeness, lengths, patches), 0.25)))
    share = _SHARE_IF_SURROUNDINGS_KNOWN if knows_surroundings else _SHARE_OTHERWISE
    return replace(call, threshold=max(share * call.typical, _LEAST_THRESHOLD))


def _as_found(proposals: Ints, span: Floats) -> Floats:
    """The proposal that best covers a mark, or the mark itself if none comes near."""
    shared = np.minimum(proposals[:, 1], span[1]) - np.maximum(proposals[:, 0], span[0])
    overlaps = shared / (np.maximum(proposals[:, 1], span[1]) - np.minimum(proposals[:, 0], span[0]))
    return np.asarray(proposals[overlaps.argmax()], float) if overlaps.max(initial=0) > 1 / 3 else span


class _Candidate(NamedTuple):
    start: int
    stop: int
    score: float
    vector: Floats
    likeness: float

    def is_clear_of(self, spans: Sequence[tuple[int, int]]) -> bool:
        start, stop, shared = self.start, self.stop, 0
        for first, last in spans:
            if first < stop and start < last:
                shared += min(stop, last) - max(start, first)
        return shared <= _MOST_OVERLAP * (stop - start)


class CallScanner:
    def __init__(self, call: Call, hearing: Hearing) -> None:
        self._call, self._least, length = (
            call,
            max(call.least_score(hearing.least_odds), 0),
            call.focus.length,
        )
        self._spectrogram = Spectrogram(_scale(call.hop_s, call.window_s, call.top_hz), hearing.rate)
        self._power, self._frames = Recent(BANDS), Recent(BANDS)
        self._history = max(_FLOOR_FRAMES, round(10 * length))
        self._first_history = min(self._history, round(max(1 / call.hop_s, 4 * length)))
        self._margin = round(length * SIDE_STEPS / STEPS) + 4
        self._longest, self._wait = round(length * LENGTH_RATIO) + 1, round(length * _WAIT_LENGTHS)
        self._pending: list[_Candidate] = []
        self._proposed = self._taken = 0

    @property
    def settled(self) -> Mapping[str, float]:
        earliest = self._proposed - self._wait - self._longest
        return {self._call.label: max(earliest, self._taken) * self._call.hop_s}

    def feed(self, samples: Floats, is_last: bool) -> list[Match]:
        self._power.add(self._spectrogram.feed(samples, is_last))
        if len(self._power) > len(self._frames) and (is_last or len(self._power) >= self._first_history):
            self._add_frames()
        until = len(self._frames) - (0 if is_last else self._margin)
        if until > self._proposed:
            self._pending += self._candidates(until)
            self._proposed = until
            self._frames.forget(until - self._longest - self._margin)
        return self._winners(until if is_last else until - self._wait)

    def _add_frames(self) -> None:
        """The floor follows the recent past, in steps. At the start it is that of the first second or so."""
        power, done = self._power, len(self._frames)
        steps = range(done - done % _FLOOR_EVERY, len(power), _FLOOR_EVERY)
        is_tight = len(power) < 1.5 * self._call.focus.length
        stops = [max(step, self._first_history) for step in steps]
        floors = np.stack(
            [floor_of(power[max(stop - self._history, 0) : stop][::2], is_tight) for stop in stops]
        )
        step_of = (np.arange(done, len(power)) - steps[0]) // _FLOOR_EVERY
        self._frames.add(levels_over(floors[step_of], power[done:]))
        power.forget(steps[-1] - self._history)

    def _candidates(self, until: int) -> list[_Candidate]:
        """Those that end after the last that were proposed, and by frame `until`."""
        call, first = self._call, self._frames.first
        frames = self._frames[first:]
        spans = call.focus.proposals(frames, call.levels)
        spans = spans[(spans[:, 1] > self._proposed - first) & (spans[:, 1] <= until - first)]
        if not len(spans):
            return []
        patches = cut(frames, spans, call.focus.length)
        vectors = call.focus.vectors(patches)
        likeness = call.likeness(vectors)
        scores = call.scores(likeness, spans[:, 1] - spans[:, 0], patches)
        kept = scores > self._least
        starts, stops = (spans[kept] + first).T.tolist()
        return list(
            map(
                _Candidate,
                starts,
                stops,
                scores[kept].tolist(),
                vectors[kept],
                likeness[kept].max(axis=1).tolist(),
            )
        )

    def _winners(self, until: int) -> list[Match]:
        """In order of their ends, each candidate wins unless better ones that end soon after cover it."""
        found, pending, hop_s = [], self._pending, self._call.hop_s
        stops = [candidate.stop for candidate in pending]
        ready = bisect_right(stops, until)
        for at, candidate in enumerate(pending[:ready]):
            taken = [(-1, self._taken)]
            if not candidate.is_clear_of(taken):
                continue
            soon = pending[at : bisect_right(stops, candidate.stop + self._wait)]
            for better in sorted((c for c in soon if c.score > candidate.score), key=lambda c: -c.score):
                if better.is_clear_of(taken):
                    taken.append((better.start, better.stop))
            if candidate.is_clear_of(taken):
                start, self._taken = max(candidate.start, self._taken), candidate.stop
                found.append(self._call.match(start * hop_s, candidate.stop * hop_s, *candidate[2:]))
        self._pending = pending[ready:]
        return found
