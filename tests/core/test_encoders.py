import subprocess
import sys

import numpy as np
import pytest
from sounds import examples, tone

from fewsound import embed
from fewsound.arrays import unit
from fewsound.demo import generate
from fewsound.encoders.graph import FLOAT, WEIGHT_LIMIT, Graph
from fewsound.encoders.loading import load_encoder
from fewsound.encoders.runtime import open_session
from fewsound.encoders.whisper.checkpoint import hub_file
from fewsound.encoders.whisper.layers import Silence, log_mel, power_spectrum, run_layers
from fewsound.encoders.whisper.presets import PRESETS, REFERENCE_FOLDER
from fewsound.encoders.whisper.reference_file import read_readout
from fewsound.encoders.whisper.whiten import apply_view, fit_whitening
from fewsound.errors import EncoderError

FAST = PRESETS["fast"]
SOUNDS = [sound for sounds in examples(2).values() for sound in sounds]


def run_float_layers(samples, weights, pick, silence=None):
    g = Graph()
    mel = log_mel(g, power_spectrum(g, g.input("waveform", FLOAT, ["samples"])), weights)
    names = pick(run_layers(g, mel, weights, 4, silence))
    model = g.model({f"{name}_": (name, FLOAT, [1, "frames", "width"]) for name in names})
    return open_session(model.SerializeToString()).run(None, {"waveform": samples})


def test_the_float_graph_matches_transformers():
    import torch
    from transformers import WhisperFeatureExtractor, WhisperModel

    samples = generate("doorbell", 0).samples
    encoder = WhisperModel.from_pretrained(FAST.hub_id).encoder
    mel = WhisperFeatureExtractor()(samples, sampling_rate=16000, padding="longest", return_tensors="pt")
    with torch.no_grad():
        gelu = torch.nn.functional.gelu
        expected = [gelu(encoder.conv2(gelu(encoder.conv1(mel.input_features)))).transpose(1, 2)]
        x = expected[0] + encoder.embed_positions.weight[:50]
        for layer in encoder.layers:
            expected.append(x := layer(x, None))
    found = run_float_layers(samples, FAST.weights(), lambda layers: layers.states)
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours, theirs.numpy(), atol=5e-3, rtol=1e-3)


def test_a_silence_key_counts_as_many_frames():
    samples, weights = generate("knock", 0).samples, FAST.weights()
    kept = [x[:, -3:] for x in run_float_layers(samples, weights, lambda layers: layers.keys + layers.values)]
    repeated = [np.repeat(x, 7, axis=1) for x in kept]
    counted, spelled_out, without = (
        run_float_layers(samples, weights, lambda layers: layers.states[-1:], silence)[0]
        for silence in (Silence(kept[:4], kept[4:], 7), Silence(repeated[:4], repeated[4:], 1), None)
    )
    np.testing.assert_allclose(counted, spelled_out, atol=1e-3, rtol=1e-3)
    assert np.abs(counted - without).max() > 0.1


@pytest.mark.parametrize("name", ["fast", "default"])
def test_int8_is_close_to_float(name):
    quantised, exact = embed(SOUNDS, name), embed(SOUNDS, PRESETS[name].load(int8=False))
    assert (quantised.dtype, len(quantised)) == (np.float32, len(SOUNDS))
    assert 0.93 < (quantised * exact).sum(axis=1).min() < 0.99999


def test_int8_products_cannot_saturate_without_vnni():
    g = Graph(int8=True)
    product = g.dense(g.input("x", FLOAT, [1, 64]), np.ones((64, 16)))
    model = g.model({"y": (product, FLOAT, [1, 16])})
    assert 2 * 255 * WEIGHT_LIMIT < 2**15
    assert max(model.graph.initializer[0].raw_data) == WEIGHT_LIMIT
    (found,) = open_session(model.SerializeToString()).run(None, {"x": np.ones((1, 64), np.float32)})
    np.testing.assert_allclose(found, 64, rtol=1e-5)


def test_shipped_numbers_fit_their_presets_in_under_10_mb():
    assert sum(path.stat().st_size for path in REFERENCE_FOLDER.iterdir()) < 10_000_000
    for preset in PRESETS.values():
        views = read_readout(REFERENCE_FOLDER / f"{preset.name}.npz").views
        for view, plan in zip(views, preset.views.values(), strict=True):
            if plan.blocks:
                assert [preset.recipe.blocks[index] for index in view.blocks] == plan.blocks
            assert all(layer.weight.shape == (view.mean.size, plan.dimensions) for layer in view.layers)


def test_a_vector_does_not_depend_on_its_neighbours(monkeypatch):
    monkeypatch.setenv("FEWSOUND_CACHE_MB", "0")
    np.testing.assert_array_equal(embed(SOUNDS, "fast")[3], embed(SOUNDS[3], "fast")[0])


@pytest.mark.parametrize("samples", [1, 319, 321, 96001])
def test_any_length_gives_a_unit_vector(samples):
    assert np.linalg.norm(embed((tone(seconds=7)[:samples], 44100), "fast")) == pytest.approx(1, abs=1e-3)


def test_the_end_of_a_long_clip_counts():
    start = np.tile(generate("alarm", 0).samples, 35)
    endings = [
        (np.concatenate([start, np.tile(generate(name, 0).samples, 20)]), 16000)
        for name in ("alarm", "knock")
    ]
    plain, with_knocks, knock = embed([*endings, generate("knock", 1)], "fast")
    assert with_knocks @ knock > plain @ knock + 0.03


def test_frames_follow_the_sound_every_40_ms():
    encoder = load_encoder("fast")
    frames = encoder.frames(np.concatenate([generate(name, 0).samples for name in ("alarm", "knock")]))
    assert frames.shape == (50, 768)
    alarm, knock = (encoder.frames(generate(name, 1).samples).mean(axis=0) for name in ("alarm", "knock"))
    towards_alarm = frames @ (alarm - knock)
    assert np.median(towards_alarm[:25]) > np.quantile(towards_alarm[25:], 0.75)


def test_a_local_copy_of_the_weights_is_the_same_encoder(tmp_path):
    for name in ("config.json", "model.safetensors"):
        (tmp_path / name).symlink_to(hub_file(FAST.hub_id, name))
    assert load_encoder(tmp_path).identity == load_encoder("fast").identity
    assert load_encoder("whisper-tiny") is load_encoder("fast")


def test_unknown_encoders_say_so(tmp_path):
    with pytest.raises(EncoderError, match="no encoder here"):
        load_encoder(tmp_path / "gone")
    with pytest.raises(EncoderError, match="not an encoder"):
        load_encoder(tmp_path)
    with pytest.raises(EncoderError, match="fast"):
        load_encoder("fastest")


def test_a_corrupt_graph_is_built_again(tmp_path, monkeypatch):
    monkeypatch.setenv("FEWSOUND_CACHE", str(tmp_path))
    expected = FAST.load().vector(tone())
    (path,) = tmp_path.glob("graphs/*.clip")
    with path.open("r+b") as file:
        file.seek(path.stat().st_size // 2)
        file.write(bytes(100_000))
    np.testing.assert_array_equal(FAST.load().vector(tone()), expected)


def test_an_unwritable_cache_only_costs_time(tmp_path, monkeypatch, caplog):
    (tmp_path / "file").touch()
    expected = embed(SOUNDS, "fast")
    monkeypatch.setenv("FEWSOUND_CACHE", str(tmp_path / "file" / "cache"))
    np.testing.assert_array_equal(embed(SOUNDS, FAST.load()), expected)
    assert "set FEWSOUND_CACHE" in caplog.text


def test_once_built_it_needs_no_network_and_no_heavy_import():
    FAST.load().graph()
    program = """
import sys
def refuse(event, arguments):
    assert not event.startswith("socket."), event
sys.addaudithook(refuse)
from fewsound import Classifier
from fewsound.demo import generate
print(Classifier.fit({"knock": [generate("knock", 0)]}, "fast").predict(generate("knock", 1))[0].label)
assert not {"torch", "transformers", "huggingface_hub", "onnx", "scipy"} & set(sys.modules)
"""
    assert (
        subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
        == "knock\n"
    )


def test_whitening_removes_what_varies_within_classes():
    random = np.random.default_rng(0)
    nuisance = random.standard_normal((2, 1, 32))

    def draw(classes):
        labels = np.repeat(np.arange(classes), 10)
        clean = random.standard_normal((classes, 1, 32))[labels]
        return clean + 3 * np.tensordot(random.standard_normal((len(labels), 2)), nuisance, 1), labels

    def neighbour_accuracy(vectors, labels):
        return (labels[(vectors @ vectors.T - 9 * np.eye(len(labels))).argmax(axis=1)] == labels).mean()

    pooled, labels = draw(40)
    view = fit_whitening(pooled, list(map(str, labels)), dimensions=32, softness=0.05)
    pooled, labels = draw(20)
    assert (
        neighbour_accuracy(apply_view(view, pooled), labels)
        > neighbour_accuracy(unit(pooled[:, 0]), labels) + 0.15
    )
