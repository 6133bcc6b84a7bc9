"""A backbone's vectors for clean and augmented clips, worked out no more often than they change."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from fewsound.backbones.base import Backbone, map_equal_lengths
from fewsound.backbones.hardware import Hardware
from fewsound.progress import progress
from fewsound.training.augmentations import augment
from fewsound.training.clips import ClipSet

CLIPS_A_PASS = 32


@dataclass
class VectorCache:
    """One set of weights' vectors: clean ones by clip key, augmented ones by clip key and the epoch's seed.

    Runs with the same pretrained backbone and pitch shift may share one. A single run never meets an
    augmented clip twice, so it leaves `augmented` at None.
    """

    clean: dict[int, Tensor] = field(default_factory=dict)
    augmented: dict[tuple[int, int], Tensor] | None = None


class BackboneVectors:
    def __init__(self, backbone: Backbone, hardware: Hardware, cache: VectorCache | None = None) -> None:
        self.backbone = backbone.to(hardware.device)
        self.hardware = hardware
        self._cache = cache or VectorCache()

    def weights_changed(self) -> None:
        self._cache = VectorCache()

    def with_gradient(
        self, clips: ClipSet, indices: Sequence[int], seed: int | None, semitones: float
    ) -> Tensor:
        """The clean vectors and, given a seed, the augmented ones after them."""
        self.backbone.train()
        waveforms = self._waveforms(clips, indices)
        if seed is not None:
            waveforms += self.augmented_waveforms(clips, indices, seed, semitones)
        with self.hardware.autocast():
            return self.backbone.embed(waveforms)

    def clean(self, clips: ClipSet) -> Tensor:
        known = self._cache.clean
        missing = [index for index, key in enumerate(clips.keys) if key not in known]
        starts = range(0, len(missing), CLIPS_A_PASS)
        for start in progress(starts, len(starts), "embedding"):
            chosen = missing[start : start + CLIPS_A_PASS]
            vectors = self._embed(self._waveforms(clips, chosen))
            known.update(zip((clips.keys[index] for index in chosen), vectors, strict=True))
        return torch.stack([known[key] for key in clips.keys])

    def augmented(self, clips: ClipSet, indices: Sequence[int], seed: int, semitones: float) -> Tensor:
        known = {} if self._cache.augmented is None else self._cache.augmented
        if missing := [index for index in indices if (clips.keys[index], seed) not in known]:
            vectors = self._embed(self.augmented_waveforms(clips, missing, seed, semitones))
            known.update(zip(((clips.keys[index], seed) for index in missing), vectors, strict=True))
        return torch.stack([known[clips.keys[index], seed] for index in indices])

    def augmented_waveforms(
        self, clips: ClipSet, indices: Sequence[int], seed: int, semitones: float
    ) -> list[Tensor]:
        def augment_batch(batch: Tensor, positions: list[int]) -> Tensor:
            generators = [np.random.default_rng([seed, clips.keys[indices[each]]]) for each in positions]
            return augment(batch, self.backbone.sample_rate, generators, semitones)

        padded = [self.backbone.pad(waveform) for waveform in self._waveforms(clips, indices)]
        return map_equal_lengths(augment_batch, padded)

    def _waveforms(self, clips: ClipSet, indices: Iterable[int]) -> list[Tensor]:
        return [torch.from_numpy(clips.waveforms[index]).to(self.hardware.device) for index in indices]

    def _embed(self, waveforms: Sequence[Tensor]) -> Tensor:
        self.backbone.eval()
        with torch.no_grad(), self.hardware.autocast():
            return self.backbone.embed(waveforms)
