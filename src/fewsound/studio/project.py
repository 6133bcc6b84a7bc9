"""The classifier file that is being served. Other programs may change it meanwhile."""

import copy
import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fewsound.classifier import Classifier
from fewsound.classifier.file import locked
from fewsound.encoders.loading import EncoderLike
from fewsound.errors import FewsoundError
from fewsound.storage import PathLike

log = logging.getLogger(__name__)


class Project:
    """A missing file is made by the first change. A classifier that was handed out never changes."""

    def __init__(self, path: PathLike, encoder: EncoderLike | None = None, read_only: bool = False) -> None:
        self.path, self.read_only, self._encoder = Path(path).expanduser().absolute(), read_only, encoder
        self._lock = threading.Lock()
        self.revision = self._file_revision()
        self._unreadable_revision = ""
        if self.revision or read_only:
            self._classifier = Classifier.load(self.path, encoder)
        else:
            self._classifier = Classifier(encoder or "default")

    def current(self) -> Classifier:
        """The classifier in the file now. While that is being changed or cannot be read, the one before."""
        is_stale = self._file_revision() not in (self.revision, self._unreadable_revision, "")
        if is_stale and self._lock.acquire(blocking=False):
            try:
                self._catch_up()
            except FewsoundError as error:
                self._unreadable_revision = self._file_revision()
                log.warning("%s; still serving the classifier from before", error)
            finally:
                self._lock.release()
        return self._classifier

    @contextmanager
    def editing(self) -> Iterator[Classifier]:
        """Yield a draft, which is served once it is saved. Unlike `Classifier.editing`, it seldom loads."""
        with locked(self.path), self._lock:
            self._catch_up()
            draft = copy.copy(self._classifier)
            draft.notes = copy.deepcopy(draft.notes)
            yield draft
            if draft.state is not self._classifier.state or draft.notes != self._classifier.notes:
                draft.save(self.path)
                self._classifier, self.revision = draft, self._file_revision()

    def _catch_up(self) -> None:
        if (revision := self._file_revision()) not in (self.revision, ""):
            self._classifier, self.revision = Classifier.load(self.path, self._encoder), revision

    def _file_revision(self) -> str:
        try:
            status = self.path.stat()
        except OSError:
            return ""
        return f"{status.st_ino:x}-{status.st_mtime_ns:x}-{status.st_size:x}"
