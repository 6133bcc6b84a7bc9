"""Timers, and the files that the speed benchmark runs on."""

import os
import platform
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from common import DATA

from fewsound.audio import Sound, read, to_wav
from fewsound.data import in_split, read_labelled
from fewsound.parallel import thread_count

RATE = 16000
FEWSOUND = Path(sys.executable).with_name("fewsound")
_FEWEST_ROUNDS, _MOST_ROUNDS = 5, 15
_VECTOR_SETS = {"avx2", "fma", "avx512f", "avx_vnni", "avx512_vnni", "amx_int8", "asimd", "asimddp", "i8mm"}
# A child's peak memory starts at its parent's, so a small process in between does the measuring.
_LAUNCHER = """
import resource, subprocess, sys, time
began = time.perf_counter()
done = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL)
seconds = time.perf_counter() - began
print(seconds, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024, done.returncode)
"""


@dataclass(frozen=True)
class Run:
    seconds: float
    megabytes: float


def seconds_for(
    work: Callable[[], object], repeats: int = 1, clock: Callable[[], float] = time.perf_counter
) -> float:
    times = []
    for _ in range(repeats):
        began = clock()
        work()
        times.append(clock() - began)
    return statistics.median(times)


def take_turns(
    contenders: Mapping[str, Callable[[], object]], clock: Callable[[], float] = time.perf_counter
) -> dict[str, np.ndarray]:
    """Each one's seconds in each round, until every ratio to the first is known to 2%, or for 15 rounds."""
    rounds = []
    for work in contenders.values():
        work()
    while len(rounds) < _FEWEST_ROUNDS or (len(rounds) < _MOST_ROUNDS and not _is_steady(np.array(rounds))):
        rounds.append([])
        for work in contenders.values():
            time.sleep(0.2)  # until the last contender's threads have stopped spinning
            rounds[-1].append(seconds_for(work, clock=clock))
    return dict(zip(contenders, np.transpose(rounds), strict=True))


def _is_steady(rounds: np.ndarray) -> bool:
    return np.log(rounds / rounds[:, :1]).std(axis=0, ddof=1).max() / np.sqrt(len(rounds)) < 0.02


def ratio(theirs: np.ndarray, ours: np.ndarray) -> str:
    """The median over the rounds, and the range."""
    low, middle, high = (
        f"{each:.{1 if each < 30 else 0}f}" for each in np.quantile(theirs / ours, [0, 0.5, 1])
    )
    return f"{middle} ({low} to {high})"


def processor() -> str:
    lines = Path("/proc/cpuinfo").read_text().split("\n\n")[0].splitlines()
    info = dict(map(str.strip, line.split(":", 1)) for line in lines)
    flags = info.get("flags", info.get("Features", "")).split()
    sets = ", ".join(flag for flag in flags if flag in _VECTOR_SETS)
    name = f"{info.get('model name', platform.machine())}, family {info.get('cpu family', 'unknown')}"
    return f"{thread_count()} cores of {name}, with {sets}{'' if 'vnni' in sets else ' and no VNNI'}"


def process(
    *line: object, repeats: int = 1, stdin: Path | None = None, status: int = 0, **variables: str
) -> Run:
    """The median time and the peak memory of a whole process."""
    runs = []
    for _ in range(repeats):
        with (stdin or Path(os.devnull)).open("rb") as file:
            launcher = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, line)]
            done = subprocess.run(
                launcher, stdin=file, capture_output=True, text=True, env=os.environ | variables
            )
        *measured, code = done.stdout.split()
        if int(code) != status:
            raise SystemExit(f"{line} gave {code}:\n{done.stderr}")
        runs.append([float(value) for value in measured])
    return Run(statistics.median(run[0] for run in runs), max(run[1] for run in runs))


def command(*arguments: object, **options: object) -> Run:
    return process(FEWSOUND, *arguments, **options)


@cache
def words() -> dict[str, list[np.ndarray]]:
    """The one-second clips of the word sets' test classes, in which no setting was chosen."""
    found = {}
    for name in ("speech_commands", "arabic_commands"):
        for clip in in_split(read_labelled(DATA / name), "test"):
            if len(samples := read(clip.clip).samples) == RATE:
                found.setdefault(f"{name[0]}-{clip.label}", []).append(samples)
    return found


def write_pcm(path: Path, samples: np.ndarray) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(to_wav(Sound(np.rint(np.clip(samples, -0.99, 0.99) * 32768) / 32768, RATE)))
    return path


def write_words(folder: Path, sizes: Sequence[int]) -> list[Path]:
    """A folder for each class. Past the clips that there are, shifted copies stand in."""
    names, paths = [name for name, clips in words().items() if len(clips) >= 20], []
    for index, size in enumerate(sizes):
        clips = words()[names[index % len(names)]]
        for number in range(size):
            shift = 37 * (number // len(clips)) + 101 * (index // len(names))
            paths.append(
                write_pcm(
                    folder / f"class{index}" / f"{number}.wav", np.roll(clips[number % len(clips)], shift)
                )
            )
    return paths
