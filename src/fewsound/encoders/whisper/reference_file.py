"""A preset's fitted numbers as a compressed NumPy archive."""

import hashlib
import json
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from fewsound.encoders.protocol import ViewPrior
from fewsound.encoders.whisper.recipe import WHISPER, Dense, Mixer, Readout, View
from fewsound.errors import EncoderError
from fewsound.storage import atomic_write

_LEVELS = 31  # six bits a weight keep the three presets under 10 MB


def write_reference(path: Path, preset: str, readout: Readout, priors: Sequence[ViewPrior]) -> None:
    assert readout.mixer is not None
    arrays: dict[str, Any] = {
        "kinds.weight": readout.mixer.kinds.weight,
        "kinds.bias": readout.mixer.kinds.bias,
        "shares": readout.mixer.shares,
    }
    if readout.atoms is not None:
        arrays["atoms"] = readout.atoms
    for index, view in enumerate(readout.views):
        parts = {"blocks": view.blocks, "mean": view.mean, "scale": view.scale, "source": view.source}
        for layer in view.layers:
            step = np.abs(layer.weight).max(axis=0) / _LEVELS
            parts |= {"step": step, "weight": np.rint(layer.weight / step).astype(np.int8)}
        arrays |= {f"{index}.{name}": np.asarray(value) for name, value in parts.items()}
    fingerprint = hashlib.sha256(b"".join(array.tobytes() for array in arrays.values())).hexdigest()
    about = {"preset": preset, "fingerprint": fingerprint, "views": [asdict(prior) for prior in priors]}
    with atomic_write(path) as file:
        np.savez_compressed(file, about=json.dumps(about), **arrays)


def read_preset_name(path: Path) -> str:
    with _opened(path) as (about, _):
        return str(about["preset"])


def read_priors(path: Path) -> tuple[tuple[ViewPrior, ...], str]:
    """The views' priors and the fingerprint of the arrays, without unpacking those."""
    with _opened(path) as (about, _):
        return tuple(ViewPrior(**view) for view in about["views"]), about["fingerprint"]


def read_readout(path: Path) -> Readout:
    with _opened(path) as (about, arrays):
        views = tuple(_view(arrays, index) for index in range(len(about["views"])))
        mixer = Mixer(Dense(arrays["kinds.weight"], arrays["kinds.bias"]), arrays["shares"])
        return Readout(views, mixer, arrays.get("atoms"))


def _view(arrays: Any, index: int) -> View:
    own = {name.partition(".")[2]: arrays[name] for name in arrays if name.startswith(f"{index}.")}
    layers = (Dense(own["weight"] * own["step"], exact=False),) if "weight" in own else ()
    return View(
        tuple(own["blocks"]), own["mean"], own["scale"], layers, source=str(own.get("source", WHISPER))
    )


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Any, Any]]:
    try:
        with np.load(path) as arrays:
            yield json.loads(str(arrays["about"])), arrays
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise EncoderError(f"{path}: not a reference that `fewsound reference` wrote ({error})") from error
