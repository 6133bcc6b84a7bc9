"""Labelled clips from folders, manifests and mappings; splits and episodes."""

from fewsound.data.labelled import LabelledClip, clean_label, in_split
from fewsound.data.sources import Data, read_labelled

__all__ = ["Data", "LabelledClip", "clean_label", "in_split", "read_labelled"]
