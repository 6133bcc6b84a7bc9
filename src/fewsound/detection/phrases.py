"""Words and phrases: the gate's frames say where one may be, and Whisper's frames of that stretch decide."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import chain, compress, cycle, islice
from typing import NamedTuple, Self

import numpy as np
import soxr

from fewsound.arrays import Floats, Ints, unit
from fewsound.audio import Sound
from fewsound.detection.alignment import LONGEST_STEP, Aligner, align
from fewsound.detection.matches import Hearing, Match, Recent, Scanner, Template
from fewsound.detection.occurrences import Occurrence, band_of
from fewsound.encoders.embedding import embedder_for
from fewsound.encoders.gate import DIMENSIONS, FRAME_S, Gate
from fewsound.encoders.generated import noise
from fewsound.encoders.protocol import Encoder, view_of
from fewsound.encoders.unrelated import unrelated
from fewsound.encoders.whisper.encoder import WhisperEncoder
from fewsound.encoders.whisper.recipe import RATE_HZ
from fewsound.parallel import map_ordered

_FRAME_SAMPLES = round(FRAME_S * RATE_HZ)
_BEFORE_FRAMES, _AFTER_FRAMES = 14, 4  # what Whisper hears around a phrase
_STEP_FRAMES, _SINCE_PEAK_FRAMES = 4, 6  # a step is a stream's tick, so none waits for the next
_NOISES = ((1, 0.3), (0, 0.3), (0.5, 0.4))  # slope, and level against the example's
_ALIKE, _LIKE_NOISE, _MAX_VARIANTS = 0.35, 0.3, 3
_FIRM_EDGE = 0.9  # of the usual agreement between copies; breath and silence have less
_SHORT_FRAMES = 12  # a shorter word needs even its faint edges
# These weights come from a logistic regression on the matches of validation words and phrases.
_WEAKEST_HALF_SHARE = 0.7  # a phrase that shares only a word fits one half and not the other
_WHOLE_WEIGHT, _BEST_WHOLE = 0.12, 0.8  # of the cosine between the encoder's vectors of the words as a whole
# A half that fits better than this is in the teacher's voice, in which a wrong word fits fairly well too.
_SAME_VOICE, _SAME_VOICE_COST = 0.6, 0.5
_CLEAR_COST = 0.05  # other talk masks some of a phrase, so in the clear it must fit better
# For a template of so many frames, what unrelated talk reaches about once in ten hours.
_THRESHOLDS = (4, 8, 11, 16, 22, 32), (0.58, 0.493, 0.453, 0.405, 0.355, 0.296)
# The gate's threshold for the least score that is wanted. A short word is common in talk, yet must pass.
_GATE_THRESHOLDS = (0.15, 0.33, 0.5), (0.205, 0.287, 0.32)
_GATE_TALK_COST = 0.04  # talk gives most of the candidates, and this halves them


@dataclass(frozen=True, eq=False, kw_only=True)
class Phrase(Template):
    """One way of saying a class, as Whisper's frames in the clear and under talk, and as the gate's."""

    frames: Floats
    talk_frames: Floats
    gate_frames: Floats

    @classmethod
    def scanners(cls, templates: Sequence[Self], hearing: Hearing) -> list[Scanner]:
        return [PhraseScanner(templates, hearing)]

    @property
    def slope(self) -> float:
        return 29.0

    def fit(self, frames: Floats, first: int) -> tuple[float, slice]:
        """The score and place of the best fit in `frames`, where the gate heard a start at `first`."""
        clear = _clearness(frames[: max(first - 1, 0)])
        alignment = align(unit(clear * self.frames + (1 - clear) * self.talk_frames), frames)
        likeness, path = alignment.best()
        width = max(3, round(len(path) / 2))
        halves = np.convolve(alignment.along(path), np.ones(width) / width, "valid")
        score = likeness + _WEAKEST_HALF_SHARE * (halves.min() - likeness) - _CLEAR_COST * clear
        score -= _SAME_VOICE_COST * max(halves.max() - _SAME_VOICE, 0)
        return float(score), slice(int(path[0]), int(path[-1]) + 1)


def _clearness(before: Floats) -> float:
    """0 under other talk and 1 without: frames of talk differ from each other, and those of noise do not."""
    if len(before) < 6:
        return 1.0
    steadiness = (before @ before.T)[np.triu_indices(len(before), 4)].mean()
    return float(np.interp(steadiness, [0.05, 0.2], [0, 1]))


def _whisper_frames(encoder: Encoder, samples: Floats) -> Floats:
    assert isinstance(encoder, WhisperEncoder)
    states = encoder.frames(np.pad(samples, (0, max(_FRAME_SAMPLES - len(samples), 0))))
    return unit((states - unrelated(encoder.source, "centre")) @ unrelated(encoder.source, "projection"))


def _whole_vector(encoder: Encoder, samples: Floats, first: int, stop: int) -> Floats:
    heard = samples[max(first - 2, 0) * _FRAME_SAMPLES : (stop + 2) * _FRAME_SAMPLES]
    return unit(view_of(encoder, "words", embedder_for(encoder, cached=False)(Sound(heard, RATE_HZ))))


def learn_phrases(label: str, examples: Sequence[Occurrence], encoder: Encoder) -> list[Phrase]:
    """A template for each way that the examples say it, or none if they have no words in common."""
    clips = [_around(example) for example in examples]
    frames = list(map_ordered(lambda clip: _whisper_frames(encoder, clip[0]), clips))
    # Each example's trimmed part is sought in all the others, which mends any that were trimmed badly.
    fits = [
        [align(own[span], other).best() for other in frames]
        for own, (_, span) in zip(frames, clips, strict=True)
    ]
    scores = np.array([[score for score, _ in row] for row in fits])
    lengths = np.array([span.stop - span.start for _, span in clips])
    left = np.arange(len(clips))
    groups: list[list[tuple[Floats, Ints]]] = []
    while len(left) and len(groups) < _MAX_VARIANTS:
        unusual = np.abs(np.log(lengths[left] / np.median(lengths[left])))  # a fragment fits anything
        leader = left[(scores[np.ix_(left, left)].clip(0).mean(axis=1) - 0.3 * unusual).argmax()]
        is_alike = (scores[leader, left] > _ALIKE) | (left == leader)
        groups.append([(clips[at][0], fits[leader][at][1]) for at in left[is_alike]])
        left = left[~is_alike]
    if len(clips) > 2 and len(groups[0]) < len(clips) / 2:
        return []
    phrases = [_phrase(label, band_of(examples), group, encoder) for group in groups]
    # A hiss, such as a sneeze, can pass for a word. Its frames are then those of any noise.
    noises = [noise(np.random.default_rng(0), 2 * RATE_HZ, slope) for slope, _ in _NOISES]
    heard = np.concatenate([_whisper_frames(encoder, each) for each in noises])
    is_distinct = [align(unit(phrase.frames), heard).scores.max() < _LIKE_NOISE for phrase in phrases]
    return list(compress(phrases, is_distinct)) if is_distinct[0] else []


def _around(example: Occurrence) -> tuple[Floats, slice]:
    """The example and up to a second on each side without rumble, and the frames that it takes up there."""
    rate, start = example.context.rate, max(example.start - 1, 0)
    near = Sound(example.context.samples[round(start * rate) : round((example.end + 1) * rate)], rate)
    samples = np.pad(near.at_rate(RATE_HZ).samples, 4 * _FRAME_SAMPLES)
    size = 1 << len(samples).bit_length()
    passed = np.clip(np.fft.rfftfreq(size, 1 / RATE_HZ) / 100 - 0.8, 0, 1)
    samples = np.fft.irfft(np.fft.rfft(samples, size) * passed)[: len(samples)].astype(np.float32)
    first = 4 + round((example.start - start) / FRAME_S)
    return samples, slice(first, first + max(int(example.seconds / FRAME_S), 4))


def _copies(said: Sequence[tuple[Floats, Ints]]) -> list[tuple[Floats, Ints]]:
    """Each example with its path: in each noise, between words, and last under talk."""
    spoken = [samples[path[0] * _FRAME_SAMPLES : (path[-1] + 1) * _FRAME_SAMPLES] for samples, path in said]
    spoken = [samples / max(float(samples.std()), 1e-9) for samples in spoken]
    random = np.random.default_rng(0)
    # Backwards and at other speeds, the examples sound like talk that says something else.
    speeds = np.exp(random.uniform(-0.4, 0.4, 20))
    talk = np.concatenate(
        [
            soxr.resample(samples[::-1].copy(), speed, 1)
            for samples, speed in zip(cycle(spoken), speeds, strict=False)
        ]
    )
    copies = []
    for samples, (_, path) in islice(cycle(zip(spoken, said, strict=True)), max(len(said), 3)):
        alone = np.pad(samples, (_BEFORE_FRAMES * _FRAME_SAMPLES, _AFTER_FRAMES * _FRAME_SAMPLES))
        between, under = (
            np.resize(np.roll(talk, at), len(alone)) for at in random.integers(len(talk), size=2)
        )
        noises = [level * noise(random, len(alone), slope) for slope, level in _NOISES]
        for other in (*noises, between * (alone == 0), 0.3 * under):
            copies.append((alone + other, _BEFORE_FRAMES + path - path[0]))
    return copies


def _phrase(
    label: str, band: tuple[float, float], said: Sequence[tuple[Floats, Ints]], encoder: Encoder
) -> Phrase:
    """The mean of the copies' frames along their paths."""
    copies = _copies(said)
    heard = np.array(list(map_ordered(lambda copy: _whisper_frames(encoder, copy[0])[copy[1]], copies)))
    means = heard.reshape(-1, len(_NOISES) + 2, *heard.shape[1:]).mean(axis=0)
    gate_mean = np.mean([Gate(RATE_HZ).feed(samples, True)[path] for samples, path in copies], axis=0)
    agreement = np.linalg.norm(means.mean(axis=0), axis=1)
    first, last = np.flatnonzero(agreement >= _FIRM_EDGE * np.quantile(agreement, 0.75))[[0, -1]]
    spare = max(_SHORT_FRAMES - (last + 1 - first), 0)
    kept = slice(max(first - (spare + 1) // 2, 0), last + 1 + spare // 2)
    frames, gate_frames = means[:-1, kept].mean(axis=0), unit(gate_mean[kept])
    wholes = map_ordered(
        lambda copy: _whole_vector(encoder, copy[0], copy[1][kept][0], copy[1][kept][-1] + 1),
        [*said, *copies[:: len(means)], *copies[1 :: len(means)]],
    )
    under_talk = unrelated(encoder.source, "under_talk")
    return Phrase(
        label=label,
        low_hz=band[0],
        high_hz=band[1],
        frames=frames,
        talk_frames=frames @ under_talk[:-1] + under_talk[-1],
        gate_frames=gate_frames,
        centroid=unit(np.mean(list(wholes), axis=0)),
        threshold=float(np.interp(len(frames), *_THRESHOLDS)),
    )


class _Candidate(NamedTuple):
    phrase: Phrase
    first: int
    last: int


class PhraseScanner:
    def __init__(self, phrases: Sequence[Phrase], hearing: Hearing) -> None:
        self._phrases, self._hearing, self._gate = phrases, hearing, Gate(hearing.rate)
        self._aligner = Aligner([phrase.gate_frames for phrase in phrases])
        least = np.array([phrase.least_score(hearing.least_odds) for phrase in phrases], np.float32)
        self._gate_thresholds = np.interp(least, *_GATE_THRESHOLDS)
        self._samples, self._frames, self._scores = Recent(), Recent(DIMENSIONS), Recent(len(phrases))
        self._reach = LONGEST_STEP * max(len(phrase.frames) for phrase in phrases) + _BEFORE_FRAMES
        self._taken = {phrase.label: 0.0 for phrase in phrases}
        self._scanned = 0

    @property
    def settled(self) -> Mapping[str, float]:
        earliest = (self._scanned - self._reach) * FRAME_S
        return {label: max(earliest, taken) for label, taken in self._taken.items()}

    def feed(self, samples: Floats, is_last: bool) -> list[Match]:
        self._samples.add(samples)
        self._frames.add(frames := self._gate.feed(samples, is_last))
        self._scores.add(self._aligner.feed(frames).scores)
        until = len(self._frames) if is_last else (len(self._frames) - 1) // _STEP_FRAMES * _STEP_FRAMES
        if until <= self._scanned:
            return []
        found = []
        if steps := self._candidates(until):
            for match in chain.from_iterable(self._hearing.each(self._verified, steps.values())):
                label = match.template.label
                is_new = self._taken[label] < match.start + 0.3 * (match.end - match.start)
                if is_new and match.odds > self._hearing.least_odds:
                    found.append(replace(match, start=max(match.start, self._taken[label])))
                    if match.odds >= 0:  # someone is waiting, so a sure match does not wait for a better one
                        self._taken[label] = match.end
        self._scanned = until
        self._scores.forget(until - _SINCE_PEAK_FRAMES)
        self._frames.forget(until - self._reach)
        self._samples.forget(int((until - self._reach) * FRAME_S * self._hearing.rate))
        return found

    def _candidates(self, until: int) -> dict[int, list[_Candidate]]:
        """For each step, the fits ending in it that the gate passes, and that beat those just around them."""
        steps = defaultdict(list)
        rows, numbers = (self._scores[self._scanned : until] > self._gate_thresholds).nonzero()
        for last, number in zip((self._scanned + rows).tolist(), numbers.tolist(), strict=True):
            phrase, since = self._phrases[number], min(last, _SINCE_PEAK_FRAMES)
            around = self._scores[last - since : last + 2][:, number]
            if around.argmax() == since:
                start = max(last + 1 - LONGEST_STEP * len(phrase.frames), 0)
                alignment = align(phrase.gate_frames, self._frames[start : last + 1])
                first = start + int(alignment.path(last - start)[0])
                clear = _clearness(self._frames[max(first - _BEFORE_FRAMES, 0) : first])
                if around[since] > self._gate_thresholds[number] + _GATE_TALK_COST * (1 - clear):
                    steps[last // _STEP_FRAMES].append(_Candidate(phrase, first, last))
        return steps

    def _verified(self, candidates: Sequence[_Candidate]) -> list[Match]:
        """Whisper hears them all at once, so it runs at most once a step, however many classes there are."""
        start, rate = max(min(each.first for each in candidates) - _BEFORE_FRAMES, 0), self._hearing.rate
        stop = (candidates[0].last // _STEP_FRAMES + 1) * _STEP_FRAMES - 1 + _AFTER_FRAMES
        samples = self._samples[round(start * FRAME_S * rate) : round(stop * FRAME_S * rate)]
        samples, encoder = Sound(samples, rate).at_rate(RATE_HZ).samples, self._hearing.encoder
        frames, whole_of = _whisper_frames(encoder, samples), cache(partial(_whole_vector, encoder, samples))
        found = []
        for phrase, first, _ in candidates:
            score, span = phrase.fit(frames, first - start)
            if score + _WHOLE_WEIGHT * _BEST_WHOLE > phrase.least_score(self._hearing.least_odds):
                likeness = float((whole := whole_of(span.start, span.stop)) @ phrase.centroid)
                times = (start + span.start) * FRAME_S, (start + span.stop) * FRAME_S
                found.append(phrase.match(*times, score + _WHOLE_WEIGHT * likeness, whole, likeness))
        return found
