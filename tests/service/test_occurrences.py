"""Changing classifier while sounds go on."""

import copy
import shutil
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from rigs import until
from scenes import RATE, household, scene

from fewsound.service.occurrences import Occurrences, RingBuffer
from fewsound.service.watched import Watched

PLAN = [("doorbell", 1), ("alarm", 4), ("alarm", 5), ("alarm", 6)]


@cache
def without_alarm():
    classifier = copy.copy(household())
    classifier.remove("alarm")
    return classifier


def told(before, after, change_s):
    occurrences, notices = Occurrences(before, RATE, 0.5), []
    for number, block in enumerate(scene(PLAN, 8).samples.reshape(-1, RATE // 10)):
        notices += occurrences.feed(block, before if number < 10 * change_s else after)
    return [(each.event.label, each.state, round(each.event.start)) for each in notices + occurrences.flush()]


def both(label, start):
    return [(label, "started", start), (label, "ended", start)]


@pytest.mark.parametrize("change_s", [1.3, 2.2, 4.2, 5.5])
def test_no_sound_is_lost_or_told_twice(change_s):
    notices = told(household(), copy.copy(household()), change_s)
    assert sorted(notices) == sorted(both("doorbell", 1) + both("alarm", 4))


def test_a_class_that_goes_or_comes_while_it_sounds_ends_or_starts():
    for pair in ((household(), without_alarm()), (without_alarm(), household())):
        assert sorted(told(*pair, 6)) == sorted(both("doorbell", 1) + both("alarm", 4))


def test_a_damaged_file_leaves_the_classifier_as_it_was_until_a_good_one_comes(model, tmp_path, caplog):
    path = Path(shutil.copy(model, tmp_path))
    with Watched(path) as watched:
        path.write_bytes(b"half a copy")
        until(lambda: "before" in caplog.text)
        assert "alarm" in watched.classifier.labels
        without_alarm().save(path)
        until(lambda: "alarm" not in watched.classifier.labels)


def test_history_gives_what_it_still_holds():
    heard, samples = RingBuffer(10, 2), np.arange(100, dtype=np.float32)
    for block in np.split(samples, [7, 7, 60, 75, 93]):
        heard.add(block)
    assert heard.between(0, 99).tolist() == list(range(80, 100))
    assert heard.between(8.5, 9.5).tolist() == list(range(85, 95)) and not len(heard.between(1, 2))
