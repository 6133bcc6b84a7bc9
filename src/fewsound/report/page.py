"""The check report: one HTML file with no script, which loads nothing."""

from base64 import b64encode
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from html import escape
from pathlib import Path

from fewsound.classifier import Classifier
from fewsound.classifier.check import CheckResult, Suspect
from fewsound.report.figures import clip_map, confusion_matrix
from fewsound.report.media import heard_hz, playable_wav
from fewsound.report.spectrogram import spectrogram_png
from fewsound.storage import PathLike, atomic_write

POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; media-src data:"
THEME = Path(__file__).with_name("theme.css")

_PLAYABLE_SUSPECTS = 60
_PLAYED_S = 10


def write_report(classifier: Classifier, result: CheckResult, path: PathLike) -> None:
    page = report_html(classifier, result)
    with atomic_write(path) as file:
        file.write(page.encode())


def report_html(classifier: Classifier, result: CheckResult) -> str:
    """The only audio in it is that of the suspects."""
    suspects = defaultdict(list)
    for suspect in sorted(result.suspects, key=lambda suspect: suspect.problem != "mislabelled"):
        suspects[suspect.example.id].append(suspect)
    style = "".join(path.read_text(encoding="utf-8") for path in (THEME, THEME.with_name("report.css")))
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{POLICY}">
<link rel="icon" href="data:,">
<title>fewsound check</title>
<style>{style}</style>
<main class="stack">
<header class="stack">
<h1>How good is this classifier?</h1><p class="soft">{escape(result.summary)}</p>
</header>
<div class="facts">{_facts(result)}</div>
<div class="columns">
<section class="card stack"><h2>What is taken for what</h2>{confusion_matrix(result)}</section>
<section class="card stack"><h2>Map of the clips</h2>{clip_map(result, suspects)}</section>
</div>
<section class="card stack"><h2>Worth a listen</h2>{_suspects(suspects, heard_hz(classifier))}</section>
</main>
</html>
"""


def _facts(result: CheckResult) -> str:
    if result.accuracy is None or result.interval is None:
        accuracy = ("Not known yet", "It takes two classes and a few clips of each")
    else:
        accuracy = (f"{result.accuracy:.0%}", "95% interval {:.0%} to {:.0%}".format(*result.interval))
    needy_clips = sum(example.label == result.neediest_class for example in result.examples)
    facts = (
        ("Estimated accuracy", *accuracy),
        ("Classes", f"{len(result.labels):,}", f"Clips in all: {len(result.examples):,}"),
        ("Given “none of these”", f"{result.rejected:,} of {result.tested:,}", "left-out clips"),
        ("Most needs more examples", result.neediest_class, f"It has {needy_clips:,}"),
    )
    return "".join(
        f'<div class="card"><span class="soft small">{title}</span><strong>{escape(value)}</strong>'
        f'<span class="soft small">{note}</span></div>'
        for title, value, note in facts
    )


def _suspects(suspects: Mapping[str, Sequence[Suspect]], top_hz: float) -> str:
    if not suspects:
        return '<p class="soft">No clip looks mislabelled, duplicated, clipped or nearly silent.</p>'
    figures = "".join(
        f'<figure class="stack" id="clip-{escape(clip)}">'
        f"{_media(findings[0], top_hz) if place < _PLAYABLE_SUSPECTS else ''}{_caption(findings)}</figure>"
        for place, (clip, findings) in enumerate(suspects.items())
    )
    return f'<div class="suspects">{figures}</div>'


def _media(suspect: Suspect, top_hz: float) -> str:
    sound, name = suspect.example.sound(), escape(suspect.example.name)
    picture = b64encode(spectrogram_png(sound, top_hz, 320, 128)).decode()
    audio = b64encode(playable_wav(replace(sound, samples=sound.samples[: _PLAYED_S * sound.rate]))).decode()
    return (
        f'<img alt="Spectrogram of {name}" src="data:image/png;base64,{picture}">'
        f'<audio controls aria-label="{name}" src="data:audio/wav;base64,{audio}"></audio>'
    )


def _caption(findings: Sequence[Suspect]) -> str:
    example = findings[0].example
    tags = "".join(f'<span class="tag">{finding.problem}?</span> ' for finding in findings)
    details = escape(" and ".join(finding.detail for finding in findings))
    return (
        f"<figcaption>{tags}<b>{escape(example.name)}</b> {details}."
        f'<p class="soft small">In {escape(str(example.label))} · id {escape(example.id)}</p></figcaption>'
    )
