"""Subsequence time warping: a template's best fit that ends at each frame, at a third to twice its pace."""

from dataclasses import dataclass

import numpy as np

from fewsound.arrays import Bools, Floats, Ints

LONGEST_STEP = 3
_IMPOSSIBLE = -1e4


@dataclass(frozen=True, eq=False)
class Alignment:
    """`scores` [frames] are mean cosines. Before the template could have ended, they are far below -1."""

    cosines: Floats
    scores: Floats
    _before: Floats
    _stays: Bools

    def path(self, end: int) -> Ints:
        """The frame that each of the template's frames falls on."""
        frames, may_stay = [], True
        for before, stays in zip(self._before[::-1], self._stays[::-1], strict=True):
            frames.append(end)
            if may_stay and stays[end]:
                may_stay = False
            else:
                step = LONGEST_STEP - int(before[end : end + LONGEST_STEP].argmax())
                end, may_stay = max(end - step, 0), True
        return np.array(frames[::-1])

    def best(self) -> tuple[float, Ints]:
        end = int(self.scores.argmax())
        return float(self.scores[end]), self.path(end)


def align(template: Floats, frames: Floats) -> Alignment:
    """From one template frame to the next, move on up to three frames, or stay, but not twice in a row."""
    cosines = template @ frames.T
    stays = np.zeros(cosines.shape, bool)
    # Row i + 1 has the best totals after the template's frame i.
    totals = np.full((len(template) + 1, LONGEST_STEP + len(frames)), _IMPOSSIBLE, np.float32)
    totals[1, LONGEST_STEP:] = moved = cosines[0]
    for row in range(1, len(template)):
        before = totals[row]
        moving = np.maximum(np.maximum(before[:-3], before[1:-2]), before[2:-1])
        np.greater(moved, moving, out=stays[row])
        totals[row + 1, LONGEST_STEP:] = np.maximum(moving, moved) + cosines[row]
        moved = moving + cosines[row]
    return Alignment(cosines, totals[-1, LONGEST_STEP:] / len(template), totals[:-1], stays)
