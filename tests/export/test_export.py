import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from served import CLASSES, MARKUP, demo_classifier, scene

from fewsound import Classifier
from fewsound.audio import Sound, read
from fewsound.cli.main import main
from fewsound.demo import SOUNDS, generate
from fewsound.encoders.external.piecewise import PiecewiseEncoder
from fewsound.encoders.generated import plain_noises
from fewsound.errors import EncoderError
from fewsound.export import export_onnx

WEB = Path(__file__).parent / "web"


def mixed(first, second, share):
    return Sound((1 - share) * generate(first, 70).samples + share * generate(second, 71).samples, 16000)


def queries():
    """Classes, strangers, blends that cross the thresholds, plain noise, silence, and odd lengths."""
    sounds = [generate(name, 60) for name in (*SOUNDS, "hiss")]
    sounds += [mixed(name, "bird", share) for name in CLASSES for share in (0.02, 0.1, 0.3, 0.7)]
    sounds += [Sound(noise, 16000) for noise in plain_noises(16000)[::3]]
    knock = generate("knock", 61).samples
    return [
        *sounds,
        Sound(knock * 1e-5, 16000),
        Sound(knock * 0, 16000),
        Sound(knock[:1], 16000),
        scene(CLASSES * 3, 0),
    ]


def assert_same_answers(classifier, sounds, path):
    export_onnx(classifier, path)
    session = onnxruntime.InferenceSession(path)
    metadata = session.get_modelmeta().custom_metadata_map
    labels, predictions = json.loads(metadata["labels"]), classifier.predict(sounds)
    for sound, expected in zip(sounds, predictions, strict=True):
        waveform = sound.at_rate(int(metadata["sample_rate"])).samples
        scores, label, closest, confidence = session.run(None, {"waveform": waveform})
        assert (labels[label] if label >= 0 else None, labels[closest]) == (expected.label, expected.closest)
        assert dict(zip(labels, scores, strict=True)) == pytest.approx(expected.scores, abs=1e-4)
        assert confidence == pytest.approx(expected.confidence, abs=1e-4)
    return {prediction.label for prediction in predictions}


@pytest.mark.parametrize("names", [CLASSES, ["knock"]])
@pytest.mark.parametrize("background", [0, 8])
def test_the_export_answers_as_the_library_does(tmp_path, names, background):
    classifier = demo_classifier(names)
    for seed in range(background):
        classifier.add(None, generate("bird", seed))
    assert len(classifier.head.noises) and len(classifier.head.rivals) == background
    assert assert_same_answers(classifier, queries(), tmp_path / "x.onnx") == {None, *names}


def test_real_clips_get_the_librarys_labels(tmp_path, shared_data):
    folders = [shared_data / "speech_commands" / word for word in ("yes", "no", "stop", "left")]
    folders += sorted(path for path in (shared_data / "esc50").iterdir() if path.is_dir())[:3]
    clips = [sorted(folder.iterdir())[:12] for folder in folders]
    classifier = Classifier.fit({f"c{n}": clips[n][:5] for n in (0, 1, 2, 4, 5)}, "fast", clips[3][:5])
    sounds = [read(clip) for each in clips for clip in each[5:]]
    assert len(assert_same_answers(classifier, sounds, tmp_path / "x.onnx")) >= 4


def test_ultrasound_is_exported_at_the_rate_that_slows_it_down(tmp_path):
    def sped_up(name, seed):
        return Sound(generate(name, seed).samples, 16000 * 12)

    classifier = Classifier.fit(
        {name: [sped_up(name, s) for s in range(4)] for name in ("alarm", "bird")}, "fast"
    )
    assert classifier.sample_rate > 16000
    sounds = [sped_up("alarm", 9), sped_up("bird", 9)]
    assert assert_same_answers(classifier, sounds, tmp_path / "x.onnx") == {"alarm", "bird"}


def test_the_command_writes_labels_and_no_audio(tmp_path):
    classifier = demo_classifier()
    classifier.add(MARKUP, generate("bird", 1))
    classifier.save(model := tmp_path / "home.fewsound")
    assert main(["export", str(model), "-o", str(tmp_path / "home.onnx")]) == 0
    data = (tmp_path / "home.onnx").read_bytes()
    onnx.checker.check_model(exported := onnx.load_from_string(data))
    assert json.loads({p.key: p.value for p in exported.metadata_props}["labels"]) == classifier.labels
    for example in classifier.examples:
        traces = (example.wav[4000:4032], example.sound().samples[2000:2008].tobytes(), example.name.encode())
        assert not any(trace in data for trace in traces)

    before = model.read_bytes()
    assert main(["export", str(model), "-o", str(model)]) == 1 and model.read_bytes() == before


def test_an_encoder_without_a_graph_is_refused(tmp_path):
    class Spectrum(PiecewiseEncoder):
        sample_rate, identity, source = 16000, "spectrum", "spectrum"

        def encode(self, samples):
            return np.abs(np.fft.rfft(samples, 8192))

    with pytest.raises(EncoderError, match="spectrum cannot be exported"):
        export_onnx(Classifier.fit({"knock": generate("knock", 1)}, Spectrum()), tmp_path / "x.onnx")
    assert not list(tmp_path.iterdir())


def test_it_runs_in_onnxruntime_web(tmp_path):
    if not shutil.which("node") or not (WEB / "node_modules").is_dir():
        pytest.skip("no onnxruntime-web: run scripts/browser-setup.sh")
    classifier = demo_classifier()
    classifier.add(None, [generate("bird", seed) for seed in range(3)])
    export_onnx(classifier, model := tmp_path / "x.onnx")
    sounds = [*(generate(name, 60) for name in (*SOUNDS, "hiss")), scene(["alarm"] * 8, 0)]
    for number, sound in enumerate(sounds):
        sound.samples.tofile(tmp_path / f"{number}.f32")
    command = ["node", WEB / "predict.js", model, *sorted(tmp_path.glob("*.f32"))]
    lines = subprocess.run(command, stdout=subprocess.PIPE, check=True, text=True).stdout.splitlines()
    for answer, expected in zip(map(json.loads, lines), classifier.predict(sounds), strict=True):
        assert [*classifier.labels, None][answer["label"]] == expected.label
        assert answer["scores"] == pytest.approx(list(expected.scores.values()), abs=0.05)
