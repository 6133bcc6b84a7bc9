"""The page that `fewsound check` writes, and the pictures and sound that the studio shares with it."""

from fewsound.report.media import playable_wav, spectrogram_png
from fewsound.report.page import POLICY, THEME, report_html, write_report

__all__ = ["POLICY", "THEME", "playable_wav", "report_html", "spectrogram_png", "write_report"]
