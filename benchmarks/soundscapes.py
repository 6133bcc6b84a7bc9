"""Long recordings mixed from real clips and real noise, with the time of every sound."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache

import numpy as np
from common import DATA

from fewsound.audio import read
from fewsound.data import read_labelled

RATE = 16000
NOISES = ("rain", "wind", "washing_machine", "train")
NOISE_RMS = 0.01
SHOTS = 5
LONGEST_HIT_S, SLACK_S = 4.0, 0.2


@dataclass(frozen=True)
class Placed:
    """`middle` is the energy midpoint, and by `end` 99% has passed. Distractors have no label."""

    label: str | None
    middle: float
    end: float


@dataclass(frozen=True)
class Scene:
    examples: dict[str, list[tuple[np.ndarray, int]]]
    sounds: np.ndarray
    noise: np.ndarray
    placed: list[Placed]

    def mixed(self, snr_db):
        return self.noise + self.sounds * np.float32(10 ** (snr_db / 20))


@cache
def classes(name):
    found = defaultdict(list)
    for clip in read_labelled(DATA / name):
        found[clip.label].append(clip)
    return dict(found)


def labels_of(name, split):
    return sorted(label for label, clips in classes(name).items() if clips[0].split == split)


@cache
def samples_of(path):
    return read(path).at_rate(RATE).samples


def levelled(samples):
    return samples * np.float32(NOISE_RMS / np.sqrt(np.mean(samples**2)))


def noise_clips(split):
    """Settings are chosen with the first fold's noise, and reported with the other four's."""
    clips = [clip.clip for label in NOISES for clip in classes("esc50")[label]]
    return [path for path in clips if path.name.startswith("1-") != (split == "test")]


def changing_noise(samples, split, random):
    """Another 5 s clip every 5 s, all at one RMS. No clip comes again until all have been heard."""
    paths = noise_clips(split)
    order = np.concatenate(
        [random.permutation(len(paths)) for _ in range(samples // (4 * RATE * len(paths)) + 1)]
    )
    return np.concatenate([levelled(samples_of(paths[at])) for at in order[: samples // (4 * RATE) + 1]])[
        :samples
    ]


def loudest(samples, seconds):
    length = int(seconds * RATE)
    if len(samples) <= length:
        return samples
    energy = np.cumsum(samples.astype(np.float64) ** 2)
    start = int(np.argmax(energy[length:] - energy[:-length]))
    return samples[start : start + length]


def make_scene(name, targets, distractors, split, seed, each=8, longest_s=5.0):
    """`each` sounds of every target and as many distractors in all, 1 to 2.5 s apart.

    No sound shares a speaker or source recording with its class's examples. Examples are whole clips;
    a placed sound is its clip's loudest `longest_s`.
    """
    random, clips = np.random.default_rng(seed), classes(name)
    examples, sounds = {}, []
    for label in targets:
        shuffled = [clips[label][at] for at in random.permutation(len(clips[label]))]
        examples[label] = [(samples_of(clip.clip), RATE) for clip in shuffled[:SHOTS]]
        heard = {clip.group for clip in shuffled[:SHOTS]} - {None}
        sounds += [(label, clip) for clip in shuffled[SHOTS:] if clip.group not in heard][:each]
    for at in range(len(sounds)):
        others = clips[distractors[at % len(distractors)]]
        sounds.append((None, others[random.integers(len(others))]))
    parts, placed, length = [np.zeros(2 * RATE, np.float32)], [], 2 * RATE
    for at in random.permutation(len(sounds)):
        label, clip = sounds[at]
        samples = levelled(loudest(samples_of(clip.clip), longest_s))
        energy = np.cumsum(samples.astype(np.float64) ** 2)
        middle, end = (length + np.searchsorted(energy, energy[-1] * np.array([0.5, 0.99]))) / RATE
        placed.append(Placed(label, float(middle), float(end)))
        parts += [samples, np.zeros(int(random.uniform(1, 2.5) * RATE), np.float32)]
        length += len(samples) + len(parts[-1])
    return Scene(examples, np.concatenate(parts), changing_noise(length, split, random), placed)


def hits(events, placed):
    """Pairs of an event and the sound that it found. A second event on a sound is a false alarm."""
    pairs, left = [], [sound for sound in placed if sound.label]
    for event in events:
        for sound in left:
            covers = event.start - SLACK_S <= sound.middle <= event.end + SLACK_S
            if covers and sound.label == event.label and event.end - event.start < LONGEST_HIT_S:
                pairs.append((event, sound))
                left.remove(sound)
                break
    return pairs
