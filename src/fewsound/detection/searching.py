"""The moments in an archive that are closest to one clip."""

import logging
import os
from bisect import bisect
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fewsound.arrays import Floats, unit
from fewsound.audio import Clip, Sound, find_audio, read, to_wav
from fewsound.audio.band import high_reach_hz, slowdown_for, slowed
from fewsound.audio.recording import Recording
from fewsound.detection.foreground import FRAMES_PER_S
from fewsound.detection.index import Index, Rows
from fewsound.detection.shapes import sounding_part
from fewsound.detection.templates import noisy_copies
from fewsound.encoders.embedding import embed
from fewsound.encoders.loading import EncoderLike, load_encoder
from fewsound.errors import AudioError, DataError
from fewsound.progress import progress
from fewsound.storage import PathLike, atomic_write

MAX_MATCHES = 10_000
_LEAK_WEIGHT = 0.2
_CLIP_MARGIN_S = 0.1

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Match:
    """Times are seconds. `similarity` is at most 1, and only ranks the matches of one search."""

    path: Path
    start: float
    end: float
    similarity: float


def search(
    query: Clip,
    recordings: PathLike | Iterable[PathLike],
    *,
    top: int = 20,
    encoder: EncoderLike = "default",
    on_error: Callable[[AudioError], None] | None = None,
) -> list[Match]:
    """The `top` moments in files or folders that sound most like `query`, best first and never overlapping.

    A recording that cannot be read is passed to `on_error`, or logged, and the search goes on.
    """
    if not 1 <= top <= MAX_MATCHES:
        raise DataError(f"a search gives 1 to {MAX_MATCHES:,} matches, not {top}")
    if (sound := read(query)).is_silent:
        raise AudioError(f"{sound.name}: the clip is silent")
    loaded, slowdown = load_encoder(encoder), slowdown_for([[high_reach_hz(sound)]])
    sound = slowed(sound, slowdown, loaded.sample_rate).at_rate(loaded.sample_rate)
    copies = noisy_copies(sound, sounding_part(sound.samples, sound.rate))
    wanted = unit(unit(embed([sound, *copies], loaded)).mean(axis=0))

    given = [recordings] if isinstance(recordings, str | os.PathLike) else recordings
    paths = list(dict.fromkeys(path for each in given for path in find_audio(each)))
    best: list[Match] = []
    for path, batches in progress(Index(loaded, slowdown, len(wanted)).read(paths), len(paths), "searching"):
        if isinstance(batches, AudioError):
            (on_error or _log_skipped)(batches)
            continue
        for rows in batches:
            least = best[-1].similarity if len(best) == top else -np.inf
            if found := list(_matches(path, rows, wanted, least, FRAMES_PER_S * slowdown)):
                best = _best_apart([*best, *found], top)
    return best


def write_clips(matches: Sequence[Match], folder: PathLike) -> list[Path]:
    """Save each match as a WAV file at its recording's own rate, named by rank, recording and time."""
    ranks = defaultdict(list)
    for rank, match in enumerate(matches):
        ranks[match.path].append(rank)
    files = [
        Path(folder, f"{rank:0{len(str(len(matches)))}}_{match.path.stem[:50]}_{match.start:.2f}s.wav")
        for rank, match in enumerate(matches, 1)
    ]
    for path, own in ranks.items():
        spans = [(max(matches[at].start - _CLIP_MARGIN_S, 0), matches[at].end + _CLIP_MARGIN_S) for at in own]
        for at, sound in zip(own, Recording(path).excerpts(spans), strict=True):
            _write_new(files[at], sound)
    return files


def _write_new(file: Path, sound: Sound) -> None:
    wav = to_wav(sound)
    if not os.path.lexists(file):
        with atomic_write(file) as opened:
            opened.write(wav)
    elif not file.is_file() or file.read_bytes() != wav:
        raise DataError(f"{file} exists and holds another sound; choose another folder")


def _log_skipped(error: AudioError) -> None:
    log.warning("skipped %s", error)


def _matches(path: Path, rows: Rows, wanted: Floats, least: float, frames_per_s: int) -> Iterator[Match]:
    similarities = unit(rows["vector"].astype(np.float32)) @ wanted - _LEAK_WEIGHT * rows["leak"]
    for at in np.flatnonzero(similarities > least):
        start, end = (rows["span"][at] / frames_per_s).tolist()
        yield Match(path, round(start, 6), round(end, 6), float(similarities[at]))


def _best_apart(matches: Iterable[Match], top: int) -> list[Match]:
    kept: list[Match] = []
    taken: dict[Path, list[tuple[float, float]]] = defaultdict(list)
    for match in sorted(matches, key=lambda match: -match.similarity):
        spans = taken[match.path]
        at = bisect(spans, (match.start, match.end))
        if not any(start < match.end and match.start < end for start, end in spans[max(at - 1, 0) : at + 1]):
            spans.insert(at, (match.start, match.end))
            kept.append(match)
            if len(kept) == top:
                break
    return kept
