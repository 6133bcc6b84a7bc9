"""Tables 5.5 to 5.12 of Çiğdem, *Audio Classification with Few-Shot Learning* (2024), on any backbone."""

from fewsound.reproduction.grid import Selection
from fewsound.reproduction.report import write_report
from fewsound.reproduction.runner import reproduce

__all__ = ["Selection", "reproduce", "write_report"]
