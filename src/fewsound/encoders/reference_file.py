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
from fewsound.encoders.recipe import Dense, Mixer, Readout, View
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
    for index, view in enumerate(readout.views):
        weight = view.layers[0].weight
        step = np.abs(weight).max(axis=0) / _LEVELS
        parts = {"blocks": view.blocks, "mean": view.mean, "scale": view.scale, "step": step}
        arrays |= {f"{index}.{name}": np.asarray(value) for name, value in parts.items()}
        arrays[f"{index}.weight"] = np.rint(weight / step).astype(np.int8)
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
        views = tuple(
            View(
                tuple(arrays[f"{index}.blocks"]),
                arrays[f"{index}.mean"],
                arrays[f"{index}.scale"],
                (Dense(arrays[f"{index}.weight"] * arrays[f"{index}.step"], exact=False),),
            )
            for index in range(len(about["views"]))
        )
        return Readout(views, Mixer(Dense(arrays["kinds.weight"], arrays["kinds.bias"]), arrays["shares"]))


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Any, Any]]:
    try:
        with np.load(path) as arrays:
            yield json.loads(str(arrays["about"])), arrays
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise EncoderError(f"{path}: not a reference that `fewsound reference` wrote ({error})") from error
