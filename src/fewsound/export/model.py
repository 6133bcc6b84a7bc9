"""The encoder's graph and the head's, joined."""

import json
from importlib.metadata import version

import onnx

from fewsound.classifier import Classifier
from fewsound.encoders.whisper.encoder import WhisperEncoder
from fewsound.errors import EncoderError
from fewsound.export.head_graph import head_graph
from fewsound.storage import PathLike, atomic_write

FORMAT_VERSION = 1
_DESCRIPTION = (
    "`waveform` is mono float32 at the metadata's `sample_rate`. `scores` follows the metadata's `labels`, "
    "a JSON list; `label` and `closest` are places in it, and `label` is -1 for none of these."
)


def export_onnx(classifier: Classifier, path: PathLike) -> int:
    """Write the file, atomically. Returns the sample rate that it takes, in Hz."""
    state = classifier.state
    if not isinstance(state.encoder, WhisperEncoder):
        raise EncoderError(
            f"a classifier on the encoder {state.encoder.source} cannot be exported, only one on a Whisper "
            "encoder; pass --encoder default to export the same examples with that"
        )
    head = head_graph(state.head)
    model = onnx.load_from_string(state.encoder.graph("clip"))
    model.graph.node.extend(head.node)
    model.graph.initializer.extend(head.initializer)
    del model.graph.output[:]
    model.graph.output.extend(head.output)
    model.doc_string, model.producer_version = _DESCRIPTION, version("fewsound")
    # Audio at a multiple of the encoder's rate is heard slowed down by that much.
    rate = state.encoder.sample_rate * state.vectors.slowdown
    metadata = {"labels": json.dumps(state.labels), "sample_rate": rate, "format_version": FORMAT_VERSION}
    onnx.helper.set_model_props(model, {name: str(value) for name, value in metadata.items()})
    with atomic_write(path) as file:
        file.write(model.SerializeToString())
    return rate
