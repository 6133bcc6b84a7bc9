"""Subsequence time warping: a template's best fit that ends at each frame, at a third to twice its pace."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fewsound.arrays import Floats, Ints

LONGEST_STEP = 3
_IMPOSSIBLE = -1e4


@dataclass(frozen=True, eq=False)
class Alignment:
    """`scores` [frames, templates] are mean cosines, or far below -1 before a template could have ended.

    `cosines` and `totals` are [frames, rows], where each template has an empty row before its own.
    """

    scores: Floats
    cosines: Floats
    totals: Floats

    def path(self, end: int) -> Ints:
        """Of a single template: the frame that each of its frames falls on."""
        totals = np.vstack(
            [np.full((LONGEST_STEP, self.totals.shape[1]), _IMPOSSIBLE, np.float32), self.totals]
        )
        frames, may_stay = [end], True
        for row in range(totals.shape[1] - 2, 0, -1):
            moving, earlier = totals[end : end + LONGEST_STEP, row], totals[end : end + LONGEST_STEP, row - 1]
            if may_stay and (earlier.max() if row > 1 else 0) + self.cosines[end, row] > moving.max():
                may_stay = False
            else:
                end, may_stay = max(end - LONGEST_STEP + int(moving.argmax()), 0), True
            frames.append(end)
        return np.array(frames[::-1])

    def along(self, path: Ints) -> Floats:
        """Of a single template: each of its frames' cosine."""
        return self.cosines[path, 1 + np.arange(len(path))]

    def best(self) -> tuple[float, Ints]:
        end = int(self.scores.argmax())
        return float(self.scores[end, 0]), self.path(end)


class Aligner:
    """Takes successive frames. All templates move on together, so that another one costs almost nothing.

    From one template frame to the next, a path moves on up to three frames, or stays, but not twice in a row.
    """

    def __init__(self, templates: Sequence[Floats]) -> None:
        self._columns = np.vstack([np.pad(each, ((1, 0), (0, 0))) for each in templates], dtype=np.float32).T
        self._lengths = np.array([len(each) for each in templates], np.float32)
        self._lasts = np.cumsum([len(each) + 1 for each in templates]) - 1
        self._is_own = np.ones(self._columns.shape[1], np.float32)
        self._is_own[[0, *self._lasts[:-1] + 1]] = 0
        self._barrier = _IMPOSSIBLE * (1 - self._is_own)
        self._latest = np.tile(_IMPOSSIBLE * self._is_own, (LONGEST_STEP, 1))

    def feed(self, frames: Floats) -> Alignment:
        cosines = frames @ self._columns + self._barrier
        totals = np.concatenate([self._latest, np.zeros_like(cosines)])
        moved = np.full_like(self._is_own, _IMPOSSIBLE)
        befores, is_own, moved_to, moved_from = list(totals[:, :-1]), self._is_own[1:], moved[1:], moved[:-1]
        for at, (cosine, total) in enumerate(zip(cosines[:, 1:], totals[LONGEST_STEP:, 1:], strict=True)):
            np.maximum(np.maximum(befores[at], befores[at + 1], out=total), befores[at + 2], out=total)
            np.add(total, cosine, out=moved_to)
            np.maximum(total, moved_from, out=total)
            total += cosine
            total *= is_own  # a path can begin at any frame, from an empty row's total of 0
        self._latest, totals = totals[-LONGEST_STEP:], totals[LONGEST_STEP:]
        return Alignment(totals[:, self._lasts] / self._lengths, cosines, totals)


def align(template: Floats, frames: Floats) -> Alignment:
    return Aligner([template]).feed(frames)
