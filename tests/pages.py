"""Driving the studio's page. Every wait is for a condition, so that a busy machine only makes it slower."""

import threading
import time
from base64 import b64encode
from contextlib import ExitStack, contextmanager
from urllib.parse import parse_qsl, urlsplit

import pytest
from playwright.sync_api import expect
from served import serving

from fewsound import Classifier
from fewsound.audio import to_wav

PATIENCE_S = 60
expect.set_options(timeout=1000 * PATIENCE_S)

_DROP = """(zone, [name, base64]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([Uint8Array.from(atob(base64), (c) => c.charCodeAt(0))], name));
  zone.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""
_MICROPHONE = """(base64) => {
  navigator.mediaDevices.getUserMedia = async () => {
    const context = new AudioContext();
    const bytes = Uint8Array.from(atob(base64), (c) => c.charCodeAt(0));
    const buffer = await context.decodeAudioData(bytes.buffer);
    const source = new AudioBufferSourceNode(context, { buffer, loop: true });
    const { stream } = source.connect(context.createMediaStreamDestination());
    await context.resume();
    source.start();
    return (window.microphone = Object.assign(stream, { context }));
  };
}"""


class Studio(ExitStack):
    """A server that can be stopped, and started again at the same address."""

    url = None

    def start(self, model, **options):
        self.model = model
        self.url = self.enter_context(serving(model, port=urlsplit(self.url or "").port or 0, **options))
        return self.url

    def examples(self):
        return Classifier.load(self.model).examples

    def labels(self):
        return [example.label for example in self.examples()]


def part(page, name):
    return page.locator(f"main > section:not([hidden]) [data-part={name}]")


def card(page, name):
    return page.get_by_role("article", name=name, exact=True)


def button(place, name):
    return place.get_by_role("button", name=name)


def drop(zone, name, data):
    zone.evaluate(_DROP, [name, b64encode(data).decode()])


def drop_folder(page, x, y, folder):
    if page.context.browser.browser_type.name != "chromium":
        pytest.skip("only Chromium can be made to drop a folder")
    devtools = page.context.new_cdp_session(page)
    data = {"items": [], "files": [str(folder)], "dragOperationsMask": 1}
    for kind in ("dragEnter", "dragOver", "drop"):
        devtools.send("Input.dispatchDragEvent", {"type": kind, "x": x, "y": y, "data": data})


def play_to_microphone(page, sound):
    """In a loop, from the next time that the page opens it."""
    page.evaluate(_MICROPHONE, b64encode(to_wav(sound)).decode())


def downloaded(page, control):
    """The file's name and bytes. Firefox does not tell Playwright of a download, so its folder is watched."""
    if folder := getattr(page.context.browser, "downloads", None):
        control.click()
        (path,) = until(page, lambda: [each for each in folder.iterdir() if _is_whole(each)])
        data = path.read_bytes()
        path.unlink()
        return path.name, data
    with page.expect_download() as download:
        control.click()
    return download.value.suggested_filename, download.value.path().read_bytes()


def _is_whole(download):
    return download.suffix != ".part" and download.stat().st_size


def rename(page, name, new_name):
    card(page, name).get_by_label("Class name").select_text()
    page.keyboard.type(f"{new_name}\n")


def until(page, condition):
    deadline = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < deadline
        page.wait_for_timeout(50)
    return result


def frames_pass(page):
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")


@contextmanager
def held_up(monkeypatch, owner, name):
    """The server waits in that function until the block ends. Yields an event for its getting there."""
    work, reached, released = getattr(owner, name), threading.Event(), threading.Event()

    def waiting(*arguments):
        reached.set()
        released.wait()
        return work(*arguments)

    monkeypatch.setattr(owner, name, waiting)
    try:
        yield reached
    finally:
        released.set()


def fits_a_phone(page):
    size = page.viewport_size
    page.set_viewport_size({"width": 340, "height": 700})
    frames_pass(page)
    width = page.evaluate("document.documentElement.scrollWidth")
    page.set_viewport_size(size)
    return width <= 340


def open_recording(page, sound):
    page.get_by_role("link", name="Review", exact=True).click()
    drop(page.locator("body"), sound.name, to_wav(sound))
    expect(part(page, "name")).to_have_text(sound.name)
    searched(page)


def searched(page):
    expect(page.locator("#review")).not_to_have_attribute("aria-busy", "true")
    expect(part(page, "progress")).to_have_attribute("value", "1")


def query_of(url):
    return {name: float(value) for name, value in parse_qsl(urlsplit(url).query)}


def view(page):
    """The start, end, low_hz and high_hz of the close-up's picture, once it has caught up."""
    frames_pass(page)
    expect(part(page, "plot")).to_have_attribute("aria-busy", "false")
    return query_of(page.locator(".plot img").get_attribute("src"))


def point_at(page, seconds, hz):
    part(page, "plot").scroll_into_view_if_needed()
    shown, plot = view(page), part(page, "plot").bounding_box()
    across = (seconds - shown["start"]) / (shown["end"] - shown["start"])
    down = (shown["high_hz"] - hz) / (shown["high_hz"] - shown["low_hz"])
    return round(plot["x"] + across * plot["width"]), round(plot["y"] + down * plot["height"])


def drag(page, origin, target, release=True):
    page.mouse.move(*origin)
    page.mouse.down()
    page.mouse.move(*target, steps=2)
    if release:
        page.mouse.up()


def draw_box(page, start, end, low_hz=200, high_hz=7000):
    drag(page, point_at(page, start, high_hz), point_at(page, end, low_hz))
    expect(part(page, "question")).to_have_text("What is this?")
