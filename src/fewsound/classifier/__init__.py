"""The public object and its file."""

from fewsound.classifier.check import CheckResult, Suspect
from fewsound.classifier.classifier import Classifier
from fewsound.classifier.examples import Example
from fewsound.classifier.state import Prediction

__all__ = ["CheckResult", "Classifier", "Example", "Prediction", "Suspect"]
