"""The public object."""

import logging
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Self, cast

from fewsound.audio import Clip, as_clips, on_channel
from fewsound.classifier.check import CheckResult, check
from fewsound.classifier.examples import Example, read_examples
from fewsound.classifier.file import Contents, check_vectors, locked, read_file, write_file
from fewsound.classifier.slowdown import high_reach_hz
from fewsound.classifier.state import Prediction, State
from fewsound.classifier.vectors import Vectors
from fewsound.data import Data
from fewsound.data.names import spelt_as_in
from fewsound.data.sources import read_with_background
from fewsound.detection import Detector, Event, Stream, events_in
from fewsound.encoders.embedding import all_or_raise, embed_each
from fewsound.encoders.loading import EncoderLike, load_encoder
from fewsound.encoders.protocol import Encoder
from fewsound.encoders.whisper.presets import PRESETS
from fewsound.errors import AudioError, DataError
from fewsound.scoring.confidence import checked_strictness
from fewsound.scoring.head import Head
from fewsound.storage import PathLike

Clips = Clip | Iterable[Clip]

log = logging.getLogger(__name__)


class Classifier:
    """Sounds or words learnt from a few clips each. A clip is a path or `(samples, rate)`.

    Every change either happens whole or raises and leaves the classifier as it was. Predicting is safe from
    any number of threads, also while one thread makes changes.
    """

    def __init__(self, encoder: EncoderLike = "default") -> None:
        """An empty classifier, to `add` to."""
        self._state = State(load_encoder(encoder), (), Vectors(), None)
        self.notes: dict[str, Any] = {}
        """Any JSON values; they are saved with the classifier."""

    @classmethod
    def fit(
        cls,
        data: Data,
        labels: Iterable[object] | EncoderLike | None = None,
        encoder: EncoderLike | Clips | None = None,
        background: Clips | None = None,
        *,
        channel: int | None = None,
        false_accept: float | None = None,
        split: str | None = None,
        skip_bad: bool = False,
        label_column: str | None = None,
        annotations: PathLike | None = None,
        fully_annotated: bool = False,
    ) -> Self:
        """Learn from a folder for each class, a CSV manifest, annotated recordings or `{label: [clip, ...]}`.

        `data` may also be a DataFrame with a manifest's columns, or clips that have one of `labels` each.
        Without labels, the encoder may come second. `channel` picks one microphone, counted from 1.
        `background` is audio that holds none of the classes; `false_accept` is the share of such clips that
        may get a label. An unreadable or silent example is an error unless `skip_bad` is set.
        `annotations` are label files kept apart from the recordings in `data`. If the recordings are
        `fully_annotated`, what is unmarked in them is background too. Unless a `split` is named, a class
        that has train clips does not learn from its test clips.
        """
        if labels is not None and (isinstance(labels, str) or not isinstance(labels, Iterable)):
            if encoder is not None and background is not None:
                raise DataError("the labels are a sequence, with one for each clip")
            labels, encoder, background = (
                None,
                labels,
                cast(Clips, encoder) if background is None else background,
            )
        labelled = read_with_background(
            data, label_column, annotations, fully_annotated, split, labels, channel
        )
        clips = [(clip.clip, clip.label or None, clip.group) for clip in labelled]
        if background is not None:
            clips += [
                (on_channel(clip, channel, may_be_mono=True), None, None) for clip in as_clips(background)
            ]
        examples = read_examples(clips, skip_bad)
        if not any(example.label for example in examples):
            raise DataError("none of the examples can be used")
        classifier = cls("default" if encoder is None else cast(EncoderLike, encoder))
        classifier._state = classifier._state.changed(
            examples, None if false_accept is None else float(false_accept)
        )
        return classifier

    @classmethod
    def load(cls, path: PathLike, encoder: EncoderLike | None = None) -> Self:
        """Open a saved classifier. `encoder` says where its encoder has moved, or picks another."""
        contents = read_file(path)
        classifier = cls(encoder or contents.encoder_source)
        is_replaced = classifier.encoder.identity != contents.vectors.encoder_identity
        if is_replaced and encoder is None and contents.encoder_source not in PRESETS:
            log.warning("the encoder %s has changed since %s was saved", contents.encoder_source, path)
        check_vectors(path, contents, classifier.encoder)
        stored = State(classifier.encoder, (), contents.vectors, contents.false_accept, contents.strictness)
        classifier._state = stored.changed(contents.examples, contents.false_accept)
        classifier.notes = contents.notes
        return classifier

    @classmethod
    @contextmanager
    def editing(cls, path: PathLike, encoder: EncoderLike | None = None) -> Iterator[Self]:
        """Load, let the block make changes, and save, while other editors of the file wait their turn."""
        if not Path(path).is_file():
            read_file(path)  # raises the usual error before a lock makes any folder
        with locked(path):
            classifier = cls.load(path, encoder)
            yield classifier
            classifier.save(path)

    def save(self, path: PathLike) -> None:
        """Write one file, atomically. It contains the example recordings."""
        state = self._state
        kept = {label: value for label, value in state.strictness.items() if label in state.labels}
        write_file(
            path,
            Contents(
                state.encoder.source, state.everything, state.vectors, state.false_accept, kept, self.notes
            ),
        )

    @property
    def encoder(self) -> Encoder:
        return self._state.encoder

    @property
    def labels(self) -> list[str]:
        return list(self._state.labels)

    @property
    def examples(self) -> tuple[Example, ...]:
        """Every stored clip, in the order given. Background has the label None."""
        return self._state.everything

    @property
    def sample_rate(self) -> int:
        """The rate at which `predict` hears clips, in Hz."""
        return self._state.clip_encoder.sample_rate

    @property
    def head(self) -> Head:
        """What `predict` scores vectors with. Like `detector`, it is learnt on first use."""
        return self._state.head

    @property
    def detector(self) -> Detector:
        return self._state.detector

    @property
    def fingerprint(self) -> str:
        """The same for two classifiers that detect the same."""
        return self._state.fingerprint

    def predict(self, clips: Clips, *, cache: bool = True) -> list[Prediction]:
        """One prediction for each clip, in order. A folder stands for the audio files under it.

        With `cache=False`, no vector is read from or left on the disk.
        """
        return all_or_raise(self.predict_each(clips, cache=cache))

    def predict_each(
        self, clips: Clips, *, cache: bool = True
    ) -> Iterator[tuple[Clip, Prediction | AudioError]]:
        """Yield each clip with its prediction, or with the reason that it has none, in constant memory."""
        state = self._state
        _ = state.head  # fitted, or refused, before any clip is read
        return embed_each(as_clips(clips), state.clip_encoder, state.prediction, cache)

    def detect(
        self,
        clip: Clip,
        *,
        min_confidence: float = 0.5,
        channel: int | None = None,
        on_progress: Callable[[float], None] | None = None,
    ) -> Iterator[Event]:
        """Yield the events in a recording of any length, by start time, in constant memory.

        Lower `min_confidence` to see the near misses too. `on_progress` is told the seconds searched so far.
        `channel` picks one microphone, counted from 1; otherwise they are mixed.
        """
        return events_in(self.detector, on_channel(clip, channel), min_confidence, on_progress)

    def stream(self, rate: int, *, min_confidence: float = 0.5) -> Stream:
        """A detector to `feed` live samples to. It keeps the classes as they are now."""
        return Stream(self.detector, rate, min_confidence)

    def check(self) -> CheckResult:
        """Estimate accuracy from the examples themselves, and find the ones that look wrong."""
        return check(self._state)

    def add(self, label: str | None, clips: Clips, *, skip_bad: bool = False) -> list[Example]:
        """Add clips to a class, new or not, or to the background if `label` is None. Returns the new ones."""
        name = None if label is None else spelt_as_in(self.labels, label)
        added = read_examples([(clip, name, None) for clip in as_clips(clips)], skip_bad)
        if not added:
            raise DataError("there are no usable clips to add")
        self._keep([*self.examples, *added])
        return added

    def remove(self, label: str) -> None:
        """Forget a class and its clips."""
        name = self._class(label)
        if len(self.labels) == 1:
            raise DataError(f"'{name}' is the only class; add another before removing it")
        self._keep([example for example in self.examples if example.label != name])
        self._set_strictness(name, 0)

    @property
    def strictness(self) -> dict[str, float]:
        return {label: self._state.strictness.get(label, 0.0) for label in self.labels}

    def set_strictness(self, label: str, strictness: float) -> None:
        """From -1 to 1. Above 0, the class needs more evidence, for clips and events alike."""
        self._set_strictness(self._class(label), checked_strictness(strictness))

    def dismiss(self, ids: Collection[str]) -> None:
        """Say that these clips are fine, so that `check` stops flagging them."""
        found = self._find(ids)
        self._keep([replace(each, dismissed=True) if each.id in found else each for each in self.examples])

    def remove_examples(self, ids: Collection[str]) -> list[Example]:
        """Forget single clips. Returns them, for `restore`."""
        removed = self._find(ids)
        self._keep([example for example in self.examples if example.id not in removed])
        return list(removed.values())

    def restore(self, examples: Iterable[Example]) -> None:
        """Put back clips that `remove_examples` returned."""
        labels = self.labels
        back = (replace(each, label=each.label and spelt_as_in(labels, each.label)) for each in examples)
        self._keep(list({example.id: example for example in (*self.examples, *back)}.values()))

    def relabel(self, ids: Collection[str], label: str | None) -> None:
        """Move clips to another class, or to the background if `label` is None."""
        moved = self._find(ids)
        staying = {example.label for example in self.examples if example.label and example.id not in moved}
        name = None if label is None else spelt_as_in(sorted(staying), label)
        sources = {example.label for example in moved.values()}
        is_rename = len(sources) == 1 and not {name, *sources} & {None, *staying}
        rows = dict(self._state.vectors.rows)
        for key, example in moved.items():
            moved[key] = replace(example, label=name, dismissed=example.dismissed and is_rename)
            if (example.label is None) != (name is None):  # background is embedded in pieces
                del rows[key]
                if name is not None:
                    if (sound := example.sound()).is_silent:
                        raise AudioError(f"{example.name}: a silent clip cannot be an example of '{name}'")
                    moved[key] = replace(moved[key], high_reach_hz=high_reach_hz(sound))
        state = replace(self._state, vectors=replace(self._state.vectors, rows=rows))
        if name and is_rename:
            strictness = {name if label in sources else label: x for label, x in state.strictness.items()}
            state = replace(state, strictness=strictness)
        self._state = state.changed(
            [moved.get(example.id, example) for example in self.examples], state.false_accept
        )

    def __repr__(self) -> str:
        return (
            f"Classifier(labels={self.labels}, clips={len(self.examples)}, encoder={self.encoder.source!r})"
        )

    def _class(self, label: str) -> str:
        if (name := spelt_as_in(self.labels, label)) not in self.labels:
            raise DataError(f"there is no class '{name}'; the classes are {', '.join(self.labels)}")
        return name

    def _set_strictness(self, name: str, strictness: float) -> None:
        settings = {**self._state.strictness, name: strictness}
        self._state = replace(self._state, strictness={label: x for label, x in settings.items() if x})

    def _keep(self, examples: Sequence[Example]) -> None:
        self._state = self._state.changed(examples, self._state.false_accept)

    def _find(self, ids: Collection[str]) -> dict[str, Example]:
        wanted = {ids} if isinstance(ids, str) else set(ids)
        found = {example.id: example for example in self.examples if example.id in wanted}
        if missing := wanted - found.keys():
            raise DataError(f"the classifier has no clip with the id {min(missing)}")
        return found
