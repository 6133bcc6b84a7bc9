import pytest
from scenes import PLAN, scene
from sounds import write_wav

from fewsound import FewsoundError, search
from fewsound.audio import read
from fewsound.demo import generate
from fewsound.detection.searching import write_clips
from fewsound.encoders.whisper.encoder import WhisperEncoder
from fewsound.storage import cache_folder


@pytest.fixture
def archive(tmp_path):
    write_wav(tmp_path / "archive/a.wav", scene(PLAN[:3], 9))
    write_wav(tmp_path / "archive/deep/b.wav", scene([("alarm", 1), ("bird", 21)], 23).at_rate(22050))
    return tmp_path / "archive"


def found(name, archive, top):
    matches = search(generate(name, 0), archive, top=top, encoder="fast")
    return sorted((match.path.name, int(match.start + 0.1)) for match in matches)


def test_any_later_search_encodes_only_what_has_changed(archive, monkeypatch):
    assert found("bird", archive, 2) == [("a.wav", 4), ("b.wav", 21)]
    with monkeypatch.context() as patch:
        encoded, vector = [], WhisperEncoder.vector
        patch.setattr(WhisperEncoder, "vector", lambda *both: encoded.append(1) or vector(*both))
        assert found("knock", archive, 1) == [("a.wav", 7)]
        assert len(encoded) <= 15  # the query's own copies
    write_wav(archive / "a.wav", scene([("knock", 2)], 4))
    assert found("knock", archive, 1) == [("a.wav", 2)]


def test_the_command_writes_clips_and_names_a_bad_file(archive, tmp_path, run):
    (archive / "bad.wav").write_text("no audio")
    query = write_wav(tmp_path / "q.wav", generate("alarm", 0))
    status, out, err = run(
        "search", query, archive, "--top", 3, "--encoder", "fast", "--clips", tmp_path / "clips"
    )
    assert status == 1 and "bad.wav" in err and len(out.splitlines()) == 4
    best, *others = sorted((tmp_path / "clips").iterdir())
    assert best.name.startswith("1_b_") and len(others) == 2
    assert read(best).rate == 22050 and 0.4 < read(best).seconds < 1.4


def test_a_silent_query_is_refused(archive):
    with pytest.raises(FewsoundError, match="silent"):
        search(([0.0] * 999, 16000), archive, encoder="fast")


def test_a_corrupt_or_unwritable_cache_only_costs_time(archive, tmp_path, monkeypatch):
    expected = found("bird", archive, 2)
    entries = list(cache_folder().glob("entries/[!.]*"))
    assert entries
    for path in entries:
        path.write_bytes(bytes(path.stat().st_size))
    assert found("bird", archive, 2) == expected
    (tmp_path / "file").touch()
    monkeypatch.setenv("FEWSOUND_CACHE", str(tmp_path / "file"))
    assert found("bird", archive, 2) == expected


def test_a_clip_does_not_replace_another_sound(archive, tmp_path):
    matches = search(generate("knock", 0), archive, top=1, encoder="fast")
    (first,) = write_clips(matches, tmp_path / "clips")
    sound = first.read_bytes()
    assert write_clips(matches, tmp_path / "clips") == [first]
    first.write_bytes(b"mine")
    (second,) = write_clips(matches, tmp_path / "clips")
    assert (first.read_bytes(), second.read_bytes()) == (b"mine", sound)
