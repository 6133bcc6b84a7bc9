"""Which files under a folder are audio."""

import os
from collections.abc import Iterator
from pathlib import Path

from fewsound.errors import AudioError
from fewsound.storage import PathLike

_SUFFIXES = """wav wave bwf rf64 w64 flac mp3 mp2 mpga ogg oga ogv opus spx m4a m4b m4r aac webm weba mka
aif aiff aifc au snd caf amr wma wv ape ac3 sph
mp4 m4v mov mkv avi wmv flv 3gp 3gpp 3ga mpg mpeg mts m2ts"""
AUDIO_SUFFIXES = frozenset(f".{suffix}" for suffix in _SUFFIXES.split())
_SYSTEM_FOLDERS = frozenset({"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found"})


def is_hidden(name: str) -> bool:
    """Whether an operating system, not the user, put this name in the folder."""
    return name.startswith(".") or name in _SYSTEM_FOLDERS


def audio_under(folder: Path, _ancestors: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Audio files at any depth, in name order. Links are followed, but not in circles."""
    real = folder.resolve()
    if real in _ancestors:
        return
    try:
        with os.scandir(folder) as entries:
            listing = sorted((entry.name, entry.is_dir()) for entry in entries if not is_hidden(entry.name))
    except OSError as error:
        raise AudioError(f"{folder}: {error.strerror}") from error
    for name, is_folder in listing:
        path = folder / name
        if is_folder:
            yield from audio_under(path, _ancestors | {real})
        elif path.suffix.lower() in AUDIO_SUFFIXES:
            yield path


def find_audio(path: PathLike) -> list[Path]:
    """The audio under a folder, or the path itself, whatever its suffix, if it is no folder."""
    path = Path(path).expanduser() if os.fspath(path).startswith("~/") else Path(path)
    if not os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises for an over-long name)
        return [path]
    if found := list(audio_under(path)):
        return found
    raise AudioError(f"{path}: the folder holds no audio files")
