import shutil
from datetime import datetime, timedelta

import numpy as np
import pytest
from rigs import pcm
from scenes import PLAN, RATE, household, scene

from fewsound import Classifier, Event, FewsoundError
from fewsound.audio import Sound, find_audio, read
from fewsound.audio.event_clips import MAX_EVENT_S
from fewsound.service.clips import KEPT_S, LiveClips
from fewsound.service.occurrences import Notice, RingBuffer


def event_at(second, seconds=1):
    return Event(second, second + seconds, "hum", time=datetime(2030, 1, 1) + timedelta(seconds=second))


def keep(clips, seconds):
    """Clips of 4,044 bytes."""
    heard = RingBuffer(1000, 100)
    heard.add(np.zeros(100_000, np.float32))
    for event in map(event_at, seconds):
        clips.keep([Notice("started", event), Notice("ended", event)], heard, is_last=False)


def kept(folder):
    return sorted(path.stem.removeprefix("20300101_0000") for path in find_audio(folder))


def test_each_event_is_kept_with_a_margin_even_at_the_very_end(listen, tmp_path):
    _, records, _ = listen("-", "--ends", "--clips", tmp_path, data=pcm(scene(PLAN[:2], 5.1)))
    paths = sorted(find_audio(tmp_path))
    assert [path.parent.name for path in paths] == ["bird", "doorbell"]
    assert [each.label for each in household().predict(paths)] == ["bird", "doorbell"]
    (bell,) = (each for each in records if (each["label"], each["state"]) == ("doorbell", "ended"))
    assert 0.5 < read(paths[1]).seconds - (bell["end"] - bell["start"]) < 1.01


def test_the_oldest_go_across_restarts_and_the_users_files_stay(tmp_path):
    with LiveClips(tmp_path, 13_000) as clips:
        keep(clips, range(10, 20))
    assert kept(tmp_path) == ["17.000", "18.000", "19.000"]
    (tmp_path / "hum" / "20300101_000001.000.wav").write_bytes(bytes(4044))
    (tmp_path / "hum" / "20300101_000017.000.wav").write_bytes(b"trimmed")
    with LiveClips(tmp_path, 13_000) as clips:
        keep(clips, [20, 21])
    assert kept(tmp_path) == ["01.000", "17.000", "19.000", "20.000", "21.000"]


def test_a_damaged_list_deletes_nothing_outside_the_folder(tmp_path):
    (folder := tmp_path / "clips").mkdir()
    (tmp_path / "mine.wav").write_bytes(b"1")
    (folder / ".listened.jsonl").write_bytes(b'["../mine.wav", 1]\n7\n["hum/\xff')
    with LiveClips(folder, 5000) as clips:
        keep(clips, [1, 2])
    assert (tmp_path / "mine.wav").exists() and kept(folder) == ["02.000"]


def test_a_sound_that_never_ends_keeps_its_beginning(tmp_path):
    heard = RingBuffer(1000, KEPT_S)
    with LiveClips(tmp_path, 10**6) as clips:
        for second in range(200):
            heard.add(np.full(1000, second / 256, np.float32))
            clips.keep([Notice("started", event_at(5))] if second == 6 else [], heard, is_last=False)
        clips.keep([Notice("ended", event_at(5, 195))], heard, is_last=True)
    (sound,) = map(read, find_audio(tmp_path))
    assert sound.seconds == MAX_EVENT_S + 1 and sound.samples[0] == 4 / 256


def test_a_clip_that_cannot_be_written_stops_nothing(listen, tmp_path):
    (tmp_path / "doorbell").write_text("a file where the folder would be")
    status, records, err = listen("-", "--clips", tmp_path, data=pcm(scene(PLAN[:2], 6)))
    assert status == 0 and len(records) == 2 and "cannot keep a clip of doorbell" in err
    assert [path.parent.name for path in find_audio(tmp_path)] == ["bird"]


def test_two_listeners_cannot_share_a_folder(tmp_path):
    with LiveClips(tmp_path, 1), pytest.raises(FewsoundError, match="another listener"):
        LiveClips(tmp_path, 1).__enter__()


def test_a_false_alarm_s_clip_given_as_background_counts_against_it(listen, model, run, tmp_path):
    path, heard = shutil.copy(model, tmp_path), tmp_path / "heard"
    higher_bell = Sound(scene([("doorbell", 2)], 6).samples, round(RATE * 1.2)).at_rate(RATE)
    _, (_, before), _ = listen("-", "--ends", "--clips", heard, data=pcm(higher_bell))
    assert run("add", path, "--background", heard)[0] == 0
    after = Classifier.load(path).detect(higher_bell)
    assert max((event.confidence for event in after), default=0) < before["confidence"] - 0.05
