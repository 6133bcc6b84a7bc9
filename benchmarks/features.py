"""Each feature through each interface, on a small and a large input. benchmarks/speed.py runs it."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import httpx
import numpy as np
import peers
from common import table
from serving import served
from timing import RATE, command, seconds_for, write_pcm, write_words
from websockets.sync.client import connect

from fewsound import Classifier, embed
from fewsound.audio import read
from fewsound.data.episodes import draw_episodes
from fewsound.detection.searching import search
from fewsound.evaluation.labelled import EmbeddedSet
from fewsound.training import train

BLOCK = RATE // 10
Work = Callable[[], object]


@dataclass(frozen=True)
class Feature:
    title: str
    library: Work
    arguments: Sequence[object]
    http: Work | None
    baseline_name: str
    baseline: Work
    stdin: Path | None = None


def features(folder: Path) -> str:
    if not peers.HAS_LOCAL_WAKE:
        raise SystemExit("the features' baselines need local-wake: see docs/figures.md")
    rows = []
    for classes, clips_each, seconds in ((5, 5, 10), (20, 15, 240)):
        place = folder / str(classes)
        paths = write_words(place / "clips", [clips_each] * classes)
        peers.local_wake_features(paths[:2])
        classifier = Classifier.fit(place / "clips")
        for name in ("model", "served"):
            classifier.save(place / name)
        cached = {"FEWSOUND_CACHE_MB": "1024", "FEWSOUND_CACHE": str(place / "cache")}
        command("detect", place / "model", paths[0], **cached)  # all three have then learnt the detector
        with served(place / "served") as (_, http):
            http.post("/detect", content=paths[0].read_bytes()).raise_for_status()
            for each in (
                *_on_recordings(place, paths, seconds, classifier, http),
                *_on_clips(place, paths, classifier, http),
            ):
                cache = cached if each.arguments[0] in ("detect", "listen") else {}
                times = [
                    seconds_for(each.library),
                    command(*each.arguments, stdin=each.stdin, **cache).seconds,
                ]
                times += [seconds_for(each.http) if each.http else "", seconds_for(each.baseline)]
                rows.append([each.title, *times, each.baseline_name])
    rows.sort(key=lambda row: row[0].split(",")[0])
    return table(["Seconds, `default`", "Library", "Command", "HTTP", "Baseline", "The baseline is"], rows)


def _on_clips(
    place: Path, paths: list[Path], classifier: Classifier, http: httpx.Client
) -> Iterator[Feature]:
    clips, model, size = place / "clips", place / "model", f"{len(paths)} clips"
    labels, vectors = [path.parent.name for path in paths], embed(paths)
    embedding = ("local-wake embeds the clips", lambda: peers.local_wake_features(paths))

    def post_each() -> None:
        with ThreadPoolExecutor(4) as pool:
            list(
                pool.map(
                    lambda path: http.post("/predict", content=path.read_bytes()).raise_for_status(), paths
                )
            )

    def upload(some: list[Path]) -> None:
        files = [("files", (path.name, path.read_bytes())) for path in some]
        http.post("/studio/clips", params={"label": "new"}, files=files).raise_for_status()

    def leave_out() -> None:
        from sklearn.linear_model import LogisticRegression
        from sklearn.model_selection import cross_val_score

        cross_val_score(LogisticRegression(), vectors, labels, cv=labels.count(labels[0]))

    leave_out()  # so that its import is not timed
    yield Feature(
        f"embed, {size}", lambda: embed(paths), ["embed", clips, "-o", place / "v.npy"], None, *embedding
    )
    yield Feature(
        f"fit, {size}",
        lambda: Classifier.fit(clips).head,
        ["fit", clips, "-o", place / "new"],
        None,
        *embedding,
    )
    yield Feature(
        f"predict, {size}",
        lambda: classifier.predict(paths),
        ["predict", model, clips],
        post_each,
        *embedding,
    )
    yield Feature(
        f"check, {size}",
        classifier.check,
        ["check", model],
        lambda: http.get("/studio/check").raise_for_status(),
        "scikit-learn cross-validates the vectors",
        leave_out,
    )
    episodes = 4 * len(paths)
    yield Feature(
        f"evaluate, {size}, {episodes} episodes",
        lambda: EmbeddedSet.of(clips).accuracy(episodes=episodes),
        ["evaluate", clips, "--episodes", episodes],
        None,
        "a scikit-learn fit an episode, on ready vectors",
        lambda: peers.logistic_accuracy(vectors, draw_episodes(labels, ways=5, shots=1, count=episodes)),
    )
    yield Feature(
        f"train, {size}, `whiten` on `default`",
        lambda: train(clips, place / "encoder", method="whiten"),
        ["train", clips, "--method", "whiten", "-o", place / "encoder-too"],
        None,
        *embedding,
    )
    yield Feature(
        f"add, 1 clip to {size}",
        lambda: (classifier.add("new", paths[:1]), classifier.head),
        ["add", model, "new", paths[0]],
        lambda: upload(paths[:1]),
        "fitting again",
        lambda: Classifier.fit(clips).head,
    )


def _on_recordings(
    place: Path, paths: list[Path], seconds: int, classifier: Classifier, http: httpx.Client
) -> Iterator[Feature]:
    samples = 0.003 * np.random.default_rng(0).standard_normal(seconds * RATE).astype(np.float32)
    for start in range(0, seconds - 1, 4):
        samples[start * RATE : (start + 1) * RATE] += read(paths[start % len(paths)]).samples
    recording, model = (
        write_pcm(place / "recording.wav", samples),
        shutil.copy(place / "model", place / "finder"),
    )
    blocks = np.split(samples, len(samples) // BLOCK)
    windows = [
        (samples[start : start + RATE], RATE) for start in range(0, len(samples) - RATE + 1, RATE // 4)
    ]
    per_window = ("a pass for each 1 s window, 4 a second", lambda: embed(windows))
    list(classifier.detect(paths[0]))

    def listen() -> None:
        stream = classifier.stream(RATE)
        for block in blocks:
            stream.feed(block)

    def listen_over_socket() -> None:
        with connect(
            f"ws://127.0.0.1:{http.base_url.port}/stream?rate={RATE}&format=f32le", proxy=None
        ) as socket:
            for block in blocks:
                socket.send(block.tobytes())
                socket.recv()

    yield Feature(
        f"detect, {seconds} s",
        lambda: list(classifier.detect(recording)),
        ["detect", model, recording],
        lambda: http.post("/detect", content=recording.read_bytes()).raise_for_status(),
        *per_window,
    )
    yield Feature(
        f"search, {seconds} s",
        lambda: search(paths[0], [recording]),
        ["search", paths[0], shutil.copy(recording, place / "not-indexed.wav")],
        None,
        *per_window,
    )
    yield Feature(
        f"listen, {seconds} s",
        listen,
        ["listen", model, "-"],
        listen_over_socket,
        *per_window,
        stdin=recording,
    )
