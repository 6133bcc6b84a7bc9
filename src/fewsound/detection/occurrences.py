"""Where in an example its sound is, in time and in frequency."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fewsound.arrays import Floats, Ints, unit
from fewsound.audio.sound import Excerpt, Sound, in_context
from fewsound.encoders.spectrogram import Scale

_QUIET = 10**-2.5  # 25 dB under the loudest moment
_BREAK_HOPS = 8
_LEAST_BURST = 0.02  # of the strongest burst's energy: clicks and breaths hold less
_BAND_TAIL, _BAND_MARGIN = 0.025, 1.15
_OVER_FLOOR = 4.0  # noise's mean is about this many times its lower quartile


@dataclass(frozen=True, eq=False)
class Occurrence:
    """A sound from `start` to `end` seconds of `context`. `marked` is the example if it was a mark."""

    context: Sound
    start: float
    end: float
    marked: Excerpt | None = None

    @property
    def seconds(self) -> float:
        return self.end - self.start

    @property
    def sound(self) -> Sound:
        first, last = (round(time * self.context.rate) for time in (self.start, self.end))
        return replace(self.context, samples=self.context.samples[first : max(last, first + 1)])

    @property
    def is_tight(self) -> bool:
        """Whether too little surrounds it to tell what the background is."""
        return self.context.seconds < 1.5 * self.seconds

    def power_and_floor(self, scale: Scale) -> tuple[Floats, Floats]:
        """The context's power [frames, bands], and its background's [bands]."""
        power = scale.power(self.context.samples, self.context.rate)
        return power, floor_of(power, self.is_tight)

    @cached_property
    def foreground(self) -> tuple[Floats, Floats]:
        """Its energy over the background as [frames, bands], and the edges of those bands."""
        top_hz, hop_s = self.context.rate / 2, self.seconds / 12
        scale = Scale(hop_s, min(3 * hop_s, 0.128), top_hz, top_hz / 200, 96)
        power, floor = self.power_and_floor(scale)
        inside = power[int(self.start / hop_s) : int(self.end / hop_s) + 1]
        usual = 2 * _OVER_FLOOR * floor
        if not self.is_tight:  # wind comes and goes, and its floor is far under its gusts
            outside = np.delete(power, np.s_[int(self.start / hop_s) : int(self.end / hop_s) + 1], axis=0)
            usual = np.maximum(usual, 2 * np.quantile(outside, 0.75, axis=0))
        above = np.maximum(inside - usual, 1e-6 * floor, dtype=np.float64)
        # Weighted as pink noise is flat, or any thud would outweigh the rest.
        return above * np.gradient(scale.edges_hz)[1:-1] * scale.centres_hz, scale.edges_hz

    @property
    def tonality(self) -> float:
        """The share of its energy in each moment's strongest few bands: near 1 for a whistle."""
        energy, _ = self.foreground
        return float(np.sort(energy)[:, -8:].sum() / energy.sum())

    @property
    def evenness(self) -> float:
        """How alike its two halves' spectra are: near 1 for a sound that is steady or repeats."""
        energy, _ = self.foreground
        first, second = (unit(half.sum(axis=0) / energy.sum()) for half in np.array_split(energy, 2))
        return float(first @ second)


def floor_of(power: Floats, is_tight: bool = False) -> Floats:
    """Each band's lower quartile over [..., frames, bands]. A tight clip can only go by other bands."""
    quartile = power.shape[-2] // 4
    floor: Floats = np.partition(power, quartile, axis=-2)[..., quartile, :]
    if is_tight:
        # An opening takes out narrow peaks, and keeps slopes and the edges of a filter.
        reach = power.shape[-1] // 12
        for extreme in (np.min, np.max):
            floor = extreme(sliding_window_view(np.pad(floor, reach, "edge"), 2 * reach + 1), axis=1)
        floor = floor * np.float32(0.4)  # some of what is left is the sound too
    return floor


def runs_of(is_on: np.typing.NDArray[np.bool_], gap: int = 0) -> Ints:
    """[runs, 2] starts and stops. Runs that at most `gap` parts are one."""
    edges = np.flatnonzero(np.diff(is_on, prepend=False, append=False))
    is_bridged = np.repeat(edges[2::2] - edges[1:-1:2] <= gap, 2)
    return np.delete(edges, 1 + np.flatnonzero(is_bridged)).reshape(-1, 2)


def bursts_in(example: Sound, above_hz: float = 0) -> list[Occurrence]:
    """The stretches that stand out from an example's own background, the strongest first. A mark is one."""
    whole = Occurrence(*in_context(example), example if isinstance(example, Excerpt) else None)
    hop_s = float(np.clip(example.seconds / 100, 1e-4, 0.01))
    if whole.marked or example.seconds < 2 * _BREAK_HOPS * hop_s:
        return [whole]
    hop_s = hop_s / 10 if example.rate > 96_000 and hop_s > 0.001 else hop_s  # a bat's call is over in 2 ms
    scale = Scale(hop_s, 2.5 * hop_s, example.rate / 2, min(700, example.rate / 20), 40)
    energy = scale.power(example.samples, example.rate) * np.gradient(scale.edges_hz)[1:-1] ** 0.5
    energy = energy[:, scale.centres_hz > min(above_hz, example.rate / 4)]
    above = np.maximum(energy - _OVER_FLOOR * np.quantile(energy, 0.35, axis=0), 0)
    if above[2:-2].sum() < 1e-3 * energy.sum():  # a steady sound is its own background
        return [whole]
    level = np.convolve(np.sqrt(above).sum(axis=1), np.ones(5) / 5, "same") ** 2
    threshold = np.clip(6 * np.quantile(level, 0.35), _QUIET * level.max(), 0.02 * level.max())
    runs = runs_of(level > threshold, _BREAK_HOPS)
    strengths = np.array([level[start:stop].sum() for start, stop in runs])
    order = np.argsort(-strengths)[: np.count_nonzero(strengths > _LEAST_BURST * strengths.max())]
    return [
        Occurrence(example, start * hop_s, min(stop * hop_s, whole.end))
        for start, stop in runs[order].tolist()
    ]


def joined(bursts: Sequence[Occurrence], gap_s: float = np.inf) -> Occurrence:
    """The strongest burst, with those that follow on from it within `gap_s` either way."""
    start, end = bursts[0].start, bursts[0].end
    for burst in sorted(bursts, key=lambda burst: abs(burst.start - start)):
        if burst.start < end + gap_s and burst.end > start - gap_s:
            start, end = min(start, burst.start), max(end, burst.end)
    return replace(bursts[0], start=start, end=end)


def band_of(occurrences: Sequence[Occurrence]) -> tuple[float, float]:
    """The marks' bounds where they have any, and otherwise where most of the sound is."""
    marked = [
        (mark.low_hz or 0.0, mark.high_hz)
        for each in occurrences
        if (mark := each.marked) and mark.high_hz and (mark.low_hz or mark.high_hz < 0.99 * mark.rate / 2)
    ]
    if marked:
        lows, highs = np.array(marked).T
        return float(np.quantile(lows, 0.25).round(1)), float(np.quantile(highs, 0.75).round(1))
    hz = np.geomspace(1, 1e6, 400)
    shares = [
        np.interp(hz, edges_hz[1:], np.append(0, np.cumsum(energy.sum(axis=0))) / energy.sum())
        for energy, edges_hz in (each.foreground for each in occurrences)
    ]
    low, high = hz[np.searchsorted(np.median(shares, axis=0), [_BAND_TAIL, 1 - _BAND_TAIL])]
    return round(float(low / _BAND_MARGIN), 1), round(float(high * _BAND_MARGIN), 1)
