"""A person's verdicts on stretches of a recording.

A verdict is an ordinary example, with a note of where it was cut from. So it is saved with the classifier,
follows its clip when that is moved, deleted or restored, and is there when the recording is opened again.
A dismissal is a rejection with no clip, for an event that lies on another class's sound.
"""

import secrets
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any, Literal

import numpy as np

from fewsound.arrays import Floats
from fewsound.audio import Sound
from fewsound.audio.recording import Recording
from fewsound.classifier import Classifier
from fewsound.data.marked import excerpts_of
from fewsound.errors import DataError
from fewsound.studio import limits
from fewsound.studio.recording import Box
from fewsound.studio.snapshot import Snapshot

_ORIGINS, _DISMISSALS = "reviewed", "dismissed_events"
_SAME_SOUND = 0.5  # of the shorter stretch
_LEAST_OF_EVENT = 0.25  # so that a brief mark does not answer for a long event
_CLEAR_OF_EXAMPLE = 0.1  # of its length, since a box can cut off a tail

Status = Literal["found", "near_miss", "confirmed", "rejected", "dismissed"]

_QUIET_S = 0.6
_FRAME_S = 0.02
_QUIET_SHARE = 0.7  # of the stretch's own power


@dataclass(frozen=True, kw_only=True)
class Item(Box):
    """An event, or a verdict with its `id`. A verdict on an event says which class's event it `answers`."""

    class_id: str | None
    status: Status
    confidence: float = 1.0
    id: str | None = None
    answers: str | None = None


def dismissals(classifier: Classifier) -> dict[str, Any]:
    return dict(classifier.notes.get(_DISMISSALS, {}))


def keep_dismissals(classifier: Classifier, kept: dict[str, Any]) -> None:
    classifier.notes[_DISMISSALS] = kept


def unanswered(events: Sequence[Item], verdicts: Sequence[Item]) -> list[Item]:
    """`events` are in time order. Sounds can overlap, so an example of one class answers for no other."""
    answered = set()
    for verdict in verdicts:
        classes = verdict.class_id, verdict.answers
        span = verdict.start - verdict.seconds / _LEAST_OF_EVENT, verdict.end
        for place in range(*(bisect_left(events, time, key=attrgetter("start")) for time in span)):
            event = events[place]
            is_about_it = verdict.status == "rejected" or event.class_id in classes
            is_long_enough = verdict.shared_s(event) > _LEAST_OF_EVENT * event.seconds
            if is_about_it and is_long_enough and _is_same_sound(verdict, event):
                answered.add(place)
    return [event for place, event in enumerate(events) if place not in answered]


@dataclass(frozen=True)
class Verdicts:
    """Those on one recording, for whose content `key` stands. The snapshot must be a draft to give any."""

    snapshot: Snapshot
    key: str
    recording: Sound

    def items(self) -> list[Item]:
        classifier, ids = self.snapshot.classifier, self.snapshot.ids()
        origins = classifier.notes.get(_ORIGINS, {}).get(self.key, {})
        learnt = [
            Item(
                *origin[:4],
                class_id=each.label and ids[each.label],
                status="confirmed" if each.label else "rejected",
                id=each.id,
                answers=next(iter(origin[4:]), None),
            )
            for each in classifier.examples
            if (origin := origins.get(each.id))
        ]
        return learnt + [
            Item(*box, class_id=None, status="dismissed", id=name, answers=answers)
            for name, (key, box, answers) in dismissals(classifier).items()
            if key == self.key
        ]

    def confirm(self, box: Box, label: str, answers: str | None) -> None:
        """Background that holds the sound would teach the opposite, so it is cut again."""
        self._learn(box, label, answers)
        for old in self.items():
            if old.status == "rejected" and _is_same_sound(old, box):
                self.withdraw(str(old.id))
                for part in [] if old.answers else self._around_examples(old):
                    self._learn(part, None, None)
                if old.answers:
                    self._dismiss(old, old.answers)

    def reject(self, box: Box, answers: str | None, events: Sequence[Item]) -> None:
        """Only what may be no class at all becomes background."""
        if answers is None:
            if not (parts := self._around_examples(box)):
                raise DataError(
                    "that box lies on a confirmed example; click the example to change its verdict"
                )
            for part in parts:
                self._learn(part, None, None)
            return
        verdicts = self.items()
        others = [each for each in events if each.class_id != answers and each.shared_s(box) > 0]
        standing = (each for each in (*unanswered(others, verdicts), *verdicts) if _is_same_sound(each, box))
        if any(each.status in ("found", "confirmed") for each in standing):
            self._dismiss(box, answers)
        else:
            self._learn(box, None, answers)

    def withdraw(self, verdict: str) -> None:
        classifier = self.snapshot.classifier
        if (kept := dismissals(classifier)).pop(verdict, None):
            keep_dismissals(classifier, kept)
        else:
            classifier.remove_examples([verdict])

    def _learn(self, box: Box, label: str | None, answers: str | None) -> None:
        """A class that was taught by clips gets a clip, since one mark would change how it is heard."""
        classifier, subject = self.snapshot.classifier, label or self.snapshot.names().get(str(answers))
        peers = [each for each in classifier.examples if each.label and subject in (each.label, None)]
        cut = as_clip if peers and not any(each.surroundings for each in peers) else as_mark
        (example,) = classifier.add(label, cut(self.recording, box))
        origins = classifier.notes.setdefault(_ORIGINS, {}).setdefault(self.key, {})
        origins[example.id] = [*_edges(box), answers]

    def _dismiss(self, box: Box, answers: str) -> None:
        record = [self.key, _edges(box), answers]
        classifier = self.snapshot.classifier
        keep_dismissals(classifier, dismissals(classifier) | {secrets.token_hex(8): record})

    def _around_examples(self, box: Box) -> list[Box]:
        """The parts of `box` that are clear of confirmed examples, without the slivers."""
        examples = [each for each in self.items() if each.status == "confirmed" and each.shared_s(box) > 0]
        parts, free_from = [], box.start
        for example in sorted(examples, key=attrgetter("start")):
            margin_s = _CLEAR_OF_EXAMPLE * example.seconds
            parts.append(replace(box, start=free_from, end=example.start - margin_s))
            free_from = max(free_from, example.end + margin_s)
        least_s = _CLEAR_OF_EXAMPLE * min((each.seconds for each in examples), default=0)
        return [part for part in (*parts, replace(box, start=free_from)) if part.seconds > least_s]


def _edges(box: Box) -> list[float | None]:
    return [box.start, box.end, box.low_hz, box.high_hz]


def _is_same_sound(one: Box, other: Box) -> bool:
    return one.shared_s(other) > _SAME_SOUND * min(one.seconds, other.seconds)


def as_mark(recording: Sound, box: Box) -> Sound:
    """As `fit` cuts a mark: with its band, and some of the recording on each side."""
    seconds = min(box.seconds, limits.EXCERPT_S)
    (excerpt,) = excerpts_of(Recording(recording), [(box.start, box.start + seconds)], seconds)
    return replace(excerpt, low_hz=box.low_hz, high_hz=box.high_hz)


def as_clip(recording: Sound, box: Box) -> Sound:
    """With the quiet on each side, up to the next sound.

    Cut tight, a clip gives no sign of which part of it is the recording's noise, and teaches that too.
    """
    samples, rate = recording.samples, recording.rate
    first, last = round(box.start * rate), round(min(box.end, box.start + limits.EXCERPT_S) * rate)
    frame, reach = max(1, round(_FRAME_S * rate)), min(last - first, round(_QUIET_S * rate))

    def quiet_length(outwards: Floats) -> int:
        frames = outwards[: min(len(outwards), reach) // frame * frame].reshape(-1, frame)
        is_quiet = frames.var(axis=1) <= _QUIET_SHARE * samples[first:last].var()
        return frame * int(np.logical_and.accumulate(is_quiet).sum())

    before, after = quiet_length(samples[:first][::-1]), quiet_length(samples[last:])
    return Sound(samples[first - before : last + after], rate, f"{recording.name} at {box.start:.2f} s")
