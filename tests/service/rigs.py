"""The command as a process, and what it talks to: stream servers and a Mosquitto, all on loopback."""

import base64
import getpass
import json
import os
import shutil
import signal
import socket
import socketserver
import struct
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler

import numpy as np
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

USER, PASSWORD, PASSWORD_IN_URL = "me", "s3cret/p@ss", "s3cret%2Fp%40ss"
LOGIN = "Basic " + base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()
PROGRAMS = os.pathsep.join([os.environ["PATH"], "/usr/sbin", "/usr/local/sbin"])


def until(condition, patience_s=60):
    deadline = time.monotonic() + patience_s
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def pcm(sound):
    return np.rint(sound.samples * 32767).astype("<i2").tobytes()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as holder:
        return holder.getsockname()[1]


def is_open(port, server):
    assert server.poll() is None, f"{server.args[0]} did not start"
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True


def _heed_ctrl_c():
    """A shell starts a background job with SIGINT ignored, and its children inherit that."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


class Command:
    """`out` and `err` grow a line at a time."""

    def __init__(self, *arguments, stdin=subprocess.PIPE, **environment):
        line = [sys.executable, "-m", "fewsound", *map(str, arguments)]
        self.process = subprocess.Popen(
            line,
            0,
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=os.environ | environment,
            preexec_fn=_heed_ctrl_c,
        )
        self.out, self.err = [], []
        pairs = (self.process.stdout, self.out), (self.process.stderr, self.err)
        self._readers = [threading.Thread(target=self._read, args=pair) for pair in pairs]
        for reader in self._readers:
            reader.start()

    def __enter__(self):
        return self

    def __exit__(self, error, *_):
        self.process.kill()
        self.wait()
        self.process.__exit__(None, None, None)
        if error:
            print(*self.out[-20:], *self.err[-20:], sep="\n")

    @property
    def records(self):
        return [json.loads(line) for line in self.out]

    def said(self, text):
        return sum(text in line for line in self.err)

    def wait(self):
        status = self.process.wait(60)
        for reader in self._readers:
            reader.join()
        return status

    @staticmethod
    def _read(file, lines):
        for line in file:
            lines.append(line.decode().rstrip("\n"))


@contextmanager
def serving(handler, tls=None):
    """Yields the port."""
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), handler) as server:
        server.daemon_threads, server.handle_error = True, lambda *_: None
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


def http(answer):
    """`answer(request)` gives a status, headers and the body's chunks."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, headers, chunks = answer(self)
            self.send_response_only(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            for chunk in chunks:
                self.wfile.write(chunk)

    return Handler


def rtsp(sessions, rate, channels=1, packet_bytes=640):
    """A camera that asks for a login. Each viewer gets the chunks of 16-bit samples of the next session."""
    sdp = (
        "v=0\r\no=- 0 0 IN IP4 127.0.0.1\r\ns=camera\r\nt=0 0\r\n"
        f"m=audio 0 RTP/AVP 96\r\na=rtpmap:96 L16/{rate}/{channels}\r\na=control:sound\r\n"
    )
    answers = {
        "DESCRIBE": f"Content-Type: application/sdp\r\nContent-Length: {len(sdp)}\r\n\r\n{sdp}",
        "SETUP": "Session: 1\r\nTransport: RTP/AVP/TCP;unicast;interleaved=0-1\r\n\r\n",
    }

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            while lines := list(iter(lambda: self.rfile.readline().decode().strip(), "")):
                method, headers = lines[0].split()[0], dict(line.split(": ", 1) for line in lines[1:])
                status, rest = "200 OK", answers.get(method, "\r\n")
                if headers.get("Authorization") != LOGIN:
                    status, rest = "401 Unauthorized", 'WWW-Authenticate: Basic realm="camera"\r\n\r\n'
                self.wfile.write(f"RTSP/1.0 {status}\r\nCSeq: {headers['CSeq']}\r\n{rest}".encode())
                if method == "PLAY":
                    return self.play()

        def play(self):
            number = clock = 0
            for chunk in next(sessions):
                if isinstance(chunk, int):  # so many samples never reach the viewer
                    clock += chunk
                    continue
                for at in range(0, len(chunk), packet_bytes):
                    samples = np.frombuffer(chunk[at : at + packet_bytes], "<i2").astype(">i2")
                    packet = (
                        struct.pack(">BBHII", 0x80, 96, number % 2**16, clock % 2**32, 1) + samples.tobytes()
                    )
                    self.wfile.write(struct.pack(">cBH", b"$", 0, len(packet)) + packet)
                    number, clock = number + 1, clock + len(samples) // channels
            self.request.shutdown(socket.SHUT_WR)
            self.rfile.read()

    return Handler


class Mosquitto:
    """A real broker that asks for `USER` and `PASSWORD`. `settings` are lines of its configuration."""

    program = shutil.which("mosquitto", path=PROGRAMS)

    def __init__(self, folder, *settings):
        self.port, self._file, passwords = free_port(), folder / "mosquitto.conf", folder / "passwords"
        subprocess.run(["mosquitto_passwd", "-c", "-b", passwords, USER, PASSWORD], check=True)
        lines = [f"user {getpass.getuser()}", f"password_file {passwords}", f"listener {self.port} 127.0.0.1"]
        self._file.write_text("\n".join([*lines, *settings, ""]))

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        self._process = subprocess.Popen([self.program, "-c", self._file], stderr=subprocess.DEVNULL)
        until(lambda: is_open(self.port, self._process))

    def stop(self):
        self._process.terminate()
        self._process.wait()

    @contextmanager
    def subscriber(self, topic="#"):
        """Yields a growing list of (topic, text). A broker with persistence keeps what this one misses."""
        messages, subscribed = [], threading.Event()
        client = Client(CallbackAPIVersion.VERSION2, os.urandom(8).hex(), clean_session=False)
        client.username_pw_set(USER, PASSWORD)
        client.reconnect_delay_set(0.1, 0.1)
        client.on_connect = lambda *_: subscribed.is_set() or client.subscribe(topic, 1)
        client.on_subscribe = lambda *_: subscribed.set()
        client.on_message = lambda _, __, message: messages.append((message.topic, message.payload.decode()))
        client.connect("127.0.0.1", self.port)
        client.loop_start()
        try:
            assert subscribed.wait(30)
            yield messages
        finally:
            client.disconnect()
            client.loop_stop()
