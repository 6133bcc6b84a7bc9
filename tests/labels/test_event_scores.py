import json
from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st
from recorders import write_recording
from scenes import household, scene
from sounds import write_wav

from fewsound import Event
from fewsound.annotations import Mark
from fewsound.evaluation.events import EventScore, score_dcase, score_events


def events(*spans):
    return [Event(*span, "a") for span in spans]


def marks(*spans, is_unsure=False):
    return [Mark(*span, "a", None, is_unsure) for span in spans]


def test_the_ratios():
    score = score_events(events((0, 1), (0.5, 1.2), (4.9, 5.1), (9, 10)), marks((0, 1), (5, 5), (7, 8)), 1800)
    assert score == EventScore(2, 2, 1, 1800)
    assert (score.precision, score.recall, score.f1, score.false_alarms_an_hour) == (0.5, 2 / 3, 4 / 7, 4)
    assert EventScore().f1 is None


SPANS = st.lists(
    st.tuples(st.integers(0, 8), st.integers(1, 4)).map(lambda s: (s[0], sum(s))), min_size=4, max_size=4
)


@given(SPANS, SPANS)
def test_as_many_pairs_are_made_as_any_assignment_allows(found, marked):
    most = max(
        sum(min(a[1], b[1]) > max(a[0], b[0]) for a, b in zip(found, order, strict=True))
        for order in permutations(marked)
    )
    assert score_events(events(*found), marks(*marked), 1).hits == most


def test_the_dcase_protocol():
    marked = marks(*[(at, at + 1) for at in (0, 2, 4, 6, 8, 10, 20)]) + marks((30, 31), is_unsure=True)
    among_examples, hit, too_loose, on_unsure = (2, 3), (10.5, 11), (20.8, 22), (30, 31)
    assert score_dcase(events(among_examples, hit, too_loose, on_unsure), marked, 40) == EventScore(
        1, 2, 1, 31
    )


def scores(result):
    status, out, err = result
    assert status == 0, err
    return [list(json.loads(line).values()) for line in out.splitlines()]


def test_evaluate_scores_a_classifier_or_its_stored_events(tmp_path, run):
    night = write_wav(tmp_path / "field/night.wav", scene([("bird", 1), ("knock", 4), ("bird", 7)], 9))
    night.with_suffix(".txt").write_text("1\t2\tBird\n4\t5\tknock\n5.5\t6\tknock\n")
    household().save(model := tmp_path / "m")
    direct = scores(run("evaluate", night, "--model", model, "--format", "jsonl"))
    assert direct[1] == ["bird", 0.5, 1, pytest.approx(2 / 3), 400, 1, 1, 0]
    assert direct[-1] == ["(all)", *[pytest.approx(2 / 3)] * 3, 400, 2, 1, 1]
    run("detect", model, night, "-o", tmp_path / "out", "--format", "raven")
    assert (
        scores(run("evaluate", night, "--detections", tmp_path / "out", "--format", "jsonl"))[-1]
        == direct[-1]
    )


def test_evaluate_runs_the_dcase_task(tmp_path, run):
    calls = [1, 3, 5, 7, 11, 13, 17]
    write_wav(tmp_path / "a.wav", scene([("bird", at) for at in calls] + [("alarm", 9), ("alarm", 15)], 19))
    rows = "".join(f"a.wav,{at},{at + 1},POS\n" for at in calls)
    (tmp_path / "a.csv").write_text(f"Audiofilename,Starttime,Endtime,Q\n{rows}")
    result = run("evaluate", tmp_path, "--dcase", "--encoder", "fast", "--format", "jsonl")
    assert scores(result)[-1] == ["(all)", 1, 1, 1, 0, 2, 0, 0]
    both = run(
        "evaluate", tmp_path, "--dcase", "--encoder", "fast", "--encoder", "default", "--format", "jsonl"
    )
    assert [row[-1] for row in scores(both)] == ["fast", "fast", "default", "default"]


@pytest.mark.parametrize("source", [["--model", "m"], ["--dcase", "--encoder", "fast"]])
def test_evaluate_hears_the_chosen_channel(tmp_path, monkeypatch, run, source):
    monkeypatch.chdir(tmp_path)
    calls = [1, 5, 9, 13, 17, 21]
    other = scene([("bird", at) for at in calls[:5]], 23).samples
    write_recording(tmp_path / "a.wav", other, scene([("bird", at) for at in calls], 23).samples)
    (tmp_path / "a.txt").write_text("".join(f"{at}\t{at + 1}\tbird\n" for at in calls))
    household().save("m")
    misses = [
        scores(run("evaluate", "a.wav", *source, "--channel", channel, "--format", "jsonl"))[-1][-1]
        for channel in (1, 2)
    ]
    assert misses == [1, 0]
