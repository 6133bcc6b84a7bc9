"""A microphone, through PortAudio."""

import logging
import queue
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np

from fewsound.arrays import Floats
from fewsound.audio.live import STALL_S, Source
from fewsound.audio.mixing import pick_channel
from fewsound.audio.sound import checked_rate
from fewsound.errors import AudioError, require_extra

_BLOCKS_PER_S = 50
_HELD_S = 5
_ADVICE = "`python -m sounddevice` lists the devices, and `fewsound listen MODEL -` reads a pipe"

log = logging.getLogger(__name__)


def microphone(device: str | None, rate: int | None, channel: int | None = None) -> Source:
    """`device` is a number or part of a name. Recording starts when the first block is asked for."""
    require_extra("listen", "sounddevice")
    try:
        import sounddevice
    except OSError as error:
        raise AudioError("the microphone needs the PortAudio library (on Debian: libportaudio2)") from error
    chosen = int(device) if device and device.isdecimal() else device
    try:
        # PortAudio lists devices only as it starts, and would miss one that was plugged in again.
        if sounddevice._initialized:
            sounddevice._terminate()
        sounddevice._initialize()
        found = sounddevice.query_devices(chosen, "input")
    except (sounddevice.PortAudioError, ValueError) as error:
        raise AudioError(f"found no microphone ({error}); {_ADVICE}") from error
    name = found["name"]
    pick_channel(np.empty((0, found["max_input_channels"])), channel, name)
    rate = checked_rate(rate or found["default_samplerate"], name)
    return Source(name, rate, _Recorder(name, rate).blocks(found["index"], channel or 1))


class _Recorder:
    """The device's own buffer lasts some 40 ms, so PortAudio's thread empties it into a queue."""

    def __init__(self, name: str, rate: int) -> None:
        self._name, self._rate = name, rate
        self._queue: queue.Queue[tuple[Floats, int, bool]] = queue.Queue(_HELD_S * _BLOCKS_PER_S)
        self._dropped = 0

    def blocks(self, device: int, channel: int) -> Iterator[Floats]:
        import sounddevice

        size = self._rate // _BLOCKS_PER_S
        try:
            stream = sounddevice.InputStream(
                self._rate, size, device, channel, "float32", callback=self._take
            )
            try:
                stream.start()
                while stream.active:
                    yield self._next_block()
            finally:
                # PulseAudio's client can deadlock when its server dies, and closing then never returns.
                (closer := threading.Thread(target=stream.close, daemon=True)).start()
                closer.join(STALL_S)
        except sounddevice.PortAudioError as error:
            raise AudioError(f"{self._name}: the microphone failed ({error}); {_ADVICE}") from error
        raise AudioError(f"{self._name}: the microphone stopped")

    def _take(self, samples: Floats, count: int, _time: Any, status: Any) -> None:
        """A full queue is left to empty: one long gap spoils fewer sounds than many short ones."""
        if self._queue.full() or (self._dropped and not self._queue.empty()):
            self._dropped += count
        else:
            self._queue.put((samples[:, -1].copy(), self._dropped, status.input_overflow))
            self._dropped = 0

    def _next_block(self) -> Floats:
        try:
            block, dropped, overflowed = self._queue.get(timeout=STALL_S)
        except queue.Empty:
            raise AudioError(f"{self._name}: the microphone stopped") from None
        if dropped or overflowed:
            amount = f"{dropped / self._rate:.2f} s of" if dropped else "a moment of"
            log.warning("%s: lost %s audio because the computer fell behind", self._name, amount)
        return block
