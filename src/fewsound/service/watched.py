"""A classifier file that other programs change while it is in use."""

import logging
import threading
from typing import Self

from fewsound.classifier import Classifier
from fewsound.errors import FewsoundError
from fewsound.storage import PathLike
from fewsound.studio.project import Project

_POLL_S = 0.5

log = logging.getLogger(__name__)


class Watched:
    """In a `with` block, `classifier` follows the file. Learning takes seconds, so it has its own thread."""

    def __init__(self, path: PathLike, encoder: str | None = None) -> None:
        self._project, self._closed = Project(path, encoder, read_only=True), threading.Event()
        self.classifier = _learnt(self._project.current())

    def __enter__(self) -> Self:
        self._watcher = threading.Thread(target=self._watch, name="fewsound classifier")
        self._watcher.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self._watcher.join()

    def _watch(self) -> None:
        seen, name = self.classifier, self._project.path.name
        while not self._closed.wait(_POLL_S):
            try:
                if (current := self._project.current()) is not seen:
                    seen = current
                    self.classifier = _learnt(current)
                    log.info("%s has changed; now listening for %s", name, ", ".join(current.labels))
            except (FewsoundError, OSError) as error:
                log.warning("%s: %s; still listening as before", name, error)


def _learnt(classifier: Classifier) -> Classifier:
    _ = classifier.detector
    return classifier
