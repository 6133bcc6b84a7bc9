"""A Whisper encoder on ONNX Runtime. Its graphs are built on first use and cached."""

import hashlib
import logging
import threading
from collections.abc import Callable
from typing import Self

from fewsound.arrays import Floats
from fewsound.encoders.protocol import ViewPrior
from fewsound.encoders.runtime import Session, has_gpu, open_session
from fewsound.encoders.whisper.checkpoint import Weights
from fewsound.encoders.whisper.recipe import RATE_HZ, Readout, Recipe
from fewsound.storage import Cache

GRAPH_VERSION = 2  # raise it when a change to the graph changes vectors
# Graphs have room of their own: building one again takes the weights, which may be out of reach by then.
_GRAPHS_MB = 4096

log = logging.getLogger(__name__)


class WhisperEncoder:
    """`fingerprint` must change with what `parts` returns; that is called only if a graph is not cached."""

    sample_rate = RATE_HZ

    def __init__(
        self,
        source: str,
        fingerprint: str,
        recipe: Recipe,
        parts: Callable[[], tuple[Weights, Readout]],
        views: tuple[ViewPrior, ...] = (),
        int8: bool | None = None,
    ) -> None:
        self.source, self.views = source, views
        self._recipe, self._parts = recipe, parts
        self._int8 = not has_gpu() if int8 is None else int8  # the int8 operators run on the CPU only
        described = f"{GRAPH_VERSION} {fingerprint} {recipe} {self._int8}"
        self.identity = f"whisper-{hashlib.sha256(described.encode()).hexdigest()[:24]}"
        self._sessions: dict[str, Session] = {}
        self._graphs = Cache("graphs", _GRAPHS_MB)
        self._unsaved: dict[str, bytes] = {}
        self._lock = threading.Lock()

    def vector(self, samples: Floats) -> Floats:
        vector: Floats = self._session("clip").run(["vector"], {"waveform": samples})[0][0]
        return vector

    def frames(self, samples: Floats) -> Floats:
        """[frames, 2 * width]: the last two blocks' states for each 40 ms of at most 30 s."""
        frames: Floats = self._session("frames").run(["frames"], {"waveform": samples})[0][0]
        return frames

    def prepared(self) -> Self:
        """Download and build now if that is needed, on the caller's thread, where Ctrl-C can stop it."""
        if self._key("clip") not in self._graphs:
            self._build()
        return self

    def graph(self, kind: str = "clip") -> bytes:
        """The serialised ONNX model. A cached copy that fails its checksum is built again."""
        return self._unsaved.get(kind) or self._graphs.get(self._key(kind)) or self._build()[kind]

    def _key(self, kind: str) -> str:
        return f"{self.identity}.{kind}"

    def _session(self, kind: str) -> Session:
        with self._lock:
            if kind not in self._sessions:
                self._sessions[kind] = open_session(self.graph(kind), gpu=not self._int8 and has_gpu())
            return self._sessions[kind]

    def _build(self) -> dict[str, bytes]:
        """Both graphs at once, so that nothing later needs the weights again."""
        from fewsound.encoders.whisper.graphs import WhisperGraphs

        weights, readout = self._parts()
        log.info("preparing the encoder %s; this happens once", self.source)
        graphs = WhisperGraphs(weights, self._recipe, readout, self._int8)
        models = {"frames": graphs.frames().SerializeToString(), "clip": graphs.clip().SerializeToString()}
        if not all(self._graphs.put(self._key(kind), model) for kind, model in models.items()):
            self._unsaved = models
            log.warning(
                "cannot write to %s, so every run prepares the encoder again; set FEWSOUND_CACHE to a "
                "folder with room",
                self._graphs.folder,
            )
        return models
