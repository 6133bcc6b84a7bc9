"""Generated household sounds, to try fewsound without recording anything."""

from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np

from fewsound.arrays import Floats
from fewsound.audio import Sound, to_wav
from fewsound.encoders.generated import noise

RATE_HZ = 16000
HALLWAY = (("doorbell", 2), ("knock", 6), ("bird", 11), ("alarm", 15))
"""What is in the long recording, and the second at which each begins."""
_HALLWAY_S, _ROOM_LEVEL = 20, 0.005
_TIME = np.arange(RATE_HZ) / RATE_HZ


def _tone(hz: Floats | float) -> Floats:
    return np.asarray(np.sin(2 * np.pi * np.cumsum(np.broadcast_to(hz, _TIME.shape)) / RATE_HZ))


def _struck(at_s: float, decay_per_s: float) -> Floats:
    return np.asarray((at_s <= _TIME) * np.exp(-decay_per_s * np.abs(_TIME - at_s)))


def _doorbell(pitch: float, pace: float) -> Floats:
    notes = ((660 * pitch, 0.05), (523 * pitch, 0.45 * pace))
    return np.asarray(sum((_tone(hz) + 0.3 * _tone(2.76 * hz)) * _struck(at_s, 5) for hz, at_s in notes))


def _knock(pitch: float, pace: float) -> Floats:
    wood = _tone(170 * pitch) + 0.6 * _tone(410 * pitch) + 0.3 * _tone(930 * pitch)
    return np.asarray(wood * sum(_struck(0.1 + 0.22 * pace * knock, 45) for knock in range(3)))


def _alarm(pitch: float, pace: float) -> Floats:
    return np.asarray(_tone(3100 * pitch) * (_TIME / pace % 0.25 < 0.13))


def _bird(pitch: float, pace: float) -> Floats:
    phase = np.minimum(_TIME / pace % 0.16 / 0.09, 1)
    return np.asarray(_tone(pitch * (5200 - 2600 * phase)) * np.sin(np.pi * phase) ** 2)


SOUNDS: Mapping[str, Callable[[float, float], Floats]] = {
    "alarm": _alarm,
    "bird": _bird,
    "doorbell": _doorbell,
    "knock": _knock,
}


def generate(name: str, seed: int) -> Sound:
    """One second of a sound in `SOUNDS`, with its own pitch, pace and hiss; or of `hiss` alone."""
    random = np.random.default_rng([seed, *name.encode()])
    samples = noise(random, RATE_HZ, 1) * (0.05 if name == "hiss" else 0.002)
    if name != "hiss":
        clean = SOUNDS[name](random.uniform(0.93, 1.07), random.uniform(0.85, 1.15))
        samples = samples + random.uniform(0.3, 0.7) * clean / np.abs(clean).max()
    return _as_16_bit(samples, f"{name}-{seed}.wav")


def hallway() -> Sound:
    samples = _ROOM_LEVEL * noise(np.random.default_rng(0), _HALLWAY_S * RATE_HZ, 1)
    for name, at_s in HALLWAY:
        samples[at_s * RATE_HZ : (at_s + 1) * RATE_HZ] += 0.5 * generate(name, 7).samples
    return _as_16_bit(samples, "hallway.wav")


def write_demo(folder: Path) -> None:
    """Write `clips/<class>/` with five examples each, `new/` with one more and some hiss, and the hallway."""
    sounds = [(folder / "clips" / name, generate(name, seed)) for name in SOUNDS for seed in range(1, 6)]
    sounds += [(folder / "new", generate(name, 6)) for name in (*SOUNDS, "hiss")]
    for place, sound in [*sounds, (folder, hallway())]:
        place.mkdir(parents=True, exist_ok=True)
        (place / sound.name).write_bytes(to_wav(sound))


def _as_16_bit(samples: Floats, name: str) -> Sound:
    return Sound((np.rint(samples * 32768) / 32768).astype(np.float32), RATE_HZ, name)
