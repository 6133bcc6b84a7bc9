"""An event's audio as a file, in a folder for its class."""

import hashlib
import os
import re
from pathlib import Path

from fewsound.annotations import Event
from fewsound.audio.sound import Sound, to_wav
from fewsound.storage import PathLike, atomic_write

MAX_MARGIN_S = 0.5
MAX_EVENT_S = 60.0  # a machine can hum for hours
_MIN_MARGIN_S = 0.1
_NAME_BYTES = 150  # leaves room for a time and a digest within a file system's 255
# What some system forbids, hides or takes for an option, and the names of Windows's devices.
_UNSAFE = re.compile(
    r'[\x00-\x1f\x7f\ud800-\udfff/\\:*?"<>|%]|^[-. ]|[. ]$|^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$)).', re.I
)


def clip_span(event: Event) -> tuple[float, float]:
    """The seconds to keep: the event, and on each side its own length again, within limits."""
    margin = min(max(event.end - event.start, _MIN_MARGIN_S), MAX_MARGIN_S)
    return max(event.start - margin, 0), min(event.end, event.start + MAX_EVENT_S) + margin


def write_clip(folder: PathLike, event: Event, sound: Sound, recording: str = "") -> Path:
    """Save `sound`, which is the event's `clip_span`, as `folder/LABEL/NAME.wav`, and return that path.

    It is named by its `recording` and its start there, or else by its time. No file is ever replaced.
    """
    if event.time and not recording:
        name = f"{event.time:%Y%m%d_%H%M%S.%f}"[:-3]
    else:
        name = f"{safe_name(recording or 'stream')}_{event.start:.3f}s"
    return write_new(Path(folder, safe_name(event.label), f"{name}.wav"), sound)


def write_new(path: Path, sound: Sound) -> Path:
    """Returns where it went: to a longer name if something else is at `path`."""
    wav = to_wav(sound)
    while os.path.lexists(path):
        if path.is_file() and path.read_bytes() == wav:
            return path
        path = path.with_stem(f"{path.stem}_{_digest(wav)}")
    with atomic_write(path) as file:
        file.write(wav)
    return path


def safe_name(text: str) -> str:
    """One part of a path. Unsafe characters are spelt as in a URL, so two texts never share a name."""
    name = _UNSAFE.sub(lambda found: f"%{ord(found[0]):02X}", text).encode()
    if len(name) <= _NAME_BYTES:
        return name.decode()
    return f"{name[:_NAME_BYTES].decode(errors='ignore')}_{_digest(name)}"


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:8]
