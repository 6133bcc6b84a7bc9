"""The survey page: when each class was heard, with a few events to see and hear. It has no script."""

import logging
from base64 import b64encode
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fewsound.annotations import Event
from fewsound.audio import Sound, on_channel
from fewsound.audio.recording import Recording
from fewsound.errors import AudioError
from fewsound.parallel import map_ordered
from fewsound.report.media import Range, band_wav, close_up_png, slowdown_at
from fewsound.report.page import render
from fewsound.survey.tally import Highlight, Tally

_PLAYABLE_EVENTS, _PLAYED_S = 240, 4.0  # these keep the page small enough to open
_PICTURE = (320, 128)
_PLAYED_MARGIN_S = 0.5
_SHOWN_HZ = 8000  # for an event with no band

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Media:
    """`png` and `wav` are base64. `marked` is where the event starts and ends, as shares of the picture."""

    png: str
    wav: str
    marked: Range
    band_hz: Range
    slowdown: int


def survey_html(tally: Tally, min_confidence: float, channel: int | None) -> str:
    """It names recordings only by their paths within the archive."""
    # Every class gets its surest and least sure event before any gets a second.
    ranked = [
        (rank, highlight)
        for own in tally.classes.values()
        for highlights in (own.surest, own.least_sure)
        for rank, highlight in enumerate(highlights)
    ]
    by_recording = defaultdict(list)
    for _, highlight in sorted(ranked, key=lambda each: each[0])[:_PLAYABLE_EVENTS]:
        by_recording[highlight.path].append(highlight)
    cut = map_ordered(lambda path: list(_media_in(path, by_recording[path], channel)), by_recording)
    hours = {*tally.seconds_by_hour, *(hour for own in tally.classes.values() for hour in own.by_hour)}
    return render(
        "survey/page.html",
        tally=tally,
        days=sorted({day for day, _ in hours}),
        media=dict(each for own in cut for each in own),
        min_confidence=min_confidence,
        channel=channel,
    )


def _media_in(
    path: Path, highlights: Sequence[Highlight], channel: int | None
) -> Iterator[tuple[Highlight, _Media]]:
    spans = [_played_span(highlight.event) for highlight in highlights]
    try:
        sounds = Recording(on_channel(path, channel)).excerpts(spans)
    except AudioError as error:
        log.warning("the page has no audio from %s", error)
        return
    for highlight, (start, _), sound in zip(highlights, spans, sounds, strict=True):
        if start + sound.seconds > highlight.event.start:  # a row that was added by hand can lie past the end
            yield highlight, _media(highlight.event, sound, start)


def _slowdown(event: Event) -> int:
    return slowdown_at(((event.low_hz or 0) + (event.high_hz or 0)) / 2)


def _played_span(event: Event) -> Range:
    margin_s, most_s = _PLAYED_MARGIN_S / _slowdown(event), _PLAYED_S / _slowdown(event)
    start = max(event.start - margin_s, 0)
    return start, min(event.end + margin_s, start + most_s)


def _media(event: Event, sound: Sound, offset_s: float) -> _Media:
    """The picture is a close-up. The sound keeps every band, which helps to tell what made it."""
    start, end, slowdown = event.start - offset_s, event.end - offset_s, _slowdown(event)
    reach_s = 1.5 * (end - start) or sound.seconds
    span = max(start - reach_s, 0), min(end + reach_s, sound.seconds)
    top_hz = min(1.3 * event.high_hz if event.high_hz else _SHOWN_HZ, sound.rate / 2)
    band_hz = 0.7 * min(event.low_hz or 0, top_hz), top_hz
    png = close_up_png(sound, span, band_hz, *_PICTURE)
    wav = band_wav(sound, (0, sound.seconds), (0, sound.rate / 2), slowdown)
    first, last = np.interp([start, end], span, [0, 1])
    return _Media(b64encode(png).decode(), b64encode(wav).decode(), (first, last), band_hz, slowdown)
