"""Detection in an archive, here or on a cluster: one job for each recording."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from fewsound.audio import Clip, on_channel
from fewsound.audio.clock import warn_if_named_otherwise
from fewsound.detection import Detector, Scanned, scan_each
from fewsound.detection.matches import Template
from fewsound.encoders.loading import load_encoder
from fewsound.errors import EncoderError
from fewsound.progress import progress
from fewsound.survey.cluster import map_on_cluster
from fewsound.survey.found import OnError

log = logging.getLogger(__name__)


def scan_archive(
    paths: Sequence[Path],
    detector: Detector,
    min_confidence: float,
    channel: int | None,
    cluster: str | None,
    on_error: OnError,
) -> Iterator[Scanned]:
    """Each recording that can be read. A cluster's workers must see them at the same absolute paths."""
    if cluster and paths:
        scans = _on_cluster(detector, paths, min_confidence, channel, cluster)
    else:
        scans = scan_each(detector, (on_channel(path, channel) for path in paths), min_confidence)
    for scanned in progress(scans, len(paths), "detecting"):
        if scanned.error:
            on_error(scanned.error)
        else:
            warn_if_named_otherwise(scanned.name, scanned.start)
            yield scanned


def _on_cluster(
    detector: Detector, paths: Sequence[Path], min_confidence: float, channel: int | None, address: str
) -> Iterator[Scanned]:
    encoder = detector.encoder
    job = _Job(encoder.source, encoder.identity, detector.templates, min_confidence)
    results = map_on_cluster(job, (on_channel(path.absolute(), channel) for path in paths), address)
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
