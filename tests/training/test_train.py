import json
import re
import subprocess
import sys
from functools import partial
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from tiny_backbones import save_tiny
from tone_classes import tone_classes

from fewsound import embed
from fewsound.audio import Sound, to_wav
from fewsound.backbones.ecapa import EcapaBackbone, EcapaShape
from fewsound.backbones.loading import load_backbone
from fewsound.backbones.module import ModuleBackbone
from fewsound.cli.main import main
from fewsound.data import read_labelled
from fewsound.encoders.external.torch_encoder import store
from fewsound.encoders.loading import load_encoder
from fewsound.encoders.whisper.encoder import WhisperEncoder
from fewsound.encoders.whisper.recipe import Readout, plain_recipe
from fewsound.errors import DataError, EncoderError
from fewsound.training import train
from fewsound.training.clips import ClipSet, split_for_training
from fewsound.training.loop import Trainer
from fewsound.training.output import Output
from fewsound.training.transforms import transform
from fewsound.training.validation import Validation

DATA = tone_classes(classes=7, clips=3)
SPLIT = split_for_training(read_labelled(DATA), None, seed=0)
WITHOUT_TORCH = "import sys; sys.modules.update(torch=None, transformers=None); "


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    root = tmp_path_factory.mktemp("models")
    for family in ("whisper", "wav2vec2", "hubert", "wavlm", "ast", "clap"):
        save_tiny(family, root / family)
    (root / "ecapa").mkdir()
    torch.manual_seed(0)
    torch.save(EcapaBackbone(EcapaShape(32, 8, 8, 16)).state_dict(), root / "ecapa" / "embedding_model.ckpt")
    return root


@pytest.fixture(scope="module")
def clips_folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("clips")
    for label, clips in DATA.items():
        (root / label).mkdir()
        for index, (samples, rate) in enumerate(clips):
            (root / label / f"{index}.wav").write_bytes(to_wav(Sound(samples.astype(np.float32), rate)))
    return root


@pytest.fixture
def trainers(monkeypatch):
    """Each trainer that `train` makes, as it was left. Every encoder ties, so the trained one is saved."""
    made = []
    monkeypatch.setattr("fewsound.training.run.Validation.accuracy_of", lambda *_: 0.5)
    monkeypatch.setattr(
        "fewsound.training.descent.Trainer", lambda *given: made.append(Trainer(*given)) or made[-1]
    )
    return made


def assert_same_vectors(folder, trainer, least_cosine):
    mean = trainer.encode(trainer.train).mean(0)
    expected = transform(trainer.encode(trainer.validation), trainer.settings.transform, mean)
    found = embed([clip.clip for clip in SPLIT.validation], folder)
    lengths = [np.linalg.norm(vectors, axis=1) for vectors in (found, expected)]
    np.testing.assert_allclose(*lengths, rtol=0.01)
    assert ((found * expected).sum(1) / lengths[0] / lengths[1]).min() > least_cosine


def files_of(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if not path.name.startswith(".")}


@pytest.mark.parametrize("samples", [3000, 16_000, 40_123])
def test_the_whisper_graph_pools_as_training_does(models, samples):
    backbone = load_backbone(str(models / "whisper"))
    weights = store(backbone).weights
    graph = WhisperEncoder("tiny", "parity", plain_recipe(2), lambda: (weights, Readout()), int8=False)
    clip = (np.random.default_rng(0).normal(size=samples) * np.hanning(samples) + 0.3).astype(np.float32)
    np.testing.assert_allclose(
        graph.vector(clip), backbone.embed([torch.tensor(clip)])[0].detach(), atol=1e-4
    )


@pytest.mark.parametrize(
    ("family", "name", "least_cosine"),
    [
        ("whisper", "cl2n", 0.98),
        ("ecapa", "none", 0.9999),
        ("ecapa", "l2n", 0.9999),
        ("wavlm", "cl2n", 0.9999),
    ],
)
def test_the_saved_encoder_gives_the_trainers_vectors(models, tmp_path, trainers, family, name, least_cosine):
    train(DATA, tmp_path, backbone=models / family, epochs=1, transform=name, precision="full")
    assert_same_vectors(tmp_path, trainers[0], least_cosine)
    assert set(files_of(tmp_path)) == {"encoder.json", "weights.safetensors", "log.csv"}
    assert str(models) not in (tmp_path / "encoder.json").read_text()


@pytest.mark.parametrize("family", ["ecapa", "wav2vec2", "hubert", "wavlm", "ast", "clap"])
def test_each_backbone_is_an_encoder(models, family):
    low, high = DATA["tone0"][0], DATA["tone6"][0]
    vectors = embed([low, high, (np.tile(low[0], 60), 16_000)], models / family)
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, rtol=1e-5)
    assert not np.array_equal(vectors[0], vectors[1])


def test_whiten_and_a_trained_whisper_need_no_torch(models, clips_folder, tmp_path):
    train(DATA, tmp_path / "adapted", backbone=models / "whisper", method="sslo", epochs=1)
    script = WITHOUT_TORCH + (
        "from fewsound import embed; from fewsound.training import train; clips, whisper = sys.argv[1:]; "
        "print(train(clips, 'white', backbone=whisper, method='whiten').validation_accuracy); "
        "print(len(embed(clips, 'white')), embed(clips, 'adapted').shape)"
    )
    command = [sys.executable, "-c", script, clips_folder, models / "whisper"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    accuracy, shapes = done.stdout.splitlines()
    assert float(accuracy) > 0.9
    assert shapes == "21 (21, 512)"


def test_descent_that_does_harm_hands_over_the_untrained_backbone(models, tmp_path, monkeypatch, caplog):
    step = Trainer.step

    def harmful_step(trainer, *given):
        loss = step(trainer, *given)
        for weights in trainer.vectors.backbone.parameters():
            weights.data.zero_()
        return loss

    monkeypatch.setattr(Trainer, "step", harmful_step)
    trained = train(DATA, tmp_path, backbone=models / "whisper", method="sslo", epochs=1)
    assert (trained.best_epoch, trained.validation_accuracy) == (0, trained.untrained_accuracy)
    assert "holds what it began from" in caplog.text
    validation = Validation(ClipSet.load(SPLIT.validation, 16_000))
    saved, bare = (validation.accuracy_of(load_encoder(each)) for each in (tmp_path, models / "whisper"))
    assert saved == trained.validation_accuracy >= bare > 0.5


def test_a_backbone_trains_where_the_preset_cannot_be_had(models, tmp_path, monkeypatch):
    monkeypatch.setattr("fewsound.training.run.load_encoder", Mock(side_effect=EncoderError("offline")))
    assert train(DATA, tmp_path, backbone=models / "ecapa", method="whiten").preset_accuracy is None


def test_whiten_works_on_a_torch_backbone(models, tmp_path):
    train(DATA, tmp_path, backbone=models / "ecapa", method="whiten")
    assert embed(DATA["tone0"], tmp_path).shape == (3, 16)


@pytest.mark.parametrize(
    ("family", "method", "killed_after"),
    [("hubert", "sshlo", 1), ("ecapa", "tslo", 2), ("ecapa", "episodic-tslo", 3), ("whisper", "protonet", 2)],
)
def test_a_killed_run_resumes_to_the_same_files(models, tmp_path, monkeypatch, family, method, killed_after):
    options = {"backbone": models / family, "method": method, "epochs": 2}
    train(DATA, tmp_path / "whole", **options)
    write_log = Output.write_log

    def die(output, log):
        if len(log) == killed_after:
            raise KeyboardInterrupt
        write_log(output, log)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Output, "write_log", die)
        train(DATA, tmp_path / "killed", **options)
    with pytest.raises(DataError, match=r"checkpoint.*other clips or settings"):
        train(DATA, tmp_path / "killed", **options, seed=1)
    steps, step = [], Trainer.step
    monkeypatch.setattr(
        Trainer, "step", lambda self, *given: steps.append(len(self.log)) or step(self, *given)
    )
    train(DATA, tmp_path / "killed", **options)
    assert files_of(tmp_path / "killed") == files_of(tmp_path / "whole")
    assert all(epochs_done >= killed_after for epochs_done in steps)


@pytest.fixture
def killed_run(models, tmp_path, monkeypatch):
    """The call that resumes a run which left a checkpoint in `tmp_path`."""
    call = partial(train, DATA, tmp_path, backbone=models / "ecapa", method="sslo", epochs=2)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Output, "write_log", Mock(side_effect=KeyboardInterrupt))
        call()
    return call


@pytest.mark.parametrize("moment", ["__init__", "resume", "step"])
def test_lack_of_gpu_memory_is_not_blamed_on_the_checkpoint(killed_run, monkeypatch, moment):
    monkeypatch.setattr(Trainer, moment, Mock(side_effect=torch.OutOfMemoryError))
    with pytest.raises(DataError, match="out of GPU memory"):
        killed_run()


def test_a_damaged_checkpoint_is_named_whatever_it_holds(killed_run, tmp_path):
    (checkpoint,) = tmp_path.glob("checkpoint-*.pt")
    for content in (checkpoint.read_bytes()[:20_000], b"", b"a note"):
        checkpoint.write_bytes(content)
        with pytest.raises(DataError, match=r"checkpoint.*damaged; delete it"):
            killed_run()


def test_the_command_trains_logs_and_keeps_what_is_there(models, clips_folder, tmp_path, capsys):
    command = f"train {clips_folder} --backbone {models / 'ecapa'} --epochs 2 --fixed -o {tmp_path}".split()
    assert main(command) == 0
    printed, first = capsys.readouterr(), files_of(tmp_path)
    assert re.search(r"2-way 1-shot validation accuracy .*\(untrained [\d.]+, default [\d.]+\)", printed.out)
    assert "epoch 2 of 2" in printed.err
    assert len(first["log.csv"].splitlines()) == 3
    assert main(command) == 0
    assert capsys.readouterr().out == printed.out
    assert main([*command, "--seed", "1"]) == 1
    assert files_of(tmp_path) == first
    identity = load_encoder(tmp_path).identity
    assert main([*command, "--seed", "1", "--overwrite"]) == 0
    assert load_encoder(tmp_path).identity != identity


def test_a_users_own_file_is_not_replaced(models, tmp_path):
    (tmp_path / "log.csv").write_text("field notes")
    with pytest.raises(DataError, match="--overwrite"):
        train(DATA, tmp_path, backbone=models / "ecapa")
    assert (tmp_path / "log.csv").read_text() == "field notes"


def test_overwrite_does_not_replace_the_manifest(models, clips_folder, tmp_path):
    rows = "".join(f"{path},{path.parent.name}\n" for path in clips_folder.glob("*/*.wav"))
    (manifest := tmp_path / "log.csv").write_text(f"path,label\n{rows}")
    with pytest.raises(OSError, match="own inputs"):
        train(manifest, tmp_path, backbone=models / "ecapa", overwrite=True)
    assert manifest.read_text().endswith(rows)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "protonet", "shots": 3}, "need 5 classes with at least 4 clips each, and 0 of the 5"),
        ({"method": "simclr"}, "unknown method 'simclr'"),
        ({"device": "tpu"}, "no device 'tpu'"),
    ],
)
def test_what_cannot_run_is_refused_before_the_backbone_is_loaded(tmp_path, options, message):
    with pytest.raises(DataError, match=message):
        train(DATA, tmp_path / "out", backbone="never-loaded", **options)
    assert not (tmp_path / "out").exists()


def test_a_damaged_or_newer_folder_is_refused(models, tmp_path):
    train(DATA, tmp_path, backbone=models / "ecapa", method="whiten")
    weights, description = tmp_path / "weights.safetensors", tmp_path / "encoder.json"
    weights.write_bytes(weights.read_bytes()[:-4] + b"oops")
    with pytest.raises(EncoderError, match=r"weights\.safetensors: damaged"):
        load_encoder(tmp_path)
    description.write_text(json.dumps({"format_version": 3}))
    with pytest.raises(EncoderError, match="format version 3 is newer"):
        load_encoder(tmp_path)
    description.write_text("[1")
    with pytest.raises(EncoderError, match=r"encoder\.json: damaged"):
        load_encoder(tmp_path)


class Filters(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.filters = torch.nn.Conv1d(1, 16, 64, stride=32)

    def forward(self, waveforms):
        return self.filters(waveforms[:, None]).square().mean(2).log1p()


def test_a_users_module_is_adapted_and_saved_without_its_code(tmp_path, trainers):
    module = Filters()
    before = module.filters.weight.detach().clone()
    for _ in range(2):
        train(DATA, tmp_path, backbone=ModuleBackbone(module, 16_000, 0.1), epochs=2, precision="full")
    assert len(trainers) == 1  # the second call knew the run for its own
    assert_same_vectors(tmp_path, trainers[0], 0.9999)
    assert torch.equal(module.filters.weight, before)
    assert not torch.equal(trainers[0].vectors.backbone.module.filters.weight, before)
    assert __file__.encode() not in (tmp_path / "weights.safetensors").read_bytes()


def test_a_module_must_be_wrapped_and_give_vectors(tmp_path):
    with pytest.raises(EncoderError, match="ModuleBackbone"):
        train(DATA, tmp_path, backbone=Filters())
    with pytest.raises(EncoderError, match=r"2 clips gave \[32000\]"):
        ModuleBackbone(torch.nn.Flatten(0), 16_000)


def test_a_module_whose_export_differs_is_refused_before_training(tmp_path):
    class Random(Filters):
        def forward(self, waveforms):
            return torch.rand_like(super().forward(waveforms))

    with pytest.raises(EncoderError, match="export gives other vectors"):
        train(DATA, tmp_path / "out", backbone=ModuleBackbone(Random(), 16_000, 0.1))
    assert not (tmp_path / "out").exists()
