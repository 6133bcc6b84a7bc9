"""`serve --wyoming`, with the `wyoming` package's own client."""

import asyncio
import json
import signal
import socket
from contextlib import ExitStack

import numpy as np
import psutil
import pytest
from rigs import Command, pcm, until
from scenes import RATE, scene
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.client import AsyncClient
from wyoming.event import read_event
from wyoming.info import Describe, Info
from wyoming.ping import Ping
from wyoming.wake import Detect

from fewsound.service.wake_words import MAX_CONNECTIONS

LABELS = ["alarm", "bird", "doorbell", "knock"]


@pytest.fixture(scope="module")
def server(model):
    with Command("serve", model, "--wyoming", 0) as command:
        command.uri = until(lambda: command.out)[0]
        command.address = "127.0.0.1", int(command.uri.rpartition(":")[2])
        yield command
        with socket.create_connection(command.address):
            command.process.send_signal(signal.SIGINT)
            assert command.wait() == 130 and not command.said("Traceback")


def stream(data, rate=RATE, width=2, channels=1):
    """Chunks that end in mid-sample."""
    starts = range(0, len(data), 2047)
    return [AudioChunk(rate, width, channels, data[at : at + 2047], timestamp=at) for at in starts]


async def answers(uri, events):
    """Everything that the server says to `events`."""
    async with AsyncClient.from_uri(uri) as client:
        for event in [*events, Ping()]:
            await client.write_event(event.event())
            await asyncio.sleep(0)
        said = []
        while (answer := await asyncio.wait_for(client.read_event(), 60)).type != "pong":
            said.append(answer)
        return said


def test_it_describes_its_wake_words_and_is_only_on_loopback(server):
    (info,) = asyncio.run(answers(server.uri, [Describe()]))
    (program,) = Info.from_event(info).wake
    assert program.installed and [model.name for model in program.models] == LABELS
    assert {each.laddr.ip for each in psutil.Process(server.process.pid).net_connections()} == {"127.0.0.1"}


def test_streams_at_once_each_hear_their_own_sound(server):
    async def together():
        streams = [stream(pcm(scene([(label, 1)], 3))) for label in LABELS] + [stream(pcm(scene([], 3)))]
        return await asyncio.gather(
            *(answers(server.uri, [Detect(), AudioStart(RATE, 2, 1), *each, AudioStop()]) for each in streams)
        )

    said = [[(event.type, event.data.get("name")) for event in own] for own in asyncio.run(together())]
    assert said == [[("detection", label)] for label in LABELS] + [[("not-detected", None)]]


def test_only_the_asked_word_is_told_and_before_the_audio_stops(server):
    samples = scene([("doorbell", 1), ("alarm", 3), ("alarm", 4)], 6).at_rate(48000).samples
    chunks = stream((np.repeat(samples, 2) * 2**31).astype("<i4").tobytes(), 48000, 4, 2)
    (detection,) = asyncio.run(answers(server.uri, [Detect(["alarm"]), *chunks]))
    assert detection.data["name"] == "alarm" and 3 < detection.data["timestamp"] / (8 * 48000) < 4.5


def test_a_connection_serves_one_stream_after_another(server):
    events = [AudioStart(RATE, 2, 1), *stream(pcm(scene([("alarm", 1)], 2))), AudioStop()]
    events += [AudioStart(8000, 2, 1), *stream(bytes(8000), 8000), AudioStop()]
    assert [each.type for each in asyncio.run(answers(server.uri, events))] == ["detection", "not-detected"]


@pytest.mark.parametrize(
    ("message", "problem"),
    [
        ({"type": "audio-chunk", "payload_length": 10**9}, "at most 1,000,000 bytes"),
        ({"type": "audio-chunk", "data": {"rate": 1, "width": 2, "channels": 1}}, "audio must be"),
        ({"type": "audio-chunk", "data": {"rate": RATE, "width": 3, "channels": 1}}, "audio must be"),
        ({"type": "audio-chunk"}, "not valid Wyoming"),
        ([], "not valid Wyoming"),
    ],
)
def test_a_bad_message_gets_an_error(server, message, problem):
    with socket.create_connection(server.address, 30) as client, client.makefile("rb") as file:
        client.sendall(json.dumps(message).encode() + b"\n")
        assert problem in read_event(file).data["text"] and read_event(file) is None


def test_connections_are_limited(server):
    with ExitStack() as stack:
        for _ in range(MAX_CONNECTIONS + 1):
            last = stack.enter_context(socket.create_connection(server.address, 30))
        assert "limit" in read_event(stack.enter_context(last.makefile("rb"))).data["text"]


def test_a_port_that_is_in_use_is_an_error(model, run):
    with socket.create_server(("127.0.0.1", 0)) as holder:
        status, _, err = run("serve", model, "--wyoming", holder.getsockname()[1])
    assert status == 1 and "already in use" in err


def test_a_token_is_refused_since_it_would_protect_nothing(model, run, capsys):
    with pytest.raises(SystemExit, match="2"):
        run("serve", model, "--wyoming", 0, "--token", "12345678")
    assert "--token has no effect" in capsys.readouterr().err
