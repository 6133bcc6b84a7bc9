"""Detection on a cluster: one job for each recording."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from fewsound.detection import Detector, Scanned, scan_each
from fewsound.detection.matches import Template
from fewsound.encoders.loading import load_encoder
from fewsound.errors import EncoderError
from fewsound.survey.cluster import map_on_cluster

log = logging.getLogger(__name__)


def scan_on_cluster(
    detector: Detector, paths: Sequence[Path], min_confidence: float, address: str
) -> Iterator[Scanned]:
    """As `scan_each`. Every worker must see the recordings at the same absolute paths."""
    encoder = detector.encoder
    job = _Job(encoder.source, encoder.identity, detector.templates, min_confidence)
    results = map_on_cluster(job, [path.absolute() for path in paths], address)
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

    def __call__(self, path: Path) -> Scanned:
        encoder = load_encoder(self.source)
        if encoder.identity != self.identity:
            raise EncoderError(
                f"a worker's encoder {self.source} differs from this one; install the same release on all"
            )
        (scanned,) = scan_each(Detector(encoder, self.templates), [path], self.min_confidence)
        return scanned
