"""Every option is honoured or refused."""

import io
import json

import pytest
from scenes import household, scene
from sounds import write_wav

from fewsound import FewsoundError
from fewsound.audio import to_wav
from fewsound.audio.live import pipe
from fewsound.cli.main import build_parser

MARKS = "file,start,end,label,split\na.wav,1,2,bird,train\na.wav,4,5,knock,test\nb.wav,1,2,bird,test\n"


@pytest.fixture
def survey(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_wav(tmp_path / "s/a.wav", scene([("bird", 1), ("knock", 4)], 6))
    write_wav(tmp_path / "s/b.wav", scene([("bird", 1), ("bird", 4)], 6))
    (tmp_path / "s/marks.csv").write_text(MARKS)
    household().save("m")
    return tmp_path / "s"


@pytest.fixture
def counts(run):
    def counts(line):
        status, out, err = run(*line.split(), "--format", "jsonl")
        assert status == 0, err
        total = json.loads(out.splitlines()[-1])
        return total["hits"], total["false_alarms"], total["misses"]

    return counts


@pytest.mark.parametrize("form", ["csv", "jsonl", "raven", "audacity"])
def test_results_inside_the_data_are_not_the_truth(survey, run, counts, form):
    assert run("detect", "m", "s", "-o", "s/results", "--format", form)[0] == 0
    assert counts("evaluate s --model m") == counts("evaluate s --detections s/results") == (3, 1, 0)


def test_split_and_exclude_choose_the_marks_and_classes(survey, counts):
    assert counts("evaluate s --model m --split train") == (1, 0, 0)
    assert counts("evaluate s --model m --split test") == (2, 1, 0)
    assert counts("evaluate s --model m --exclude BIRD") == (1, 0, 0)
    assert counts("evaluate s --model m --exclude bird --exclude knock") == (0, 0, 0)


def test_stored_detections_are_filtered_by_confidence_and_repeats_count(survey, run, counts):
    found = survey.with_name("found.csv")
    found.write_text("file,start,end,label,confidence\n" + "a.wav,1,2,Bird,0.3\n" * 2 + "a.wav,4,5,knock,0.9")
    assert counts("evaluate s --detections found.csv") == (2, 1, 1)
    assert counts("evaluate s --detections found.csv --min-confidence 0.5") == (1, 0, 2)
    found.write_text("file,start,end,label\na.wav,1,2,bird")
    assert "no confidence" in run("evaluate", "s", "--detections", found, "--min-confidence", 0.5)[2]


def test_dcase_counts_a_repeated_detection(tmp_path, counts):
    write_wav(tmp_path / "s/a.wav", scene([], 8))
    header = "Audiofilename,Starttime,Endtime"
    (tmp_path / "s/a.csv").write_text(
        f"{header},Q\n" + "".join(f"a.wav,{at},{at}.5,POS\n" for at in range(6))
    )
    (tmp_path / "found.csv").write_text(f"{header}\n" + "a.wav,5,5.5\n" * 3)
    assert counts(f"evaluate {tmp_path}/s --dcase --detections {tmp_path}/found.csv") == (1, 2, 0)


@pytest.mark.parametrize("line", ["fit s -o new --encoder fast", "evaluate s --model m"])
def test_a_mark_past_the_end_is_named(survey, run, line):
    for times, expected in (("60,61", 1), ("5,6.5", 0)):
        (survey / "marks.csv").write_text(f"{MARKS}a.wav,{times},bird,train\n")
        status, _, err = run(*line.split())
        assert status == expected and "marks.csv, line 5: a.wav lasts 6.00 s" in err


@pytest.mark.parametrize(
    "line",
    [
        *(
            f"evaluate s --model m {option}"
            for option in ("--ways=5", "--shots=1", "--episodes=9", "--seed=0")
        ),
        *(
            f"evaluate s --dcase {option}"
            for option in ("--centroid", "--open-set", "--groups-apart", "--iou=0")
        ),
        "evaluate s --detections d --enrol=a",
        "evaluate s --detections d --encoder=default",
        "evaluate s --detections d --channel=2",
        "evaluate s --channel=2",
        "evaluate s --iou=0.5",
        "evaluate s --min-confidence=0.5",
        "evaluate s --open-set --centroid",
        "evaluate s --enrol a,b --ways=2",
        "fit s -o m --annotations a --annotations=b",
        "embed s -o v.npy --format=csv",
        "train s -o e --method whiten --epochs=3",
        "train s -o e --method sshlo --ways=3",
        "train s -o e --method sslo --temperature=1",
        "train s -o e --method protonet --shots 1 --batch-size=9",
        "train s -o e --fixed --backbone-learning-rate=0.1",
        "listen m - --device=1",
        "reproduce --report-only --seeds=1",
    ],
)
def test_an_option_that_would_do_nothing_is_refused(survey, run, capsys, line):
    with pytest.raises(SystemExit, match="2"):
        run(*line.split())
    assert f"error: {line.split()[-1].partition('=')[0]} " in capsys.readouterr().err


@pytest.mark.parametrize(("rate", "channels"), [(8000, 1), (None, 2)])
def test_settings_for_raw_samples_must_agree_with_a_header(rate, channels):
    with pytest.raises(FewsoundError, match="header disagrees"):
        pipe(io.BytesIO(to_wav(scene([], 1))), rate, channels)


def test_a_list_that_is_given_twice_keeps_both():
    arguments = build_parser().parse_args(["add", "m", "--background", "a", "--background", "b", "c"])
    assert arguments.background == ["a", "b", "c"]
