"""The classifier file: a ZIP archive of JSON, WAV and NumPy members. See docs/architecture.md."""

import io
import json
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fewsound.classifier.examples import MAX_AUDIO_BYTES, Example
from fewsound.classifier.vectors import Vectors
from fewsound.errors import ClassifierFileError
from fewsound.files import PathLike, atomic_write, remove_stale_drafts

FORMAT_VERSION = 1
_INDEX, _VECTORS = "classifier.json", "vectors.npy"
_LOCK_WAIT_S = 600
_EXAMPLE_FIELDS: Mapping[str, Any] = {
    "id": str,
    "label": str | None,
    "name": str,
    "group": str | None,
    "seconds": float,
    "high_reach_hz": float,
}
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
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
    notes: dict[str, Any]


def write_file(path: PathLike, contents: Contents) -> None:
    vectors = contents.vectors
    index = {
        "format_version": FORMAT_VERSION,
        "encoder": {"source": contents.encoder_source, "identity": vectors.encoder_identity},
        "settings": {
            "false_accept": contents.false_accept,
            "slowdown": vectors.slowdown,
            "piece_s": vectors.piece_s,
        },
        "notes": contents.notes,
        "examples": [
            {name: getattr(example, name) for name in _EXAMPLE_FIELDS}
            | {"vectors": len(vectors.rows[example.id])}
            for example in contents.examples
        ],
    }
    matrix = io.BytesIO()
    np.save(matrix, vectors.of(contents.examples))
    members = [(_INDEX, json.dumps(index, indent=1).encode()), (_VECTORS, matrix.getvalue())]
    members += [(_clip_member(number), example.wav) for number, example in enumerate(contents.examples)]
    try:
        with atomic_write(path) as file, zipfile.ZipFile(file, "w") as archive:
            for name, data in members:
                archive.writestr(zipfile.ZipInfo(name), data)
    except OSError as error:
        raise ClassifierFileError(
            f"{path}: could not save ({error.strerror}) and nothing was changed; make room or save elsewhere"
        ) from error


def read_file(path: PathLike) -> Contents:
    try:
        file = Path(path).open("rb")  # noqa: SIM115 (an error in opening is told apart from damage)
    except OSError as error:
        raise ClassifierFileError(f"{path}: {error.strerror}") from error
    try:
        with file, zipfile.ZipFile(file) as archive:
            if sum(member.file_size for member in archive.infolist()) > 2 * MAX_AUDIO_BYTES:
                raise ValueError("too large")
            index = json.loads(archive.read(_INDEX))
            if (version := _typed(index["format_version"], int)) > FORMAT_VERSION:
                raise ClassifierFileError(
                    f"{path}: written by a newer fewsound (format {version}, and this one reads up to "
                    f"{FORMAT_VERSION}); upgrade fewsound"
                )
            return _contents(archive, index)
    except (*_DAMAGE, OSError) as error:
        raise ClassifierFileError(
            f"{path}: damaged, or not a classifier file; use a backup or fit again"
        ) from error


@contextmanager
def locked(path: PathLike) -> Iterator[None]:
    """Hold this from loading a file to saving it, so that two writers take turns and both changes last."""
    from filelock import FileLock, Timeout

    target = Path(path).resolve()
    lock = FileLock(target.with_name(f".{target.name[:48]}.lock"), timeout=_LOCK_WAIT_S)
    try:
        lock.acquire()
    except Timeout as error:
        raise ClassifierFileError(
            f"{path}: another program is changing it; try again when that ends"
        ) from error
    except OSError as error:
        raise ClassifierFileError(
            f"{path}: cannot write there ({error.strerror}); use another folder"
        ) from error
    try:
        remove_stale_drafts(target)
        yield
    finally:
        lock.release()


def _clip_member(number: int) -> str:
    return f"clips/{number:05}.wav"


def _typed(value: Any, kind: Any) -> Any:
    if not isinstance(value, kind):
        raise TypeError(f"expected {kind}")
    return value


def _contents(archive: zipfile.ZipFile, index: Any) -> Contents:
    entries, settings = _typed(index["examples"], list), index["settings"]
    examples = [
        Example(
            **{name: _typed(entry[name], kind) for name, kind in _EXAMPLE_FIELDS.items()},
            wav=archive.read(_clip_member(number)),
        )
        for number, entry in enumerate(entries)
    ]
    matrix = np.load(io.BytesIO(archive.read(_VECTORS)), allow_pickle=False).astype(np.float32, copy=False)
    counts = [_typed(entry["vectors"], int) for entry in entries]
    rows = dict(zip((example.id for example in examples), np.split(matrix, np.cumsum(counts)), strict=False))
    if matrix.ndim != 2 or len(matrix) != sum(counts) or len(rows) != len(examples):
        raise ValueError("the vectors do not match the examples")
    if not all(len(rows[e.id]) == 1 or (e.label is None and len(rows[e.id])) for e in examples):
        raise ValueError("an example has the wrong number of vectors")
    identity = _typed(index["encoder"]["identity"], str)
    return Contents(
        _typed(index["encoder"]["source"], str),
        examples,
        Vectors(identity, _typed(settings["slowdown"], int), _typed(settings["piece_s"], int), rows),
        _typed(settings["false_accept"], float | None),
        _typed(index["notes"], dict),
    )
