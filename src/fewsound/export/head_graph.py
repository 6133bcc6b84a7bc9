"""`Head.score` and `Prediction.from_scores` as ONNX nodes. A test holds the two forms to the same answers."""

import numpy as np
import onnx

from fewsound.arrays import Floats
from fewsound.audio.sound import SILENT_SPAN
from fewsound.encoders.graph import FLOAT, INT64, Graph
from fewsound.scoring.head import NOISE_ODDS, Head
from fewsound.scoring.linear import LinearRule


class _HeadGraph(Graph):
    def name(self) -> str:
        return f"head_{super().name()}"  # apart from the encoder's names


def head_graph(head: Head) -> onnx.GraphProto:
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
