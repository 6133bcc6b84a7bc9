"""Whisper's weights, from the Hub or a folder."""

import hashlib
import json
import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from fewsound.arrays import Floats
from fewsound.backbones.names import REVISIONS
from fewsound.errors import EncoderError

Weights = Mapping[str, Floats]

log = logging.getLogger(__name__)


def hub_file(source: str, name: str) -> Path:
    """A file of a local folder or a Hub model. The network is used only if it was never downloaded."""
    if Path(source).is_dir():
        return Path(source) / name
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    revision = REVISIONS.get(source)
    try:
        if isinstance(cached := try_to_load_from_cache(source, name, revision=revision), str):
            return Path(cached)
        log.info("downloading %s of %s; this happens once", name, source)
        hf_hub_download(source, "config.json", revision=revision)  # so that training works offline too
        return Path(hf_hub_download(source, name, revision=revision))
    except Exception as error:  # the Hub's client raises its own errors and its HTTP library's
        reason = (str(error).strip() or type(error).__name__).splitlines()[0].split(". ")[0]
        raise EncoderError(
            f"could not download {source} ({reason}); check the name, the connection and the disk space, "
            "or give a folder that holds the model as the encoder"
        ) from error


def read_config(source: str) -> dict[str, Any]:
    path = hub_file(source, "config.json")
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise EncoderError(
            f"{source}: not an encoder; it has no encoder.json or readable config.json"
        ) from error


def file_hash(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise EncoderError(f"{path}: {error.strerror}") from error


def read_whisper_weights(source: str) -> Weights:
    """The encoder's tensors as float32, under the names they have in transformers' `WhisperEncoder`."""
    from safetensors import SafetensorError, safe_open

    path = hub_file(source, "model.safetensors")
    try:
        with safe_open(path, "np") as file:
            names = [name for name in file.keys() if name.startswith(("model.encoder.", "encoder."))]  # noqa: SIM118
            weights = {
                name.partition("encoder.")[2]: file.get_tensor(name).astype(np.float32) for name in names
            }
    except (OSError, SafetensorError, TypeError) as error:
        raise EncoderError(f"{path}: cannot be read ({error}); delete it and download it again") from error
    if "conv1.weight" not in weights:
        raise EncoderError(f"{path}: these are not the weights of a Whisper model")
    return weights
