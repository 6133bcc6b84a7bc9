"""A user's own ONNX model, from a waveform to a vector, as an encoder."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from fewsound.arrays import Floats
from fewsound.audio.sound import MAX_RATE_HZ, MIN_RATE_HZ
from fewsound.encoders.external.piecewise import PiecewiseEncoder
from fewsound.encoders.runtime import has_gpu, open_session
from fewsound.errors import EncoderError

_LONGEST_S = 600.0


class OnnxEncoder(PiecewiseEncoder):
    """The model has one float32 input, [samples], [1, samples] or [1, 1, samples], of a fixed or free length.

    Its metadata gives `sample_rate`, and may give `output`, `shortest_s` and `longest_s`.
    """

    def __init__(self, model: bytes, source: str) -> None:
        self.source, self.identity = source, f"onnx-{hashlib.sha256(model).hexdigest()[:24]}"
        try:
            self._session = open_session(model, gpu=has_gpu())
        except Exception as error:  # ONNX Runtime's errors have no base class of their own
            raise self._error(f"ONNX Runtime cannot load it ({_first_line(error)})") from error
        inputs = self._session.get_inputs()
        if len(inputs) != 1 or inputs[0].type != "tensor(float)" or not _is_waveform(inputs[0].shape):
            found = ", ".join(f"{each.name} {each.type} {each.shape}" for each in inputs)
            raise self._error(f"an encoder takes one float32 waveform, [1, samples], and this takes {found}")
        self._input = inputs[0]
        metadata = self._session.get_modelmeta().custom_metadata_map
        self._output = self._choose_output(metadata)
        if "sample_rate" not in metadata:
            raise self._error(
                "its metadata must give the sample rate: load it with onnx.load, call "
                'onnx.helper.set_model_props(model, {"sample_rate": "16000"}), and save it'
            )
        self.sample_rate = round(self._number(metadata, "sample_rate", 0, MIN_RATE_HZ, MAX_RATE_HZ))
        if isinstance(fixed := self._input.shape[-1], int):
            self._shortest, self.longest_s = fixed, (fixed + 0.5) / self.sample_rate
        else:
            self.longest_s = self._number(metadata, "longest_s", self.longest_s, 0.01, _LONGEST_S)
            shortest_s = self._number(metadata, "shortest_s", min(1, self.longest_s), 0, self.longest_s)
            self._shortest = round(shortest_s * self.sample_rate)

    def encode(self, samples: Floats) -> Floats:
        padded = np.pad(samples.astype(np.float32), (0, max(0, self._shortest - len(samples))))
        waveform = padded.reshape(*[1] * (len(self._input.shape) - 1), -1)
        try:
            output = np.asarray(self._session.run([self._output], {self._input.name: waveform})[0])
        except Exception as error:
            raise self._error(f"it failed on {len(padded):,} samples ({_first_line(error)})") from error
        if output.squeeze().ndim != 1 or output.dtype.kind != "f":
            raise self._error(
                f"its output '{self._output}' is {output.dtype} {list(output.shape)}, not one vector"
            )
        return output.ravel()

    def _choose_output(self, metadata: Mapping[str, str]) -> str:
        names = [output.name for output in self._session.get_outputs()]
        chosen: str = metadata.get("output", names[0] if len(names) == 1 else "embedding")
        if chosen not in names:
            raise self._error(f"set `output` in its metadata to the vector's name, one of {', '.join(names)}")
        return chosen

    def _number(
        self, metadata: Mapping[str, str], name: str, default: float, low: float, high: float
    ) -> float:
        try:
            if low <= (value := float(metadata.get(name, default))) <= high:
                return value
        except ValueError:
            pass
        raise self._error(f"its {name} must be a number from {low:g} to {high:g}, not '{metadata[name]}'")

    def _error(self, problem: str) -> EncoderError:
        return EncoderError(f"{self.source}: {problem}")


def load_onnx_file(path: Path) -> OnnxEncoder:
    return OnnxEncoder(read_onnx_file(path), str(path))


def read_onnx_file(path: Path) -> bytes:
    """The model with any weights that it keeps in files beside it, since they are part of its identity."""
    import onnx

    try:
        return bytes(onnx.load(path, format="protobuf").SerializeToString())
    except Exception as error:  # protobuf's, onnx's or the file system's
        raise EncoderError(f"{path}: not an ONNX model of under 2 GB ({_first_line(error)})") from error


def _is_waveform(shape: list[int | str | None]) -> bool:
    return 1 <= len(shape) <= 3 and all(size == 1 or not isinstance(size, int) for size in shape[:-1])


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]
