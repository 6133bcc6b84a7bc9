"""The clips that a reference is fitted on."""

import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fewsound.arrays import Floats
from fewsound.audio import Sound, read
from fewsound.data import LabelledClip, in_split, read_labelled
from fewsound.encoders.whisper.recipe import RATE_HZ
from fewsound.parallel import map_ordered
from fewsound.tables import TextFile
from fewsound.training.reference.distortions import recorded_elsewhere
from fewsound.training.reference.made_up import animal_calls, instrument_notes

_FREE_LICENCES = ("CC0", "CC-BY")
_DISTORTED_COPIES = {"words": 2, "sounds": 2, "timbres": 0, "calls": 1, "talk": 0}
_GENERATED_CLASSES = 120
_GENERATED_CLIPS_EACH = 8
_SENTENCES_EACH = 24


@dataclass(frozen=True)
class Item:
    """One clip at 16 kHz. `kind` is words, talk, sounds, timbres or calls."""

    samples: Floats
    kind: str
    label: str
    group: str | None
    distorted: bool


def free_clips(folder: Path, split: str) -> list[LabelledClip]:
    """The split's clips, less those whose row in `metadata.csv` names a licence other than CC0 or CC BY."""
    rows = TextFile(folder / "metadata.csv").rows(
        {"file": ["file_name"], "licence": ["licence", "license"]}, ["file"]
    )
    barred = {
        folder / row.cells["file"] for row in rows if row.cells.get("licence", "CC0") not in _FREE_LICENCES
    }
    return [clip for clip in in_split(read_labelled(folder), split) if clip.clip not in barred]


def gather_material(words: Sequence[Path], sounds: Sequence[Path], talk: Sequence[Path]) -> list[Item]:
    """Each train clip as it is and distorted, and generated instrument notes and animal calls."""
    sources = [
        (kind, folder.name, clip)
        for kind, folders in (("words", words), ("sounds", sounds))
        for folder in folders
        for clip in free_clips(folder, "train")
    ]
    for kind, make in (("timbres", instrument_notes), ("calls", animal_calls)):
        sources += [(kind, "generated", clip) for clip in _generated(make)]
    sources += [("talk", folder.name, clip) for folder in talk for clip in _sentences(folder)]

    def copies_of(source: tuple[str, str, LabelledClip]) -> list[Item]:
        kind, origin, clip = source
        samples = read(clip.clip).at_rate(RATE_HZ).samples
        random = np.random.default_rng(zlib.crc32(samples.tobytes()))
        copies = [recorded_elsewhere(samples, random) for _ in range(_DISTORTED_COPIES[kind])]
        label, group = f"{origin}/{clip.label}", clip.group and f"{origin}/{clip.group}"
        return [Item(copy, kind, label, group, index > 0) for index, copy in enumerate([samples, *copies])]

    return [item for items in map_ordered(copies_of, sources) for item in items]


def view_examples(items: Sequence[Item], view: str) -> tuple[list[int], list[str]]:
    """The places of the items that a view is fitted on, with the labels that it should tell apart."""
    if view not in ("voices", "spectrum"):
        kind = {"modulations": "calls", "peaks": "calls"}.get(view, view)
        chosen = [at for at, item in enumerate(items) if item.kind == kind]
        return chosen, [items[at].label for at in chosen]
    spoken = {
        at: item.group
        for at, item in enumerate(items)
        if item.kind in ("words", "talk") and item.group and not item.distorted
    }
    sizes = Counter(spoken.values())
    chosen = [at for at, group in spoken.items() if sizes[group] > 1]
    return chosen, [spoken[at] for at in chosen]


def _sentences(folder: Path) -> Iterator[LabelledClip]:
    """One to three seconds from some of each speaker's clips. A clip's label is its speaker."""
    random, clips, taken = np.random.default_rng(0), free_clips(folder, "train"), Counter[str]()
    for clip in (clips[at] for at in random.permutation(len(clips))):
        taken[clip.label] += 1
        if taken[clip.label] <= _SENTENCES_EACH:
            samples, length = read(clip.clip).at_rate(RATE_HZ).samples, int(random.uniform(1, 3) * RATE_HZ)
            start = random.integers(max(len(samples) - length, 1))
            yield LabelledClip(Sound(samples[start : start + length], RATE_HZ), clip.label, clip.label)


def _generated(make: Callable[[np.random.Generator, int, int], list[Floats]]) -> Iterator[LabelledClip]:
    random = np.random.default_rng(0)
    for number in range(_GENERATED_CLASSES):
        for samples in make(random, _GENERATED_CLIPS_EACH, RATE_HZ):
            yield LabelledClip(Sound(samples, RATE_HZ), f"{make.__name__} {number}")
