"""A classifier as one ONNX file, from waveform to answer, without its example audio.

The head's nodes repeat `Head.score` and `State.prediction`. A test holds the two forms to the same answers.
"""

import copy
import json
from importlib.metadata import version

import numpy as np
import onnx

from fewsound.arrays import Floats
from fewsound.audio.sound import SILENT_SPAN
from fewsound.classifier import Classifier
from fewsound.encoders.frozen import FrozenEncoder
from fewsound.encoders.graph import FLOAT, INT64, Graph
from fewsound.encoders.whisper.encoder import WhisperEncoder
from fewsound.errors import EncoderError
from fewsound.scoring.head import NOISE_ODDS, Head
from fewsound.scoring.linear import LinearRule
from fewsound.storage import PathLike, atomic_write

FORMAT_VERSION = 1
_DESCRIPTION = (
    "`waveform` is mono float32 at the metadata's `sample_rate`. `scores` follows the metadata's `labels`, "
    "a JSON list; `label` and `closest` are places in it, and `label` is -1 for none of these."
)


def export_onnx(classifier: Classifier, path: PathLike) -> int:
    """Write the file, atomically. Returns the sample rate that it takes, in Hz."""
    classifier = copy.copy(classifier)  # another thread may be changing it
    if not isinstance(classifier.encoder, WhisperEncoder | FrozenEncoder):
        raise EncoderError(
            f"a classifier on the encoder {classifier.encoder.source} cannot be exported, only one on a "
            "Whisper encoder; pass --encoder default to export the same examples with that"
        )
    head = _head_graph(classifier.head)
    model = onnx.load_from_string(classifier.encoder.graph())
    model.graph.node.extend(head.node)
    model.graph.initializer.extend(head.initializer)
    del model.graph.output[:]
    model.graph.output.extend(head.output)
    model.doc_string, model.producer_version = _DESCRIPTION, version("fewsound")
    rate = classifier.sample_rate
    metadata = {
        "labels": json.dumps(classifier.labels),
        "sample_rate": rate,
        "format_version": FORMAT_VERSION,
    }
    onnx.helper.set_model_props(model, {name: str(value) for name, value in metadata.items()})
    with atomic_write(path) as file:
        file.write(model.SerializeToString())
    return rate


class _HeadGraph(Graph):
    def name(self) -> str:
        return f"head_{super().name()}"  # apart from the encoder's names


def _head_graph(head: Head) -> onnx.GraphProto:
    """Reads the encoder's `waveform` [samples] and `vector` [1, dimensions]."""
    g = _HeadGraph()
    adapted = _adapted(g, "vector", head.rule)
    logits = g.Mul(g.dense(adapted, head.rule.weights.T, head.rule.bias), head.calibration.sharpness)
    closest = g.Squeeze(g.ArgMax(logits, axis=1))
    odds = g.Add(g.LogSoftmax(logits), g.Gather(_taught_odds(g, adapted, head), closest, axis=1))
    confidences = g.cut(g.Softmax(g.Pad(odds, [0, 0, 0, 1])), 0, -1, axis=1)

    span = g.Sub(g.ReduceMax("waveform", keepdims=0), g.ReduceMin("waveform", keepdims=0))
    is_heard = g.Greater(span, SILENT_SPAN)
    scores = g.Reshape(g.Mul(confidences, g.Cast(is_heard, to=FLOAT)), [-1])
    is_accepted = g.GreaterOrEqual(g.ReduceMax(odds, keepdims=0), 0.0)
    return g.proto(
        {
            "scores": (scores, FLOAT, [len(head.thresholds)]),
            "label": (g.Where(g.And(is_accepted, is_heard), closest, -1), INT64, []),
            "closest": (closest, INT64, []),
            "confidence": (g.Gather(scores, closest), FLOAT, []),
        }
    )


def _adapted(g: Graph, vector: str, rule: LinearRule) -> str:
    views = g.node("Split", [vector, list(rule.widths)], len(rule.widths), axis=1)
    gains = np.repeat(np.sqrt(rule.shares), rule.widths)
    return g.Mul(g.Concat(*map(g.unit, views), axis=1), gains)


def _taught_odds(g: Graph, adapted: str, head: Head) -> str:
    def nearest(others: Floats) -> str:
        return g.ReduceMax(g.MatMul(adapted, others.T))

    odds = g.dense(adapted, head.detectors.T, -head.thresholds)
    if len(head.rivals):
        lead = g.Relu(g.Sub(nearest(head.rivals), g.MatMul(adapted, head.centroids.T)))
        odds = g.Sub(odds, g.Mul(lead, head.rival_weight))
    if len(head.noises):
        odds = g.Where(g.Greater(nearest(head.noises), head.noise_cosine), g.Min(odds, NOISE_ODDS), odds)
    return odds
