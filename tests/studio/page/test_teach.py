"""The Teach and Test tabs."""

import pytest
from pages import (
    button,
    card,
    drop,
    drop_folder,
    fits_a_phone,
    held_up,
    part,
    play_to_microphone,
    rename,
    until,
)
from playwright.sync_api import expect
from served import MARKUP, scene, wav

from fewsound.studio.routes import teaching

RINGS = scene(["doorbell"] * 3, gap_s=1.5)


def write_files(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return [folder / name for name in files]


def test_teach_test_and_reload(page, studio, tmp_path):
    page.goto(studio.start(tmp_path / "new.fewsound"))
    play_to_microphone(page, RINGS)
    page.get_by_label("What is the sound called?").fill("doorbell")
    assert fits_a_phone(page)
    page.keyboard.press("Enter")
    expect(button(card(page, "doorbell"), "Record")).to_be_focused()
    page.keyboard.press("Enter")
    expect(card(page, "doorbell").locator(".clip")).to_have_count(1)
    assert 1 <= studio.examples()[0].seconds < 2.5  # one ring, without the quiet around it

    drop(card(page, "doorbell"), "ring.wav", wav("doorbell"))
    page.get_by_label("Add another sound").fill("knock")
    page.keyboard.press("Enter")
    knocks = write_files(tmp_path, {f"{seed}.wav": wav("knock", seed) for seed in range(4)})
    card(page, "knock").locator("[type=file]").set_input_files(knocks)
    expect(page.locator(".clip")).to_have_count(6)
    expect(part(page, "summary")).to_contain_text("%")
    page.reload()
    expect(page.locator(".clip img").first).to_have_js_property("naturalWidth", 192)
    assert fits_a_phone(page)

    play_to_microphone(page, RINGS)
    page.get_by_role("link", name="Test it").click()
    button(page, "Start listening").click()
    expect(page.locator("#test .event").last).to_contain_text("doorbell")
    assert fits_a_phone(page)


def test_clips_are_played_moved_deleted_and_restored_and_another_tab_follows(page, studio, model):
    page.goto(studio.start(model))
    page.get_by_label("Play knock-0.wav").click()
    expect(page.locator(".clip.playing")).to_be_visible()
    page.keyboard.press("ArrowRight")
    page.keyboard.down("Delete")
    expect(page.get_by_label("Play knock-2.wav")).to_be_focused()
    for _ in range(3):
        page.keyboard.down("Delete")  # a held key
    page.keyboard.up("Delete")
    page.keyboard.press("Control+z")
    expect(page.locator("#toast")).to_contain_text("Undone: Deleted knock-1.wav")
    assert len(studio.examples()) == 15

    card(page, "knock").get_by_label("Move the clip to").select_option(label="alarm")
    button(card(page, "knock"), "Move").click()
    expect(card(page, "alarm").locator(".clip.suspect")).to_have_count(1)
    card(page, "alarm").locator(".clip.suspect").click()
    button(card(page, "alarm"), "It is fine").click()
    expect(card(page, "alarm").locator(".clip.suspect")).to_have_count(0)
    other = page.context.new_page()
    other.goto(studio.url)
    button(card(other, "Background"), "Record the room").click()
    expect(card(other, "Background")).to_contain_text("s of 30")
    expect(card(other, "Background")).not_to_contain_text("… 0 s of")
    button(card(other, "Background"), "Stop").click()
    expect(card(other, "Background").locator(".clip")).to_have_count(1)
    page.bring_to_front()
    expect(card(page, "Background").locator(".clip")).to_have_count(1)


def test_a_clip_is_dragged_to_another_class(page, studio, model, browser):
    if browser.browser_type.name != "chromium":
        pytest.skip("only Chromium can be made to drag and drop")
    page.goto(studio.start(model))
    page.get_by_label("Play knock-0.wav").drag_to(card(page, "alarm"))
    expect(card(page, "alarm").locator(".clip")).to_have_count(6)


def test_a_double_click_deletes_one_class_which_comes_back_after_a_restart(page, studio, model):
    page.goto(studio.start(model))
    before, cross = set(studio.examples()), button(page, "Delete the class alarm")
    cross.hover()
    page.mouse.down()
    page.mouse.up()
    expect(cross).to_have_count(0)
    # The next class's cross is now under the pointer.
    button(page, "Delete the class doorbell").dispatch_event("click", {"detail": 2})
    page.get_by_label("Add another sound").fill("kettle")  # changes are made in order
    page.keyboard.press("Enter")
    expect(card(page, "kettle")).to_be_visible()
    assert set(studio.labels()) == {"doorbell", "knock"}

    studio.close()
    page.goto(studio.start(model))
    page.get_by_text("Deleted", exact=True).click()
    button(page, "Restore 5 clips of alarm").click()
    expect(card(page, "alarm").locator(".clip")).to_have_count(5)
    expect(page.locator("#bin")).to_be_hidden()
    assert set(studio.examples()) == before

    button(page, "Delete the class knock").click()
    page.once("dialog", lambda dialog: dialog.accept())
    button(page, "Delete for good").click()
    expect(page.locator("#bin")).to_be_hidden()
    assert not list(model.parent.glob("*.deleted/deleted-*"))


def test_a_rename_breaks_neither_a_take_nor_an_upload(page, studio, model, tmp_path, monkeypatch):
    page.goto(studio.start(model))
    play_to_microphone(page, RINGS)
    button(card(page, "doorbell"), "Record").click()
    rename(page, "doorbell", "bell")
    expect(card(page, "bell").locator(".clip")).to_have_count(6)
    assert page.evaluate("microphone.getTracks()[0].readyState") == "ended"

    files = write_files(tmp_path, {f"{seed}.wav": wav("knock", seed) for seed in range(10, 31)})
    with held_up(monkeypatch, teaching, "_add_each") as reached:
        card(page, "knock").locator("[type=file]").set_input_files(files)
        until(page, reached.is_set)
        rename(page, "knock", "tap")
    expect(page.locator("#toast")).to_contain_text("Added 21 clips to tap")
    assert studio.labels().count("tap") == 26 and "knock" not in studio.labels()


def test_a_take_of_only_the_room_is_no_example_unless_asked_for(page, studio, model):
    page.goto(studio.start(model))
    play_to_microphone(page, scene([], gap_s=12))
    button(card(page, "knock"), "Record").click()
    page.wait_for_function("() => window.microphone?.context.currentTime > 1.5")
    button(card(page, "knock"), "Stop").click()
    expect(card(page, "knock").get_by_text("Nothing stood out")).to_be_visible()
    assert len(studio.examples()) == 15
    button(card(page, "knock"), "Add it anyway").click()
    expect(card(page, "knock").locator(".clip")).to_have_count(6)


def test_a_folder_is_one_step_and_its_bad_files_are_named_and_skipped(page, studio, tmp_path):
    names = ("train/Knock/0", "train/knock/1", "test/knock/2", "test/alarm/3", "background/4")
    files = {f"{name}.WAV": wav("knock", int(name[-1])) for name in names}
    junk = dict.fromkeys(
        ["corrupt.wav", "train/loose.wav", "train/knock/bad.wav", "train/.DS_Store"], b"junk"
    )
    write_files(tmp_path / "clips", files | junk)
    page.goto(studio.start(tmp_path / "new.fewsound"))
    expect(part(page, "welcome")).to_be_visible()
    drop_folder(page, 5, 880, tmp_path / "clips")  # where the page is blank
    expect(page.locator("#toast")).to_contain_text("Added 4 clips to 2 classes and the background.")
    for words in (
        "corrupt.wav lies beside",
        "loose.wav lies beside",
        "bad.wav: not audio",
        "Left out 1 test clip",
    ):
        expect(page.locator("#teach form").get_by_role("alert")).to_contain_text(words)
    labels = {each.name: each.label for each in studio.examples()}
    assert labels["0.WAV"] == labels["1.WAV"] and (labels["3.WAV"], labels["4.WAV"]) == ("alarm", None)
    button(page, "Undo").click()
    expect(part(page, "welcome")).to_be_visible()
    assert not studio.examples()


def test_errors_appear_where_they_happened_and_names_stay_text(page, studio, model):
    page.goto(studio.start(model))
    drop(card(page, "knock"), "<b>notes.txt", b"hello")
    expect(card(page, "knock").get_by_role("alert")).to_contain_text("<b>notes.txt: not audio")
    page.evaluate(
        "() => { navigator.mediaDevices.getUserMedia = () => Promise.reject({ name: 'NotAllowedError' }) }"
    )
    button(card(page, "doorbell"), "Record").click()
    expect(card(page, "doorbell").get_by_role("alert")).to_contain_text("microphone is blocked")
    page.get_by_label("Add another sound").fill("knock")
    page.keyboard.press("Enter")
    expect(page.locator("#teach form").get_by_role("alert")).to_contain_text("already a class")
    drop(page.locator("html"), "night.wav", wav("bird"))
    expect(page.locator("#teach form").get_by_role("alert")).to_contain_text("night.wav needs a class")

    rename(page, "alarm", MARKUP)
    expect(card(page, MARKUP).locator(".clip")).to_have_count(5)
    page.get_by_role("link", name="Test it").click()
    expect(part(page, "answer")).to_have_text("Ready")
    drop(page.locator("html"), "a.wav", wav("alarm"))
    expect(part(page, "answer")).to_have_text(MARKUP)
    assert page.locator("img[src=x]").count() == 0
    drop(page.locator("html"), "b.wav", b"hello")
    expect(part(page, "error")).to_contain_text("b.wav: not audio")
    expect(part(page, "answer")).to_have_text("Ready")


def test_a_read_only_server_with_a_token_offers_only_test(page, studio, model):
    page.goto(studio.start(model, read_only=True, token="correct+horse/battery"))
    expect(page.get_by_role("navigation").get_by_role("link")).to_have_text(["Test"])
    assert "token" not in page.url
    button(page, "Start listening").click()
    expect(part(page, "source")).to_have_text("Listening")
    link = page.get_by_role("link", name="API")
    assert "/predict" in link.evaluate("async (link) => (await (await fetch(link.href)).json()).paths")
