"""What the rest of fewsound needs from an encoder."""

from dataclasses import dataclass
from typing import Protocol

from fewsound.arrays import Floats


@dataclass(frozen=True)
class ViewPrior:
    """One stretch of an encoder's vector, and the cosines it usually gives within and between classes."""

    name: str
    width: int
    same: float
    other: float


class Encoder(Protocol):
    """Waveforms are mono float32 at `sample_rate`. Methods may be called from several threads at once."""

    sample_rate: int
    identity: str
    """Changes whenever the vectors would."""
    source: str
    """What to give `load_encoder` to get this encoder again."""
    views: tuple[ViewPrior, ...]
    """Empty if nothing is known about the vector's parts."""

    def __hash__(self) -> int: ...

    def vector(self, samples: Floats) -> Floats:
        """[dimensions] for a clip of any length."""


def view_of(encoder: Encoder, name: str, vectors: Floats) -> Floats:
    """The named view's stretch of `vectors` [..., dimensions]."""
    place = [view.name for view in encoder.views].index(name)
    start = sum(view.width for view in encoder.views[:place])
    return vectors[..., start : start + encoder.views[place].width]
