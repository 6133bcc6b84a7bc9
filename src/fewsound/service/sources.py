"""A source as one run of blocks, with a `Break` wherever it dropped, stalled or started again."""

import io
import logging
import queue
import threading
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field

from fewsound.arrays import Floats
from fewsound.audio.live import STALL_S, Source, UnreachableError, pipe, split_at_wav_headers
from fewsound.errors import AudioError

FIRST_WAIT_S, LONGEST_WAIT_S = 0.5, 30.0
_STEADY_S = 10.0  # after so much audio, a break is a new trouble and the waits start again
_HELD_BLOCKS = 3000  # a minute, in a microphone's blocks
_POLL_S = 0.2
_CHUNK_BYTES = 1 << 16
_ARECORD_WAV_BYTES = 1 << 31
_STANDARD_INPUT = "standard input"

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Block:
    """`arrived` is the clock's time when the last of the samples came."""

    source: Source
    samples: Floats
    arrived: float = field(default_factory=time.time)


@dataclass(frozen=True)
class Break:
    reason: str


Feed = Generator[Block | Break, None, None]


def piped(file: io.RawIOBase, rate: int | None, channels: int, channel: int | None) -> Feed:
    """`file` is unbuffered: Python cannot exit while a thread waits on a buffered standard input."""

    def chunks() -> Iterator[bytes]:
        count = 0
        while chunk := file.read(_CHUNK_BYTES):
            count += len(chunk)
            yield chunk
        if abs(count - _ARECORD_WAV_BYTES) < _CHUNK_BYTES:
            log.warning("arecord ends a WAV at 2 GiB, as this one has; with -t raw it runs on")

    number = -1
    for number, part in enumerate(split_at_wav_headers(chunks())):
        if number:
            yield Break(f"{_STANDARD_INPUT}: it started again")
        try:
            source = pipe(part, rate, channels, _STANDARD_INPUT, channel)
            yield from (Block(source, samples) for samples in source.blocks)
        except AudioError as error:
            if not number:
                raise
            yield Break(str(error))
    if number < 0:
        raise AudioError(f"{_STANDARD_INPUT}: it holds no audio")


def reopened(open_source: Callable[[], Source], stop: threading.Event) -> Feed:
    """Until a source has given audio, an error that waiting cannot mend is raised."""
    wait_s, has_worked = FIRST_WAIT_S, False
    while True:
        seconds = 0.0
        try:
            source = open_source()
            for samples in source.blocks:
                has_worked, seconds = True, seconds + len(samples) / source.rate
                yield Block(source, samples)
            return
        except AudioError as error:
            if not (has_worked or isinstance(error, UnreachableError)):
                raise
            reason = f"{error}; trying again"
        yield Break(reason)
        wait_s = FIRST_WAIT_S if seconds >= _STEADY_S else wait_s
        if stop.wait(wait_s):
            return
        wait_s = min(2 * wait_s, LONGEST_WAIT_S)


def read_ahead(feed: Feed, stop: threading.Event) -> Generator[Block | Break | None, None, None]:
    """Read on a thread, so that a slow step loses nothing and a stall is seen. None says that nothing came.

    It ends with the feed or once `stop` is set, and sets `stop`.
    """
    held: queue.Queue[Block | Break | Exception] = queue.Queue(_HELD_BLOCKS)

    def put(item: Block | Break | Exception) -> bool:
        while not stop.is_set():
            with suppress(queue.Full):
                held.put(item, timeout=_POLL_S)
                return True
        return False

    def read() -> None:
        try:
            with closing(feed):
                all(map(put, feed))
            put(StopIteration())
        except Exception as error:
            put(error)

    reader = threading.Thread(target=read, name="fewsound source", daemon=True)
    reader.start()
    name, empty_polls, is_broken = "the source", 0, False
    try:
        while not stop.is_set():
            try:
                item = held.get(timeout=_POLL_S)
            except queue.Empty:
                empty_polls += 1
                is_stall = not is_broken and empty_polls == round(STALL_S / _POLL_S)
                yield Break(f"{name}: no audio for {STALL_S:g} s") if is_stall else None
                continue
            if isinstance(item, StopIteration):
                return
            if isinstance(item, Exception):
                raise item
            empty_polls, is_broken = 0, isinstance(item, Break)
            name = item.source.name if isinstance(item, Block) else name
            yield item
    finally:
        stop.set()
        reader.join(2 * _POLL_S)  # time to close a device; a read that is stuck is left behind
