"""The clips that a classifier keeps, and the faults that their samples give away."""

import logging
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePath
from typing import Literal

import numpy as np

from fewsound.audio import Clip, EncodedAudio, Sound, read, to_wav
from fewsound.audio.sound import Excerpt
from fewsound.classifier.slowdown import high_reach_hz
from fewsound.errors import AudioError, DataError
from fewsound.parallel import map_ordered
from fewsound.progress import progress

MAX_CLASSES = 2000
MAX_EXAMPLES = 50_000
MAX_AUDIO_BYTES = 4 * 2**30

_NEARLY_SILENT_PEAK = 10 ** (-50 / 20)
_CLIPPED_SHARE = 0.003
_COPY_CORRELATION = 0.95
_COMPARED_S = 10

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Surroundings:
    """The recording on each side of a mark as one WAV, of which `before` samples come first; and its band."""

    before: int
    low_hz: float | None
    high_hz: float | None
    wav: bytes = field(repr=False)


@dataclass(frozen=True)
class Example:
    """A clip as a mono, lossless WAV at its own rate. `label` is None for background.

    `check` does not flag a clip whose flags were `dismissed`.
    """

    id: str
    label: str | None
    name: str
    group: str | None
    seconds: float
    high_reach_hz: float
    wav: bytes = field(repr=False)
    surroundings: Surroundings | None = None
    dismissed: bool = False

    @property
    def stored_bytes(self) -> int:
        return len(self.wav) + (len(self.surroundings.wav) if self.surroundings else 0)

    def sound(self) -> Sound:
        return read(EncodedAudio(self.wav, self.name))

    def excerpt(self) -> Sound:
        """The sound, as an `Excerpt` if it was cut from an annotated recording."""
        sound, around = self.sound(), self.surroundings
        if around is None:
            return sound
        sides = read(EncodedAudio(around.wav, self.name)).samples if around.wav else sound.samples[:0]
        before, after = sides[: around.before], sides[around.before :]
        return Excerpt(
            **vars(sound), before=before, after=after, low_hz=around.low_hz, high_hz=around.high_hz
        )

    @cached_property
    def fault(self) -> Literal["nearly silent", "clipped"] | None:
        sound = self.sound()
        return "nearly silent" if _is_nearly_silent(sound) else "clipped" if _is_clipped(sound) else None

    def is_copy_of(self, other: "Example") -> bool:
        if other.id not in self._compared:
            self._compared[other.id] = _is_copy(self.sound(), other.sound())
        return self._compared[other.id]

    @cached_property
    def _compared(self) -> dict[str, bool]:
        return {}


def read_examples(
    clips: Iterable[tuple[Clip, str | None, str | None]], skip_bad: bool = False
) -> list[Example]:
    """Read (clip, label, group) triples. One error names every bad clip, unless they are to be skipped."""
    clips = list(clips)
    check_limits([label for _, label, _ in clips])
    examples, problems, stored_bytes = [], [], 0
    for result in progress(map_ordered(lambda clip: _read_example(*clip), clips), len(clips), "reading"):
        if isinstance(result, AudioError):
            problems.append(result)
        else:
            examples.append(result)
            stored_bytes += result.stored_bytes
            check_limits([], stored_bytes)
    if problems and not skip_bad:
        if len(clips) == 1:
            raise problems[0]
        lines = "".join(f"\n  {problem}" for problem in problems)
        raise AudioError(
            f"{len(problems)} of {len(clips)} clips cannot be used; fix them, or use --skip-bad:{lines}"
        )
    for problem in problems:
        log.warning("skipped %s", problem)
    for label in sorted(
        {label for _, label, _ in clips if label} - {example.label or "" for example in examples}
    ):
        log.warning("no usable clip was given for the class '%s'", label)
    return examples


def check_limits(labels: list[str | None], audio_bytes: int = 0) -> None:
    for count, limit, things in (
        (len(labels), MAX_EXAMPLES, "clips"),
        (len(set(labels) - {None}), MAX_CLASSES, "classes"),
        (audio_bytes >> 20, MAX_AUDIO_BYTES >> 20, "MB of decoded audio"),
    ):
        if count > limit:
            raise DataError(f"{count:,} {things} is past a classifier's limit of {limit:,}")


def _read_example(clip: Clip, label: str | None, group: str | None) -> Example | AudioError:
    try:
        sound = read(clip)
    except AudioError as error:
        return error
    if label is not None and sound.is_silent:
        return AudioError(f"{sound.name}: the clip, an example of '{label}', is silent")
    name = PurePath(sound.name.replace("\\", "/")).name.encode(errors="replace").decode()
    reach_hz = 0.0 if label is None else high_reach_hz(sound)
    around = _surroundings(sound) if isinstance(sound, Excerpt) else None
    return Example(os.urandom(8).hex(), label, name, group, sound.seconds, reach_hz, to_wav(sound), around)


def _surroundings(excerpt: Excerpt) -> Surroundings:
    sides = np.concatenate([excerpt.before, excerpt.after])
    wav = to_wav(Sound(sides, excerpt.rate)) if len(sides) else b""
    return Surroundings(len(excerpt.before), excerpt.low_hz, excerpt.high_hz, wav)


def _is_nearly_silent(sound: Sound) -> bool:
    return float(np.ptp(sound.samples)) / 2 < _NEARLY_SILENT_PEAK


def _is_clipped(sound: Sound) -> bool:
    """Flat tops at any level, or, since lossy codecs ripple those, many samples past full scale."""
    level = np.abs(sound.samples)
    peak = float(level.max())
    at_peak = level >= peak - 1.5 / 32768
    flat = np.count_nonzero(at_peak[:-2] & at_peak[1:-1] & at_peak[2:]) if peak > 0.1 else 0
    past = np.count_nonzero(level > 1) if peak < 2 else 0
    return bool(max(flat, past) > _CLIPPED_SHARE * len(level))


def _is_copy(first: Sound, second: Sound) -> bool:
    """Whether they are one waveform, give or take gain, delay, sample rate and a lossy codec."""
    rate = min(first.rate, second.rate, 16000)
    a, b = (_loudest_part(sound).at_rate(rate).samples for sound in (first, second))
    size = 1 << (len(a) + len(b)).bit_length()
    overlaps = np.fft.irfft(np.fft.rfft(a, size) * np.fft.rfft(b, size).conj())
    return bool(np.abs(overlaps).max() > _COPY_CORRELATION * np.linalg.norm(a) * np.linalg.norm(b))


def _loudest_part(sound: Sound) -> Sound:
    peak, reach = int(np.abs(sound.samples).argmax()), _COMPARED_S * sound.rate
    part = sound.samples[max(0, peak - reach) : peak + reach]
    return Sound(part - part.mean(), sound.rate)
