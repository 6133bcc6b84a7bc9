"""The moments in an archive that are closest to one clip."""

import math
import os
from bisect import bisect
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from fewsound.audio import Clip, find_audio, on_channel, read
from fewsound.audio.event_clips import safe_name, write_new
from fewsound.audio.finding import log_skipped
from fewsound.audio.recording import Recording
from fewsound.detection.learning import learn_templates
from fewsound.detection.scanning import matches_in
from fewsound.encoders.loading import EncoderLike, detecting_encoder, load_encoder
from fewsound.errors import AudioError, DataError
from fewsound.parallel import map_ordered
from fewsound.progress import progress
from fewsound.storage import PathLike

MAX_MATCHES = 10_000
_CLIP_MARGIN_S = 0.1


@dataclass(frozen=True)
class Match:
    """Times are seconds. `similarity` is at most 1, and only ranks the matches of one search."""

    path: Path
    start: float
    end: float
    similarity: float
    time: datetime | None = None


def search(
    query: Clip,
    recordings: PathLike | Iterable[PathLike],
    *,
    top: int = 20,
    encoder: EncoderLike = "default",
    channel: int | None = None,
    on_error: Callable[[AudioError], None] | None = None,
) -> list[Match]:
    """The `top` moments in files or folders that sound most like `query`, best first and never overlapping.

    A recording that cannot be read is passed to `on_error`, or logged, and the search goes on.
    """
    if not 1 <= top <= MAX_MATCHES:
        raise DataError(f"a search gives 1 to {MAX_MATCHES:,} matches, not {top}")
    if (sound := read(on_channel(query, channel, may_be_mono=True))).is_silent:
        raise AudioError(f"{sound.name}: the clip is silent")
    loaded = detecting_encoder(load_encoder(encoder))
    templates = learn_templates(loaded, {"query": [lambda: sound]})
    apart_s = templates[0].pause_s  # nearer matches are parts of one sound

    def best_in(path: Path) -> list[Match] | AudioError:
        best: list[Match] = []
        recording = Recording(on_channel(path, channel))
        try:
            for found in matches_in(recording, templates, loaded, -math.inf):
                matches = (Match(path, round(m.start, 6), round(m.end, 6), math.tanh(m.score)) for m in found)
                best = _best_apart([*best, *matches], top, apart_s)
        except AudioError as error:
            return error
        return [replace(match, time=recording.time_at(match.start)) for match in best]

    given = [recordings] if isinstance(recordings, str | os.PathLike) else recordings
    paths = list(dict.fromkeys(path for each in given for path in find_audio(each, on_error or log_skipped)))
    best: list[Match] = []
    for found in progress(map_ordered(best_in, paths), len(paths), "searching"):
        if isinstance(found, AudioError):
            (on_error or log_skipped)(found)
        else:
            best = _best_apart([*best, *found], top, apart_s)
    return best


def write_clips(matches: Sequence[Match], folder: PathLike, channel: int | None = None) -> list[Path]:
    """Save each match as a WAV file at its recording's own rate, named by rank, recording and time."""
    by_recording, files = defaultdict(list), {}
    for rank, match in enumerate(matches, 1):
        by_recording[match.path].append((rank, match))
    for path, own in by_recording.items():
        spans = [(max(match.start - _CLIP_MARGIN_S, 0), match.end + _CLIP_MARGIN_S) for _, match in own]
        for index, sound in Recording(on_channel(path, channel)).each_excerpt(spans):
            rank, match = own[index]
            name = f"{rank:0{len(str(len(matches)))}}_{safe_name(path.stem)}_{match.start:.2f}s.wav"
            files[rank] = write_new(Path(folder, name), sound)
    return [files[rank] for rank in sorted(files)]


def _best_apart(matches: Iterable[Match], top: int, apart_s: float) -> list[Match]:
    kept: list[Match] = []
    taken: dict[Path, list[tuple[float, float]]] = defaultdict(list)
    for match in sorted(matches, key=lambda match: -match.similarity):
        spans = taken[match.path]
        at = bisect(spans, (match.start, match.end))
        near = spans[max(at - 1, 0) : at + 1]
        if not any(start < match.end + apart_s and match.start < end + apart_s for start, end in near):
            spans.insert(at, (match.start, match.end))
            kept.append(match)
            if len(kept) == top:
                break
    return kept
