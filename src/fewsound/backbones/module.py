"""A user's own torch module as a backbone."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import onnx
import torch
from torch import Tensor, nn

from fewsound.backbones.base import Backbone
from fewsound.errors import EncoderError, require_extra


class ModuleBackbone(Backbone):
    """Wraps a module that maps [batch, samples] at `sample_rate` to [batch, dimensions].

    It is saved as an ONNX graph, so the trained encoder needs neither the module's code nor torch.
    Shorter clips are padded with zeros, and longer ones cut into windows. Give `shortest_s` and
    `longest_s` one value for a module that takes one length.
    """

    kind = "onnx"

    def __init__(
        self, module: nn.Module, sample_rate: int, shortest_s: float = 1.0, longest_s: float = 30.0
    ) -> None:
        super().__init__()
        if not 0 < shortest_s <= longest_s or sample_rate < 1:
            raise EncoderError("a backbone needs a sample rate, and 0 < shortest_s <= longest_s")
        self.module, self.sample_rate = module, sample_rate
        self.shortest_s, self.longest_s = shortest_s, longest_s
        with torch.no_grad():
            vectors = self.eval()(self._example())
        if not isinstance(vectors, Tensor) or vectors.ndim != 2 or len(vectors) != 2:
            found = list(vectors.shape) if isinstance(vectors, Tensor) else type(vectors).__name__
            raise EncoderError(
                f"the module must map [batch, samples] to [batch, dimensions]; 2 clips gave {found}"
            )
        self.dimensions = vectors.shape[1]

    def forward(self, waveforms: Tensor) -> Tensor:
        vectors: Tensor = self.module(waveforms)
        return vectors

    def to_onnx(self) -> bytes:
        """The graph for one clip, with the metadata that an ONNX encoder carries."""
        require_extra("train", "onnxscript")
        lengths = {} if self.shortest_s == self.longest_s else {1: torch.export.Dim.DYNAMIC}
        try:
            with _quiet_exporter():
                program = torch.onnx.export(
                    self.eval(), (self._example()[:1],), dynamic_shapes=[lengths], dynamo=True, verbose=False
                )
        except torch.onnx.OnnxExporterError as error:
            reason = str(error.__cause__ or error).strip().partition("\n")[0]
            raise EncoderError(
                f"the module cannot be saved, since torch.onnx.export fails on it: {reason}"
            ) from error
        assert program is not None
        model = program.model_proto
        for node in model.graph.node:
            node.ClearField("metadata_props")  # stack traces, with the paths of the user's files
        facts = {"sample_rate": self.sample_rate, "shortest_s": self.shortest_s, "longest_s": self.longest_s}
        onnx.helper.set_model_props(model, {name: str(value) for name, value in facts.items()})
        return bytes(model.SerializeToString())

    def _example(self) -> Tensor:
        device = next(self.parameters(), torch.empty(0)).device
        return torch.linspace(0, 2000, self.padded_length(0), device=device).sin().repeat(2, 1)


@contextmanager
def _quiet_exporter() -> Iterator[None]:
    """It warns of its own deprecations, and that torchvision is missing."""
    log = logging.getLogger("torch.onnx")
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        log.setLevel(level)
