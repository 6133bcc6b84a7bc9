"""Which windows of a recording are worth encoding, and their vectors."""

from bisect import bisect, insort
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from fewsound.arrays import Bools, Floats, Ints
from fewsound.detection.foreground import (
    Foreground,
    above_floor,
    everything,
    frame_samples,
    to_frames,
    widened,
)
from fewsound.detection.shapes import SOUNDING_SHARE
from fewsound.encoders.protocol import Encoder

MARGIN = 6  # frames of context on each side of a sound, where its faintest parts are
_MIN_ENCODED = 15
_STEADY_SHARE = 0.15
_MIN_SALIENCE = 2.5
_STEPS_A_WINDOW = 6
_MAX_LEAK = 0.6
_RUNS_ON, _STEADY_RUNS_ON = 0.1, 0.6
_GAP_PAUSES = 1.2
_SAME_WINDOW, _NEAR_WINDOW, _CLEARLY_WORSE = 0.8, 0.55, 0.15
_STRETCH = to_frames(5)
_BACKGROUND, _BACKGROUND_REACH = to_frames(0.6), to_frames(1.2)


@dataclass(frozen=True)
class Lane:
    """One way of cutting a recording into windows, shared by the classes of like shape. In frames."""

    is_steady: bool
    pause: int
    lengths: tuple[int, ...]
    shortest: int = 1

    @property
    def floor_frames(self) -> int:
        return 0 if self.is_steady else max(to_frames(1.5), max(self.lengths) + self.pause)

    @property
    def reach(self) -> int:
        """How far before a window's end the audio can matter to it."""
        return max(self.lengths) + max(self.floor_frames, self.pause) + MARGIN

    @property
    def period(self) -> int:
        """How often a stream looks."""
        return max(self.pause // 2, 1)

    def foreground(self, power: Floats) -> Foreground:
        return everything(power) if self.is_steady else above_floor(power, self.floor_frames)


@dataclass(frozen=True, eq=False)
class Windows:
    """`spans` are [windows, 2] frames. `leak` is the share of a window's sound that lies just outside it."""

    spans: Ints
    leak: Floats
    runs_on: Bools
    salience: Floats

    def __getitem__(self, picks: Bools | Ints | slice) -> "Windows":
        return Windows(*(values[picks] for values in vars(self).values()))


def propose(foreground: Foreground, lane: Lane, first: int, last: int, origin: int = 0) -> Windows:
    """The windows that end after frame `first` and by `last`. Frame 0 is frame `origin` of the recording.

    Each sliding window shrinks to the sound in it, so that all those over one word become one.
    """
    found = [_shrunk(foreground, lane, length, first, last, origin) for length in lane.lengths]
    codes = np.unique(np.concatenate([windows.spans for windows in found]) @ [1 << 32, 1], return_index=True)[
        1
    ]
    columns = zip(*(vars(windows).values() for windows in found), strict=True)
    return _thinned(Windows(*map(np.concatenate, columns))[codes])


def _shrunk(foreground: Foreground, lane: Lane, length: int, first: int, last: int, origin: int) -> Windows:
    step = length // 2 if lane.is_steady else max(1, length // _STEPS_A_WINDOW)
    starts = np.arange(first - length - (first - length + origin) % step, last, step)
    places = starts[:, None] + np.arange(length)
    frames = len(foreground.energy)
    inside, places = (places >= 0) & (places < frames), np.clip(places, 0, frames - 1)
    energy = foreground.energy[places] * inside
    sounding = energy > energy.max(axis=1, keepdims=True) * (
        _STEADY_SHARE if lane.is_steady else SOUNDING_SHARE
    )
    spans = starts[:, None] + np.stack(
        [sounding.argmax(axis=1), length - sounding[:, ::-1].argmax(axis=1)], axis=1
    )
    salience = np.where(sounding, foreground.salience[places], 0).max(axis=1)
    keep = (salience > _MIN_SALIENCE) & (sounding.sum(axis=1) >= lane.shortest)
    if not lane.is_steady:
        keep &= _longest_gaps(sounding) <= max(_GAP_PAUSES * lane.pause, length // 4)
    keep &= (spans[:, 1] > first) & (spans[:, 1] <= last)
    windows = Windows(spans[keep], *_surroundings(foreground.energy, spans[keep], lane), salience[keep])
    return windows[windows.leak < _MAX_LEAK]


def _surroundings(energy: Floats, spans: Ints, lane: Lane) -> tuple[Floats, Bools]:
    """Each span's leak, and whether its sound runs on after it."""
    # Amplitude, not energy: a word's faint consonants are a real part of it.
    total = np.concatenate([[0], np.cumsum(np.sqrt(energy), dtype=np.float64)])
    edges: Ints = np.clip(spans[:, [0, 0, 1, 1]] + lane.pause * np.array([-1, 0, 0, 1]), 0, len(energy))
    parts = np.diff(total[edges], axis=1) + 1e-20
    before, inside, after = (parts / parts.sum(axis=1, keepdims=True)).T
    if lane.is_steady:  # it is meant to be cut anywhere
        return np.zeros(len(spans)), after / lane.pause > _STEADY_RUNS_ON * inside / np.diff(spans)[:, 0]
    return before + after, after > _RUNS_ON


def _longest_gaps(sounding: Bools) -> Ints:
    places = np.arange(sounding.shape[1])
    last_heard = np.maximum.accumulate(np.where(sounding, places, -1), axis=1)[:, :-1]
    return np.asarray(np.where(sounding[:, 1:] & (last_heard >= 0), places[:-1] - last_heard, 0).max(axis=1))


def _thinned(windows: Windows) -> Windows:
    """Of windows that are much the same, keep the one that cuts through the least sound."""
    spans, leaks = windows.spans.tolist(), windows.leak.tolist()
    kept: list[tuple[int, int, int]] = []
    for at in np.argsort(windows.leak, kind="stable").tolist():
        start, stop = spans[at]
        for begin, end, other in kept[bisect(kept, (2 * start - stop,)) : bisect(kept, (stop,))]:
            alike = (min(stop, end) - max(start, begin)) / (max(stop, end) - min(start, begin))
            if alike > (_NEAR_WINDOW if leaks[at] - leaks[other] > _CLEARLY_WORSE else _SAME_WINDOW):
                break
        else:
            insort(kept, (start, stop, at))
    return windows[np.array([at for _, _, at in kept], np.intp)]


class Stretches:
    """Encodes windows of `samples`. As in a clip's vector, the quiet frames between sounds are left out."""

    def __init__(self, encoder: Encoder, samples: Floats, foreground: Foreground) -> None:
        hop = frame_samples(encoder.sample_rate)
        self._encoder, self._energy = encoder, foreground.energy
        self._frames = np.pad(samples, (0, -len(samples) % hop)).reshape(-1, hop)

    def pooled(self, spans: Ints) -> Iterator[tuple[slice, Floats]]:
        """Each group of overlapping `spans`, which are in order, with its vectors from one pass."""
        limit = max(_STRETCH, 3 * int(np.diff(spans).max(initial=0)))
        first, reach = 0, 0
        for at, (start, stop) in enumerate(spans.tolist()):
            if at > first and (start >= reach or stop - spans[first, 0] > limit):
                yield slice(first, at), self.vectors(spans[first:at])
                first, reach = at, 0
            reach = max(reach, stop)
        if len(spans):
            yield slice(first, len(spans)), self.vectors(spans[first:])

    def vectors(self, spans: Ints) -> Floats:
        """[windows, dimensions], from one pass over the frames that any of them needs."""
        margins = np.maximum(MARGIN, (_MIN_ENCODED + 1 - np.diff(spans)) // 2)
        padded = np.clip(spans + margins * [-1, 1], 0, len(self._frames))
        origin = padded.min()
        needed = np.zeros(padded.max() - origin, bool)
        for start, stop in (spans - origin).tolist():
            energy = self._energy[origin + start : origin + stop]
            needed[start:stop] |= energy >= SOUNDING_SHARE * energy.max()
        kept = origin + np.flatnonzero(widened(needed, int(margins.max())))
        hop = self._frames.shape[1]
        return self._encoder.window_vectors(self._frames[kept].ravel(), np.searchsorted(kept, padded) * hop)

    def background(self, span: Sequence[int]) -> Floats | None:
        """The vector of the quietest frames on either side of a span, if there are any."""
        start, stop = span
        around = np.r_[
            max(start - _BACKGROUND_REACH, 0) : max(start - MARGIN, 0),
            stop + MARGIN : stop + _BACKGROUND_REACH,
        ]
        around = around[around < len(self._energy)]
        around = around[self._energy[around] <= 0.05 * self._energy[start:stop].max()]
        around = np.sort(around[np.argsort(np.abs(around - (start + stop) / 2), kind="stable")[:_BACKGROUND]])
        samples = self._frames[around].ravel()
        if len(around) < MARGIN or np.ptp(samples) < 1e-3 * np.ptp(self._frames[start:stop]):
            return None
        return np.asarray(self._encoder.window_vectors(samples, np.array([[0, len(samples)]]))[0])
