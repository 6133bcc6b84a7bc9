"""A detector from a classifier's examples."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from fewsound.arrays import Floats, Ints
from fewsound.audio import Sound
from fewsound.detection.detector import Detector
from fewsound.detection.scanning import chunker_for
from fewsound.detection.shapes import Sounding, shape_of, sounding_part
from fewsound.detection.templates import Templates, noisy_copies
from fewsound.encoders.embedding import Embedder, with_embedder
from fewsound.encoders.protocol import Encoder
from fewsound.heads.head import Head
from fewsound.parallel import map_ordered

_STUDIED_EACH = 24
_CLEAN_SHARE = 1 / 3
_BACKGROUND_CHUNKS = 60
_MAX_RIVALS = 256


def learn_templates(
    encoder: Encoder, head: Head, vectors: Floats, class_of: Ints, sound_of: Callable[[int], Sound]
) -> tuple[Templates, list[list[Sounding]]]:
    """`sound_of` gives an example at the encoder's rate. Also returns each class's sounding parts."""

    def study(example: int, embedder: Embedder) -> tuple[int, Sounding, Floats]:
        sound = sound_of(example)
        part = sounding_part(sound.samples, sound.rate)
        copies = noisy_copies(sound, part)
        return (
            class_of[example],
            part,
            head.rule.adapt(np.stack([embedder(copy) for copy in copies])).mean(axis=0),
        )

    members = [np.flatnonzero(class_of == kind) for kind in range(class_of.max() + 1)]
    studied = [example for own in members for example in own[:: -(-len(own) // _STUDIED_EACH)].tolist()]
    parts: list[list[Sounding]] = [[] for _ in members]
    noisy = np.zeros((len(members), vectors.shape[1]), np.float32)
    for kind, part, vector in with_embedder(study, studied, encoder):
        parts[kind].append(part)
        noisy[kind] += vector
    noisy /= np.array([[len(own)] for own in parts])
    clean = np.stack([head.rule.adapt(vectors[own]).mean(axis=0) for own in members])
    return Templates(head, _CLEAN_SHARE * clean + (1 - _CLEAN_SHARE) * noisy, head.rivals), parts


def new_detector(
    encoder: Encoder,
    slowdown: int,
    labels: Sequence[str],
    templates: Templates,
    parts: Sequence[Sequence[Sounding]],
) -> Detector:
    return Detector(encoder, slowdown, labels, [shape_of(own) for own in parts], templates)


def with_rivals_from(detector: Detector, background: Iterable[Sound]) -> Detector:
    """Search the background as a recording: whatever comes near a class there is known to be something else."""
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
