"""The survey page: when each class was heard, with a few events to see and hear. It has no script."""

import logging
from base64 import b64encode
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fewsound.audio import Sound, on_channel
from fewsound.audio.event_clips import clip_span
from fewsound.audio.recording import Recording
from fewsound.errors import AudioError
from fewsound.parallel import map_ordered
from fewsound.report.media import playable_wav
from fewsound.report.page import POLICY
from fewsound.report.spectrogram import spectrogram_png
from fewsound.survey.tally import Sample, Tally

_PLAYABLE_EVENTS, _PLAYED_S = 240, 4.0  # these keep the page small enough to open
_PICTURE = (320, 128)
_ULTRASOUND_HZ, _USUAL_SLOWDOWN = 18_000, 10

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Media:
    """`png` and `wav` are base64. `marked` is where the event starts and ends, as shares of the picture."""

    png: str
    wav: str
    marked: tuple[float, float]
    band_hz: tuple[float, float]
    slowdown: int


def survey_html(tally: Tally, min_confidence: float, channel: int | None) -> str:
    """It names recordings only by their paths within the archive."""
    from jinja2 import Environment, PackageLoader, StrictUndefined

    # Every class gets its surest and least sure event before any gets a second.
    ranked = [
        (rank, sample)
        for own in tally.classes.values()
        for samples in (own.surest, own.least_sure)
        for rank, sample in enumerate(samples)
    ]
    by_recording = defaultdict(list)
    for _, sample in sorted(ranked, key=lambda each: each[0])[:_PLAYABLE_EVENTS]:
        by_recording[sample.path].append(sample)
    cut = map_ordered(lambda path: list(_media_in(path, by_recording[path], channel)), by_recording)
    pages = Environment(
        loader=PackageLoader("fewsound.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    hours = {*tally.seconds_by_hour, *(hour for own in tally.classes.values() for hour in own.by_hour)}
    return pages.get_template("survey.html").render(
        tally=tally,
        days=sorted({day for day, _ in hours}),
        media=dict(each for own in cut for each in own),
        min_confidence=min_confidence,
        channel=channel,
        policy=POLICY,
    )


def _media_in(path: Path, samples: Sequence[Sample], channel: int | None) -> Iterator[tuple[Sample, _Media]]:
    spans = [
        (start, min(end, start + _PLAYED_S)) for start, end in (clip_span(each.event) for each in samples)
    ]
    try:
        sounds = Recording(on_channel(path, channel)).excerpts(spans)
    except AudioError as error:
        log.warning("the page has no audio from %s", error)
        return
    for sample, (start, _), sound in zip(samples, spans, sounds, strict=True):
        if len(sound.samples):  # a row that was added by hand can lie past the end
            yield sample, _media(sample, sound, start)


def _media(sample: Sample, sound: Sound, start: float) -> _Media:
    event = sample.event
    top = min(1.3 * (event.high_hz or np.inf), sound.rate / 2)
    first, last = (min((time - start) / sound.seconds, 1) for time in (event.start, event.end))
    is_ultrasound = ((event.low_hz or 0) + (event.high_hz or 0)) / 2 > _ULTRASOUND_HZ
    slowdown = _USUAL_SLOWDOWN if is_ultrasound else 1
    png = spectrogram_png(sound, top, *_PICTURE)
    wav = playable_wav(
        Sound(sound.samples[: round(_PLAYED_S * sound.rate / slowdown)], sound.rate // slowdown)
    )
    return _Media(b64encode(png).decode(), b64encode(wav).decode(), (first, last), (0, top), slowdown)
