"""The page in Chromium, with a fake microphone that rings a doorbell every few seconds."""

import re
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect
from served import CLASSES, MARKUP, chromium, fake_microphone, scene, serving, wav

from fewsound import Classifier
from fewsound.audio import to_wav

expect.set_options(timeout=30_000)

DROP = """(zone, [name, bytes]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
  zone.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    path = tmp_path_factory.mktemp("microphone") / "rings.wav"
    path.write_bytes(to_wav(scene(["doorbell"] * 3, gap_s=1.5)))
    with chromium(*fake_microphone(path), "--deny-permission-prompts") as browser:
        yield browser


@pytest.fixture
def page(browser):
    """It also holds the page to loading nothing from elsewhere, and to raising no error."""
    with browser.new_context(permissions=["microphone"]) as context:
        page, errors, hosts = context.new_page(), [], set()
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda line: "Content Security Policy" in line.text and errors.append(line.text))
        page.on("request", lambda request: hosts.add(urlsplit(request.url).hostname))
        yield page
    assert not errors and hosts <= {"127.0.0.1", None}


def upload(name, data):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": data}


def card(page, name):
    return page.get_by_role("article", name=name, exact=True)


def drop_folder(page, zone, folder):
    """Only the browser itself can make a drop that holds a folder."""
    box, devtools = zone.bounding_box(), page.context.new_cdp_session(page)
    data = {"items": [], "files": [str(folder)], "dragOperationsMask": 1}
    for kind in ("dragEnter", "dragOver", "drop"):
        devtools.send(
            "Input.dispatchDragEvent", {"type": kind, "x": box["x"] + 9, "y": box["y"] + 9, "data": data}
        )


def fits_a_phone(page):
    size = page.viewport_size
    page.set_viewport_size({"width": 340, "height": 700})
    width = page.evaluate("document.documentElement.scrollWidth")
    page.set_viewport_size(size)
    return width <= 340


def test_dropped_folders_are_read_as_fit_reads_them(page, tmp_path):
    for name in ("train/Knock/0", "train/knock/1", "test/knock/2", "test/alarm/3", "background/4"):
        (path := tmp_path / "clips" / f"{name}.wav").parent.mkdir(parents=True)
        path.write_bytes(wav("knock", int(name[-1])))
    with serving(model := tmp_path / "new.fewsound") as url:
        page.goto(url)
        drop_folder(page, page.locator("form"), tmp_path / "clips")
        expect(page.locator(".clip")).to_have_count(4)
        expect(page.get_by_text("Left out 1 test clip")).to_be_visible()
    labels = {each.name: each.label for each in Classifier.load(model).examples}
    assert labels["0.wav"] == labels["1.wav"] and (labels["3.wav"], labels["4.wav"]) == ("alarm", None)


def test_teach_test_and_reload(page, tmp_path):
    for name in ("alarm", "knock"):
        (folder := tmp_path / "clips" / name).mkdir(parents=True)
        (folder / ".DS_Store").write_text("not audio")
        for seed in range(3):
            (folder / f"{seed}.WAV").write_bytes(wav(name, seed))
    model = tmp_path / "new.fewsound"
    with serving(model) as url:
        page.goto(url)
        page.get_by_label("What is the sound called?").fill("doorbell")
        assert fits_a_phone(page)
        page.keyboard.press("Enter")
        expect(card(page, "doorbell").get_by_role("button", name="Record")).to_be_focused()
        page.keyboard.press("Enter")
        expect(card(page, "doorbell").locator(".clip")).to_have_count(1)
        (take,) = Classifier.load(model).examples
        assert 1 <= take.seconds < 2.5  # one ring, without the quiet around it

        card(page, "doorbell").evaluate(DROP, ["ring.wav", list(wav("doorbell"))])
        drop_folder(page, page.locator("form"), tmp_path / "clips")
        expect(page.locator(".clip")).to_have_count(8)
        expect(page.get_by_text("Estimated accuracy")).to_be_visible()
        page.reload()
        expect(page.locator(".clip")).to_have_count(8)
        expect(page.locator(".clip img").first).to_have_js_property("naturalWidth", 192)
        assert fits_a_phone(page)

        page.get_by_role("link", name="Test it").click()
        page.get_by_role("button", name="Start listening").click()
        expect(page.locator("#test h1")).to_have_text("None of these")
        expect(page.locator("#test .event").first).to_contain_text("doorbell")
        assert fits_a_phone(page)
        page.locator("#test [type=file]").set_input_files(upload("k.wav", wav("knock")))
        expect(page.locator("#test h1")).to_have_text("knock")


def test_clips_are_played_moved_deleted_and_restored_and_another_tab_follows(page, model):
    with serving(model) as url:
        page.goto(url)
        page.get_by_label("Play knock-0.wav").click()
        page.wait_for_selector(".clip.playing")
        page.keyboard.press("ArrowRight")
        page.keyboard.press("Delete")
        expect(page.get_by_label("Play knock-2.wav")).to_be_focused()
        assert len(Classifier.load(model).examples) == 14
        page.keyboard.press("Control+z")
        expect(page.get_by_label("Play knock-1.wav")).to_be_visible()

        card(page, "knock").get_by_label("Move the clip to").select_option("alarm")
        card(page, "knock").get_by_role("button", name="Move").click()
        expect(card(page, "alarm").locator(".clip.suspect")).to_have_count(1)
        page.get_by_label("Play knock-0.wav").drag_to(card(page, "knock"))
        expect(card(page, "knock").locator(".clip")).to_have_count(5)

        other = page.context.new_page()
        other.goto(url)
        card(other, "Background").get_by_role("button", name="Record the room").click()
        expect(card(other, "Background")).to_contain_text("1 s of")
        card(other, "Background").get_by_role("button", name="Stop").click()
        expect(card(other, "Background").locator(".clip")).to_have_count(1)
        page.bring_to_front()
        expect(card(page, "Background").locator(".clip")).to_have_count(1)


def test_review_by_keyboard_survives_a_reload_and_a_restart(page, model):
    recording = upload("porch.wav", to_wav(scene(CLASSES * 2)))
    tally = page.locator("[data-part=tally]")
    with serving(model) as url:
        page.goto(f"{url}#review")
        page.locator("#review [type=file]").set_input_files(recording)
        for key, counts in (("y", "1 confirmed · 0"), ("n", "1 confirmed · 1"), ("3", "2 confirmed · 1")):
            expect(page.get_by_role("heading", name=re.compile("Is this"))).to_be_visible()
            page.keyboard.press(key)
            expect(tally).to_contain_text(counts)
        assert [e.label for e in Classifier.load(model).examples[16:]] == [None, "knock"]
        assert fits_a_phone(page)

        page.reload()
        expect(tally).to_contain_text("2 confirmed · 1 rejected")
        page.locator(".detail").drag_to(
            page.locator(".detail"), source_position={"x": 5, "y": 90}, target_position={"x": 60, "y": 90}
        )
        expect(page.get_by_role("heading", name="What is this?")).to_be_visible()
        page.get_by_label("Only those I confirmed").check()
        with page.expect_download() as download:
            page.get_by_role("link", name="Audacity").click()
        assert download.value.suggested_filename == "porch.labels.txt"
        assert len(download.value.path().read_text().splitlines()) == 2
    expect(page.locator("#offline")).to_contain_text("does not answer")
    with serving(model, port=urlsplit(url).port):
        page.reload()
        expect(page.get_by_text("open it again")).to_be_visible()
        page.locator("#review [type=file]").set_input_files(recording)
        expect(tally).to_contain_text("2 confirmed · 1 rejected")


def test_errors_appear_where_they_happened_and_names_stay_text(page, model, tmp_path):
    for name in ("clips/loose.wav", "clips/bird/1.wav"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_bytes(wav("bird"))
    page.context.clear_permissions()
    with serving(model) as url:
        page.goto(url)
        card(page, "knock").locator("[type=file]").set_input_files(upload("<b>notes.txt", b"hello"))
        expect(card(page, "knock").get_by_role("alert")).to_contain_text("<b>notes.txt: not audio")
        card(page, "doorbell").get_by_role("button", name="Record").click()
        expect(card(page, "doorbell").get_by_role("alert")).to_contain_text("microphone is blocked")
        page.get_by_label("Add another sound").fill("knock")
        page.keyboard.press("Enter")
        expect(page.locator("form").get_by_role("alert")).to_contain_text("already a class")
        page.locator("[webkitdirectory]").set_input_files(tmp_path / "clips")
        expect(page.locator("form").get_by_role("alert")).to_contain_text("loose.wav lies beside")

        card(page, "alarm").get_by_label("Class name").fill(MARKUP)
        page.keyboard.press("Enter")
        expect(card(page, MARKUP).locator(".clip")).to_have_count(5)
        page.get_by_role("link", name="Test it").click()
        page.locator("#test [type=file]").set_input_files(upload("a.wav", wav("alarm")))
        expect(page.locator("#test h1")).to_have_text(MARKUP)
        assert page.locator("img[src=x]").count() == 0


def test_a_read_only_server_with_a_token_offers_test_and_the_docs(page, model):
    with serving(model, read_only=True, token="correct+horse/battery") as url:
        page.goto(url)
        expect(page.get_by_role("navigation").get_by_role("link")).to_have_text(["Test"])
        assert "token" not in page.url
        page.get_by_role("button", name="Start listening").click()
        expect(page.locator("#test h1")).to_have_text("None of these")
        page.get_by_role("link", name="API").click()
        page.locator("[type=file]").first.set_input_files(upload("k.wav", wav("knock")))
        expect(page.get_by_text('"label": "knock"')).to_be_visible()
