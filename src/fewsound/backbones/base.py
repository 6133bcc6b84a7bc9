"""What every backbone offers, and how clips of any length go through one."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from fewsound.errors import EncoderError

MOST_SAMPLES_A_PASS = 2_400_000  # bounds memory where no gradient is kept


class Backbone(nn.Module):
    """Maps waveforms of one length, [batch, samples], to vectors, [batch, dimensions]."""

    kind: ClassVar[str]
    dimensions: int
    sample_rate: int = 16_000
    shortest_s: float = 0.1
    longest_s: float = 30.0
    learning_rate: float = 3e-4  # used when it is adapted, unless the user gives another
    blocks_joined: int = 1  # equal parts of the vector, each from a layer with a scale of its own

    def configuration(self) -> dict[str, Any]:
        """Plain JSON from which `restore_backbone` builds this network again."""
        raise NotImplementedError

    def padded_length(self, samples: int) -> int:
        return max(samples, round(self.shortest_s * self.sample_rate))

    def pad(self, clip: Tensor) -> Tensor:
        return functional.pad(clip, (0, self.padded_length(len(clip)) - len(clip)))

    def embed(self, clips: Sequence[Tensor]) -> Tensor:
        """Vectors of clips of any length. A long clip is the mean of its equal windows."""
        longest = round(self.longest_s * self.sample_rate)
        windows = [clip.tensor_split(max(1, -(-len(clip) // longest))) for clip in clips]
        padded = [self.pad(window) for of_clip in windows for window in of_clip]
        if self._normalises_over_the_batch():
            vectors = self(_looped_to_one_length(padded))
        else:
            vectors = torch.stack(map_equal_lengths(lambda batch, _: self(batch), padded))
        counts = [len(of_clip) for of_clip in windows]
        return torch.stack([part.mean(0) for part in vectors.float().split(counts)])

    def _normalises_over_the_batch(self) -> bool:
        batch_norms = (nn.BatchNorm1d, nn.BatchNorm2d)
        return self.training and any(isinstance(part, batch_norms) for part in self.modules())


def map_equal_lengths(
    function: Callable[[Tensor, list[int]], Tensor], clips: Sequence[Tensor]
) -> list[Tensor]:
    """Call `function(batch, positions)` on stacks of equally long clips; return a row a clip.

    Padding a clip to its neighbours' length would make its result depend on them.
    """
    by_length = defaultdict(list)
    for position, clip in enumerate(clips):
        by_length[len(clip)].append(position)
    rows: dict[int, Tensor] = {}
    for length, positions in by_length.items():
        size = max(1, MOST_SAMPLES_A_PASS // length)
        for start in range(0, len(positions), size):
            chosen = positions[start : start + size]
            batch = torch.stack([clips[position] for position in chosen])
            rows.update(zip(chosen, function(batch, chosen), strict=True))
    return [rows[position] for position in range(len(clips))]


def _looped_to_one_length(clips: Sequence[Tensor]) -> Tensor:
    # Batch norm in training needs the whole batch at once; looping keeps a clip's statistics.
    length = max(len(clip) for clip in clips)
    return torch.stack([clip.repeat(-(-length // len(clip)))[:length] for clip in clips])


def full_precision(like: Tensor) -> torch.autocast:
    """Spectra and statistics lose too much in 16 bits."""
    return torch.autocast(like.device.type, enabled=False)


def could_not_load(source: str, error: Exception) -> EncoderError:
    reason = str(error).strip().partition("\n")[0] or type(error).__name__
    return EncoderError(
        f"could not load {source} ({reason}); check the name and the connection, or give a local folder"
    )
