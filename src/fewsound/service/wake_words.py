"""A wake-word service that speaks Wyoming, as Home Assistant and its satellites do."""

import asyncio
import logging
import os
import socket
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import version
from ipaddress import ip_address
from typing import cast

import numpy as np
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.error import Error
from wyoming.event import Event, async_read_event, async_write_event
from wyoming.info import Attribution, Describe, Info, WakeModel, WakeProgram
from wyoming.ping import Ping, Pong
from wyoming.wake import Detect, Detection, NotDetected

from fewsound.arrays import Floats
from fewsound.audio.mixing import MAX_CHANNELS, Mixer
from fewsound.errors import DataError, FewsoundError, TooLargeError
from fewsound.service.occurrences import Notice, Occurrences
from fewsound.service.watched import Watched

MAX_CONNECTIONS = 32
MAX_MESSAGE_BYTES = 1_000_000
_RATES_HZ = range(8000, 192_001)
_WIDTHS = (2, 4)

log = logging.getLogger(__name__)


async def serve_wake_words(
    watched: Watched, host: str, port: int, min_confidence: float, on_ready: Callable[[str], None]
) -> None:
    """Serve until cancelled. `on_ready` is told the address; port 0 takes a free one."""
    clients: set[_Client] = set()

    async def converse(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        clients.add(client := _Client(reader, writer, watched, min_confidence))
        try:
            with suppress(OSError, EOFError, asyncio.CancelledError):  # one of the two has gone
                await client.converse(is_welcome=len(clients) <= MAX_CONNECTIONS)
        finally:
            clients.remove(client)
            writer.close()

    try:
        server = await asyncio.start_server(converse, host, port)
    except (OSError, OverflowError, UnicodeError) as error:
        number = getattr(error, "errno", None) or 0
        reason = os.strerror(number) if number > 0 else "no such address"
        raise FewsoundError(f"cannot listen on {host}, port {port}: {reason}") from error
    try:
        bound, port = server.sockets[0].getsockname()[:2]
        if not ip_address(bound).is_loopback:
            log.warning("Wyoming has no authentication: whoever can reach port %d can use this service", port)
        on_ready(f"tcp://[{bound}]:{port}" if ":" in bound else f"tcp://{bound}:{port}")
        await asyncio.Future()  # `serve_forever`, once cancelled, waits for every client to leave
    finally:
        server.close()


class _BoundedReader:
    """The package would read as many bytes as a header asks for."""

    def __init__(self, reader: asyncio.StreamReader) -> None:
        self._reader, self.readline = reader, reader.readline

    async def readexactly(self, count: int) -> bytes:
        if count > MAX_MESSAGE_BYTES:
            raise TooLargeError(f"a message may hold at most {MAX_MESSAGE_BYTES:,} bytes")
        return await self._reader.readexactly(count)


class _Audio:
    """One stream's bytes as mono."""

    def __init__(self, first: AudioChunk) -> None:
        self.form = rate, width, channels = first.rate, first.width, first.channels
        if {type(each) for each in self.form} != {int} or not (
            rate in _RATES_HZ and width in _WIDTHS and 0 < channels <= MAX_CHANNELS
        ):
            raise DataError(
                f"audio must be at {_RATES_HZ[0]} to {_RATES_HZ[-1]} Hz, 2 or 4 bytes wide, "
                f"in at most {MAX_CHANNELS} channels"
            )
        self._mixer, self._part_of_frame = Mixer(rate), b""

    def mono(self, chunk: AudioChunk) -> Floats:
        if (chunk.rate, chunk.width, chunk.channels) != self.form:
            raise DataError("the audio's format changed; send audio-start first")
        data = self._part_of_frame + chunk.audio
        whole = len(data) - len(data) % (chunk.width * chunk.channels)
        self._part_of_frame = data[whole:]
        return self._mixer.mix(np.frombuffer(data[:whole], f"<i{chunk.width}").reshape(-1, chunk.channels))


class _Client:
    def __init__(
        self,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
        watched: Watched,
        min_confidence: float,
    ) -> None:
        self._reader, self._writer = cast(asyncio.StreamReader, _BoundedReader(reader)), writer
        self._watched, self._min_confidence = watched, min_confidence
        self._names: list[str] | None = None
        self._start_again()

    async def converse(self, is_welcome: bool) -> None:
        # A satellite that lost power would otherwise keep its place for ever.
        self._writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        try:
            if not is_welcome:
                raise TooLargeError(f"there are already {MAX_CONNECTIONS} connections, which is the limit")
            while event := await async_read_event(self._reader):
                for answer in await asyncio.to_thread(self._answers, event):
                    await async_write_event(answer, self._writer)
        except (FewsoundError, KeyError, TypeError, AttributeError, RecursionError) as error:
            problem = str(error) if isinstance(error, FewsoundError) else "a message was not valid Wyoming"
            log.warning("closed a connection: %s", problem)
            await async_write_event(Error(problem).event(), self._writer)

    def _start_again(self) -> None:
        self._heard: tuple[_Audio, Occurrences] | None = None
        self._timestamp: int | None = None
        self._has_detected = False

    def _answers(self, event: Event) -> list[Event]:
        """The protocol has servers pass over the events that they do not know."""
        if AudioChunk.is_type(event.type):
            return self._hear(AudioChunk.from_event(event))
        if Describe.is_type(event.type):
            return [_info(self._watched.classifier.labels).event()]
        if Ping.is_type(event.type):
            return [Pong(Ping.from_event(event).text).event()]
        if Detect.is_type(event.type):
            self._names, labels = Detect.from_event(event).names, self._watched.classifier.labels
            if self._names and not set(self._names) & set(labels):
                log.warning(
                    "a client asked for %.200r, but the classes are %s", self._names, ", ".join(labels)
                )
        elif AudioStart.is_type(event.type):
            self._start_again()
        elif AudioStop.is_type(event.type):
            answers = self._detections(self._heard[1].flush()) if self._heard else []
            answers += [] if self._has_detected else [NotDetected().event()]
            self._start_again()
            return answers
        return []

    def _hear(self, chunk: AudioChunk) -> list[Event]:
        classifier = self._watched.classifier
        self._heard = self._heard or (
            _Audio(chunk),
            Occurrences(classifier, chunk.rate, self._min_confidence),
        )
        audio, occurrences = self._heard
        self._timestamp = (
            round(1000 * occurrences.heard.seconds) if chunk.timestamp is None else chunk.timestamp
        )
        return self._detections(occurrences.feed(audio.mono(chunk), classifier))

    def _detections(self, notices: list[Notice]) -> list[Event]:
        names = [notice.event.label for notice in notices if notice.state == "started"]
        names = [name for name in names if not self._names or name in self._names]
        for name in names:
            log.info("heard %s", name)
        self._has_detected |= bool(names)
        return [Detection(name, self._timestamp).event() for name in names]


def _info(labels: list[str]) -> Info:
    credit, release = Attribution("fewsound", ""), version("fewsound")
    models = [WakeModel(label, credit, True, label, None, languages=[], phrase=label) for label in labels]
    return Info(wake=[WakeProgram("fewsound", credit, True, "Wake words from a few clips", release, models)])
