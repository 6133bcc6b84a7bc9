"""What the page is told about the project."""

from dataclasses import dataclass, field

from fewsound.audio.finding import AUDIO_SUFFIXES
from fewsound.studio import limits
from fewsound.studio.classes import class_names
from fewsound.studio.project import Project


@dataclass(frozen=True)
class ClipView:
    id: str
    name: str
    seconds: float


@dataclass(frozen=True)
class ClassView:
    name: str
    clips: list[ClipView]


@dataclass(frozen=True)
class Uploads:
    clip_bytes: int = limits.CLIP_BYTES
    recording_bytes: int = limits.RECORDING_BYTES
    suffixes: tuple[str, ...] = tuple(sorted(AUDIO_SUFFIXES))


@dataclass(frozen=True)
class ProjectView:
    revision: str
    file: str
    read_only: bool
    classes: list[ClassView]
    background: list[ClipView]
    uploads: Uploads = field(default_factory=Uploads)


@dataclass(frozen=True)
class Changed:
    """`problems` names each uploaded file that could not be used."""

    project: ProjectView
    undo: str | None = None
    problems: list[str] = field(default_factory=list)


def project_view(project: Project) -> ProjectView:
    """A read-only server tells nothing of the examples."""
    project.current()
    revision, classifier = project.revision, project.current()  # in this order, a race only costs a refresh
    names = classifier.labels if project.read_only else class_names(classifier)
    clips: dict[str | None, list[ClipView]] = {name: [] for name in (None, *names)}
    for example in () if project.read_only else classifier.examples:
        clips[example.label].append(ClipView(example.id, example.name, example.seconds))
    classes = [ClassView(name, clips[name]) for name in names]
    return ProjectView(revision, project.path.name, project.read_only, classes, clips[None])
