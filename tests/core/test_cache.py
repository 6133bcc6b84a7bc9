import subprocess
import sys

import numpy as np
import pytest
from sounds import tone

from fewsound import embed
from fewsound.encoders.cache import VectorCache
from fewsound.encoders.piecewise import PiecewiseEncoder

WRITER = """
import itertools, sys, numpy as np
from fewsound.encoders.cache import VectorCache
for start in itertools.count(0, 50):
    with VectorCache() as cache:
        for number in range(start, start + 50):
            cache.put(f"{sys.argv[1]} {number}".encode(), np.full(256, number, np.float32))
    print(start + 50, flush=True)
"""


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("FEWSOUND_CACHE", str(tmp_path))


class Counting(PiecewiseEncoder):
    sample_rate, source, calls = 16000, "counting", 0

    def __init__(self, identity):
        self.identity = identity

    def encode(self, samples):
        self.calls += 1
        return samples[:8]


def test_the_key_is_the_audio_and_the_encoder():
    first, other = Counting("a"), Counting("b")
    for clip in ((tone(), 16000), (tone().copy(), 16000), (tone(441), 16000), (tone(), 8000)):
        embed(clip, first)
    np.testing.assert_array_equal(embed((tone(), 16000), first), embed((tone(), 16000), other))
    assert (first.calls, other.calls) == (3, 1)


def test_the_oldest_entries_go_at_the_limit(tmp_path, monkeypatch):
    monkeypatch.setenv("FEWSOUND_CACHE_MB", "2")
    with VectorCache() as cache:
        for number in range(3000):
            cache.put(str(number).encode(), np.full(1024, number, np.float32))
    with VectorCache() as cache:
        assert cache.get(b"0") is None
        assert cache.get(b"2999")[0] == 2999
    assert sum(path.stat().st_size for path in tmp_path.iterdir()) < 4 * 2**20


@pytest.mark.parametrize("damage", ["header", "vector"])
def test_corruption_is_never_served_and_heals(tmp_path, damage):
    vector = np.arange(1, 65, dtype=np.float32)
    with VectorCache() as cache:
        cache.put(b"key", vector)
    path = tmp_path / "vectors.sqlite"
    target = b"SQLite format 3" if damage == "header" else vector[:4].tobytes()
    path.write_bytes(path.read_bytes().replace(target, b"x" * len(target)))
    with VectorCache() as cache:
        assert cache.get(b"key") is None
    with VectorCache() as cache:
        cache.put(b"key", vector)
    with VectorCache() as cache:
        np.testing.assert_array_equal(cache.get(b"key"), vector)


def test_two_writers_killed_at_work_leave_what_they_wrote():
    with VectorCache():
        pass
    writers = {
        name: subprocess.Popen([sys.executable, "-c", WRITER, name], stdout=subprocess.PIPE) for name in "ab"
    }
    written = {
        name: [int(writer.stdout.readline()) for _ in range(4)][-1] for name, writer in writers.items()
    }
    for writer in writers.values():
        writer.kill()
        writer.communicate()
    with VectorCache() as cache:
        for name, count in written.items():
            assert [cache.get(f"{name} {number}".encode())[-1] for number in range(count)] == list(
                range(count)
            )
