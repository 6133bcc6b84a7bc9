"""A classifier of generated sounds, a server for it on loopback, and a browser."""

import shutil
import threading
from contextlib import contextmanager
from importlib.metadata import version

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from fewsound import Classifier
from fewsound.audio import Sound, to_wav
from fewsound.demo import RATE_HZ, generate
from fewsound.encoders.generated import noise
from fewsound.studio.project import Project
from fewsound.studio.server import Server

CLASSES = ["alarm", "doorbell", "knock"]
MARKUP = '<img src=x onerror="window.ran=1">&amp;../é'


def demo_classifier(names=CLASSES, clips=5):
    return Classifier.fit({name: [generate(name, seed) for seed in range(clips)] for name in names}, "fast")


def wav(name, seed=50):
    return to_wav(generate(name, seed))


def scene(names, gap_s=2):
    """Sound `n` of `names` starts at `gap_s + n * (1 + gap_s)` seconds, over a faint hiss."""
    length = round(RATE_HZ * (gap_s + len(names) * (1 + gap_s)))
    samples = 0.002 * noise(np.random.default_rng(0), length, 1)
    for place, name in enumerate(names):
        start = round(RATE_HZ * (gap_s + place * (1 + gap_s)))
        samples[start : start + RATE_HZ] = generate(name, 100 + place).samples
    return Sound((np.rint(samples * 32768) / 32768).astype(np.float32), RATE_HZ, "scene.wav")


@contextmanager
def serving(path, read_only=False, token=None, port=0):
    server = Server(Project(path, "fast", read_only), "127.0.0.1", port, token)
    url, thread = server.url, threading.Thread(target=server.run)
    thread.start()
    try:
        yield url
    finally:
        server.stop()
        thread.join()


@contextmanager
def chromium(*flags):
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("no Chromium on PATH: run scripts/browser-setup.sh")
    with sync_playwright() as playwright:
        quiet = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]
        browser = playwright.chromium.launch(executable_path=program, args=[*quiet, *flags])
        yield browser
        browser.close()


@contextmanager
def firefox(downloads):
    """The system's own, over WebDriver BiDi. Its microphone gives a steady tone."""
    if not (program := shutil.which("firefox-esr")):
        pytest.skip("no firefox-esr on PATH: run scripts/browser-setup.sh")
    if tuple(map(int, version("playwright").split(".")[:2])) >= (1, 65):
        pytest.skip("Playwright 1.65 and later cannot drive Firefox ESR: pip install 'playwright<1.65'")
    preferences = {
        "media.autoplay.default": 0,
        "media.cubeb.force_mock_context": True,  # with no sound card, Web Audio never starts
        "media.navigator.permission.disabled": True,
        "media.navigator.streams.fake": True,
    }
    with sync_playwright() as playwright:
        browser = playwright.firefox.launch(
            channel="moz-firefox",
            executable_path=program,
            firefox_user_prefs=preferences,
            downloads_path=downloads,
        )
        browser.downloads = downloads
        yield browser
        browser.close()
