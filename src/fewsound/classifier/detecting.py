"""A classifier's detector. Learning it can take seconds, so it is kept in the cache."""

import hashlib
import io
import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any

import numpy as np

from fewsound.classifier.examples import Example
from fewsound.detection import Detector
from fewsound.detection.learning import Later, learn_templates
from fewsound.detection.matches import Template
from fewsound.encoders.protocol import Encoder
from fewsound.storage import Cache, cache_key

_DETECTOR_VERSION = 4  # raise it when a change to learning, or to the shipped numbers, changes templates


def fingerprint(
    encoder: Encoder, examples: Sequence[Example], false_accepts: int | None, strictness: Mapping[str, float]
) -> str:
    """The same for two classifiers that detect the same."""
    digest = hashlib.sha256(encoder.identity.encode())
    for example in examples:
        digest.update(repr(example.label).encode())
        digest.update(example.wav)
        if around := example.surroundings:
            digest.update(repr((around.before, around.low_hz, around.high_hz)).encode() + around.wav)
    if false_accepts is not None:
        digest.update(repr(false_accepts).encode())
    for setting in sorted(strictness.items()):
        digest.update(repr(setting).encode())
    return digest.hexdigest()[:24]


def detector_for(encoder: Encoder, examples: Sequence[Example], false_accepts: int | None) -> Detector:
    cache = Cache()
    key = cache_key("detector", _DETECTOR_VERSION, fingerprint(encoder, examples, false_accepts, {}))
    if known := cache.get(key):
        return Detector(encoder, _unpacked(known))
    clips: dict[str | None, list[Later]] = defaultdict(list)
    for example in examples:
        clips[example.label].append(example.excerpt)
    classes = {label: clips[label] for label in sorted(filter(None, clips))}
    templates = learn_templates(encoder, classes, clips[None], false_accepts)
    cache.put(key, _packed(templates))
    return Detector(encoder, templates)


def _packed(templates: Sequence[Template]) -> bytes:
    arrays: dict[str, Any] = {}
    records = []
    for number, template in enumerate(templates):
        values = {field.name: getattr(template, field.name) for field in fields(template)}
        own = {
            name: values.pop(name) for name, value in list(values.items()) if isinstance(value, np.ndarray)
        }
        arrays |= {f"{number}.{name}": array for name, array in own.items()}
        records.append([type(template).__name__, values, list(own)])
    np.savez(packed := io.BytesIO(), records=json.dumps(records), **arrays)
    return packed.getvalue()


def _unpacked(packed: bytes) -> list[Template]:
    kinds = {kind.__name__: kind for kind in Template.__subclasses__()}
    with np.load(io.BytesIO(packed)) as arrays:
        return [
            kinds[kind](**values, **{name: arrays[f"{number}.{name}"] for name in names})
            for number, (kind, values, names) in enumerate(json.loads(str(arrays["records"])))
        ]
