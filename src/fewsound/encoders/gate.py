"""The gate: a tiny network whose frames resemble Whisper's, for far less work."""

from functools import cache

import numpy as np

from fewsound.arrays import Floats
from fewsound.encoders.runtime import Session, open_session
from fewsound.encoders.spectrogram import QUIETEST_POWER, Scale, Spectrogram
from fewsound.encoders.whisper.presets import REFERENCE_FOLDER

GATE_FILE = "gate.onnx"
SCALE = Scale(hop_s=0.01, window_s=0.025, top_hz=7600, knee_hz=700, bands=48)
FRAME_S = 0.04
LOOKAHEAD_FRAMES = 3
DIMENSIONS = 128
_HOPS = round(FRAME_S / SCALE.hop_s)


class Gate:
    """Takes successive blocks, and gives unit frames [frames, DIMENSIONS], each `LOOKAHEAD_FRAMES` late.

    The network hands back what it needs of the past, so each moment is worked out once.
    """

    def __init__(self, rate: int) -> None:
        self._session, self._spectrogram = _shipped(), Spectrogram(SCALE, rate)
        # One hop early, so that a frame's last window does not reach past its 40 ms.
        early = self._spectrogram.feed(np.zeros(round(SCALE.hop_s * rate), np.float32))
        self._power = np.pad(early, ((_HOPS, 0), (0, 0)), constant_values=QUIETEST_POWER)
        self._past = {each.name: np.zeros(each.shape, np.float32) for each in self._session.get_inputs()[1:]}
        self._unwanted = LOOKAHEAD_FRAMES

    def feed(self, samples: Floats, is_last: bool = False) -> Floats:
        power = np.concatenate([self._power, self._spectrogram.feed(samples, is_last)])
        if is_last:
            quiet = np.tile(power[-_HOPS:].min(axis=0), (_HOPS * LOOKAHEAD_FRAMES, 1))
            power = np.concatenate([power, quiet])
        count = len(power) // _HOPS - 1  # the first is an old frame, kept in case the audio ends there
        self._power = power[count * _HOPS :]
        if not count:
            return np.empty((0, DIMENSIONS), np.float32)
        inputs = {"power": power[_HOPS : (count + 1) * _HOPS].reshape(count, -1)}
        frames, *past = self._session.run(None, inputs | self._past)
        self._past = dict(zip(self._past, past, strict=True))
        unwanted, self._unwanted = self._unwanted, max(self._unwanted - count, 0)
        return np.asarray(frames[unwanted:])


@cache
def _shipped() -> Session:
    return open_session(str(REFERENCE_FOLDER / GATE_FILE))
