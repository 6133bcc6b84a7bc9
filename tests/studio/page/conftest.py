from urllib.parse import urlsplit

import pytest
from pages import PATIENCE_S, Studio
from served import chromium, firefox, scene

from fewsound.audio import to_wav


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request, tmp_path_factory):
    """Its own fake microphone gives a steady sound, in which nothing stands out."""
    (room := tmp_path_factory.mktemp("microphone") / "room.wav").write_bytes(to_wav(scene([], gap_s=12)))
    flags = "--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"
    with (
        firefox(tmp_path_factory.mktemp("downloads"))
        if request.param == "firefox"
        else chromium(*flags, f"--use-file-for-fake-audio-capture={room}") as browser
    ):
        yield browser


@pytest.fixture
def studio():
    with Studio() as studio:
        yield studio


@pytest.fixture
def page(browser, studio):
    """It also holds the page to loading nothing from elsewhere, and to raising no error."""
    with browser.new_context(viewport={"width": 1200, "height": 900}) as context:
        context.set_default_timeout(1000 * PATIENCE_S)
        page, errors, hosts = context.new_page(), [], set()
        page.on("pageerror", lambda error: errors.append(error))
        page.on(
            "console",
            lambda line: "Security Policy" in line.text.replace("-", " ") and errors.append(line.text),
        )
        page.on("request", lambda request: hosts.add(urlsplit(request.url).hostname))
        yield page
    assert not errors and hosts <= {"127.0.0.1", None}
