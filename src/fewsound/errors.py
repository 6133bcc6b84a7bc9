"""The errors that a user is meant to read."""

from importlib.util import find_spec


class FewsoundError(Exception):
    """Something the user can put right. The message says what, and is shown without a traceback."""


class AudioError(FewsoundError):
    """A clip cannot be read, or holds nothing to hear."""


class TooLargeError(AudioError):
    """Audio is past a stated limit."""


class DataError(FewsoundError):
    """Examples, labels or settings do not allow what was asked."""


class EncoderError(FewsoundError):
    """An encoder cannot be found, downloaded or run."""


class ClassifierFileError(FewsoundError):
    """A classifier file cannot be opened or saved."""


class MissingExtraError(FewsoundError):
    """A feature needs packages that the plain install leaves out."""


def require_extra(extra: str, *modules: str) -> None:
    """Raise with the install command unless every one of `modules` can be imported."""
    if missing := [module for module in modules if find_spec(module) is None]:
        raise MissingExtraError(
            f'this needs {" and ".join(missing)}: in the fewsound source folder, run pip install ".[{extra}]"'
        )
