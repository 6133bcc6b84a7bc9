"""The check report: one HTML file with no script, which loads nothing."""

from base64 import b64encode
from collections import defaultdict
from pathlib import Path

import numpy as np

from fewsound.classifier import Classifier
from fewsound.classifier.check import CheckResult
from fewsound.report.class_order import class_names
from fewsound.report.media import example_png, example_wav, slowdown_for_ears
from fewsound.storage import PathLike, atomic_write

POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; media-src data:"
THEME = Path(__file__).with_name("theme.css")

_MATRIX_CLASSES = 40
_PLAYED_S = 10


def write_report(classifier: Classifier, result: CheckResult, path: PathLike) -> None:
    page = report_html(classifier, result)
    with atomic_write(path) as file:
        file.write(page.encode())


def report_html(classifier: Classifier, result: CheckResult | None) -> str:
    """The only audio in it is that of the suspects. A classifier with no clips has no `result`."""
    if result is None:
        return render("report/check.html", result=None)
    suspects = defaultdict(list)
    for suspect in sorted(result.suspects, key=lambda suspect: suspect.problem != "mislabelled"):
        suspects[suspect.example.id].append(suspect)
    mistakes = result.confusion - np.diag(result.confusion.diagonal())
    most_confused = np.argsort(-mistakes.sum(axis=0) - mistakes.sum(axis=1), kind="stable")
    return render(
        "report/check.html",
        result=result,
        suspects=dict(suspects),
        matrix_classes=sorted(most_confused[:_MATRIX_CLASSES]),
        colours={name: place for place, name in enumerate(class_names(classifier))},
        png=lambda example: b64encode(example_png(example, classifier.sample_rate / 2, 320, 128)).decode(),
        wav=lambda example: b64encode(example_wav(example, _PLAYED_S)).decode(),
        slowdown=slowdown_for_ears,
    )


def render(template: str, **values: object) -> str:
    """A template, by its path in the package. Every value is escaped."""
    from jinja2 import Environment, PackageLoader, StrictUndefined

    pages = Environment(
        loader=PackageLoader("fewsound", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return pages.get_template(template).render(policy=POLICY, **values)
