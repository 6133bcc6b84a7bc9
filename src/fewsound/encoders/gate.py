"""The gate: a tiny network whose frames resemble Whisper's, for far less work."""

from functools import cache

import numpy as np

from fewsound.arrays import Floats
from fewsound.encoders.runtime import Session, open_session
from fewsound.encoders.spectrogram import Scale, Spectrogram
from fewsound.encoders.whisper.presets import REFERENCE_FOLDER

GATE_FILE = "gate.onnx"
SCALE = Scale(hop_s=0.01, window_s=0.025, top_hz=7600, knee_hz=700, bands=48)
FRAME_S = 0.04
LOOKAHEAD_FRAMES = 3
DIMENSIONS = 128
_HOPS = round(FRAME_S / SCALE.hop_s)
_CONTEXT_FRAMES = 35  # all that a frame depends on


class Gate:
    """Takes successive blocks, and gives unit frames [frames, DIMENSIONS], each `LOOKAHEAD_FRAMES` late."""

    def __init__(self, rate: int) -> None:
        self._spectrogram = Spectrogram(SCALE, rate)
        self._power: Floats = np.empty((0, SCALE.bands), np.float32)
        self._given = LOOKAHEAD_FRAMES

    def feed(self, samples: Floats, is_last: bool = False) -> Floats:
        power = np.concatenate([self._power, self._spectrogram.feed(samples, is_last)])
        if is_last and len(power):
            power = np.concatenate(
                [power, np.tile(power[-_HOPS:].min(axis=0), (_HOPS * LOOKAHEAD_FRAMES, 1))]
            )
        self._power, count = power, len(power) // _HOPS
        if count <= self._given:
            return np.empty((0, DIMENSIONS), np.float32)
        inputs = {"power": power[: count * _HOPS].reshape(1, count, -1)}
        frames: Floats = _session().run(None, inputs)[0][0, self._given :]
        self._given = min(count, _CONTEXT_FRAMES)
        self._power = power[(count - self._given) * _HOPS :]
        return frames


@cache
def _session() -> Session:
    return open_session(str(REFERENCE_FOLDER / GATE_FILE))
