"""What the page is told about the project."""

from dataclasses import dataclass, field
from hashlib import sha256

from fewsound.audio.finding import AUDIO_SUFFIXES
from fewsound.report.media import ULTRASOUND_HZ, slowdown_for_ears
from fewsound.studio import limits
from fewsound.studio.bin import bin_folder
from fewsound.studio.project import FileState, Project


@dataclass(frozen=True)
class ClipInfo:
    id: str
    name: str
    seconds: float
    slowdown: int


@dataclass(frozen=True)
class ClassInfo:
    id: str
    name: str
    clips: list[ClipInfo]


@dataclass(frozen=True)
class Limits:
    clip_bytes: int = limits.CLIP_BYTES
    recording_bytes: int = limits.RECORDING_BYTES
    bin_bytes: int = limits.BIN_BYTES
    bin_deletions: int = limits.BIN_DELETIONS
    excerpt_s: float = limits.EXCERPT_S
    ultrasound_hz: float = ULTRASOUND_HZ
    suffixes: tuple[str, ...] = tuple(sorted(AUDIO_SUFFIXES))


@dataclass(frozen=True)
class ProjectInfo:
    revision: str
    file: str
    file_id: str
    file_state: FileState
    bin_folder: str
    read_only: bool
    classes: list[ClassInfo]
    background: list[ClipInfo]
    limits: Limits = field(default_factory=Limits)


@dataclass(frozen=True)
class Changed:
    project: ProjectInfo
    undo: str | None = None


def page_revision(project: Project) -> str:
    """It changes with anything that the page shows, and with a restart, which closes the recordings."""
    project.snapshot()
    return f"{project.run_id}-{project.revision}-{project.file_state}"


def project_info(project: Project) -> ProjectInfo:
    """A read-only server tells nothing of the examples."""
    revision, snapshot = page_revision(project), project.snapshot()  # in this order, a race costs a refresh
    classifier, ids = snapshot.classifier, snapshot.ids()
    names = classifier.labels if project.read_only else list(ids)
    clips: dict[str | None, list[ClipInfo]] = {name: [] for name in (None, *names)}
    for each in () if project.read_only else classifier.examples:
        clips[each.label].append(ClipInfo(each.id, each.name, each.seconds, slowdown_for_ears(each)))
    return ProjectInfo(
        revision,
        project.path.name,
        sha256(bytes(project.path)).hexdigest()[:12],
        project.file_state,
        bin_folder(project.path).name,
        project.read_only,
        [ClassInfo(ids[name], name, clips[name]) for name in names],
        clips[None],
    )
