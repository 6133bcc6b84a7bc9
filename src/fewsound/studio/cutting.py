"""A verdict's clip, cut from the recording in one of the two forms that examples have."""

from dataclasses import replace

import numpy as np

from fewsound.arrays import Floats
from fewsound.audio import Sound
from fewsound.audio.recording import Recording
from fewsound.data.marked import excerpts_of
from fewsound.studio import limits
from fewsound.studio.recording import Box

_QUIET_S = 0.6
_FRAME_S = 0.02
_QUIET_SHARE = 0.7  # of the stretch's own power


def as_mark(recording: Sound, box: Box) -> Sound:
    """As `fit` cuts a mark: with its band, and some of the recording on each side."""
    seconds = min(box.seconds, limits.EXCERPT_S)
    (excerpt,) = excerpts_of(Recording(recording), [(box.start, box.start + seconds)], seconds)
    return replace(excerpt, low_hz=box.low_hz, high_hz=box.high_hz)


def as_clip(recording: Sound, box: Box) -> Sound:
    """With the quiet on each side, up to the next sound.

    Cut tight, a clip gives no sign of which part of it is the recording's noise, and teaches that too.
    """
    samples, rate = recording.samples, recording.rate
    first, last = round(box.start * rate), round(min(box.end, box.start + limits.EXCERPT_S) * rate)
    frame, reach = max(1, round(_FRAME_S * rate)), min(last - first, round(_QUIET_S * rate))

    def quiet_length(outwards: Floats) -> int:
        frames = outwards[: min(len(outwards), reach) // frame * frame].reshape(-1, frame)
        is_quiet = frames.var(axis=1) <= _QUIET_SHARE * samples[first:last].var()
        return frame * int(np.logical_and.accumulate(is_quiet).sum())

    before, after = quiet_length(samples[:first][::-1]), quiet_length(samples[last:])
    return Sound(samples[first - before : last + after], rate, f"{recording.name} at {box.start:.2f} s")
