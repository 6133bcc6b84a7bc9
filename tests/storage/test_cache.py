import os
import subprocess
import sys

import numpy as np
import pytest
from sounds import tone

from fewsound import embed
from fewsound.encoders.external.piecewise import PiecewiseEncoder
from fewsound.storage import Cache, cache_key

WRITER = """
import sys
from fewsound.storage import Cache
for number in range(2000):
    Cache().put(f"{sys.argv[1]}-{number}", bytes([number % 256]) * 30_000)
    print(number, flush=True)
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


def test_parts_of_a_key_do_not_run_together():
    assert len({cache_key(b"ab", b"c"), cache_key(b"a", b"bc"), cache_key("1"), cache_key(1)}) == 4


def used_bytes(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def test_entries_of_any_size_stay_within_the_limit(tmp_path, monkeypatch):
    monkeypatch.setenv("FEWSOUND_CACHE_MB", "2")
    for number, size in enumerate(np.geomspace(1, 2_000_000, 60).astype(int)[np.arange(240) * 37 % 60]):
        assert Cache().put(str(number), bytes(size)) and Cache().get(str(number)) == bytes(size)
        assert used_bytes(tmp_path) < 2 << 20
    assert not Cache().put("too-large", bytes(2 << 20)) and "239" in Cache()


def test_the_least_recently_used_go_first_and_never_another_sections():
    cache, graphs = Cache(limit_mb=1), Cache("graphs", 1)
    graphs.put("graph", b"kept")
    for age, key in enumerate("abc"):
        cache.put(key, bytes(300_000))
        os.utime(cache.folder / key, (age, age))
    cache.get("a")
    cache.put("d", bytes(300_000))
    assert [key for key in "abcd" if key in cache] == ["a", "c", "d"] and graphs.get("graph") == b"kept"


def test_a_limit_of_0_reads_and_writes_nothing(monkeypatch):
    Cache().put("old", b"value")
    monkeypatch.setenv("FEWSOUND_CACHE_MB", "0")
    assert (Cache().get("old"), Cache().put("new", b"")) == (None, False)


@pytest.mark.parametrize("damage", [lambda data: data[:-1], lambda data: b"", lambda data: bytes(len(data))])
def test_damage_is_never_served_and_heals(damage):
    cache = Cache()
    cache.put("key", b"value")
    (cache.folder / "key").write_bytes(damage((cache.folder / "key").read_bytes()))
    assert cache.get("key") is None
    assert cache.put("key", b"value") and cache.get("key") == b"value"


def test_two_writers_killed_at_work_leave_what_they_wrote():
    writers = {
        name: subprocess.Popen([sys.executable, "-c", WRITER, name], stdout=subprocess.PIPE) for name in "ab"
    }
    for writer in writers.values():
        assert [int(writer.stdout.readline()) for _ in range(200)][-1] == 199
        writer.kill()
        writer.communicate()
    for name in writers:
        assert all(Cache().get(f"{name}-{number}") == bytes([number]) * 30_000 for number in range(200))
