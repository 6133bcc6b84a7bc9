"""Any clip as a recording of any length: read in blocks, or cut into excerpts in one pass."""

import os
from collections.abc import Iterator, Sequence

import numpy as np
import soxr

from fewsound.arrays import Floats
from fewsound.audio.decode import AudioStream
from fewsound.audio.reading import Clip, EncodedAudio, clip_name, from_array, is_samples_and_rate, read
from fewsound.audio.sound import Sound

_BLOCK_SAMPLES = 1 << 18


class Recording:
    """`rate`, `seconds`, `damaged`, `guano` and `expansion` describe what has been read so far."""

    def __init__(self, clip: Clip) -> None:
        self._clip, self.name = clip, clip_name(clip)
        self.rate, self.seconds, self.damaged = 0, 0.0, False
        self.guano: dict[str, str] = {}
        self.expansion = 1.0

    def blocks(self, rate: int | None = None) -> Iterator[Floats]:
        """Mono blocks, at `rate` or the recording's own."""
        self.seconds = 0.0
        samples = 0
        for block in self._blocks(rate):
            samples += len(block)
            self.seconds = samples / (rate or self.rate)
            yield block

    def measure(self) -> float:
        """Its seconds, by reading it all: a header's length can be wrong."""
        for _ in self.blocks():
            pass
        return self.seconds

    def excerpts(self, spans: Sequence[tuple[float, float]]) -> list[Sound]:
        """One sound for each (start, end) in seconds. Past the recording's end it is short, or empty."""
        pieces: list[list[Floats]] = [[np.empty(0, np.float32)] for _ in spans]
        times, at = np.array(spans, float).reshape(-1, 2), 0
        for block in self.blocks():
            starts, stops = (np.round(times * self.rate).clip(0, 2**62).astype(np.int64) - at).T
            for index in np.flatnonzero((starts < len(block)) & (stops > 0)):
                pieces[index].append(block[max(starts[index], 0) : stops[index]].copy())
            at += len(block)
            if (stops <= len(block)).all():
                break
        return [
            Sound(np.concatenate(own), self.rate, f"{self.name} at {start:.2f} s")
            for own, (start, _) in zip(pieces, spans, strict=True)
        ]

    def _blocks(self, rate: int | None) -> Iterator[Floats]:
        clip = self._clip
        if isinstance(clip, str | os.PathLike | EncodedAudio):
            with AudioStream(clip.data if isinstance(clip, EncodedAudio) else clip, self.name) as stream:
                self.rate, self.guano, self.expansion = stream.rate, stream.guano, stream.expansion
                yield from stream.blocks(rate)
                self.damaged = stream.damaged
            return
        sound = (
            clip
            if isinstance(clip, Sound)
            else from_array(*clip)
            if is_samples_and_rate(clip)
            else read(clip)
        )
        self.rate = sound.rate
        resampler = soxr.ResampleStream(sound.rate, rate, 1) if rate not in (None, sound.rate) else None
        for start in range(0, len(sound.samples), _BLOCK_SAMPLES):
            block = np.ascontiguousarray(sound.samples[start : start + _BLOCK_SAMPLES], np.float32)
            is_last = start + _BLOCK_SAMPLES >= len(sound.samples)
            yield resampler.resample_chunk(block, last=is_last) if resampler else block
