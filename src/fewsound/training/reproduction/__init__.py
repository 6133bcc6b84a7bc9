"""Tables 5.5 to 5.12 of Çiğdem, *Audio Classification with Few-Shot Learning* (2024), on any backbone."""

from fewsound.training.reproduction.grid import Selection
from fewsound.training.reproduction.report import write_report
from fewsound.training.reproduction.runner import reproduce

__all__ = ["Selection", "reproduce", "write_report"]
