"""The Download tab, and the report."""

import json

import onnxruntime
from pages import button, card, downloaded, drop, fits_a_phone
from playwright.sync_api import expect
from served import CLASSES, wav

from fewsound import Classifier
from fewsound.demo import generate

COLOUR = "(dot) => getComputedStyle(dot).backgroundColor"


def test_each_download_says_whether_it_holds_recordings_and_works_as_shown(page, studio, model, tmp_path):
    page.goto(f"{studio.start(model)}#download")
    expect(card(page, "The classifier")).to_contain_text("Holds your recordings")
    expect(card(page, "The report")).to_contain_text("hold your recordings")
    expect(card(page, "The ONNX export")).to_contain_text("safe to share")
    assert fits_a_phone(page)

    name, data = downloaded(page, button(page, "Download home.fewsound"))
    (copy := tmp_path / f"copy of {name}").write_bytes(data)
    assert Classifier.load(copy).examples == studio.examples()
    assert downloaded(page, button(page, "Download home.report.html"))[1].startswith(b"<!doctype html>")

    name, data = downloaded(page, button(page, "Download home.onnx"))
    (tmp_path / name).write_bytes(data)
    code = (
        card(page, "The ONNX export").locator("pre").inner_text().replace(name, (tmp_path / name).as_posix())
    )
    exec(code, names := {"onnxruntime": onnxruntime, "x": generate("knock", 50).samples})
    assert json.loads(names["meta"]["labels"])[names["label"]] == "knock"
    assert not any(each.name.encode() in data for each in studio.examples())


def test_the_report_is_a_page_without_clips_and_has_the_pages_colours(page, studio, tmp_path):
    page.goto(f"{studio.start(tmp_path / 'new.fewsound')}studio/report")
    expect(page.get_by_role("heading")).to_have_text("Nothing to report yet")
    page.goto(studio.url)
    for name in ("kettle", *reversed(CLASSES)):  # not in the alphabet's order, and one stays empty
        page.locator("#new-class").fill(name)
        page.keyboard.press("Enter")
        expect(button(card(page, name), "Record")).to_be_focused()
    for name in CLASSES:
        drop(card(page, name), "clip.wav", wav(name))
    expect(page.locator(".clip")).to_have_count(3)
    colours = [card(page, name).locator(".dot").evaluate(COLOUR) for name in CLASSES]
    page.goto(f"{studio.url}studio/report")
    assert [dot.evaluate(COLOUR) for dot in page.locator(".legend .dot").all()] == colours
