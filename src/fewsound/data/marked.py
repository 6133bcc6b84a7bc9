"""Examples and background, cut from annotated recordings."""

import logging
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from fewsound.annotations import Mark
from fewsound.audio import Clip
from fewsound.audio.recording import Recording
from fewsound.data.labelled import Annotated, LabelledClip
from fewsound.data.marks import check_ends
from fewsound.data.names import class_key
from fewsound.errors import AudioError, DataError

_AROUND_POINT_S = 0.5
_CLEAR_OF_MARKS_S = 0.25
_MIN_PIECE_S, _PIECE_S, _MAX_BACKGROUND_S = 0.5, 10.0, 300.0
_MAX_MARKED_S = 6 * 3600

log = logging.getLogger(__name__)


def marked_clips(recordings: Sequence[Annotated]) -> list[LabelledClip]:
    """One clip for each sure mark."""
    sure = [mark for recording in recordings for mark in recording.marks if not mark.is_unsure]
    if sum(mark.end - mark.start for mark in sure) > _MAX_MARKED_S:
        raise DataError(
            f"the marks add up to over the limit of {_MAX_MARKED_S // 3600} hours; are they in seconds?"
        )
    return [clip for recording in recordings for clip in _clips_of(recording)]


def unmarked_clips(recordings: Sequence[Annotated], until: float | None = None) -> list[Clip]:
    """Up to five minutes of what lies between the marks, spread evenly, and before the time `until`."""
    pieces = [(at, span) for at, recording in enumerate(recordings) for span in _unmarked(recording, until)]
    if not pieces:
        log.warning("nothing in the recordings is unmarked, so they give no background")
        return []
    pieces = pieces[:: int(np.ceil(sum(end - start for _, (start, end) in pieces) / _MAX_BACKGROUND_S))]
    return [
        sound
        for at in sorted({at for at, _ in pieces})
        for sound in Recording(recordings[at].path).excerpts([span for own, span in pieces if own == at])
    ]


def _span(mark: Mark) -> tuple[float, float]:
    reach = _AROUND_POINT_S * (mark.start == mark.end)
    return max(mark.start - reach, 0), mark.end + reach


def _clips_of(annotated: Annotated) -> list[LabelledClip]:
    marks, recording = [mark for mark in annotated.marks if not mark.is_unsure], Recording(annotated.path)
    try:
        sounds = recording.excerpts([_span(mark) for mark in marks])
    except AudioError:  # reading it as a clip fails in the same way, where bad clips are listed or skipped
        return [_labelled(annotated.path, mark) for mark in marks[:1]]
    check_ends(marks, annotated.path, recording.seconds)
    return [_labelled(sound, mark) for sound, mark in zip(sounds, marks, strict=True)]


def _labelled(clip: Clip, mark: Mark) -> LabelledClip:
    return LabelledClip(clip, mark.label, class_key(mark.group) or None, mark.split or None)


def _unmarked(annotated: Annotated, until: float | None) -> list[tuple[float, float]]:
    try:
        seconds = until or Recording(annotated.path).measure()
    except AudioError as error:
        log.warning("took no background from %s", error)
        return []
    pieces: list[tuple[float, float]] = []
    free_from = 0.0
    for start, end in [*sorted(map(_span, annotated.marks)), (np.inf, np.inf)]:
        stop = min(start - _CLEAR_OF_MARKS_S, seconds)
        if stop - free_from >= _MIN_PIECE_S:
            edges = np.linspace(free_from, stop, int(np.ceil((stop - free_from) / _PIECE_S)) + 1).tolist()
            pieces += pairwise(edges)
        free_from = max(free_from, end + _CLEAR_OF_MARKS_S)
    return pieces
