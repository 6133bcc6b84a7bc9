"""A detector from a classifier's examples."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from fewsound.arrays import Floats, Ints, unit
from fewsound.audio import Sound
from fewsound.detection.detector import Detector
from fewsound.detection.foreground import to_frames
from fewsound.detection.scanning import chunker_for
from fewsound.detection.shapes import Sounding, shape_of, sounding_part
from fewsound.detection.templates import Templates, noisy_copies
from fewsound.encoders.embedding import Embedder, with_embedder
from fewsound.encoders.protocol import Encoder
from fewsound.heads.head import Head
from fewsound.heads.views import split_views
from fewsound.parallel import map_ordered

_STUDIED_EACH = 24
_CLEAN_SHARE = 1 / 3
_SPOKEN_SHARE, _LONGEST_PHRASE = 0.4, to_frames(2)
_BACKGROUND_CHUNKS = 60
_MAX_RIVALS = 256


def learn_detector(
    encoder: Encoder,
    slowdown: int,
    labels: Sequence[str],
    head: Head,
    vectors: Floats,
    class_of: Ints,
    sound_of: Callable[[int], Sound],
) -> Detector:
    """`vectors` and `class_of` have a row for each example; `sound_of` gives one as the encoder hears it."""

    def study(example: int, embedder: Embedder) -> tuple[int, Sounding, Floats]:
        sound = sound_of(example)
        part = sounding_part(sound.samples, sound.rate)
        copies = noisy_copies(sound, part)
        return class_of[example], part, head.rule.adapt(np.stack([embedder(copy) for copy in copies]))

    members = [np.flatnonzero(class_of == kind) for kind in range(class_of.max() + 1)]
    studied = [example for own in members for example in own[:: -(-len(own) // _STUDIED_EACH)].tolist()]
    parts: list[list[Sounding]] = [[] for _ in members]
    noisy: list[list[Floats]] = [[] for _ in members]
    for kind, part, copies in with_embedder(study, studied, encoder):
        parts[kind].append(part)
        noisy[kind].extend(copies)
    means, examples = [], []
    for rows, own in zip(members, map(np.stack, noisy), strict=True):
        clean = head.rule.adapt(vectors[rows])
        means.append(_CLEAN_SHARE * clean.mean(axis=0) + (1 - _CLEAN_SHARE) * own.mean(axis=0))
        examples.append(np.concatenate([clean[-_STUDIED_EACH:], own]))
    rivals = np.concatenate([head.noises, head.rivals])
    is_spoken = [_is_spoken(vectors[rows], encoder, own) for rows, own in zip(members, parts, strict=True)]
    templates = Templates(head, np.stack(means), examples, rivals, np.array(is_spoken), np.bincount(class_of))
    shapes = list(map(shape_of, parts, is_spoken))
    return Detector(encoder, slowdown, labels, shapes, templates)


def _is_spoken(vectors: Floats, encoder: Encoder, parts: Sequence[Sounding]) -> bool:
    """A word or a phrase: it is one utterance whatever its pauses, and someone is waiting for its event."""
    names = [view.name for view in encoder.views]
    if "words" not in names:
        return bool(np.median([part.extent for part in parts]) <= _LONGEST_PHRASE)
    words = split_views(unit(vectors), [view.width for view in encoder.views])[names.index("words")]
    return bool((words**2).sum(axis=1).mean() > _SPOKEN_SHARE)


def with_rivals_from(detector: Detector, background: Iterable[Sound]) -> Detector:
    """Search the background as a recording: whatever comes near a class there is something else."""
    chunks = (
        chunk
        for sound in background
        for chunk in chunker_for(detector.lanes, sound.rate).over([sound.samples])
    )
    found = [c for each in map_ordered(detector.candidates, islice(chunks, _BACKGROUND_CHUNKS)) for c in each]
    if not found:
        return detector
    nearest = [c.vector for c in sorted(found, key=lambda c: -c.margin)[:_MAX_RIVALS] if c.vector is not None]
    templates = detector.templates
    rivals = np.concatenate([templates.rivals, templates.head.rule.adapt(np.stack(nearest))])
    return replace(detector, templates=replace(templates, rivals=rivals))
