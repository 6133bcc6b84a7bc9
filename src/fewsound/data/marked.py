"""Examples and background, cut from annotated recordings."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby, pairwise
from operator import itemgetter
from pathlib import Path
from statistics import mode

import numpy as np

from fewsound.annotations import Mark
from fewsound.audio import Clip, Sound, on_channel
from fewsound.audio.recording import Recording
from fewsound.audio.sound import Excerpt
from fewsound.data.labelled import BACKGROUND, Annotated, LabelledClip, recordings_in_split
from fewsound.data.names import class_key, clean_label, listed, usual_spellings
from fewsound.errors import AudioError, DataError

_AROUND_POINT_S = 0.5
_PIECE_S, _MAX_BACKGROUND_S = 10.0, 300.0
# In lengths of a mark, since that sets the scale of a class.
_CLEAR_OF_MARKS, _LEAST_PIECE, _SURROUNDINGS = 0.1, 0.5, 20
_SURROUNDINGS_S = (0.1, 2.5)
_MAX_MARKED_S = 6 * 3600
_ROUNDING_S = 0.05  # decoders differ by about this much on a compressed file's length

Span = tuple[float, float]

log = logging.getLogger(__name__)


def cut_clips(
    recordings: Sequence[Annotated], split: str | None, channel: int | None, fully_annotated: bool
) -> list[LabelledClip]:
    """The examples, then the background. A `channel` that the user chose comes before the marks' own."""
    recordings = recordings_in_split(_with_classes(recordings), split)
    own = {mark.channel for each in recordings for mark in each.marks if mark.channel}
    if channel is None and own - {1}:
        log.info("the marks are heard on channel %s; `detect` mixes unless given --channel", listed(own))
    elif channel is not None and (others := own - {channel}):
        log.warning("marks on channel %s are heard on channel %s, as asked", listed(others), channel)
    marked = [each for each in recordings if not each.is_background]
    examples = marked_clips(marked, channel)
    background = [
        on_channel(each.path, channel, may_be_mono=True) for each in recordings if each.is_background
    ]
    if fully_annotated:
        background += unmarked_clips(marked, channel=channel)
    return examples + [LabelledClip(clip, BACKGROUND) for clip in background]


def marked_clips(recordings: Sequence[Annotated], channel: int | None = None) -> list[LabelledClip]:
    """One clip for each sure mark."""
    by_source: dict[tuple[Path, int | None], list[Mark]] = defaultdict(list)
    for recording in recordings:
        for mark in recording.marks:
            if not mark.is_unsure:
                by_source[recording.path, mark.channel if channel is None else channel].append(mark)
    if sum(mark.end - mark.start for marks in by_source.values() for mark in marks) > _MAX_MARKED_S:
        raise DataError(
            f"the marks add up to over the limit of {_MAX_MARKED_S // 3600} hours; are they in seconds?"
        )
    return [clip for (path, heard), marks in by_source.items() for clip in _clips_of(path, heard, marks)]


def unmarked_clips(
    recordings: Sequence[Annotated], until: float | None = None, channel: int | None = None
) -> list[Clip]:
    """Up to five minutes of what lies between the marks, spread evenly, and before the time `until`."""
    usual_s = _usual_seconds([mark for each in recordings for mark in each.marks])
    pieces: list[tuple[Recording, Span]] = []
    for each in recordings:
        # Only the channel that was looked at is known to be free of the classes.
        looked_at = mode([mark.channel for mark in each.marks] or [None]) if channel is None else channel
        recording = Recording(on_channel(each.path, looked_at))
        pieces += [(recording, span) for span in _unmarked(recording, each.marks, usual_s, until)]
    if not pieces:
        log.warning("nothing in the recordings is unmarked, so they give no background")
        return []
    seconds = sum(end - start + _reach(usual_s) for _, (start, end) in pieces)
    return [
        excerpt
        for recording, own in groupby(pieces[:: int(np.ceil(seconds / _MAX_BACKGROUND_S))], itemgetter(0))
        for excerpt in excerpts_of(recording, [span for _, span in own], usual_s)
    ]


def check_ends(marks: Iterable[Mark], recording: Path, seconds: float) -> None:
    """A mark that is mostly past the end is a mistake. One that only overhangs it is named."""
    for mark in marks:
        problem = (
            f"{recording.name} lasts {seconds:.2f} s, and this mark is from {mark.start:g} to {mark.end:g} s"
        )
        if mark.end > seconds + _ROUNDING_S or mark.start >= seconds < mark.end:
            if (mark.start + mark.end) / 2 > seconds:
                raise mark.row.error(problem)
            log.warning("%s", mark.row.error(problem))


def _with_classes(recordings: Sequence[Annotated]) -> list[Annotated]:
    """In a file without labels, the class is named after the file's folder."""
    marks = [mark for recording in recordings for mark in recording.marks]
    labelled = {mark.row.path for mark in marks if mark.label}
    if bare := next((m for m in marks if not m.label and not m.is_unsure and m.row.path in labelled), None):
        raise bare.row.error("this mark has no label, and others have; label it or delete it")
    if unsure := {mark.row.path for mark in marks if mark.is_unsure}:
        log.info("marks that say UNK are neither examples nor background: %s", listed(unsure))
    unlabelled = {mark.row.path for mark in marks} - labelled
    folders = {table: clean_label(table.resolve().parent.name or "event") for table in unlabelled}
    usual = usual_spellings(mark.label or folders.get(mark.row.path, "") for mark in marks)
    return [
        replace(
            each, marks=[replace(m, label=usual[m.label or folders.get(m.row.path, "")]) for m in each.marks]
        )
        for each in recordings
    ]


def _usual_seconds(marks: Sequence[Mark]) -> float:
    return float(np.median([np.ptp(_span(mark)) for mark in marks] or [1]))


def _reach(mark_s: float) -> float:
    return float(np.clip(_SURROUNDINGS * mark_s, *_SURROUNDINGS_S))


def excerpts_of(recording: Recording, spans: Sequence[Span], mark_s: float) -> list[Excerpt]:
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


def _clips_of(path: Path, channel: int | None, marks: Sequence[Mark]) -> list[LabelledClip]:
    recording = Recording(heard := on_channel(path, channel))
    try:
        excerpts = excerpts_of(recording, [_span(mark) for mark in marks], _usual_seconds(marks))
    except AudioError:  # reading it as a clip fails in the same way, where bad clips are listed or skipped
        return [_labelled(heard, mark) for mark in marks[:1]]
    check_ends(marks, path, recording.seconds)
    return [_labelled(_example(excerpt, mark), mark) for excerpt, mark in zip(excerpts, marks, strict=True)]


def _example(excerpt: Excerpt, mark: Mark) -> Sound:
    """A point says nothing of the sound's edges, so it gives a plain clip, in which they are sought."""
    if mark.start == mark.end:
        return Sound(excerpt.samples, excerpt.rate, excerpt.name)
    return replace(excerpt, low_hz=mark.low_hz, high_hz=mark.high_hz)


def _labelled(clip: Clip, mark: Mark) -> LabelledClip:
    return LabelledClip(clip, mark.label, class_key(mark.group) or None, mark.split or None)


def _unmarked(recording: Recording, marks: Sequence[Mark], mark_s: float, until: float | None) -> list[Span]:
    try:
        seconds = until or recording.measure()
    except AudioError as error:
        log.warning("took no background from %s", error)
        return []
    pieces: list[Span] = []
    free_from = 0.0
    for start, end in [*sorted(map(_span, marks)), (np.inf, np.inf)]:
        stop = min(start - _CLEAR_OF_MARKS * mark_s, seconds)
        if stop - free_from >= min(_LEAST_PIECE * mark_s, 1):
            edges = np.linspace(free_from, stop, int(np.ceil((stop - free_from) / _PIECE_S)) + 1).tolist()
            pieces += pairwise(edges)
        free_from = max(free_from, end + _CLEAR_OF_MARKS * mark_s)
    return pieces
