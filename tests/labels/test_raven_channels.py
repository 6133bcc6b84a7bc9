"""Which microphone a mark is heard on."""

from pathlib import Path

import numpy as np
import pytest
from recorders import write_recording
from sounds import tone

from fewsound import Event, FewsoundError
from fewsound.annotations import read_marks, to_raven
from fewsound.audio import read
from fewsound.data.sources import read_with_background

HEADER = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tAnnotation\n"
PITCHES = (300, 2000)


@pytest.fixture(autouse=True)
def stereo(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_recording(Path("a.wav"), *(tone(hz, 6) for hz in PITCHES))


def mark(*rows):
    """Each row is a selection's number and its channel."""
    lines = (f"{at}\tSpectrogram 1\t{channel}\t{at}\t{at + 0.5}\towl\n" for at, channel in rows)
    Path("a.txt").write_text(HEADER + "".join(lines))


def heard(data="a.wav", **options):
    """For each clip, the channels that are in it."""
    found = []
    for clip in read_with_background(data, **options):
        sound = read(clip.clip)
        waves = np.exp(2j * np.pi * np.outer(PITCHES, np.arange(len(sound.samples))) / sound.rate)
        found.append([at for at, level in enumerate(abs(waves @ sound.samples), 1) if level > 200])
    return found


def test_each_mark_is_cut_from_its_own_channel():
    mark((1, 1), (2, "2"), (3, "2,0"), (4, ""))
    assert heard() == [[1], [2], [2], [1, 2]]


def test_the_background_comes_from_the_marked_channel():
    mark((2, 2))
    assert heard(fully_annotated=True) == [[2]] * 3


def test_a_selection_across_channels_is_one_example_of_their_mix():
    mark((1, 1), (1, 2), (1, 2))
    assert heard() == [[1, 2]]


def test_a_chosen_channel_comes_before_the_marks_with_a_warning(caplog):
    mark((2, 1))
    assert heard(channel=2, fully_annotated=True) == [[2]] * 3
    assert "marks on channel 1 are heard on channel 2" in caplog.text


def test_a_chosen_channel_holds_for_clips_and_mono_background_is_used_as_it_is():
    write_recording(Path("clips/owl/a.wav"), *(tone(hz) for hz in PITCHES))
    write_recording(Path("clips/background/b.wav"), tone(PITCHES[0]))
    assert heard("clips", channel=2) == [[1], [2]]


@pytest.mark.parametrize(("channel", "expected"), [(None, [1, 2]), (1, [1]), (2, [2])])
def test_a_detectors_table_is_heard_as_the_detector_heard_it(channel, expected):
    Path("found.txt").write_text(to_raven([Event(1, 2, "owl", 0.8)], "a.wav", channel=channel))
    assert heard(annotations="found.txt") == [expected]


def test_a_channel_that_cannot_be_is_named():
    mark((1, 3))
    with pytest.raises(FewsoundError, match=r"a\.wav: it has 2 channels, so there is no channel 3"):
        heard()
    mark((1, "left"))
    with pytest.raises(FewsoundError, match="line 2: 'left' is not a channel"):
        read_marks(Path("a.txt"))
