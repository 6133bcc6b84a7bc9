"""Fit what ships for detection: each preset's view of unrelated sound, and the gate."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fewsound.arrays import Floats, unit
from fewsound.audio import read
from fewsound.encoders import gate
from fewsound.encoders.generated import noise
from fewsound.encoders.unrelated import file_name, sound_statistics, write_unrelated
from fewsound.encoders.whisper.encoder import WhisperEncoder
from fewsound.encoders.whisper.presets import PRESETS
from fewsound.encoders.whisper.recipe import RATE_HZ
from fewsound.parallel import map_ordered
from fewsound.training.reference.distortions import add_noise, change_speed
from fewsound.training.reference.gate import train_gate, write_gate
from fewsound.training.reference.material import free_clips

_FRAME_SAMPLES = round(gate.FRAME_S * RATE_HZ)
_PHRASE_SAMPLES, _TRAINING_SAMPLES = 32 * _FRAME_SAMPLES, 64 * _FRAME_SAMPLES
_FRAME_DIMENSIONS, _VECTOR_DIRECTIONS = 256, 128


@dataclass(frozen=True)
class _Material:
    """Each is its clips end to end, at one level."""

    talk: Floats
    words: Floats
    sounds: Floats


def build_detection_references(
    talk: Sequence[Path], words: Sequence[Path], sounds: Sequence[Path], folder: Path, size: int = 4000
) -> None:
    """`size` is the number of excerpts behind each statistic; the gate's work grows with it."""
    material = _Material(*map(_joined, (talk, words, sounds)))
    encoders = {name: preset.load() for name, preset in PRESETS.items()}
    arrays = {
        name: _frame_statistics(encoder, material, size) | _vector_statistics(encoder, material, size)
        for name, encoder in encoders.items()
    }
    for name, encoder in encoders.items():
        arrays[name] |= _talk_statistics(encoder, arrays[name], material.talk, size)
    teacher = arrays["default"]

    def lesson(seed: int) -> tuple[Floats, Floats, bool]:
        random = np.random.default_rng(seed)
        source = (material.talk, material.words, material.sounds)[random.choice(3, p=[0.75, 0.18, 0.07])]
        excerpt = change_speed(
            _excerpt(source, 2 * _TRAINING_SAMPLES, random), np.exp(random.uniform(-0.2, 0.2))
        )
        excerpt = excerpt[:_TRAINING_SAMPLES].copy()
        if source is material.talk and random.random() < 0.4:  # a phrase on its own
            before, after = random.integers(1, _TRAINING_SAMPLES // 3, 2)
            excerpt[:before] = excerpt[-after:] = 0
        excerpt += 0.01 * noise(random, len(excerpt), 1)
        frames = (encoders["default"].frames(excerpt) - teacher["centre"]) @ teacher["projection"]
        wanted = unit(frames[:, : gate.DIMENSIONS]).astype(np.float16)
        return gate.SCALE.power(excerpt, RATE_HZ), wanted, source is not material.sounds

    powers, targets, is_speech = zip(*map_ordered(lesson, range(4 * size)), strict=True)
    network = train_gate(np.stack(powers), np.stack(targets), is_speech, 4 * size)
    write_gate(network, folder / gate.GATE_FILE)
    for name, own in arrays.items():
        write_unrelated(folder / file_name(name), own)


def _joined(folders: Sequence[Path]) -> Floats:
    clips = [read(each.clip).at_rate(RATE_HZ).samples for at in folders for each in free_clips(at, "train")]
    order = np.random.default_rng(0).permutation(len(clips))
    return np.concatenate([clips[at] / max(clips[at].std(), 1e-6) for at in order])


def _excerpt(samples: Floats, length: int, random: np.random.Generator) -> Floats:
    return samples[(start := random.integers(len(samples) - length)) : start + length]


def _frame_statistics(encoder: WhisperEncoder, material: _Material, size: int) -> dict[str, Floats]:
    """The strongest directions of talk, clean or over other sound, half whitened."""

    def states(seed: int) -> Floats:
        random = np.random.default_rng(seed)
        talk = _excerpt(material.talk, _PHRASE_SAMPLES, random)
        if seed % 2:
            other = _excerpt(material.talk if seed % 4 == 1 else material.sounds, len(talk), random)
            talk = add_noise(talk, other, random.uniform(5, 20))
        return encoder.frames(talk)

    frames = np.concatenate(list(map_ordered(states, range(size // 2))))
    centre, spread = frames.mean(axis=0), frames.std(axis=0)
    variances, directions = _principal((frames - centre) / spread, _FRAME_DIMENSIONS)
    projection = directions / variances[:_FRAME_DIMENSIONS] ** 0.25 / spread[:, None]
    return {"centre": centre, "projection": projection}


def _talk_statistics(
    encoder: WhisperEncoder, fitted: Mapping[str, Floats], talk: Floats, size: int
) -> dict[str, Floats]:
    """Ridge regression from a phrase's frames on its own to its frames 8 dB over other talk."""
    before, after = 14, 4

    def pair(seed: int) -> Floats:
        random = np.random.default_rng(seed)
        said = _excerpt(talk, 20 * _FRAME_SAMPLES, random)
        said = np.pad(said / said.std(), (before * _FRAME_SAMPLES, after * _FRAME_SAMPLES))
        hiss = noise(random, len(said), 1)
        others = (0.01 * hiss, 0.3 * hiss, 0.4 * _excerpt(talk, len(said), random))
        states = np.stack([encoder.frames(said + other)[before:-after] for other in others])
        return unit((states - fitted["centre"]) @ fitted["projection"])

    clean, noisy, under_talk = np.concatenate(list(map_ordered(pair, range(size // 2))), axis=1)
    alone = np.c_[(clean + noisy) / 2, np.ones(len(clean))]
    scatter = alone.T @ alone + 1e-3 * len(alone) * np.eye(alone.shape[1])
    return {"under_talk": np.linalg.solve(scatter, alone.T @ under_talk)}


def _vector_statistics(encoder: WhisperEncoder, material: _Material, size: int) -> dict[str, Floats]:
    def vector(seed: int) -> Floats:
        random = np.random.default_rng(seed)
        second = _excerpt(material.sounds if seed % 10 else material.talk, RATE_HZ, random)
        return encoder.vector(
            second + random.uniform(0.03, 0.5) * noise(random, RATE_HZ, random.uniform(0.5, 2))
        )

    return sound_statistics(encoder, np.stack(list(map_ordered(vector, range(size)))), _VECTOR_DIRECTIONS)


def _principal(centred: Floats, count: int) -> tuple[Floats, Floats]:
    """Every variance, the greatest first, and the first `count` directions as columns."""
    variances, directions = np.linalg.eigh(centred.T @ centred / len(centred))
    return np.maximum(variances[::-1], 1e-9), directions[:, ::-1][:, :count]
