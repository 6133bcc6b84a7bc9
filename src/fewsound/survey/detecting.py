"""Detection in an archive, here or on a cluster: one job for each recording."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import tzinfo
from pathlib import Path

from fewsound.audio import Clip, on_channel
from fewsound.audio.clock import warn_if_named_otherwise
from fewsound.classifier import Classifier
from fewsound.detection import Detector, Scanned, scan_each
from fewsound.detection.matches import Template
from fewsound.encoders.loading import load_encoder
from fewsound.errors import EncoderError
from fewsound.progress import counted, progress
from fewsound.survey.clips import SurveyClips
from fewsound.survey.cluster import map_on_cluster
from fewsound.survey.found import OnError

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Survey:
    """The workers of a `cluster` must see the recordings at the same absolute paths."""

    classifier: Classifier
    on_error: OnError
    min_confidence: float = 0.5
    channel: int | None = None
    cluster: str | None = None

    def __post_init__(self) -> None:
        _ = self.classifier.detector  # one that cannot be learnt fails before anything is written

    def scan(self, paths: Sequence[Path]) -> Iterator[Scanned]:
        """Each recording that can be read. The others go to `on_error`."""
        if self.cluster and paths:
            scans = self._on_cluster(paths, self.cluster)
        else:
            recordings = (on_channel(path, self.channel) for path in paths)
            scans = scan_each(self.classifier.detector, recordings, self.min_confidence)
        for scanned in progress(scans, len(paths), "detecting"):
            if scanned.error:
                self.on_error(scanned.error)
            else:
                warn_if_named_otherwise(scanned.name, scanned.start)
                yield scanned

    def fill(
        self,
        output: Path,
        form: str,
        root: Path,
        paths: Sequence[Path],
        zone: tzinfo | None = None,
        clips: SurveyClips | None = None,
    ) -> None:
        """Write the results that `output` lacks for `paths`, which lie under `root`, and sum it all up."""
        from fewsound.survey.page import survey_html
        from fewsound.survey.results import SurveyFolder
        from fewsound.survey.tally import Tally

        settings = {"classifier": self.classifier.fingerprint, "--min-confidence": self.min_confidence}
        folder = SurveyFolder(output, root, form, self.channel, settings)
        folder.complete(paths, self.scan, self.on_error)
        table = folder.sum_up(tally := Tally(self.classifier.labels, zone), clips)
        page = folder.write_page(survey_html(tally, self.min_confidence, self.channel))
        log.info("In all, %s: %s lists them, and %s shows them.", counted(tally.events, "event"), table, page)

    def _on_cluster(self, paths: Sequence[Path], address: str) -> Iterator[Scanned]:
        detector, encoder = self.classifier.detector, self.classifier.encoder
        job = _Job(encoder.source, encoder.identity, detector.templates, self.min_confidence)
        results = map_on_cluster(job, (on_channel(path.absolute(), self.channel) for path in paths), address)
        for scanned, path in zip(results, paths, strict=True):
            if scanned.damaged:  # the worker's own warning stays in its log
                log.warning(
                    "%s: the file is truncated or damaged; using the %.2f s it holds", path, scanned.seconds
                )
            if not scanned.error:
                detector.warn_if_too_low(str(path), scanned.rate)
            yield replace(scanned, name=str(path))


@dataclass(frozen=True)
class _Job:
    """A detector without its encoder, which each worker loads. It holds none of the examples' audio."""

    source: str
    identity: str
    templates: Sequence[Template]
    min_confidence: float

    def __call__(self, recording: Clip) -> Scanned:
        encoder = load_encoder(self.source)
        if encoder.identity != self.identity:
            raise EncoderError(
                f"a worker's encoder {self.source} differs from this one; install the same release on all"
            )
        (scanned,) = scan_each(Detector(encoder, self.templates), [recording], self.min_confidence)
        return scanned
