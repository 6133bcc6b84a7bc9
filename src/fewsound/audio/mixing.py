"""The one mix to mono: blocks of any PCM type in, float32 out, the same whatever the blocks' sizes."""

import logging
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fewsound.arrays import Floats
from fewsound.errors import AudioError

Pcm = NDArray[Any]

MAX_CHANNELS = 64
_FRAMES_PER_S = 50
_MIN_FRAME_SAMPLES = 64  # fewer tell nothing of spikes or polarity
_DEPTHS = (16, 24, 32, 64)
# Floats may pass full scale, or hold whole numbers of up to 32 bits. But no sound leaps for a few samples.
_HEADROOM, _LARGEST_SAMPLE = 8.0, 2.0**32
_SPIKE_SAMPLES, _SPIKE_RATIO = 8, 100.0
_MEMORY_FRAMES = 10  # of 20 ms: unrelated noise evens out, and a new sound still tells at once
_RELATED = 0.25  # the correlation, either way, that changes a channel's polarity
_OPPOSED_WEIGHT = -1 / 3  # not -1, so that a wrong guess cannot cancel a sound that is in phase
_STEP, _ENOUGH_SAMPLES = 7, 100  # some of a long frame's samples tell its correlation as well as all
_FADE_SHARE = 8  # new weights fade in over this part of a frame, to make no click

log = logging.getLogger(__name__)


def as_pcm(samples: ArrayLike, name: str) -> Pcm:
    """A caller's samples as [samples, channels], or an error that says what is wrong with them."""
    expected = f"{name}: expected numbers as [samples] or [samples, channels]"
    if isinstance(samples, bytes | bytearray):
        raise AudioError(f"{expected}; for bytes, use np.frombuffer")
    try:
        pcm = np.atleast_1d(samples)
    except (ValueError, TypeError, RuntimeError) as error:
        raise AudioError(f"{expected} ({error})") from error
    if pcm.dtype.kind not in "fiu" or pcm.ndim > 2:
        raise AudioError(f"{expected}, not {pcm.dtype} {pcm.shape}")
    if pcm.dtype.kind == "f" and not np.isfinite(pcm).all():
        raise AudioError(f"{name}: some samples are NaN or infinite")
    return pcm if pcm.ndim == 2 else pcm[:, None]


def pick_channel(pcm: Pcm, channel: int | None, name: str) -> Pcm:
    """Of [samples, channels], only `channel`, counted from 1. None keeps them all, to be mixed."""
    if channel is None:
        return pcm
    if channel > (count := pcm.shape[1]):
        has = "one channel" if count == 1 else f"{count} channels"
        raise AudioError(f"{name}: it has {has}, so there is no channel {channel}")
    return pcm[:, channel - 1 : channel]


def bits_used(pcm: Pcm, depths: Sequence[int] = _DEPTHS) -> int | None:
    """The least depth that holds wide integers, whose type says nothing: a list of 16-bit values is int64.

    None for other types, and for silence.
    """
    if pcm.dtype.kind == "f" or pcm.itemsize <= 2 or not pcm.any():
        return None
    span = int(pcm.max()) if pcm.dtype.kind == "u" else 2 * max(int(pcm.max()), -int(pcm.min()))
    return next(bits for bits in depths if span <= 2**bits)


class Mixer:
    """Works in frames of 20 ms, and holds back less than one.

    `bits` is the depth of 32- and 64-bit integers. If it is unknown, the first frame with sound sets it for
    good: too low a guess only makes everything louder, but a second guess would be a step in level.
    """

    def __init__(self, rate: int, name: str = "stream", bits: int | None = None) -> None:
        self.bits, self._name = bits, name
        self._frame = max(rate // _FRAMES_PER_S, _MIN_FRAME_SAMPLES)
        self._held: Pcm = np.empty((0, 0))
        self._blend: _ChannelBlend | None = None
        self.silenced = 0  # samples that could not be sound

    def feed(self, samples: ArrayLike) -> Floats:
        """Mono for the frames that a caller's [samples] or [samples, channels] complete."""
        pcm = as_pcm(samples, self._name)
        if not 0 < pcm.shape[1] <= MAX_CHANNELS:
            raise AudioError(
                f"{self._name}: expected numbers as [samples] or [samples, channels], not {pcm.shape}"
            )
        return self.mix(pcm)

    def flush(self) -> Floats:
        """What is held back, at the end of the audio."""
        return self.mix(self._held[:0], last=True)

    def mix(self, pcm: Pcm, last: bool = False) -> Floats:
        """As `feed`, for [samples, channels] that need no checking. With `last`, it flushes too."""
        parts = []
        if (
            len(pcm)
            and len(self._held)
            and (pcm.dtype, pcm.shape[1]) != (self._held.dtype, self._held.shape[1])
        ):
            parts.append(self.flush())
        if len(self._held):
            pcm = np.concatenate([self._held, pcm]) if len(pcm) else self._held
        whole = len(pcm) - len(pcm) % self._frame
        self._held = pcm[len(pcm) if last else whole :].copy()
        if whole:
            parts.append(self._mono(pcm[:whole].T.reshape(pcm.shape[1], -1, self._frame)))
        if last and whole < len(pcm):
            parts.append(self._mono(pcm[whole:].T[:, None]))
        return parts[0] if len(parts) == 1 else np.concatenate([np.empty(0, np.float32), *parts])

    def _mono(self, frames: Pcm) -> Floats:
        """`frames` are [channels, frames, samples]."""
        scaled = self._without_spikes(frames) if frames.dtype.kind == "f" else self._scaled(frames)
        if len(scaled) == 1:
            return scaled.ravel()
        if self._blend is None or self._blend.channels != len(scaled):
            self._blend = _ChannelBlend(len(scaled))
        return self._blend.mono(scaled)

    def _scaled(self, frames: Pcm) -> Floats:
        bits = 8 * frames.itemsize
        if bits > 16:
            self.bits = self.bits or bits_used(frames[:, frames.any(axis=(0, 2)).argmax()])
            bits = self.bits or bits
        scaled: Floats = frames.astype(np.float32, order="C")
        scaled *= 2.0 ** (1 - bits)
        if frames.dtype.kind == "u":
            scaled -= 1
        return scaled

    def _without_spikes(self, frames: Pcm) -> Floats:
        """In a frame with a value that cannot be sound, whatever is past full scale becomes silence."""
        if frames.min() >= -_HEADROOM and frames.max() <= _HEADROOM:
            return frames.astype(np.float32, order="C")
        with np.errstate(invalid="ignore", over="ignore"):
            levels = np.abs(frames, dtype=np.float64)
            usual = np.sort(levels)[..., -_SPIKE_SAMPLES - 1 :][..., :1]
            limits = np.clip(_SPIKE_RATIO * usual, _HEADROOM, _LARGEST_SAMPLE)
            is_spike = ~(levels <= limits).all(axis=2, keepdims=True) & ~(levels <= 1)
        if is_spike.any() and not self.silenced:
            log.warning(
                "%s: some samples are damaged (NaN, or wildly large); using silence there", self._name
            )
        self.silenced += int(is_spike.any(axis=0).sum())
        return np.where(is_spike, 0, frames).astype(np.float32, order="C")


class _ChannelBlend:
    """An average of channels in which one that is wired in opposite phase adds to the sound.

    Each channel keeps its polarity until it is clearly with, or against, an earlier channel.
    """

    def __init__(self, channels: int) -> None:
        self.channels = channels
        self._totals = np.zeros((_MEMORY_FRAMES, channels, channels))  # running sums of covariances
        self._signs = np.ones(channels)
        self._weights: Floats | None = None

    def mono(self, frames: Floats) -> Floats:
        """[channels, frames, samples] to [frames * samples]."""
        weights = np.where(self._polarities(self._correlations(frames)) < 0, _OPPOSED_WEIGHT, 1)
        weights = (weights / np.abs(weights).sum(axis=0)).astype(np.float32)
        before = np.hstack([weights[:, :1] if self._weights is None else self._weights, weights[:, :-1]])
        self._weights = weights[:, -1:]
        mixed = _weighted(frames, weights)
        if len(changed := np.flatnonzero((before != weights).any(axis=0))):
            fade = np.linspace(1, 0, frames.shape[2] // _FADE_SHARE, dtype=np.float32)
            starts = frames[:, changed, : len(fade)]
            mixed[changed, : len(fade)] += fade * _weighted(starts, (before - weights)[:, changed])
        return mixed.ravel()

    def _correlations(self, frames: Floats) -> Floats:
        """[frames, channels, channels], each over the frames up to that one."""
        centred = frames[..., :: _STEP if frames.shape[2] > _STEP * _ENOUGH_SAMPLES else 1].copy()
        centred -= centred.mean(axis=2, keepdims=True)
        covariances = np.einsum("afn,bfn->fab", centred, centred)
        totals = np.concatenate([self._totals, covariances])
        totals[_MEMORY_FRAMES - 1 :] = totals[_MEMORY_FRAMES - 1 :].cumsum(axis=0)
        self._totals = totals[-_MEMORY_FRAMES:]
        recent = totals[_MEMORY_FRAMES:] - totals[:-_MEMORY_FRAMES]
        spreads = np.sqrt(np.einsum("faa->fa", recent)) + 1e-20
        return np.asarray(recent / (spreads[:, :, None] * spreads[:, None]))

    def _polarities(self, correlations: Floats) -> Floats:
        """[channels, frames] of 1 or -1."""
        steps = np.arange(len(correlations))
        signs = np.ones((self.channels, len(steps)))
        for channel in range(1, self.channels):
            partner = np.abs(correlations[:, channel, :channel]).argmax(axis=1)
            evidence = correlations[steps, channel, partner] * signs[partner, steps]
            decided = np.maximum.accumulate(np.where(np.abs(evidence) > _RELATED, steps, -1))
            signs[channel] = np.where(decided < 0, self._signs[channel], np.sign(evidence[decided]))
        self._signs = signs[:, -1]
        return signs


def _weighted(frames: Floats, weights: Floats) -> Floats:
    """Channel by channel, so that rounding does not depend on how many frames come at once."""
    mixed: Floats = frames[0] * weights[0, :, None]
    for channel, weight in zip(frames[1:], weights[1:], strict=True):
        mixed += channel * weight[:, None]
    return mixed
