"""Labelled clips from folders, manifests, annotated recordings and Python values; splits and episodes."""

from fewsound.data.labelled import LabelledClip, in_split
from fewsound.data.names import clean_label
from fewsound.data.sources import Data, read_labelled

__all__ = ["Data", "LabelledClip", "clean_label", "in_split", "read_labelled"]
