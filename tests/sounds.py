"""Generated audio, and files of it, for tests."""

import av
import numpy as np

from fewsound.audio import to_wav
from fewsound.demo import SOUNDS, generate


def tone(hz=440.0, seconds=1.0, rate=16000):
    return (0.5 * np.sin(2 * np.pi * hz * np.arange(round(seconds * rate)) / rate)).astype(np.float32)


def examples(count=3, names=tuple(SOUNDS)):
    return {name: [generate(name, seed) for seed in range(count)] for name in names}


def write_wav(path, sound):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(to_wav(sound))
    return path


def write_classes(folder, count=3, names=tuple(SOUNDS)):
    for name, sounds in examples(count, names).items():
        for sound in sounds:
            write_wav(folder / name / sound.name, sound)
    return folder


def encode(path, channels, rate, codec, container=None, **options):
    """Write [channels, samples] with one of FFmpeg's encoders."""
    channels = np.atleast_2d(channels).astype(np.float32)
    layout = {1: "mono", 2: "stereo", 6: "5.1", 8: "7.1", 16: "hexadecagonal"}[len(channels)]
    with av.open(str(path), "w", format=container, options=options) as output:
        stream = output.add_stream(codec, rate=rate, layout=layout)
        frame = av.AudioFrame.from_ndarray(channels.T.reshape(1, -1).copy(), format="flt", layout=layout)
        frame.sample_rate, frame.pts = rate, 0
        output.mux(stream.encode(frame))
        output.mux(stream.encode(None))
    return path
