"""The clips that a reference is fitted on, and their pooled features."""

import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fewsound.arrays import Floats
from fewsound.audio import Sound, read
from fewsound.data import LabelledClip, in_split, read_labelled
from fewsound.encoders.embedding import Embedder, with_embedder
from fewsound.encoders.presets import Preset
from fewsound.encoders.recipe import RATE_HZ
from fewsound.reference.distortions import recorded_elsewhere
from fewsound.reference.made_up import animal_calls, instrument_notes
from fewsound.tables import TextFile

_FREE_LICENCES = ("CC0", "CC-BY")
_DISTORTED_COPIES = {"words": 2, "sounds": 2, "timbres": 0, "calls": 1}
_GENERATED_CLASSES = 120
_GENERATED_CLIPS_EACH = 8


@dataclass(frozen=True)
class Item:
    """One pooled clip, [blocks, width]. `kind` is words, sounds, timbres or calls."""

    pooled: Floats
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


def pool_material(
    preset: Preset, words: Sequence[Path], sounds: Sequence[Path], split: str = "train"
) -> list[Item]:
    """Each clip as it is and distorted, and generated instrument notes and animal calls."""
    sources = [
        (kind, folder.name, clip)
        for kind, folders in (("words", words), ("sounds", sounds))
        for folder in folders
        for clip in free_clips(folder, split)
    ]
    for kind, make in (("timbres", instrument_notes), ("calls", animal_calls)):
        sources += [(kind, "generated", clip) for clip in _generated(make)]
    blocks = len(preset.recipe.blocks)

    def pool(source: tuple[str, str, LabelledClip], embedder: Embedder) -> list[Item]:
        kind, origin, clip = source
        samples = read(clip.clip).at_rate(RATE_HZ).samples
        random = np.random.default_rng(zlib.crc32(samples.tobytes()))
        copies = [recorded_elsewhere(samples, random) for _ in range(_DISTORTED_COPIES[kind])]
        label, group = f"{origin}/{clip.label}", clip.group and f"{origin}/{clip.group}"
        return [
            Item(embedder(Sound(copy, RATE_HZ)).reshape(blocks, -1), kind, label, group, index > 0)
            for index, copy in enumerate([samples, *copies])
        ]

    return [item for items in with_embedder(pool, sources, preset.load_pooled()) for item in items]


def view_examples(items: Sequence[Item], view: str) -> tuple[list[Item], list[str]]:
    """The items that a view is fitted on, with the labels that it should tell apart."""
    if view != "voices":
        chosen = [item for item in items if item.kind == view]
        return chosen, [item.label for item in chosen]
    spoken = [item for item in items if item.kind == "words" and item.group and not item.distorted]
    sizes = Counter(item.group for item in spoken)
    chosen = [item for item in spoken if sizes[item.group] > 1]
    return chosen, [str(item.group) for item in chosen]


def _generated(make: Callable[[np.random.Generator, int, int], list[Floats]]) -> Iterator[LabelledClip]:
    random = np.random.default_rng(0)
    for number in range(_GENERATED_CLASSES):
        for samples in make(random, _GENERATED_CLIPS_EACH, RATE_HZ):
            yield LabelledClip(Sound(samples, RATE_HZ), f"{make.__name__} {number}")
