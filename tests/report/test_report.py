import io

import av
import numpy as np
import pytest
from served import MARKUP, chromium, demo_classifier

from fewsound.audio import EncodedAudio, Sound, read
from fewsound.demo import generate
from fewsound.report import playable_wav, report_html, spectrogram_png, write_report


def brightness(png):
    with av.open(io.BytesIO(png)) as container:
        return next(container.decode()).to_ndarray(format="rgb24").sum(axis=2)


def late_tone(hz, rate):
    time = np.arange(rate) / rate
    return Sound((np.sin(2 * np.pi * hz * time) * (time > 0.5)).astype(np.float32), rate)


def test_a_tone_is_drawn_at_its_time_and_pitch_whatever_the_rate():
    def row(hz, rate):
        picture = brightness(spectrogram_png(late_tone(hz, rate), 8000, 100, 64))
        assert picture.shape == (64, 100) and picture[:, :40].max() < picture[:, 60:].max() / 4
        return int(picture[:, 80].argmax())

    assert row(3000, 16000) < row(500, 16000) - 20
    assert all(abs(row(3000, rate) - row(3000, 16000)) <= 1 for rate in (8000, 44100, 250_000))


@pytest.mark.parametrize(("samples", "rate"), [(1, 16000), (16000, 16000), (300, 100)])
def test_silence_of_any_length_is_dark_and_playable(samples, rate):
    sound = Sound(np.zeros(samples, np.float32), rate)
    assert brightness(spectrogram_png(sound, 8000)).max() < 100
    assert read(EncodedAudio(playable_wav(sound))).rate >= 8000


@pytest.mark.parametrize("names", [["knock"], ["knock", "alarm"]])
def test_too_few_clips_is_said_and_no_audio_is_given_away(names):
    classifier = demo_classifier(names, clips=1)
    page = report_html(classifier, classifier.check())
    assert "Not known yet" in page and "<audio" not in page and 'cx="nan"' not in page


def test_the_report_stands_alone_in_a_browser(tmp_path):
    classifier = demo_classifier(["alarm", "knock"])
    classifier.add(MARKUP, [generate("bird", seed) for seed in range(5)])
    classifier.add("knock", Sound(generate("bird", 9).samples, 16000, '"><img src=x>.wav'))
    write_report(classifier, classifier.check(), path := tmp_path / "report.html")
    with chromium() as browser:
        page, requested = browser.new_page(viewport={"width": 340, "height": 700}), []
        page.on("request", lambda request: requested.append(request.url))
        page.goto(path.as_uri())
        assert [url for url in requested if not url.startswith("data:")] == [path.as_uri()]
        assert page.locator("tbody th").all_inner_texts() == [MARKUP, "alarm", "knock"]
        assert page.locator("tbody tr").last.locator("td").all_inner_texts() == ["1", "", "5"]
        assert page.locator("circle").count() == 16 and page.locator("a circle").count() == 1
        assert '"><img src=x>.wav sounds more like' in page.locator("figcaption").inner_text()
        assert page.locator("img").evaluate("image => image.naturalWidth") == 320
        page.locator("figcaption").click()
        assert page.locator("audio").evaluate("async audio => (await audio.play(), audio.duration)") == 1
        assert page.evaluate("document.documentElement.scrollWidth") <= 340
