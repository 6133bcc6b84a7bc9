"""`fewsound detect` as a survey: times, channels, clips, the table and the page."""

import csv
import io
import json
import re
import shutil
from base64 import b64decode
from datetime import UTC, date, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from recorders import write_recording
from scenes import hiss, household, place, scene, sweep
from served import chromium

from fewsound import Classifier, Event
from fewsound.annotations import read_marks
from fewsound.audio import EncodedAudio, read
from fewsound.survey.found import Found
from fewsound.survey.page import survey_html
from fewsound.survey.tally import Tally

MOTH = "Recorded at 23:59:58 14/05/2026 (UTC+2) by AudioMoth 24E144085F256163 at medium gain."
MARKUP = '<img src=x onerror="alert(1)">/..'


@pytest.fixture
def survey(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    household().save("m")
    write_recording(
        Path("survey/east/night.wav"), scene([("knock", 1), ("bird", 4)], 6).samples, comment=MOTH
    )
    write_recording(Path("survey/west/night.wav"), scene([("knock", 1)], 3).samples)
    write_recording(Path("survey/west/20260517_050000.WAV"), hiss(2))


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def table(folder="out"):
    return rows(Path(folder, "all-detections.csv").read_text())


def visible(*folders):
    """Each file's content by its path within its folder."""
    return {
        str(path.relative_to(folder)): path.read_bytes()
        for folder in folders
        for path in Path(folder).rglob("*")
        if path.is_file() and not any(part.startswith(".") for part in path.parts)
    }


def test_an_event_has_a_time_only_if_its_recording_has_a_start(survey, run):
    events = list(household().detect("survey/east/night.wav"))
    start = datetime(2026, 5, 14, 21, 59, 58, tzinfo=UTC)
    assert [(event.time - start).total_seconds() for event in events] == [event.start for event in events]
    printed = [row["time"] for row in rows(run("detect", "m", "survey", "--format", "csv")[1])]
    assert printed == [*(event.time.isoformat(timespec="milliseconds") for event in events), ""]
    assert printed[1].startswith("2026-05-15T00:00:0") and printed[1].endswith("+02:00")
    lines = run("detect", "m", "survey", "--format", "jsonl")[1].splitlines()
    assert [json.loads(line)["time"] for line in lines] == [*printed[:2], None]


@pytest.mark.parametrize(("name", "warns"), [("20260514_215958", False), ("20260514_235100", True)])
def test_a_name_that_contradicts_the_metadata_is_reported(survey, run, name, warns):
    _, out, err = run("detect", "m", shutil.copy("survey/east/night.wav", f"{name}.wav"))
    assert "2026-05-15T00:00" in out and ("disagree" in err) == warns


def test_a_hissing_channel_hides_nothing_once_the_other_is_chosen(survey, run):
    calls = scene([("bird", at) for at in range(1, 24, 4)], 24).samples
    path = write_recording(Path("two/dawn.wav"), hiss(24, 0.3, seed=1), 0.05 * calls)
    assert not list(household().detect(path)) and len(list(household().detect(path, channel=2))) == 6
    assert run("detect", "m", "two", "--channel", 2, "-o", "out", "--format", "raven", "--clips", "c")[0] == 0
    assert [mark.channel for mark in read_marks(Path("out/dawn.wav.detections.selections.txt"))] == [2] * 6
    assert [read(clip).samples.std() < 0.02 for clip in Path("c/bird").glob("ch2_dawn_*")] == [True] * 6
    assert "another --channel" in run("detect", "m", "two", "--channel", 1, "-o", "out")[2]
    status, _, err = run("detect", "m", "two", "--channel", 3)
    assert status == 1 and "dawn.wav: it has 2 channels" in err
    query = next(Path("c/bird").iterdir())
    options = ["--channel", 2, "--top", 6, "--encoder", "fast", "--format", "csv", "--clips", "near"]
    matches = rows(run("search", query, "two", *options)[1])
    assert sorted(int(float(match["end"]) - 1) // 4 for match in matches) == list(range(6))
    assert all(read(clip).samples.std() < 0.02 for clip in Path("near").iterdir())


def test_add_takes_one_channel_and_mono_background(survey, run):
    write_recording(Path("two.wav"), hiss(2, 0.3), 0.05 * scene([("bird", 0.5)], 2).samples)
    assert run("add", "m", "wren", "two.wav", "--channel", 2)[0] == 0
    assert Classifier.load("m").examples[-1].sound().samples.std() < 0.02
    assert run("add", "m", "--background", "survey/west", "--channel", 2)[0] == 0
    assert "it has one channel" in run("add", "m", "wren", "survey/west", "--channel", 2)[2]


def test_clips_hold_the_events_by_class_and_can_be_learnt_from(survey, run):
    found = rows(run("detect", "m", "survey", "--format", "csv", "--clips", "heard")[1])
    assert len(visible("heard")) == len(found) == 3
    for row in found:
        start, end, source = float(row["start"]), float(row["end"]), Path(row["path"])
        clip = read(f"heard/{row['label']}/{source.parent.name}_night_{start:.3f}s.wav")
        margin = min(end - start, 0.5)
        span = slice(round(max(start - margin, 0) * 16000), round((end + margin) * 16000))
        np.testing.assert_array_equal(clip.samples, read(source).samples[span])
    assert Classifier.fit("heard", "fast").labels == ["bird", "knock"]


def test_clips_come_for_finished_results_too_and_deleted_ones_stay_deleted(survey, run):
    run("detect", "m", "survey", "-o", "out")
    assert "Wrote 3 clips" in run("detect", "m", "survey", "-o", "out", "--clips", "heard")[2]
    shutil.rmtree("heard/knock")
    (result := Path("out/east/night.wav.detections.csv")).write_text(
        result.read_text().replace("bird", "wren")
    )
    assert (
        "Wrote 1 clip to heard, beside 2" in run("detect", "m", "survey", "-o", "out", "--clips", "heard")[2]
    )
    assert sorted(Path(name).parent.name for name in visible("heard")) == ["bird", "wren"]


def test_clips_may_not_lie_among_the_recordings(survey, run):
    status, _, err = run("detect", "m", "survey", "--clips", "survey/heard")
    assert status == 1 and "keep them outside survey" in err and not Path("survey/heard").exists()


@pytest.mark.parametrize("form", ["csv", "jsonl", "raven", "audacity"])
def test_the_table_and_page_are_the_same_in_any_format_and_after_any_runs(survey, run, form):
    run("detect", "m", "survey", "-o", "plain", "--clips", "plain-clips")
    assert [row | {"path": str(Path(row["path"]).relative_to(Path.cwd()))} for row in table("plain")] == rows(
        run("detect", "m", "survey", "--format", "csv")[1]
    )
    Path("survey/east").rename("later")
    run("detect", "m", "survey", "-o", "out", "--format", form, "--clips", "clips")
    Path("later").rename("survey/east")
    run("detect", "m", "survey/east", "-o", "out", "--format", form, "--clips", "clips")
    plain, resumed = visible("plain", "plain-clips"), visible("out", "clips")
    for name in (name for name in plain if ".detections." not in name):
        assert resumed[name] == plain[name], name


@pytest.mark.parametrize("form", ["csv", "jsonl", "raven", "audacity"])
def test_a_deleted_row_leaves_the_table_and_is_not_learnt_from(survey, run, form):
    run("detect", "m", "survey", "-o", "out", "--format", form)
    before = table()
    (result,) = Path("out/east").glob("night*")
    result.write_text(re.sub(r".*bird.*\n(\\.*\n)?", "", result.read_text()))
    if form != "audacity":  # those files name no folder
        assert Classifier.fit("survey", "fast", annotations="out").labels == ["knock"]
    run("detect", "m", "survey", "-o", "out", "--format", form)
    for row, earlier in zip(table(), before[::2], strict=True):
        assert float(row["confidence"]) == pytest.approx(float(earlier["confidence"]), abs=1e-4)
        assert (row["start"], row["label"], row["time"]) == (earlier["start"], "knock", earlier["time"])


def test_a_renamed_recording_counts_once_and_an_edited_table_is_kept(survey, run):
    run("detect", "m", "survey", "-o", "out")
    Path("survey/east/night.wav").rename("survey/east/dusk.wav")
    status, _, err = run("detect", "m", "survey", "-o", "out")
    assert (status, len(table())) == (0, 3) and "gone or has changed" in err
    Path("out/all-detections.csv").write_text("mine")
    assert "all-detections.new.csv lists them" in run("detect", "m", "survey", "-o", "out")[2]
    assert Path("out/all-detections.csv").read_text() == "mine"


def test_a_survey_that_is_not_there_leaves_its_results_alone(survey, run):
    run("detect", "m", "survey", "-o", "out")
    before = visible("out")
    Path("survey").rename("unplugged")
    for output in ("out", "new"):
        status, _, err = run("detect", "m", "survey", "-o", output)
        assert status == 1 and "found no recording" in err
    assert visible("out") == before and not Path("new").exists()


def test_a_time_expanded_recording_has_real_times_and_clips_and_is_played_slowly(tmp_path, monkeypatch, run):
    monkeypatch.chdir(tmp_path)
    rate, times = 250_000, [0.2, 0.5, 0.8, 1.1, 1.4]
    samples = hiss(1.7, 0.003, rate)
    for at in times:
        place(samples, sweep(70_000, 40_000, 0.005, rate), at, rate)
    write_recording(
        Path("in/a.wav"), samples, rate=rate // 10, guano="TE: 10\nTimestamp: 2026-05-14T22:00:00"
    )
    Path("in/a.csv").write_text("start,end,label\n" + "".join(f"{at},{at + 0.005},bat\n" for at in times))
    Classifier.fit("in", "fast", fully_annotated=True).save("m")
    for _ in ("as detected", "as read back"):
        run("detect", "m", "in", "-o", "out", "--format", "raven", "--clips", "heard")
        offsets = [datetime.fromisoformat(row["time"]) - datetime(2026, 5, 14, 22) for row in table()]
        assert [offset.total_seconds() for offset in offsets] == pytest.approx(times, abs=0.005)
        assert [read(clip).rate for clip in Path("heard/bat").iterdir()] == [rate] * 5
        with Path("out/a.wav.detections.selections.txt").open("a") as result:
            result.write("\n")
    page = Path("out/survey.html").read_text()
    played = read(EncodedAudio(b64decode(re.search('audio/wav;base64,([^"]+)', page)[1])))
    hz, loudness = np.fft.rfftfreq(len(played.samples), 1 / played.rate), abs(np.fft.rfft(played.samples))
    assert "10 times slower" in page and 4000 < hz[(loudness * (hz > 1000)).argmax()] < 7000


def recording(start, seconds, *events):
    return Found(Path("gone.wav"), Path("gone.wav"), seconds, start, events)


def test_hours_follow_the_chosen_zone_through_a_change_of_clocks():
    start = datetime(2026, 10, 24, 23, 30, tzinfo=UTC)
    tally = Tally(["owl"], ZoneInfo("Europe/Oslo"))
    tally.add(recording(start, 3 * 3600, Event(0, 1, "owl", time=start)))
    tally.add(recording(datetime(2026, 10, 25, 12), 60))
    tally.add(recording(None, 60, Event(0, 1, "owl")))
    day, owl = date(2026, 10, 25), tally.classes["owl"]
    assert tally.seconds_by_hour == {(day, 1): 1800, (day, 2): 7200, (day, 3): 1800, (day, 12): 60}
    assert (owl.events, owl.by_hour) == (2, {(day, 1): 1})
    assert tally.rates_by_hour_of_day(owl)[:3] == [None, 2, 0]
    assert tally.clocks == {"Europe/Oslo": 1, "": 1, None: 1}


def test_only_the_surest_and_least_sure_events_are_kept():
    tally = Tally(["owl"])
    for percent in np.random.default_rng(0).permutation(np.arange(50, 100)):
        tally.add(recording(None, 1, Event(0, 1, "owl", percent / 100)))
    owl = tally.classes["owl"]
    assert [each.event.confidence for each in owl.surest + owl.least_sure] == [
        0.99,
        0.98,
        0.97,
        0.5,
        0.51,
        0.52,
    ]
    assert "holds audio" not in (page := survey_html(tally, 0.5, None)) and "<audio" not in page


@pytest.mark.parametrize(
    ("event", "played_s"),
    [
        (Event(2, 2, "point"), 1),
        (Event(0, 60, "past the end"), 4),
        (Event(1, 1.1, "above the rate", low_hz=12_000, high_hz=15_000), 1.1),
        (Event(6.2, 7, "after the end"), None),
    ],
)
def test_any_row_that_a_person_adds_is_played_if_it_is_in_the_recording(tmp_path, event, played_s):
    path, tally = write_recording(tmp_path / "a.wav", hiss(6)), Tally([])
    tally.add(Found(path, Path("a.wav"), 6, None, [event]))
    played = re.findall('audio/wav;base64,([^"]+)', survey_html(tally, 0.5, None))
    assert [read(EncodedAudio(b64decode(each))).seconds for each in played] == [played_s] * bool(played_s)


def test_the_page_stands_alone_in_a_browser(survey, run):
    with Classifier.editing("m") as classifier:
        classifier.relabel([each.id for each in classifier.examples if each.label == "bird"], MARKUP)
    Path("survey/east").rename("survey/<b>east")
    run("detect", "m", "survey", "-o", "out", "--timezone", "UTC")
    with chromium() as browser:
        page, requested = browser.new_page(viewport={"width": 360, "height": 700}), []
        page.on("request", lambda request: requested.append(request.url))
        page.goto(address := Path("out/survey.html").absolute().as_uri())
        assert [url for url in requested if not url.startswith("data:")] == [address]
        assert "holds audio" in page.locator("header").inner_text() and str(Path.cwd()) not in page.content()
        assert page.locator("a").all_text_contents() == [MARKUP, "knock"]
        assert "<b>east/night.wav" in page.locator("figcaption").first.text_content()
        notes = page.locator("#clocks").inner_text()
        assert (
            "in UTC" in notes
            and "1 recording with no time zone" in notes
            and "1 recording is unknown" in notes
        )
        titles = page.locator("td.heard").evaluate_all("cells => cells.map(cell => cell.title)")
        assert titles == ["2026-05-14 22:00: 1 event in 4 s", "2026-05-14 21:00: 1 event in 2 s"]
        assert page.locator("td.quiet").count() == 4
        assert page.locator("img").evaluate_all("all => all.map(image => image.naturalWidth)") == [320] * 3
        page.locator("h1").click()
        assert (
            page.locator("audio").first.evaluate("async audio => (await audio.play(), audio.duration)") > 0.5
        )
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
