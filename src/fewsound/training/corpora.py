"""ESC-50 and Speech Commands with the thesis's class splits, from a local copy or a download."""

import hashlib
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from fewsound.audio import clip_name
from fewsound.data.labelled import LabelledClip
from fewsound.data.names import clean_label
from fewsound.data.sources import read_labelled
from fewsound.errors import DataError
from fewsound.storage import PathLike, cache_folder, locked
from fewsound.tables import TextFile
from fewsound.training.download import download_and_unpack


@dataclass(frozen=True)
class Corpus:
    """Classes not named for validation or test are train classes."""

    name: str
    url: str
    sha256: str | None  # None where the host repacks the archive; its contents are checked in any case
    folder_names: tuple[str, ...]
    classes: int
    clips: int
    validation: tuple[str, ...]
    test: tuple[str, ...]

    def split_of(self, label: str) -> str:
        return "test" if label in self.test else "validation" if label in self.validation else "train"


ESC50 = Corpus(
    "esc50",
    "https://github.com/karoldvl/ESC-50/archive/master.zip",
    None,
    ("esc50", "ESC-50-master", "ESC-50"),
    classes=50,
    clips=2000,
    validation=("breathing", "clock_alarm", "coughing", "crackling_fire", "hen"),
    test=(
        *("airplane", "church_bells", "cow", "crow", "dog"),
        *("engine", "glass_breaking", "sneezing", "thunderstorm", "vacuum_cleaner"),
    ),
)
SPEECH_COMMANDS = Corpus(
    "speech_commands",
    "http://download.tensorflow.org/data/speech_commands_v0.02.tar.gz",
    "af14739ee7dc311471de98f5f9d2c9191b18aedfe957f4a6ff791c709868ff58",
    ("speech_commands", "speech_commands_v0.02"),
    classes=35,
    clips=105_829,
    validation=("five", "no", "on", "tree"),
    test=("dog", "down", "forward", "right", "seven", "six", "stop"),
)
CORPORA = {corpus.name: corpus for corpus in (ESC50, SPEECH_COMMANDS)}


def read_corpus(corpus: Corpus, folder: PathLike | None = None) -> list[LabelledClip]:
    """`folder` is the corpus or holds it. Without one, the corpus is downloaded into the cache, once."""
    return _read(corpus, _downloaded(corpus) if folder is None else Path(folder).expanduser())


def fingerprint(clips: Sequence[LabelledClip]) -> str:
    names = "\n".join(f"{clip.label}/{Path(clip_name(clip.clip)).name}" for clip in clips)
    return f"{len(clips)} clips, {hashlib.sha256(names.encode(errors='surrogateescape')).hexdigest()[:12]}"


def _read(corpus: Corpus, folder: Path) -> list[LabelledClip]:
    root = folder
    while inner := [root / name for name in corpus.folder_names if (root / name).is_dir()]:
        root = inner[0]
    clips = _clips_under(root)
    labels = {clip.label for clip in clips}
    if missing := sorted({*corpus.validation, *corpus.test} - labels):
        raise DataError(
            f"{folder}: this is not {corpus.name} (it has no class '{missing[0]}'), and holds no folder "
            f"called {' or '.join(corpus.folder_names)}"
        )
    if len(labels) != corpus.classes:
        raise DataError(
            f"{root}: {corpus.name} has {corpus.classes} classes, and this copy has {len(labels)}"
        )
    clips.sort(key=lambda clip: (clip.label, clip_name(clip.clip)))
    return [replace(clip, split=corpus.split_of(clip.label)) for clip in clips]


def _clips_under(root: Path) -> list[LabelledClip]:
    if (table := root / "meta" / "esc50.csv").is_file():
        columns = {name: [name] for name in ("filename", "category", "src_file")}
        return [
            LabelledClip(
                root / "audio" / row.cells["filename"],
                clean_label(row.cells["category"]).casefold(),
                row.cells["src_file"],
            )
            for row in TextFile(table).rows(columns, required=columns)
            if row.cells["category"]
        ]
    if (root / "metadata.csv").is_file():
        return read_labelled(root)
    # Speech Commands: a folder for each word, beside _background_noise_.
    return [
        LabelledClip(path, word.name, path.name.partition("_nohash_")[0])
        for word in root.iterdir()
        if not word.name.startswith(("_", "."))
        for path in word.glob("[!.]*_nohash_*")
    ]


def _downloaded(corpus: Corpus) -> Path:
    folder = cache_folder() / "corpora" / corpus.name
    draft = folder.with_suffix(".part")
    with locked(folder, wait_s=-1):
        if not folder.exists():
            shutil.rmtree(draft, ignore_errors=True)  # left by a killed download
            try:
                download_and_unpack(corpus.url, corpus.sha256, draft)
                _check_complete(corpus, _read(corpus, draft))
                draft.rename(folder)
            finally:
                shutil.rmtree(draft, ignore_errors=True)
    return folder


def _check_complete(corpus: Corpus, clips: Sequence[LabelledClip]) -> None:
    present = sum(Path(clip_name(clip.clip)).is_file() for clip in clips)
    if present != corpus.clips:
        raise DataError(
            f"{corpus.url}: holds {present:,} clips, not {corpus.clips:,}; give a local copy with --data"
        )
