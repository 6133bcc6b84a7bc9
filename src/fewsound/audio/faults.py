"""Faults that recordings' samples give away."""

import numpy as np

from fewsound.audio.sound import Sound

_NEARLY_SILENT_PEAK = 10 ** (-50 / 20)
_CLIPPED_SHARE = 0.003
_COPY_CORRELATION = 0.95
_COMPARED_S = 10


def is_nearly_silent(sound: Sound) -> bool:
    return float(np.ptp(sound.samples)) / 2 < _NEARLY_SILENT_PEAK


def is_clipped(sound: Sound) -> bool:
    """Flat tops at any level, or, since lossy codecs ripple those, many samples past full scale."""
    level = np.abs(sound.samples)
    peak = float(level.max())
    at_peak = level >= peak - 1.5 / 32768
    flat = np.count_nonzero(at_peak[:-2] & at_peak[1:-1] & at_peak[2:]) if peak > 0.1 else 0
    past = np.count_nonzero(level > 1) if peak < 2 else 0
    return bool(max(flat, past) > _CLIPPED_SHARE * len(level))


def is_copy(first: Sound, second: Sound) -> bool:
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
