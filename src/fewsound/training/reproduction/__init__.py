"""Tables 5.5 to 5.12 of Çiğdem, *Audio Classification with Few-Shot Learning* (2024), on any backbone."""

from fewsound.training.reproduction.grid import Selection
from fewsound.training.reproduction.results_csv import merge_results
from fewsound.training.reproduction.runner import reproduce, write_report

__all__ = ["Selection", "merge_results", "reproduce", "write_report"]
