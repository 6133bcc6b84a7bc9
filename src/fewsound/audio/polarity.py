"""An average of channels in which one that is wired in opposite phase adds to the sound."""

import numpy as np

from fewsound.arrays import Floats

_MEMORY_FRAMES = 10  # of 20 ms: unrelated noise evens out, and a new sound still tells at once
_RELATED = 0.25  # the correlation, either way, that changes a channel's polarity
_OPPOSED_WEIGHT = -1 / 3  # not -1, so that a wrong guess cannot cancel a sound that is in phase
_STEP, _ENOUGH_SAMPLES = 7, 100  # some of a long frame's samples tell its correlation as well as all
_FADE_SHARE = 8  # new weights fade in over this part of a frame, to make no click


class ChannelBlend:
    """Each channel keeps its polarity until it is clearly with, or against, an earlier channel."""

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
