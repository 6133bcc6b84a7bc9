"""Every feature's speed beside a peer or a baseline: python benchmarks/speed.py [SECTION...] [--publish]

Run it on an idle machine. Nothing uses the vector cache unless its row says so.
"""

import os
import subprocess
import sys
import tempfile
import wave
from functools import partial
from pathlib import Path

import numpy as np
import peers
from common import publish, table
from features import features
from onnx import TensorProto
from timing import (
    RATE,
    command,
    process,
    processor,
    ratio,
    seconds_for,
    take_turns,
    words,
    write_pcm,
    write_words,
)

from fewsound import Classifier, embed
from fewsound.encoders.graph import Graph
from fewsound.encoders.loading import load_encoder
from fewsound.encoders.runtime import open_session
from fewsound.encoders.whisper.checkpoint import read_config
from fewsound.encoders.whisper.presets import PRESETS

CACHED = {"FEWSOUND_CACHE_MB": "1024"}


def embedding(folder: Path) -> str:
    """The contenders take turns, so that a change in the machine's speed falls on all."""
    clips = [samples for each in words().values() for samples in each]
    paths = [write_pcm(folder / f"{number}.wav", samples) for number, samples in enumerate(clips)]

    def cold(name: str, paths: list[Path]) -> None:
        with tempfile.TemporaryDirectory() as empty:
            before = dict(os.environ)
            os.environ.update(CACHED, FEWSOUND_CACHE=empty)
            embed(paths, name)
            os.environ.clear()
            os.environ.update(before)

    contenders = {
        f"`{name}`": (partial(cold, name), paths[:: 4 if name == "best" else 1]) for name in PRESETS
    }
    if peers.HAS_LOCAL_WAKE:
        contenders["local-wake"] = (peers.local_wake_features, paths)
    if peers.HAS_AUDIOSETFIT:
        contenders["audiosetfit, whisper-base"] = (peers.audiosetfit_vectors, paths[:4])
    taken = take_turns({title: partial(work, given) for title, (work, given) in contenders.items()})
    each = {title: taken[title] / len(given) for title, (_, given) in contenders.items()}
    rivals = [title for title in each if not title.startswith("`")]
    rows = [
        [
            title,
            f"{1 / np.median(own):,.1f}",
            *("" if title in rivals else ratio(each[r], own) for r in rivals),
        ]
        for title, own in each.items()
    ]
    header = ["One-second WAV files", "Clips/s", *(f"× {rival}" for rival in rivals)]
    return f"{table(header, rows)}\n\nOn {processor()}, over {len(taken['`fast`'])} rounds."


def startup(folder: Path) -> str:
    clip, model = write_words(folder / "clips", [5] * 5)[0], folder / "five.fewsound"
    imports = process(sys.executable, "-c", "import numpy, onnxruntime, av", repeats=15)
    runs = {
        '`python -c "import numpy, onnxruntime, av"`': imports,
        "`fewsound --help`": command("--help", repeats=15),
        "`fit`, 25 one-second clips": command("fit", folder / "clips", "-o", model, "--force", repeats=7),
        "`predict`, one clip": command("predict", model, clip, repeats=15),
    }
    for name in PRESETS:
        empty = str(folder / name)
        runs[f"First run of `{name}`, after the download"] = command(
            "embed", clip, "--encoder", name, FEWSOUND_CACHE=empty
        )
    rows = [
        [title, run.seconds, f"{run.seconds / imports.seconds:.1f}", f"{run.megabytes:.0f}"]
        for title, run in runs.items()
    ]
    return table(["Whole process", "Seconds", "× the imports", "Peak MB"], rows)


def arithmetic(_: Path) -> str:
    size, random, g = 1024, np.random.default_rng(0), Graph()
    product = g.MatMulInteger(
        g.input("x", TensorProto.UINT8, [size, size]), random.integers(-63, 63, (size, size), np.int8)
    )
    session = open_session(g.model({"y": (product, TensorProto.INT32, [size, size])}).SerializeToString())
    inputs = {"x": random.integers(0, 255, (size, size), np.uint8)}
    peak = 2 * size**3 / min(seconds_for(partial(session.run, None, inputs)) for _ in range(50))
    rows = []
    for name, preset in PRESETS.items():
        width, depth = read_config(preset.hub_id)["d_model"], preset.recipe.depth
        blocks = depth if preset.merge_after is None else (depth + preset.merge_after) / 2
        per_second = 2 * 50 * (2 * 240 * width + 3 * width**2 + blocks * 12 * width**2)
        row = [f"`{name}`"]
        for seconds in (1, 5):
            untrimmable = random.standard_normal(seconds * RATE).astype(np.float32)
            taken = seconds_for(partial(load_encoder(name).vector, untrimmable), 21)
            row.append(f"{1000 * taken:.1f} ms, {per_second * seconds / taken / peak:.0%}")
        rows.append(row)
    return table(
        [f"One core, whose int8 peak is {peak / 1e9:.0f} GOP/s", "1 s of sound", "5 s of sound"], rows
    )


def scale(folder: Path) -> str:
    """Each job at a tenth of its size and whole, with `fast`."""
    rows, model = [], folder / "model.fewsound"

    def fit(name: str, sizes: list[int]) -> None:
        write_words(folder / name, sizes)
        rows.append(
            [
                f"`fit`, {name}",
                command(
                    "fit",
                    folder / name,
                    "-o",
                    model,
                    "--force",
                    "--encoder",
                    "fast",
                    **CACHED,
                    FEWSOUND_CACHE=str(folder / "cache"),
                ),
            ]
        )

    command(
        "embed",
        write_words(folder / "one", [1])[0],
        "--encoder",
        "fast",
        FEWSOUND_CACHE=str(folder / "cache"),
    )
    for classes in (50, 500):
        fit(f"{classes} classes of 15", [15] * classes)
    rows.append(["`predict`, one clip, with those 500 classes", command("predict", model, folder / "one")])
    for clips in (200, 2000):
        fit(f"a class of {clips:,} beside one of 2", [clips, 2])
    paths = write_words(folder / "pool", [200] * 5)
    Classifier.fit({path.parent.name: [path] for path in paths[::200]}, "fast").save(model)
    for count in (10_000, 100_000):
        for start in range(0, count, len(paths)):
            (place := folder / str(count) / str(start)).mkdir(parents=True)
            for number, path in enumerate(paths):
                (place / f"{number}.wav").hardlink_to(path)
        rows.append(
            [f"`predict`, {count:,} files", command("predict", model, folder / str(count), "--format", "csv")]
        )
    second = np.random.default_rng(0).integers(-999, 999, (192_000, 8), np.int16).tobytes()
    for seconds in (30, 300):
        with wave.open(str(path := folder / "wide.wav"), "wb") as file:
            file.setparams((8, 2, 192_000, 0, "NONE", ""))
            for _ in range(seconds):
                file.writeframes(second)
        rows += [
            [f"`{verb}`, {seconds} s at 192 kHz in 8 channels", command(verb, model, path)]
            for verb in ("predict", "detect")
        ]
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes(bytes(2 * 8000 * 7200))
    rows.append(["`predict` refuses a 2-hour clip", command("predict", model, path, status=1)])
    return table(
        ["Whole command, `fast`", "Seconds", "Peak MB"],
        [[t, f"{r.seconds:.1f}", f"{r.megabytes:.0f}"] for t, r in rows],
    )


SECTIONS = (embedding, startup, arithmetic, features, scale)
OTHER_BENCHMARKS = ("serving", "training")

if __name__ == "__main__":
    wanted = [word for word in sys.argv[1:] if not word.startswith("--")]
    os.environ["FEWSOUND_CACHE_MB"] = "0"
    for name in PRESETS:
        load_encoder(name).vector(np.zeros(RATE, np.float32))
    for section in SECTIONS:
        if not wanted or section.__name__ in wanted:
            with tempfile.TemporaryDirectory() as scratch:
                publish(section.__name__, section(Path(scratch)))
    for name in OTHER_BENCHMARKS:
        if not wanted or name in wanted:
            script = Path(__file__).with_name(f"{name}.py")
            subprocess.run([sys.executable, script, *({"--publish"} & set(sys.argv))], check=True)
