"""The Review tab."""

import csv
import re

import numpy as np
import pytest
from pages import (
    button,
    downloaded,
    drag,
    draw_box,
    fits_a_phone,
    held_up,
    open_recording,
    part,
    point_at,
    query_of,
    rename,
    searched,
    until,
    view,
)
from playwright.sync_api import expect
from scenes import hiss, place, sweep
from served import CLASSES, scene

from fewsound import Classifier
from fewsound.audio import Sound
from fewsound.studio.verdicts import Verdicts

BAT_RATE, CALL_S = 192_000, 0.008
KEEP_PLAYED = """() => {
  const { play } = Audio.prototype;
  Audio.prototype.play = function () { return play.call((window.played = this)); };
}"""


def bats(count):
    """A call every 0.04 s from 0.1 s on. Every fourth is another species', a little lower."""
    samples = hiss(0.2 + 0.04 * count, 0.004, BAT_RATE)
    for number in range(count):
        top_hz = 64e3 if number % 4 == 3 else 70e3
        place(samples, sweep(top_hz, top_hz / 2, CALL_S, BAT_RATE), 0.1 + 0.04 * number, BAT_RATE)
    return Sound(np.rint(samples * 32768) / 32768, BAT_RATE, "bats.wav")


def name_the_first_call(page):
    while (shown := view(page))["end"] - shown["start"] > 0.5:
        page.keyboard.press("+")
    page.get_by_label("Go to a time").fill("0:00.1")
    page.keyboard.press("Enter")
    draw_box(page, 0.1, 0.1 + CALL_S, 33e3, 72e3)
    page.keyboard.type("pipistrelle\n")
    expect(part(page, "question")).to_have_text("Confirmed as “pipistrelle”")
    searched(page)


def tally(page, confirmed, rejected):
    expect(part(page, "tally")).to_contain_text(f"{confirmed} confirmed · {rejected} rejected")
    searched(page)


def labels_downloaded(page):
    rows = downloaded(page, button(page, "Audacity"))[1].decode().splitlines()
    return [row.split("\t")[2] for row in rows if not row.startswith("\\")]


def test_a_box_in_a_raw_recording_finds_its_likes_which_the_grid_judges(page, studio, tmp_path):
    page.goto(studio.start(tmp_path / "new.fewsound"))
    open_recording(page, sound := bats(12))
    expect(part(page, "question")).to_contain_text("Drag a box")
    name_the_first_call(page)
    (example,) = studio.examples()
    band = example.surroundings.low_hz, example.surroundings.high_hz
    assert (example.label, example.sound().rate) == ("pipistrelle", BAT_RATE)
    assert band == pytest.approx((33e3, 72e3), abs=1e3) and view(page)["start"] < 0.1
    expect(part(page, "tally")).to_contain_text("11 events to judge")

    page.get_by_label("Order").select_option("time")
    page.get_by_label("Grid").check()
    tiles = page.locator(".tile label")
    expect(tiles.last.locator("img")).to_have_js_property("naturalWidth", 192)
    assert fits_a_phone(page)
    for number in (3, 7):
        tiles.nth(number).click()
    button(page, "Reject 2").click()
    tally(page, 1, 2)
    expect(tiles).to_have_count(12)  # nothing has moved under the pointer
    rows = csv.DictReader(downloaded(page, button(page, "CSV"))[1].decode().splitlines())
    relearnt = {round(event.confidence, 2) for event in Classifier.load(studio.model).detect(sound)}
    assert {1} < {round(float(row["confidence"]), 2) for row in rows} <= {1, *relearnt}
    tiles.nth(4).click()
    tiles.nth(6).click(modifiers=["Shift"])
    button(page, "Confirm 3").click()
    tally(page, 4, 2)
    assert studio.labels() == ["pipistrelle", None, None, *["pipistrelle"] * 3]
    page.keyboard.press("Control+z")
    tally(page, 1, 2)
    button(page, "Select all unjudged").click()
    expect(button(page, "Confirm 9")).to_be_enabled()


def test_every_event_can_be_reached_filtered_and_ordered(page, studio, tmp_path):
    page.goto(studio.start(tmp_path / "new.fewsound"))
    open_recording(page, bats(210))
    name_the_first_call(page)
    page.get_by_label("Order").select_option("time")
    expect(part(page, "range")).to_have_text("1–100 of 210")
    for shown in ("101–200 of 210", "201–210 of 210"):
        button(page, "Next page").click()
        expect(part(page, "range")).to_have_text(shown)
    times = part(page, "list").locator(".event > :first-child").all_inner_texts()
    assert times == sorted(times) and times[-1].startswith("0:08.4")
    part(page, "list").locator(".event").last.click()
    assert view(page)["start"] < 8.46 < view(page)["end"]
    page.get_by_label("Status").select_option("confirmed")
    expect(part(page, "range")).to_have_text("1–1 of 1")

    page.get_by_label("Status").select_option("waiting")
    page.get_by_label("Grid").check()
    expect(part(page, "range")).to_have_text("24 shown, 209 in all")
    button(page, "Next page").click()
    expect(page.locator(".tile").first).to_contain_text(re.compile(r"0:01\.(099|10)"))


def test_the_close_up_goes_from_one_call_to_the_whole_and_plays_what_it_shows(page, studio, tmp_path):
    def seconds_and_hz():
        shown = view(page)
        return shown["end"] - shown["start"], shown["high_hz"] - shown["low_hz"]

    page.goto(studio.start(tmp_path / "new.fewsound"))
    open_recording(page, sound := bats(120))
    assert view(page)["high_hz"] == BAT_RATE / 2
    page.mouse.move(*(pointer := point_at(page, 2, 50e3)))
    while seconds_and_hz()[0] > 0.02:
        before = view(page)
        page.mouse.wheel(0, -1000)
        until(page, lambda: view(page) != before)  # noqa: B023
    assert view(page)["start"] < 2.005 and view(page)["end"] > 1.995
    page.mouse.move(round(part(page, "hzAxis").bounding_box()["x"]) + 20, pointer[1])
    page.mouse.wheel(0, -500)
    until(page, lambda: seconds_and_hz()[1] < 60e3)
    assert view(page)["low_hz"] < 50e3 < view(page)["high_hz"]

    before, axis = view(page), part(page, "timeAxis").bounding_box()
    drag(page, (700, round(axis["y"]) + 8), (400, round(axis["y"]) + 8))
    moved = (view(page)["start"] - before["start"]) / seconds_and_hz()[0]
    assert moved == pytest.approx(300 / axis["width"], abs=0.01)
    page.keyboard.down("Shift")
    drag(page, (400, pointer[1]), (700, pointer[1] + 20))
    page.keyboard.up("Shift")
    assert view(page)["start"] == pytest.approx(before["start"]) and view(page)["low_hz"] > before["low_hz"]
    page.keyboard.press("Shift+ArrowDown")
    assert view(page)["low_hz"] < before["low_hz"]

    shown = view(page)
    page.evaluate(KEEP_PLAYED)
    page.keyboard.press("p")
    expect(part(page, "played")).to_have_text("Played 10 times slower")
    page.wait_for_function("() => played.duration > 0")
    url, played_s = page.evaluate("[played.src, played.duration]")
    assert all(query_of(url)[edge] == shown[edge] for edge in ("start", "end", "low_hz", "high_hz"))
    assert played_s == pytest.approx(10 * seconds_and_hz()[0], abs=0.01)

    page.keyboard.press("a")
    assert seconds_and_hz() == (sound.seconds, BAT_RATE / 2)
    page.get_by_label("Go to a time").fill("1:00:00")
    page.keyboard.press("Enter")
    expect(part(page, "error")).to_contain_text("up to 0:05.0")
    drag(page, point_at(page, 1, 70e3), point_at(page, 2, 30e3), release=False)
    expect(page.locator(".plot .marked")).to_be_visible()
    page.keyboard.press("Escape")
    page.mouse.up()
    expect(page.locator(".plot .marked")).to_have_count(0)
    draw_box(page, 1, 2, 30e3, 70e3)
    page.keyboard.press("Escape")
    expect(part(page, "question")).to_contain_text("Drag a box")


def test_no_verdict_destroys_another_or_moves_the_view(page, studio, model):
    page.goto(studio.start(model))
    open_recording(page, scene(CLASSES))  # an alarm from 2 s to 3 s
    page.keyboard.press("+")
    page.get_by_label("Go to a time").fill("0")
    page.keyboard.press("Enter")
    before = view(page)
    draw_box(page, 2, 3)
    page.keyboard.press("1")
    tally(page, 1, 0)
    draw_box(page, 2.4, 2.52)
    page.keyboard.press("n")
    expect(part(page, "error")).to_contain_text("lies on a confirmed example")
    draw_box(page, 1, 4)
    page.keyboard.press("n")
    tally(page, 1, 2)
    draw_box(page, 2.1, 2.9)
    page.get_by_label("The new class’s name").fill("hum")
    page.keyboard.press("Enter")
    tally(page, 2, 2)
    assert studio.labels()[15:] == ["alarm", None, None, "hum"] and view(page) == before

    button(page, "Take the verdict back").click()
    tally(page, 1, 2)
    page.mouse.click(*point_at(page, 2.05, 3000))
    expect(part(page, "question")).to_have_text("Confirmed as “alarm”")


def test_an_undo_returns_to_its_event_before_the_corrected_key_counts(page, studio, model, monkeypatch):
    page.goto(studio.start(model))
    open_recording(page, scene(CLASSES * 2))
    expect(part(page, "question")).to_contain_text("Is this")
    when = part(page, "about").inner_text().partition(" · ")[0]
    page.keyboard.press("n")
    expect(part(page, "about")).not_to_contain_text(when)
    slip = studio.examples()[-1]
    with held_up(monkeypatch, Verdicts, "items") as reached:
        page.keyboard.press("Control+z")
        until(page, reached.is_set)
        page.keyboard.press("y")
    tally(page, 1, 0)
    (corrected,) = studio.examples()[15:]
    assert corrected.wav == slip.wav and corrected.label and not slip.label


def test_review_follows_a_rename_and_keeps_its_verdicts_through_a_reload(page, studio, model):
    page.goto(studio.start(model))
    open_recording(page, scene(["knock"] * 3))
    page.get_by_label("Class", exact=True).select_option(label="knock")
    part(page, "list").locator(".event").first.click()
    assert fits_a_phone(page)
    page.get_by_role("link", name="Teach").click()
    rename(page, "knock", "tap")
    page.get_by_role("link", name="Review", exact=True).click()
    expect(part(page, "question")).to_have_text("Is this “tap”?")
    page.keyboard.press("y")
    tally(page, 1, 0)
    assert studio.labels().count("tap") == 6 and set(labels_downloaded(page)) == {"tap"}

    page.reload()
    tally(page, 1, 0)
    page.get_by_label("Only those I confirmed").check()
    name, table = downloaded(page, button(page, "Raven"))
    assert (name, len(table.splitlines())) == ("scene.selections.txt", 2)
