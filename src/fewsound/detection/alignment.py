"""Subsequence time warping: the best fit of a template that ends at each frame, at half to twice its pace."""

from dataclasses import dataclass

import numpy as np

from fewsound.arrays import Bools, Floats, Ints

_IMPOSSIBLE = -1e4


@dataclass(frozen=True, eq=False)
class Alignment:
    """`scores` [frames] are mean cosines. Before the template could have ended, they are far below -1."""

    cosines: Floats
    scores: Floats
    _skips: Bools
    _stays: Bools

    def path(self, end: int) -> Ints:
        """The frame that each of the template's frames falls on."""
        frames, may_stay = [], True
        for skips, stays in zip(self._skips[::-1], self._stays[::-1], strict=True):
            frames.append(end)
            if may_stay and stays[end]:
                may_stay = False
            else:
                end, may_stay = max(end - 1 - int(skips[end]), 0), True
        return np.array(frames[::-1])

    def best(self) -> tuple[float, Ints]:
        end = int(self.scores.argmax())
        return float(self.scores[end]), self.path(end)


def align(template: Floats, frames: Floats) -> Alignment:
    """From one template frame to the next, move on one frame or two, or stay, but not twice in a row."""
    cosines = template @ frames.T
    skips, stays = np.zeros((2, *cosines.shape), bool)
    best = np.concatenate([np.full(2, _IMPOSSIBLE, np.float32), cosines[0]])
    moved = cosines[0]
    for row in range(1, len(template)):
        np.greater(best[:-2], best[1:-1], out=skips[row])
        moving = np.maximum(best[:-2], best[1:-1])
        np.greater(moved, moving, out=stays[row])
        best[2:] = np.maximum(moving, moved) + cosines[row]
        moved = moving + cosines[row]
    return Alignment(cosines, best[2:] / len(template), skips, stays)
