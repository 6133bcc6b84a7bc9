"""The folder that `train` writes: `encoder.json` and `weights.safetensors`. It holds no code and no audio."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from fewsound.encoders.external.stored_backbone import StoredBackbone
from fewsound.encoders.protocol import Encoder
from fewsound.encoders.whisper.recipe import Dense, View
from fewsound.errors import EncoderError
from fewsound.storage import atomic_write

FORMAT_VERSION = 2  # 1 had no backbone of the kind "preset", and always a readout
DESCRIPTION_FILE = "encoder.json"
WEIGHTS_FILE = "weights.safetensors"


def save_trained(
    folder: Path, backbone: StoredBackbone, view: View | None, training: Mapping[str, Any]
) -> None:
    """`view` covers all of the backbone's blocks. `training` is a record that loading does not read."""
    description, weights = _packed(backbone, view)
    # Both are written in full before either replaces an earlier encoder's file.
    with atomic_write(folder / DESCRIPTION_FILE) as text, atomic_write(folder / WEIGHTS_FILE) as binary:
        text.write(json.dumps({**description, "training": training}, indent=1).encode())
        text.flush()
        binary.write(weights)


def as_saved(backbone: StoredBackbone, view: View | None, source: str) -> Encoder:
    """The encoder that saving these and loading them again would give."""
    return _unpacked(*_packed(backbone, view), source)


def read_description(folder: Path) -> dict[str, Any]:
    path = folder / DESCRIPTION_FILE
    try:
        description = dict(json.loads(path.read_bytes()))
        is_newer = description["format_version"] > FORMAT_VERSION
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise EncoderError(f"{path}: damaged, or not written by fewsound train") from error
    if is_newer:
        version = description["format_version"]
        raise EncoderError(
            f"{folder}: its format version {version} is newer than this fewsound's; upgrade it"
        )
    return description


def load_trained(folder: Path) -> Encoder:
    description = read_description(folder)
    try:
        weights = (folder / WEIGHTS_FILE).read_bytes()
        if hashlib.sha256(weights).hexdigest() != description["weights_sha256"]:
            raise EncoderError(f"{folder / WEIGHTS_FILE}: damaged, or from another training run")
        return _unpacked(description, weights, str(folder))
    except OSError as error:
        raise EncoderError(f"{error.filename}: {error.strerror}") from error
    except (KeyError, TypeError) as error:
        raise EncoderError(f"{folder / DESCRIPTION_FILE}: damaged ({error!r})") from error


def _packed(backbone: StoredBackbone, view: View | None) -> tuple[dict[str, Any], bytes]:
    arrays, readout = {f"backbone.{name}": value for name, value in backbone.weights.items()}, None
    if view:
        arrays |= {"readout.mean": view.mean, "readout.scale": view.scale}
        for index, layer in enumerate(view.layers):
            arrays[f"readout.{index}.weight"] = layer.weight
            if layer.bias is not None:
                arrays[f"readout.{index}.bias"] = layer.bias
        layers = [{"relu": layer.relu, "exact": layer.exact} for layer in view.layers]
        readout = {"unit_blocks": view.unit_blocks, "layers": layers, "unit_output": view.unit_output}
    weights = safetensors.numpy.save({name: np.asarray(value, order="C") for name, value in arrays.items()})
    description = {
        "format_version": FORMAT_VERSION,
        "weights_sha256": hashlib.sha256(weights).hexdigest(),
        "backbone": {name: getattr(backbone, name) for name in ("kind", "blocks", "configuration")},
        "readout": readout,
    }
    return description, weights


def _unpacked(description: Mapping[str, Any], weights: bytes, source: str) -> Encoder:
    arrays, readout = safetensors.numpy.load(weights), description["readout"]
    backbone = StoredBackbone(**description["backbone"], weights=_under("backbone.", arrays))
    view = None if readout is None else _view(backbone.blocks, readout, _under("readout.", arrays))
    defining = [description[key] for key in ("weights_sha256", "backbone", "readout")]
    fingerprint = hashlib.sha256(json.dumps(defining, sort_keys=True).encode()).hexdigest()
    return backbone.encoder(source, fingerprint, view)


def _view(blocks: int, readout: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> View:
    layers = tuple(
        Dense(arrays[f"{index}.weight"], arrays.get(f"{index}.bias"), layer["relu"], layer["exact"])
        for index, layer in enumerate(readout["layers"])
    )
    mean, scale = arrays["mean"], arrays["scale"]
    return View(tuple(range(blocks)), mean, scale, layers, readout["unit_blocks"], readout["unit_output"])


def _under(prefix: str, arrays: Mapping[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
    return {name.removeprefix(prefix): value for name, value in arrays.items() if name.startswith(prefix)}
