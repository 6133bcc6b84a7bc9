"""An encoder that is built on a preset. It keeps its own graph, so no later release changes its vectors."""

from collections.abc import Sequence

from fewsound.arrays import Floats
from fewsound.encoders.protocol import ViewPrior
from fewsound.encoders.runtime import open_session
from fewsound.encoders.whisper.recipe import RATE_HZ


class FrozenEncoder:
    """`model` is a clip graph, in int8 and so for the CPU. `built_on` is the preset's name."""

    sample_rate = RATE_HZ

    def __init__(
        self, source: str, identity: str, model: bytes, views: Sequence[ViewPrior], built_on: str
    ) -> None:
        self.source, self.identity, self.views, self.built_on = source, identity, tuple(views), built_on
        self._model, self._session = model, open_session(model)

    def vector(self, samples: Floats) -> Floats:
        vector: Floats = self._session.run(["vector"], {"waveform": samples})[0][0]
        return vector

    def graph(self) -> bytes:
        return self._model
