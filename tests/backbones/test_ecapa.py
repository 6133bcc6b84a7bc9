import pytest
import torch
from safetensors.torch import load_file

from fewsound.backbones.ecapa import EcapaBackbone, EcapaShape, Filterbank
from fewsound.backbones.loading import load_backbone
from fewsound.backbones.names import ECAPA_FILE
from fewsound.errors import EncoderError

SMALL = EcapaShape(channels=32, attention=8, squeeze=8, output=16)


@pytest.fixture
def thesis(shared_data):
    if not (folder := shared_data.parent / "thesis").is_dir():
        pytest.skip("no reference values from SpeechBrain")
    return folder


def test_each_stage_matches_speechbrain(thesis, tmp_path):
    reference = load_file(thesis / "ecapa_reference.safetensors")
    weights = {
        name.removeprefix("weights."): value for name, value in reference.items() if "weights." in name
    }
    torch.save(weights, tmp_path / ECAPA_FILE)
    ecapa = load_backbone(str(tmp_path))
    waveform, levels = reference["waveform"], reference["filterbank"]
    # Relative: in bands 60 dB under the peak, the reference's own float32 rounding is 0.0015 dB.
    torch.testing.assert_close(ecapa.filterbank(waveform).mT, levels, atol=1e-4, rtol=1e-4)
    torch.testing.assert_close(ecapa.normalise(levels.mT).mT, reference["normalised"], atol=1e-4, rtol=0)
    torch.testing.assert_close(ecapa(waveform), reference["embedding"].flatten(1), atol=1e-4, rtol=0)


def test_strictly_loads_the_checkpoints_names_and_shapes(thesis, tmp_path):
    rows = [line.split("\t") for line in (thesis / "ecapa_tensor_shapes.tsv").read_text().splitlines()[1:]]
    weights = {name: torch.zeros([int(size) for size in shape.split("x") if size]) for name, shape in rows}
    EcapaBackbone(EcapaShape()).load_state_dict(weights, strict=True)


def test_full_size_has_the_checkpoints_tensor_count():
    with torch.device("meta"):
        weights = EcapaBackbone(EcapaShape()).state_dict()
    assert len(weights) == 231
    assert weights["asp.tdnn.conv.conv.weight"].shape == (128, 9216, 1)


def test_a_tone_lands_in_its_mel_band():
    tone = torch.sin(2 * torch.pi * 1000 * torch.arange(16_000) / 16_000)[None]
    levels = Filterbank()(tone)
    assert levels.shape == (1, 60, 101)
    assert levels[0, :, 50].argmax() == 20  # 1000 mel, in steps of 2840 / 61, less the edge point
    assert levels.max() - levels.min() == pytest.approx(80)


@pytest.mark.parametrize("variance", [False, True])
def test_the_variance_is_normalised_only_on_request(variance):
    levels = 7 * torch.randn(2, 60, 400, generator=torch.Generator().manual_seed(0)) + 3
    normalised = EcapaBackbone(SMALL, variance).normalise(levels)
    assert normalised.mean(2).abs().max() < 1e-4
    assert normalised.std() == pytest.approx(1 if variance else 7, rel=0.02)


def test_trains_on_clips_that_all_differ_in_length():
    ecapa = EcapaBackbone(SMALL).train()
    ecapa.embed([torch.randn(length) for length in (5, 3000, 4001)]).square().sum().backward()
    assert all(weight.grad.isfinite().all() for weight in ecapa.parameters())


@pytest.mark.parametrize("damage", ["bytes", "tensor"])
def test_a_bad_checkpoint_is_named(tmp_path, damage):
    weights = EcapaBackbone(SMALL).state_dict()
    del weights["mfa.conv.conv.bias"]
    torch.save(weights, tmp_path / ECAPA_FILE)
    if damage == "bytes":
        (tmp_path / ECAPA_FILE).write_bytes(b"not a checkpoint")
    with pytest.raises(EncoderError, match=tmp_path.name):
        load_backbone(str(tmp_path))


def test_a_download_with_the_wrong_checksum_is_refused(tmp_path, monkeypatch):
    torch.save(EcapaBackbone(SMALL).state_dict(), tmp_path / "other.ckpt")
    monkeypatch.setattr(
        "fewsound.backbones.loading.hf_hub_download", lambda *_, **__: tmp_path / "other.ckpt"
    )
    with pytest.raises(EncoderError, match="wrong checksum"):
        load_backbone("ecapa")
