"""The classifier file: a ZIP archive of JSON, WAV and NumPy members. See docs/architecture.md."""

import io
import json
import math
import stat
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fewsound import storage
from fewsound.audio.sound import MAX_RATE_HZ
from fewsound.classifier.examples import MAX_AUDIO_BYTES, Example, Surroundings
from fewsound.classifier.vectors import Vectors
from fewsound.encoders.embedding import noise_vectors
from fewsound.encoders.protocol import Encoder
from fewsound.errors import ClassifierFileError, DataError
from fewsound.scoring.confidence import checked_strictness
from fewsound.storage import PathLike, atomic_write, check_replaceable

FORMAT_VERSION = 2
_INDEX, _VECTORS = "classifier.json", "vectors.npy"
_EXAMPLE_FIELDS: Mapping[str, Any] = {
    "id": str,
    "label": str | None,
    "name": str,
    "group": str | None,
    "seconds": float,
    "high_reach_hz": float,
    "dismissed": bool,
}
_SURROUNDINGS_FIELDS: Mapping[str, Any] = {"before": int, "low_hz": float | None, "high_hz": float | None}
# NaN is in no range.
_RANGES: Mapping[str, tuple[float, float]] = {
    "format_version": (1, math.inf),
    "false_accept": (math.nextafter(0, 1), math.nextafter(1, 0)),
    "slowdown": (1, MAX_RATE_HZ),
    "piece_s": (1, MAX_AUDIO_BYTES),
    "seconds": (math.nextafter(0, 1), MAX_AUDIO_BYTES),
    "high_reach_hz": (0, MAX_RATE_HZ),
    "vectors": (1, MAX_AUDIO_BYTES),
    "before": (0, MAX_AUDIO_BYTES),
    "low_hz": (0, MAX_RATE_HZ),
    "high_hz": (0, MAX_RATE_HZ),
}
_LARGEST_COMPONENT = 1e15  # past it, a vector's squared length can overflow
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    DataError,
    KeyError,
    ValueError,
    TypeError,
    EOFError,
    RuntimeError,
    OverflowError,
)


@dataclass(frozen=True, eq=False)
class Contents:
    encoder_source: str
    examples: Sequence[Example]
    vectors: Vectors
    false_accept: float | None
    strictness: Mapping[str, float]
    notes: dict[str, Any]


def write_file(path: PathLike, contents: Contents) -> None:
    vectors = contents.vectors
    index = {
        "format_version": FORMAT_VERSION,
        "encoder": {"source": contents.encoder_source, "identity": vectors.encoder_identity},
        "settings": {
            "false_accept": contents.false_accept,
            "strictness": dict(contents.strictness),
            "slowdown": vectors.slowdown,
            "piece_s": vectors.piece_s,
        },
        "notes": contents.notes,
        "examples": [
            _record(example, _EXAMPLE_FIELDS)
            | {"surroundings": example.surroundings and _record(example.surroundings, _SURROUNDINGS_FIELDS)}
            | {"vectors": len(vectors.rows[example.id])}
            for example in contents.examples
        ],
    }
    matrix = io.BytesIO()
    np.save(matrix, vectors.of(contents.examples))
    members = [(_INDEX, json.dumps(index, indent=1).encode()), (_VECTORS, matrix.getvalue())]
    for number, example in enumerate(contents.examples):
        members.append((_clip_member(number), example.wav))
        if example.surroundings:
            members.append((_clip_member(number, "surroundings"), example.surroundings.wav))
    try:
        with atomic_write(path) as file, zipfile.ZipFile(file, "w") as archive:
            for name, data in members:
                archive.writestr(zipfile.ZipInfo(name), data)
    except OSError as error:
        raise _unsaved(path, error) from error


def read_file(path: PathLike) -> Contents:
    try:
        if stat.S_ISFIFO(Path(path).stat().st_mode):  # opening it could wait for ever
            raise _damaged(path)
        file = Path(path).open("rb")  # noqa: SIM115 (an error in opening is told apart from damage)
    except OSError as error:
        raise ClassifierFileError(f"{path}: {error.strerror}") from error
    try:
        with file, zipfile.ZipFile(file) as archive:
            if sum(member.file_size for member in archive.infolist()) > 2 * MAX_AUDIO_BYTES:
                raise ValueError("too large")
            index = json.loads(archive.read(_INDEX))
            if (version := _field(index, "format_version", int)) > FORMAT_VERSION:
                raise ClassifierFileError(
                    f"{path}: written by a newer fewsound (format {version}, and this one reads up to "
                    f"{FORMAT_VERSION}); upgrade fewsound"
                )
            return _contents(archive, index)
    except (*_DAMAGE, OSError) as error:
        raise _damaged(path) from error


def check_vectors(path: PathLike, contents: Contents, encoder: Encoder) -> None:
    """Refuse stored vectors that claim to be `encoder`'s, and cannot be."""
    if contents.examples and contents.vectors.encoder_identity == encoder.identity:
        matrix = contents.vectors.of(contents.examples)
        has_lengths = not encoder.views or np.allclose(np.linalg.norm(matrix, axis=1), 1, atol=0.1)
        if matrix.shape[1] != noise_vectors(encoder).shape[1] or not has_lengths:
            raise _damaged(path)


@contextmanager
def locked(path: PathLike) -> Iterator[None]:
    """Hold this from loading a file to saving it, so that two writers take turns and both changes last."""
    with ExitStack() as stack:
        try:
            check_replaceable(path)
            stack.enter_context(storage.locked(path))
        except OSError as error:
            raise _unsaved(path, error) from error
        yield


def _damaged(path: PathLike) -> ClassifierFileError:
    return ClassifierFileError(f"{path}: damaged, or not a classifier file; use a backup or fit again")


def _unsaved(path: PathLike, error: OSError) -> ClassifierFileError:
    return ClassifierFileError(f"{path}: could not save ({error.strerror}), and nothing was changed")


def _clip_member(number: int, folder: str = "clips") -> str:
    return f"{folder}/{number:05}.wav"


def _record(source: object, fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: getattr(source, name) for name in fields}


def _field(record: Any, name: str, expected: Any) -> Any:
    if not isinstance(value := record[name], expected):
        raise TypeError(f"{name} is no {expected}")
    if name in _RANGES and value is not None and not _RANGES[name][0] <= value <= _RANGES[name][1]:
        raise ValueError(f"{name} cannot be {value}")
    return value


def _surroundings(archive: zipfile.ZipFile, number: int, entry: Any) -> Surroundings | None:
    if (record := _field(entry, "surroundings", dict | None)) is None:
        return None
    values = {name: _field(record, name, expected) for name, expected in _SURROUNDINGS_FIELDS.items()}
    return Surroundings(**values, wav=archive.read(_clip_member(number, "surroundings")))


def _contents(archive: zipfile.ZipFile, index: Any) -> Contents:
    entries, settings = _field(index, "examples", list), index["settings"]
    if index["format_version"] < 2:  # it kept nothing around a mark
        entries = [{**entry, "surroundings": None} for entry in entries]
    entries = [{"dismissed": False, **entry} for entry in entries]
    strictness = _field({"strictness": {}, **settings}, "strictness", dict)
    examples = [
        Example(
            **{name: _field(entry, name, expected) for name, expected in _EXAMPLE_FIELDS.items()},
            wav=archive.read(_clip_member(number)),
            surroundings=_surroundings(archive, number, entry),
        )
        for number, entry in enumerate(entries)
    ]
    matrix = np.lib.format.read_array(io.BytesIO(archive.read(_VECTORS)), allow_pickle=False)
    if matrix.dtype.kind != "f" or not np.abs(matrix).max(initial=0) < _LARGEST_COMPONENT:
        raise ValueError("the vectors hold impossible numbers")
    matrix = matrix.astype(np.float32, copy=False)
    counts = [_field(entry, "vectors", int) for entry in entries]
    rows = dict(zip((example.id for example in examples), np.split(matrix, np.cumsum(counts)), strict=False))
    if matrix.ndim != 2 or len(matrix) != sum(counts) or len(rows) != len(examples):
        raise ValueError("the vectors do not match the examples")
    if not all(len(rows[example.id]) == 1 or example.label is None for example in examples):
        raise ValueError("an example has the wrong number of vectors")
    identity = _field(index["encoder"], "identity", str)
    return Contents(
        _field(index["encoder"], "source", str),
        examples,
        Vectors(identity, _field(settings, "slowdown", int), _field(settings, "piece_s", int), rows),
        _field(settings, "false_accept", float | None),
        {label: checked_strictness(value) for label, value in strictness.items()},
        _field(index, "notes", dict),
    )
