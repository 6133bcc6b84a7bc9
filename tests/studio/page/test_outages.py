"""What the page says and keeps while the server or the file is gone."""

from pages import button, card, downloaded, drop, open_recording, part, play_to_microphone, searched
from playwright.sync_api import expect
from served import CLASSES, scene, wav


def test_a_take_made_while_the_server_is_down_is_added_later(page, studio, model):
    page.goto(studio.start(model))
    play_to_microphone(page, scene(["doorbell"] * 3, gap_s=1.5))
    expect(page.locator("#saved")).to_have_text("Saved to home.fewsound")
    studio.close()
    expect(page.locator("#offline")).to_contain_text("does not answer")
    expect(page.locator("#saved")).to_have_text("No server")
    drop(card(page, "knock"), "k.wav", wav("knock"))
    expect(card(page, "knock").get_by_role("alert")).to_contain_text("could not be reached")
    button(card(page, "doorbell"), "Record").click()
    expect(page.locator("#unsent")).to_contain_text("is not saved yet")
    assert downloaded(page, button(page, "Download it"))[1].startswith(b"RIFF")

    page.goto("about:blank")
    page.goto(studio.start(model))
    expect(card(page, "doorbell").locator(".clip")).to_have_count(6)
    expect(page.locator("#unsent")).to_be_empty()
    assert len(studio.examples()) == 16


def test_review_says_what_is_wrong_and_carries_on_after_a_restart(page, studio, model):
    page.goto(studio.start(model))
    open_recording(page, scene(CLASSES))
    expect(part(page, "question")).to_contain_text("Is this")
    studio.close()
    expect(page.locator("#offline")).to_contain_text("does not answer")
    page.keyboard.press("Space")
    expect(part(page, "error")).to_contain_text("could not be reached")
    button(page, "CSV").click()
    expect(part(page, "downloadError")).to_contain_text("could not be reached")

    studio.start(model)
    expect(page.locator("body")).not_to_contain_text("does not answer")
    button(page, "Confirm").click()
    expect(part(page, "tally")).to_contain_text("1 confirmed")
    searched(page)
    assert len(downloaded(page, button(page, "CSV"))[1].splitlines()) == 1 + len(CLASSES)
    expect(page.locator("#review .error:not(:empty)")).to_have_count(0)

    page.reload()  # so the page no longer holds the file
    searched(page)
    studio.close()
    studio.start(model)
    expect(part(page, "openError")).to_contain_text("open it again")
    open_recording(page, scene(CLASSES))
    expect(part(page, "tally")).to_contain_text("1 confirmed")


def test_a_file_that_is_gone_is_said_to_be_and_can_be_saved_again(page, studio, model):
    page.goto(studio.start(model))
    expect(page.locator("#saved")).to_have_text("Saved to home.fewsound")
    model.unlink()
    expect(page.locator("#saved")).to_have_text("Not saved")
    button(page, "Save it again").click()
    expect(page.locator("#saved")).to_have_text("Saved to home.fewsound")
    assert len(studio.examples()) == 15
