"""Examples and background, cut from annotated recordings."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from statistics import mode

import numpy as np

from fewsound.annotations import Mark
from fewsound.audio import Clip, Sound, on_channel
from fewsound.audio.recording import Recording
from fewsound.audio.sound import Excerpt
from fewsound.data.labelled import Annotated, LabelledClip
from fewsound.data.marks import check_ends
from fewsound.data.names import class_key
from fewsound.errors import AudioError, DataError

_AROUND_POINT_S = 0.5
_PIECE_S, _MAX_BACKGROUND_S = 10.0, 300.0
# In lengths of a mark, since that sets the scale of a class.
_CLEAR_OF_MARKS, _LEAST_PIECE, _SURROUNDINGS = 0.1, 0.5, 20
_SURROUNDINGS_S = (0.1, 2.5)
_MAX_MARKED_S = 6 * 3600

Span = tuple[float, float]

log = logging.getLogger(__name__)


def marked_clips(recordings: Sequence[Annotated]) -> list[LabelledClip]:
    """One clip for each sure mark."""
    sure = [mark for recording in recordings for mark in recording.marks if not mark.is_unsure]
    if sum(mark.end - mark.start for mark in sure) > _MAX_MARKED_S:
        raise DataError(
            f"the marks add up to over the limit of {_MAX_MARKED_S // 3600} hours; are they in seconds?"
        )
    return [
        clip
        for recording in recordings
        for channel in dict.fromkeys(mark.channel for mark in recording.marks if not mark.is_unsure)
        for clip in _clips_of(recording, channel)
    ]


def unmarked_clips(recordings: Sequence[Annotated], until: float | None = None) -> list[Clip]:
    """Up to five minutes of what lies between the marks, spread evenly, and before the time `until`."""
    usual_s = _usual_seconds([mark for each in recordings for mark in each.marks])
    pieces = [(at, span) for at, each in enumerate(recordings) for span in _unmarked(each, usual_s, until)]
    if not pieces:
        log.warning("nothing in the recordings is unmarked, so they give no background")
        return []
    seconds = sum(end - start + _reach(usual_s) for _, (start, end) in pieces)
    pieces = pieces[:: int(np.ceil(seconds / _MAX_BACKGROUND_S))]
    return [
        excerpt
        for at in sorted({at for at, _ in pieces})
        for excerpt in _excerpts(
            Recording(_as_marked(recordings[at])), [span for own, span in pieces if own == at], usual_s
        )
    ]


def _as_marked(recording: Annotated) -> Clip:
    """Only the channel that was looked at is known to be free of the classes."""
    return on_channel(recording.path, mode([mark.channel for mark in recording.marks] or [recording.channel]))


def _usual_seconds(marks: Sequence[Mark]) -> float:
    return float(np.median([np.ptp(_span(mark)) for mark in marks] or [1]))


def _reach(mark_s: float) -> float:
    return float(np.clip(_SURROUNDINGS * mark_s, *_SURROUNDINGS_S))


def _excerpts(recording: Recording, spans: Sequence[Span], mark_s: float) -> list[Excerpt]:
    reach = _reach(mark_s)
    sounds = recording.excerpts(
        [
            part
            for start, end in spans
            for part in ((max(start - reach, 0), start), (start, end), (end, end + reach))
        ]
    )
    return [
        Excerpt(**vars(sound), before=before.samples, after=after.samples)
        for before, sound, after in zip(sounds[::3], sounds[1::3], sounds[2::3], strict=True)
    ]


def _span(mark: Mark) -> Span:
    reach = _AROUND_POINT_S * (mark.start == mark.end)
    return max(mark.start - reach, 0), mark.end + reach


def _clips_of(annotated: Annotated, channel: int | None) -> list[LabelledClip]:
    marks = [mark for mark in annotated.marks if not mark.is_unsure and mark.channel == channel]
    recording = Recording(heard := on_channel(annotated.path, channel))
    try:
        excerpts = _excerpts(recording, [_span(mark) for mark in marks], _usual_seconds(marks))
    except AudioError:  # reading it as a clip fails in the same way, where bad clips are listed or skipped
        return [_labelled(heard, mark) for mark in marks[:1]]
    check_ends(marks, annotated.path, recording.seconds)
    return [_labelled(_example(excerpt, mark), mark) for excerpt, mark in zip(excerpts, marks, strict=True)]


def _example(excerpt: Excerpt, mark: Mark) -> Sound:
    """A point says nothing of the sound's edges, so it gives a plain clip, in which they are sought."""
    if mark.start == mark.end:
        return Sound(excerpt.samples, excerpt.rate, excerpt.name)
    return replace(excerpt, low_hz=mark.low_hz, high_hz=mark.high_hz)


def _labelled(clip: Clip, mark: Mark) -> LabelledClip:
    return LabelledClip(clip, mark.label, class_key(mark.group) or None, mark.split or None)


def _unmarked(annotated: Annotated, mark_s: float, until: float | None) -> list[Span]:
    try:
        seconds = until or Recording(_as_marked(annotated)).measure()
    except AudioError as error:
        log.warning("took no background from %s", error)
        return []
    pieces: list[Span] = []
    free_from = 0.0
    for start, end in [*sorted(map(_span, annotated.marks)), (np.inf, np.inf)]:
        stop = min(start - _CLEAR_OF_MARKS * mark_s, seconds)
        if stop - free_from >= min(_LEAST_PIECE * mark_s, 1):
            edges = np.linspace(free_from, stop, int(np.ceil((stop - free_from) / _PIECE_S)) + 1).tolist()
            pieces += pairwise(edges)
        free_from = max(free_from, end + _CLEAR_OF_MARKS * mark_s)
    return pieces
