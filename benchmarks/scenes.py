"""Long recordings mixed from real clips and real noise, with the time of every sound."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cache
from operator import add
from unittest.mock import patch

import numpy as np
from common import DATA

from fewsound import Event
from fewsound.audio import Sound, read
from fewsound.data import read_labelled
from fewsound.detection import phrases, textures
from fewsound.detection.occurrences import bursts_in, joined

RATE = 16000
NOISES = ("rain", "wind", "washing_machine", "train")
NOISE_RMS = 0.01
SHOTS = 5


@dataclass(frozen=True)
class Scene:
    """`placed` has an event for every sound. Those of untaught sounds have the label None."""

    examples: dict[str, list[tuple[np.ndarray, int]]]
    sounds: np.ndarray
    noise: np.ndarray
    placed: list[Event]

    def mixed(self, snr_db=10):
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


def trimmed_sound(samples):
    """From the first to the last 20 ms within 30 dB of the loudest."""
    power = (samples[: len(samples) // 320 * 320].reshape(-1, 320) ** 2).mean(axis=1)
    loud = np.flatnonzero(power > power.max() / 1000)
    return samples[320 * loud[0] : 320 * (loud[-1] + 1)]


def trimmed_speech(samples):
    """The words alone. Some clips have thumps that are far louder, so what is under 100 Hz is taken out."""
    hz = np.fft.rfftfreq(len(samples), 1 / RATE)
    samples = np.fft.irfft(np.fft.rfft(samples) * np.clip(hz / 50 - 1, 0, 1), len(samples)).astype(np.float32)
    return joined(bursts_in(Sound(samples, RATE), 200), 0.5).sound.samples


@cache
def backdrop(name, split):
    """A set's clips end to end at one level. Settings are chosen on other clips than the `test` ones."""
    if name == "esc50":
        clips = [clip for label in NOISES for clip in classes(name)[label]]
        clips = [clip for clip in clips if clip.clip.name.startswith("1-") != (split == "test")]
    else:
        clips = [
            clip
            for own in classes(name).values()
            for clip in own
            if (clip.split == "test") == (split == "test")
        ]
    order = np.random.default_rng(0).permutation(len(clips))
    return np.concatenate([levelled(read(clips[at].clip).at_rate(RATE).samples) for at in order])


def stretch(samples, length, random):
    return np.take(samples, random.integers(len(samples)) + np.arange(length), mode="wrap")


def split_clips(name, label, random):
    """Five examples, and the clips that share no known speaker or source recording with them."""
    shuffled = [classes(name)[label][at] for at in random.permutation(len(classes(name)[label]))]
    heard = {clip.group for clip in shuffled[:SHOTS]} - {None}
    rest = [samples_of(clip.clip) for clip in shuffled[SHOTS:] if clip.group not in heard]
    return [(samples_of(clip.clip), RATE) for clip in shuffled[:SHOTS]], rest


def lay_out(examples, sounds, noise, random, gaps_s):
    """Put (label, samples) pairs in order, `gaps_s` apart, over a stretch of `noise`."""
    parts, placed, length = [], [], 0
    for label, samples in sounds:
        parts += [np.zeros(int(random.uniform(*gaps_s) * RATE), np.float32), levelled(samples)]
        length += len(parts[-2]) + len(samples)
        placed.append(Event((length - len(samples)) / RATE, length / RATE, label))
    joined_parts = np.concatenate([*parts, np.zeros(3 * RATE, np.float32)])
    return Scene(examples, joined_parts, stretch(noise, len(joined_parts), random), placed)


def make_scene(name, split, seed, each=8):
    """`each` clips of five taught classes, among as many of the set's other classes.

    Words are whole clips, 1 to 2.5 s apart in ESC-50's noises. Sounds are trimmed, and
    2.5 to 4 s apart in `household`.
    """
    random, is_words = np.random.default_rng(seed), name.endswith("commands")
    targets = random.permutation(labels_of(name, "test" if name == "office" else split))[:5].tolist()
    pool = [
        label
        for part in {"train", "validation", split, "test" if name == "office" else split}
        for label in labels_of(name, part)
    ]
    others = random.permutation(sorted(set(pool) - set(targets))).tolist()
    examples, sounds = {}, []
    for label in targets:
        examples[label], rest = split_clips(name, label, random)
        sounds += [(label, samples) for samples in rest[:each]]
    for at in range(len(sounds)):
        clips = classes(name)[others[at % len(others)]]
        sounds.append((None, samples_of(clips[random.integers(len(clips))].clip)))
    sounds = [sounds[at] for at in random.permutation(len(sounds))]
    if not is_words:
        sounds = [(label, trimmed_sound(samples)) for label, samples in sounds]
    noise = backdrop("esc50" if is_words else "household", split)
    return lay_out(examples, sounds, noise, random, (1, 2.5) if is_words else (2.5, 4))


def paired(events, placed, min_iou=0):
    """Each event, the surest first, with the sound that it found or None. A sound is found only once."""
    pairs, left = [], [sound for sound in placed if sound.label]
    for event in sorted(events, key=lambda event: -event.confidence):
        found = max(left, key=lambda sound: _iou(event, sound), default=None)
        if found and _iou(event, found) > min_iou:
            left.remove(found)
            pairs.append((event, found))
        else:
            pairs.append((event, None))
    return pairs


def _iou(event, sound):
    shared = min(event.end, sound.end) - max(event.start, sound.start)
    return (event.label == sound.label) * shared / (max(event.end, sound.end) - min(event.start, sound.start))


@dataclass(frozen=True)
class Tally:
    """The confidence of each event from 0.1 up, whether it was right, and how many sounds there were."""

    confidences: tuple[float, ...] = ()
    right: tuple[bool, ...] = ()
    wanted: int = 0
    gated: int = 0

    @classmethod
    def of(cls, events, placed, min_iou=0):
        pairs = paired(events, placed, min_iou)
        right = tuple(sound is not None for _, sound in pairs)
        return cls(
            tuple(event.confidence for event, _ in pairs), right, sum(bool(sound.label) for sound in placed)
        )

    def __add__(self, other):
        return Tally(*map(add, vars(self).values(), vars(other).values()))

    def counts(self, least=0.5):
        """Hits and false alarms."""
        right = np.array(self.right, bool)[np.array(self.confidences) >= least]
        return int(right.sum()), int((~right).sum())

    def f1(self, least=0.5):
        hits, false_alarms = self.counts(least)
        return 2 * hits / (hits + false_alarms + self.wanted)

    @property
    def hindsight_f1(self):
        return max(map(self.f1, set(self.confidences)), default=0.0)

    def calibration_error(self, least=0.5):
        """The gap between confidence and the share that is right, over bins 0.1 wide."""
        confidences, right = np.array(self.confidences), np.array(self.right)
        kept = confidences >= least
        bins = np.minimum(confidences[kept] * 10, 9).astype(int)
        return float(np.abs(np.bincount(bins, (confidences - right)[kept])).sum() / max(kept.sum(), 1))


def tally_of(classifier, samples, placed):
    """A missed sound is `gated` if it is found when Whisper hears every step and every second near it."""
    placed = [sound for sound in placed if sound.label in classifier.labels]
    events = list(classifier.detect((samples, RATE), min_confidence=0))
    found, count = [sound for _, sound in paired([e for e in events if e.confidence >= 0.5], placed)], 0
    with (
        patch.multiple(phrases, _GATE_THRESHOLDS=((0, 1), (0, 0)), _GATE_TALK_COST=0),
        patch.object(textures, "_NEAR", -np.inf),
    ):
        for sound in placed:
            if sound not in found:
                start = max(int(sound.start - 2) // 4 * 4, 0)  # so that steps and seconds fall as they did
                near = samples[start * RATE : round((sound.end + 1.5) * RATE)]
                moved = replace(sound, start=sound.start - start, end=sound.end - start)
                count += any(hit for _, hit in paired(classifier.detect((near, RATE)), [moved]))
    return replace(Tally.of(events, placed), gated=count)


def streamed(classifier, samples):
    """In 20 ms blocks: each event with the time at which it was first active or returned."""
    stream, known, came = classifier.stream(RATE), {}, {}
    for block in np.split(samples, range(RATE // 50, len(samples), RATE // 50)):
        for event in stream.feed(block):
            came[event] = known.pop(event.label, stream.seconds)
        for event in stream.active:
            known.setdefault(event.label, stream.seconds)
    return came | {event: known.get(event.label, len(samples) / RATE) for event in stream.flush()}
