import hashlib
import json

import numpy as np
import onnx
import pytest
import safetensors.numpy
from tone_classes import tone_classes

from fewsound import embed
from fewsound.encoders.graph import FLOAT, Graph
from fewsound.encoders.loading import load_encoder
from fewsound.errors import EncoderError
from fewsound.training import train

RATE = 8000
BASIS = np.fft.rfft(np.eye(16))


def save_model(path, shape=(1, "samples"), outputs=("vector",), pooled=True, **metadata):
    """The mean power in 9 bands."""
    g = Graph()
    waveform = g.Reshape(g.input("audio", FLOAT, shape), [-1])
    frames = g.Reshape(g.cut(waveform, 0, g.Mul(g.Div(g.length(waveform), [16]), [16])), [-1, 16])
    power = g.Add(*(g.Pow(g.MatMul(frames, part), 2.0) for part in (BASIS.real, BASIS.imag)))
    vector = g.ReduceMean(power, [0]) if pooled else power
    model = g.model(dict.fromkeys(outputs, (vector, FLOAT, ["rows", 9])))
    onnx.helper.set_model_props(model, {name: str(value) for name, value in metadata.items()})
    onnx.save(model, path)
    return path


def tone(hz, seconds, rate=44_100):
    return np.sin(2 * np.pi * hz * np.arange(round(seconds * rate)) / rate), rate


@pytest.mark.parametrize("shape", [["samples"], ["batch", "samples"], [1, 1, "samples"], [1, 4001]], ids=str)
def test_clips_of_any_rate_and_length_reach_the_model_at_its_own(tmp_path, shape):
    model = save_model(tmp_path / "bands.onnx", shape, sample_rate=RATE)
    vectors = embed([tone(1000, 0.01), tone(2500, 2), tone(500, 25)], model)
    assert vectors.argmax(1).tolist() == [2, 5, 1]


def test_the_vector_is_found_among_several_outputs(tmp_path):
    by_name = save_model(tmp_path / "a.onnx", outputs=["logits", "embedding"], sample_rate=RATE)
    by_metadata = save_model(tmp_path / "b.onnx", outputs=["x", "y"], sample_rate=RATE, output="y")
    np.testing.assert_array_equal(embed([tone(1000, 1)], by_name), embed([tone(1000, 1)], by_metadata))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "must give the sample rate"),
        ({"sample_rate": "16k"}, "sample_rate must be a number"),
        ({"sample_rate": RATE, "shape": [1, 80, "frames"]}, "one float32 waveform"),
        ({"sample_rate": RATE, "outputs": ["x", "y"]}, "one of x, y"),
        ({"sample_rate": RATE, "pooled": False}, "not one vector"),
    ],
)
def test_a_model_that_does_not_fit_says_why(tmp_path, options, message):
    with pytest.raises(EncoderError, match=rf"odd\.onnx: .*{message}"):
        embed([tone(1000, 1)], save_model(tmp_path / "odd.onnx", **options))


@pytest.mark.parametrize("content", [b"", b"plain text, not a model"])
def test_a_file_that_is_no_model_is_named(tmp_path, content):
    (tmp_path / "notes.onnx").write_bytes(content)
    with pytest.raises(EncoderError, match=r"notes\.onnx"):
        load_encoder(tmp_path / "notes.onnx")


def test_it_can_be_whitened_but_not_adapted(tmp_path):
    model, data = save_model(tmp_path / "bands.onnx", sample_rate=RATE), tone_classes(7, 4)
    with pytest.raises(EncoderError, match="--method whiten"):
        train(data, tmp_path / "out", backbone=model)
    assert train(data, tmp_path / "out", backbone=model, method="whiten").validation_accuracy > 0.9
    model.unlink()
    assert embed(data["tone0"], tmp_path / "out").shape == (4, 9)


def test_a_folder_of_format_version_1_still_opens(tmp_path):
    """Written out by hand, so that it stays as it is when the writer changes."""
    model = save_model(tmp_path / "bands.onnx", sample_rate=RATE)
    weight = np.random.default_rng(0).normal(size=(9, 4)).astype(np.float32)
    arrays = {
        "backbone.model": np.frombuffer(model.read_bytes(), np.uint8),
        "readout.mean": np.ones((1, 9), np.float32),
        "readout.scale": np.full((1, 9), 2, np.float32),
        "readout.0.weight": weight,
        "readout.0.bias": np.full(4, 3, np.float32),
    }
    (tmp_path / "weights.safetensors").write_bytes(weights := safetensors.numpy.save(arrays))
    description = {
        "format_version": 1,
        "weights_sha256": hashlib.sha256(weights).hexdigest(),
        "backbone": {"kind": "onnx", "blocks": 1, "configuration": {}},
        "readout": {"unit_blocks": False, "layers": [{"relu": True, "exact": True}], "unit_output": False},
    }
    (tmp_path / "encoder.json").write_text(json.dumps(description))
    clips = [tone(1000, 1), tone(2500, 1)]
    expected = np.maximum((embed(clips, model) - 1) * 2 @ weight + 3, 0)
    np.testing.assert_allclose(embed(clips, tmp_path), expected, rtol=1e-4)
