"""A backbone as plain arrays and JSON, and the encoder that it makes under a fitted readout."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fewsound.arrays import Floats
from fewsound.encoders.external.onnx_file import OnnxEncoder
from fewsound.encoders.frozen import FrozenEncoder
from fewsound.encoders.protocol import Encoder, ViewPrior
from fewsound.encoders.runtime import open_session
from fewsound.encoders.whisper.encoder import WhisperEncoder
from fewsound.encoders.whisper.recipe import Readout, View, plain_recipe


@dataclass(frozen=True, eq=False)
class StoredBackbone:
    """`blocks` counts the equal parts of its vector. The kinds whisper, onnx and preset need no torch."""

    kind: str
    blocks: int
    configuration: dict[str, Any]
    weights: Mapping[str, NDArray[Any]]

    @classmethod
    def of_onnx(cls, model: bytes) -> Self:
        return cls("onnx", 1, {}, {"model": np.frombuffer(model, np.uint8)})

    @classmethod
    def of_whisper(cls, weights: Mapping[str, Floats]) -> Self:
        layers = sum(name.endswith("fc1.weight") for name in weights)
        return cls("whisper", len(plain_recipe(layers).blocks), {"layers": layers}, weights)

    @classmethod
    def of_preset(cls, name: str, graph: bytes, views: Sequence[ViewPrior]) -> Self:
        configuration = {"preset": name, "views": [asdict(view) for view in views]}
        return cls("preset", 1, configuration, {"model": np.frombuffer(graph, np.uint8)})

    @cached_property
    def fingerprint(self) -> str:
        digest = hashlib.sha256(json.dumps([self.kind, self.configuration], sort_keys=True).encode())
        for name in sorted(self.weights):
            digest.update(np.ascontiguousarray(self.weights[name]).data)
        return digest.hexdigest()

    def encoder(self, source: str, fingerprint: str, view: View | None = None) -> Encoder:
        """`fingerprint` covers the backbone and the view. With no view, vectors are the backbone's own."""
        if self.kind == "whisper":
            recipe, readout = plain_recipe(self.configuration["layers"]), Readout((view,) if view else ())
            return WhisperEncoder(source, fingerprint, recipe, lambda: (self.weights, readout))
        if self.kind == "preset":
            model, preset = self.weights["model"].tobytes(), self.configuration["preset"]
            views = [ViewPrior(**each) for each in self.configuration["views"]]
            return FrozenEncoder(source, f"{preset}-{fingerprint[:24]}", model, views, preset)
        if self.kind == "onnx":
            bare: Encoder = OnnxEncoder(self.weights["model"].tobytes(), source)
        else:
            from fewsound.encoders.external.torch_encoder import restore_encoder

            bare = restore_encoder(self, source)
        return ViewedEncoder(bare, view, f"{self.kind}-{fingerprint[:24]}") if view else bare


class ViewedEncoder:
    """Another encoder's vectors, passed through a view."""

    views: tuple[ViewPrior, ...] = ()

    def __init__(self, inner: Encoder, view: View, identity: str) -> None:
        from fewsound.encoders.graph import FLOAT, Graph
        from fewsound.encoders.whisper.graphs import read_out

        self.sample_rate, self.source, self.identity = inner.sample_rate, inner.source, identity
        self._inner = inner
        g = Graph()
        blocks = g.Reshape(g.input("pooled", FLOAT, ["clips", "joined"]), [0, len(view.blocks), -1])
        outputs = {"vectors": (read_out(g, blocks, Readout((view,))), FLOAT, ["clips", "dimensions"])}
        self._session = open_session(g.model(outputs).SerializeToString())

    def vector(self, samples: Floats) -> Floats:
        return self._viewed(self._inner.vector(samples)[None]).ravel()

    def _viewed(self, pooled: Floats) -> Floats:
        return np.asarray(self._session.run(None, {"pooled": pooled})[0])
