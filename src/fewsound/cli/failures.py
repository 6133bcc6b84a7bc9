"""Carry on past bad files, name each one, and fail at the end."""

from collections.abc import Iterable
from pathlib import Path

from fewsound.cli.output import say
from fewsound.errors import FewsoundError


class Failures:
    def __init__(self) -> None:
        self.count = 0

    @property
    def exit_status(self) -> int:
        return 1 if self.count else 0

    def report(self, error: FewsoundError) -> None:
        self.count += 1
        say(f"error: {error}")

    def find_audio(self, paths: Iterable[str]) -> list[Path]:
        from fewsound.audio import find_audio

        found = []
        for path in paths:
            try:
                found += find_audio(path, self.report)
            except FewsoundError as error:
                self.report(error)
        return found
