"""The classifier file that is being served. Other programs may change it meanwhile."""

import logging
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from fewsound.classifier import Classifier
from fewsound.classifier.file import locked
from fewsound.encoders.loading import EncoderLike
from fewsound.errors import FewsoundError
from fewsound.storage import PathLike
from fewsound.studio.snapshot import Snapshot

FileState = Literal["saved", "new", "missing", "unreadable"]

log = logging.getLogger(__name__)


class Project:
    """A missing file is made by the next change. A snapshot that was handed out never changes."""

    def __init__(self, path: PathLike, encoder: EncoderLike | None = None, read_only: bool = False) -> None:
        self.path, self.read_only, self._encoder = Path(path).expanduser().absolute(), read_only, encoder
        self.run_id = secrets.token_hex(4)
        self._lock = threading.Lock()
        self.revision = self._file_revision()
        self._unreadable_revision = ""
        is_new = not (self.revision or read_only)
        self._snapshot = Snapshot(
            Classifier(encoder or "default") if is_new else Classifier.load(self.path, encoder)
        )

    def current(self) -> Classifier:
        return self.snapshot().classifier

    def snapshot(self) -> Snapshot:
        """What is in the file now. While that is being changed or cannot be read, what was before."""
        is_stale = self._file_revision() not in (self.revision, self._unreadable_revision, "")
        if is_stale and self._lock.acquire(blocking=False):
            try:
                self._catch_up()
            except FewsoundError as error:
                self._unreadable_revision = self._file_revision()
                log.warning("%s; still serving the classifier from before", error)
            finally:
                self._lock.release()
        return self._snapshot

    @property
    def file_state(self) -> FileState:
        if not (revision := self._file_revision()):
            return "missing" if self.revision else "new"
        return "unreadable" if revision == self._unreadable_revision else "saved"

    @contextmanager
    def editing(self) -> Iterator[Snapshot]:
        """Yield a draft, which is served once it is saved. Unlike `Classifier.editing`, it seldom loads."""
        with locked(self.path), self._lock:
            self._catch_up()
            draft = self._snapshot.draft()
            yield draft
            old, new = self._snapshot.classifier, draft.classifier
            if (new.examples, new.notes) != (old.examples, old.notes) or self.file_state == "missing":
                new.save(self.path)
                self._snapshot, self.revision = draft, self._file_revision()

    def _catch_up(self) -> None:
        if (revision := self._file_revision()) not in (self.revision, ""):
            self._snapshot = Snapshot(Classifier.load(self.path, self._encoder))
            self.revision = revision

    def _file_revision(self) -> str:
        try:
            status = self.path.stat()
        except OSError:
            return ""
        return f"{status.st_ino:x}-{status.st_mtime_ns:x}-{status.st_size:x}"
