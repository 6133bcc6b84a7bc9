"""Which files under a folder are audio."""

import logging
import os
import stat
from collections.abc import Callable, Iterator
from pathlib import Path

from fewsound.errors import AudioError
from fewsound.storage import PathLike

_SUFFIXES = """wav wave bwf rf64 w64 flac mp3 mp2 mpga ogg oga ogv opus spx m4a m4b m4r aac webm weba mka
aif aiff aifc au snd caf amr wma wv ape ac3 sph
mp4 m4v mov mkv avi wmv flv 3gp 3gpp 3ga mpg mpeg mts m2ts"""
AUDIO_SUFFIXES = frozenset(f".{suffix}" for suffix in _SUFFIXES.split())
_SYSTEM_FOLDERS = frozenset({"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found"})

log = logging.getLogger(__name__)


def is_hidden(name: str) -> bool:
    """Whether an operating system, not the user, put this name in the folder."""
    return name.startswith(".") or name in _SYSTEM_FOLDERS


def log_skipped(error: AudioError) -> None:
    log.warning("skipped %s", error)


def audio_under(folder: Path, on_skip: Callable[[AudioError], None] = log_skipped) -> Iterator[Path]:
    """Audio files at any depth, in name order. Links are followed, but not in circles.

    A folder that cannot be listed is yielded like a file that cannot be read, and fails as one, alone.
    `on_skip` is told of pipes and devices that are named like audio: reading one might never end.
    """
    waiting: list[tuple[Path, frozenset[Path]]] = [(folder, frozenset())]
    while waiting:
        path, ancestors = waiting.pop()
        is_named_audio = path.suffix.lower() in AUDIO_SUFFIXES
        try:
            status = path.stat()
        except OSError as error:  # it may be a folder, unless it is a dead link with another file's name
            if is_named_audio or not (path.suffix and isinstance(error, FileNotFoundError)):
                yield path
            continue
        if stat.S_ISDIR(status.st_mode):
            if (real := path.resolve()) not in ancestors:
                try:
                    children = sorted(os.listdir(path), reverse=True)  # noqa: PTH208 (names sort faster)
                except OSError:
                    yield path
                else:
                    within = ancestors | {real}
                    waiting += [(path / name, within) for name in children if not is_hidden(name)]
        elif is_named_audio and stat.S_ISREG(status.st_mode):
            yield path
        elif is_named_audio:
            on_skip(AudioError(f"{path}: not a regular file"))


def as_path(path: PathLike) -> Path:
    return Path(path).expanduser() if os.fspath(path).startswith("~/") else Path(path)


def find_audio(path: PathLike, on_skip: Callable[[AudioError], None] = log_skipped) -> list[Path]:
    """The audio under a folder, or the path itself, whatever its suffix, if it is no folder."""
    path = as_path(path)
    if not os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises for an over-long name)
        return [path]
    if found := list(audio_under(path, on_skip)):
        return found
    raise AudioError(f"{path}: the folder holds no audio files")
