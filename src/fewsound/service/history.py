"""The latest audio of a stream."""

import numpy as np

from fewsound.arrays import Floats


class History:
    """A ring of `seconds` of samples. Times count from the first sample that was added."""

    def __init__(self, rate: int, seconds: float) -> None:
        self.rate, self._ring, self._count = rate, np.zeros(round(seconds * rate), np.float32), 0

    @property
    def seconds(self) -> float:
        return self._count / self.rate

    def add(self, samples: Floats) -> None:
        self._count += len(samples)
        self._ring[self._places(self._count - len(samples), self._count)] = samples[-len(self._ring) :]

    def between(self, start: float, end: float) -> Floats:
        """As much of that stretch as is still held."""
        return self._ring[self._places(round(start * self.rate), min(round(end * self.rate), self._count))]

    def _places(self, first: int, stop: int) -> np.typing.NDArray[np.intp]:
        return np.arange(max(first, self._count - len(self._ring), 0), stop) % len(self._ring)
