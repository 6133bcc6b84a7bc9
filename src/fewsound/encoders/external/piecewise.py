"""The shared part of encoders that can only turn one short waveform into one vector."""

from abc import ABC, abstractmethod
from functools import cache

import numpy as np

from fewsound.arrays import Floats
from fewsound.encoders.protocol import ViewPrior
from fewsound.encoders.runtime import Session, open_session
from fewsound.encoders.whisper.recipe import FRAME_SAMPLES, Trimming

_MARGIN_S = 0.2


class PiecewiseEncoder(ABC):
    """Subclasses set the attributes and write `encode`.

    A clip of up to `longest_s` reaches `encode` as it is. A longer one loses its near-silence and is averaged
    over equal pieces, by loudness.
    """

    sample_rate: int
    identity: str
    source: str
    views: tuple[ViewPrior, ...] = ()
    longest_s: float = 10.0

    @abstractmethod
    def encode(self, samples: Floats) -> Floats:
        """[dimensions] for at most `longest_s` of audio."""

    def vector(self, samples: Floats) -> Floats:
        longest = int(self.longest_s * self.sample_rate)
        if len(samples) <= longest:
            return self.encode(samples).astype(np.float32)
        (sounding,) = _trimmer(self.sample_rate).run(None, {"waveform": samples})
        sounding *= np.ptp(samples) / max(np.ptp(sounding), 1e-9)  # back to the clip's own level
        pieces = np.array_split(sounding, -(-len(sounding) // longest))
        loudness = [np.sqrt(piece.std()) + 1e-12 for piece in pieces]
        return np.asarray(np.average([self.encode(piece) for piece in pieces], 0, loudness), np.float32)


@cache
def _trimmer(rate: int) -> Session:
    from fewsound.encoders.whisper.sounding import sounding_model

    return open_session(sounding_model(Trimming(margin_frames=round(_MARGIN_S * rate / FRAME_SAMPLES))))
