"""HTTP and RTSP sources, from servers on loopback."""

import hashlib
import ssl
import threading
import time
import traceback
from urllib.request import parse_http_list, parse_keqv_list

import numpy as np
import pytest
from rigs import LOGIN, PASSWORD, PASSWORD_IN_URL, USER, Command, free_port, http, pcm, rtsp, serving, until
from scenes import RATE, scene
from sounds import encode

from fewsound.audio import network, to_wav
from fewsound.audio.address import Address
from fewsound.audio.live import Source, UnreachableError
from fewsound.audio.sound import wav_header
from fewsound.errors import AudioError
from fewsound.service.sources import Break, read_ahead, reopened

BELL = scene([("doorbell", 1)], 3)
OPENERS = {"http": lambda address: network.http_stream(address, None), "rtsp": network.rtsp_stream}


def server(scheme, sessions):
    """It asks for a login, and gives each connection the next of `sessions`."""

    def answer(request):
        if request.headers["Authorization"] != LOGIN:
            return 401, {"WWW-Authenticate": 'Basic realm="camera"'}, []
        return 200, {}, (chunk for part in ([wav_header(RATE, 1)], next(sessions)) for chunk in part)

    return serving(http(answer) if scheme == "http" else rtsp(sessions, RATE))


def file_of(data, kind="audio/wav"):
    return 200, {"Content-Length": len(data), "Content-Type": kind}, [data]


def opened(scheme, port, password=PASSWORD_IN_URL):
    url = f"{scheme}://{USER}:{password}@127.0.0.1:{port}/live?key=s3cret"
    return OPENERS[scheme](Address.parse(url, "SOURCE", [scheme], "UNSET"))


@pytest.mark.parametrize("scheme", OPENERS)
def test_a_dropped_stream_gives_its_pending_event_and_is_opened_again(scheme, model):
    sessions = iter([[pcm(scene([("alarm", 1)], 2))], [], [pcm(BELL)], *[[]] * 9])
    with server(scheme, sessions) as port:
        url = f"{scheme}://{USER}@127.0.0.1:{port}/live?key=s3cret"
        options = ["--ends", "--format", "jsonl"]
        with Command("listen", model, *options, url, FEWSOUND_STREAM_PASSWORD=PASSWORD) as listener:
            until(lambda: len(listener.out) == 4)
    told = [(each["label"], round(each["start"])) for each in listener.records]
    assert told == [("alarm", 1)] * 2 + [("doorbell", 3)] * 2
    assert listener.said("trying again") and listener.said(f"to {scheme}://127.0.0.1:{port} again")
    assert not listener.said("s3cret")


@pytest.mark.parametrize("scheme", OPENERS)
def test_a_server_that_goes_quiet_is_given_up(scheme, monkeypatch):
    monkeypatch.setattr(network, "PATIENCE_S", 2)
    done, blocks = threading.Event(), []

    def session():
        yield pcm(BELL)
        done.wait(30)

    with server(scheme, iter([session()])) as port, pytest.raises(UnreachableError, match="no answer"):
        try:
            for block in opened(scheme, port).blocks:
                blocks.append(block)
        finally:
            done.set()
    np.testing.assert_allclose(np.concatenate(blocks), BELL.samples, atol=1e-4)


@pytest.mark.parametrize("scheme", OPENERS)
def test_a_wrong_password_is_final_a_closed_port_is_not_and_neither_shows_it(scheme):
    with server(scheme, iter([])) as port, pytest.raises(AudioError, match="401") as refused:
        opened(scheme, port, "wrong-" + PASSWORD_IN_URL)
    with pytest.raises(UnreachableError, match="refused") as closed:
        opened(scheme, free_port())
    assert refused.type is AudioError
    assert "s3cret" not in "".join(
        traceback.format_exception(refused.value) + traceback.format_exception(closed.value)
    )


def test_audio_that_a_camera_skipped_is_reported_and_a_channel_is_chosen(caplog):
    stereo = np.tile(np.array([0, 8192], "<i2"), RATE).tobytes()
    with serving(rtsp(iter([[stereo, 2 * RATE, stereo]]), RATE, 2)) as port, pytest.raises(UnreachableError):
        address = Address("rtsp", "127.0.0.1", port, "/", USER, PASSWORD)
        for block in network.rtsp_stream(address, channel=2).blocks:
            assert (block == 0.25).all()
    assert "lost 2.00 s of audio" in caplog.text


def test_a_file_is_heard_once_through_a_redirect_and_a_digest_login(listen, tmp_path):
    data = encode(tmp_path / "a.mp3", BELL.samples, RATE, "libmp3lame").read_bytes()

    def md5(*parts):
        return hashlib.md5(":".join(parts).encode()).hexdigest()

    def answer(request):
        if request.path == "/old":
            return 302, {"Location": "/new"}, []
        login = parse_keqv_list(parse_http_list(request.headers.get("Authorization", "Digest a=b")[7:]))
        if login.get("response") != md5(md5(USER, "camera", PASSWORD), "once", md5("GET", "/new")):
            return 401, {"WWW-Authenticate": 'Digest realm="camera", nonce="once"'}, []
        return file_of(data, "audio/mpeg")

    with serving(http(answer)) as port:
        status, records, _ = listen(f"http://{USER}:{PASSWORD_IN_URL}@127.0.0.1:{port}/old")
    assert status == 0 and [each["label"] for each in records] == ["doorbell"]


def test_raw_samples_need_a_rate(listen):
    with serving(http(lambda _: file_of(pcm(BELL), "application/octet-stream"))) as port:
        assert len(listen(f"http://127.0.0.1:{port}", "--rate", RATE)[1]) == 1
        assert listen(f"http://127.0.0.1:{port}")[0] == 1


def test_nothing_is_opened_but_the_named_host(listen, monkeypatch):
    asked = []
    with serving(http(lambda request: asked.append(request.path) or file_of(to_wav(BELL)))) as other:
        elsewhere = f"http://localhost:{other}/a.wav"
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{other}")
        monkeypatch.setenv("no_proxy", "")
        playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\n{elsewhere}\n".encode()
        for answer, problem in (
            ((302, {"Location": elsewhere}, []), "only on the same host"),
            ((200, {"Content-Type": "application/vnd.apple.mpegurl"}, [playlist]), "not audio"),
            ((404, {}, []), "404 Not Found"),
        ):
            with serving(http(lambda _, answer=answer: answer)) as port:
                status, _, err = listen(f"http://127.0.0.1:{port}/a.m3u8")
            assert status == 1 and problem in err
    assert not asked


def test_https_needs_a_trusted_certificate(listen, certificate, monkeypatch):
    (tls := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(*certificate)
    with serving(http(lambda _: file_of(to_wav(BELL))), tls) as port:
        status, _, err = listen(f"https://127.0.0.1:{port}")
        assert status == 1 and "certificate is not trusted" in err
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate[0]))
        assert len(listen(f"https://127.0.0.1:{port}")[1]) == 1


@pytest.mark.parametrize(
    "line",
    [
        "rtsp://me:s3cret@127.0.0.1:1",
        "m - rtsp://me:s3cret@127.0.0.1:1",
        "m --rate rtsp://me:s3cret@127.0.0.1:1",
        "m --m=mqtt://me:s3cret@127.0.0.1:1",
        "m --device rtsp://me:s3cret@127.0.0.1:1",
        "m --clips rtsp://me:s3cret@127.0.0.1:1",
        "m rtsp://me:s3cret\udcff@127.0.0.1:1",
        "m me:s3cret@127.0.0.1:1",
        "m ftp://me:s3cret@127.0.0.1:1",
        "m rtsp://me:s3cret#1@127.0.0.1:1",
        "m rtsp://localhost:1/s3cret@127.0.0.1:1",
        "m http://me:s3cret[@127.0.0.1:1",
        "m - --mqtt me:s3cret@127.0.0.1:1",
        "m - --mqtt mqtt://:s3cret@127.0.0.1:1",
    ],
)
def test_a_mistake_on_the_command_line_does_not_show_the_password(line, run, capsys):
    try:
        status, _, err = run("listen", *line.split())
    except SystemExit as refusal:
        status, err = refusal.code, capsys.readouterr().err
    assert status and "error: " in err and "s3cret" not in err and "error: m:" not in err


def test_the_waits_double_up_to_a_limit_and_start_again_after_steady_audio():
    waits, stop = [], threading.Event()
    stop.wait = lambda seconds: waits.append(seconds) or len(waits) == 10

    def blocks():
        if len(waits) == 8:
            yield np.zeros(20 * RATE, np.float32)
        raise UnreachableError("gone")

    breaks = [each for each in reopened(lambda: Source("a", RATE, blocks()), stop) if isinstance(each, Break)]
    assert waits == [0.5, 1, 2, 4, 8, 16, 30, 30, 0.5, 1] and len(breaks) == 10


def test_reading_stays_a_bounded_way_ahead():
    read = []
    items = read_ahead((read.append(number) or Break("") for number in range(10**6)), threading.Event())
    next(items)
    until(lambda: len(read) > 3000)
    time.sleep(0.1)
    items.close()
    assert len(read) < 3010
