import json

import pytest
import torch
from safetensors.torch import load_file, save_file
from tiny_backbones import save_tiny

from fewsound.backbones.loading import load_backbone, restore_backbone
from fewsound.errors import EncoderError


def noise(*shape):
    return 0.1 * torch.randn(*shape, generator=torch.Generator().manual_seed(1))


def transformers_own_vectors(family, model, features):
    if family == "clap":
        return torch.nn.functional.normalize(model.get_audio_features(**features).pooler_output)
    if family == "ast":
        return model.base_model(**features).pooler_output
    return torch.cat(model.base_model(**features, output_hidden_states=True).hidden_states, dim=2).mean(1)


@pytest.mark.parametrize("family", ["wav2vec2", "hubert", "wavlm", "ast", "clap"])
def test_matches_transformers_survives_saving_and_has_a_gradient(family, tmp_path):
    model, extractor = save_tiny(family, tmp_path)
    backbone = load_backbone(str(tmp_path))
    clips = noise(2, extractor.sampling_rate // 2)
    features = extractor(list(clips.numpy()), sampling_rate=extractor.sampling_rate, return_tensors="pt")
    ours = backbone.embed(list(clips))
    assert ours.shape == (2, backbone.dimensions)
    torch.testing.assert_close(ours, transformers_own_vectors(family, model, features), atol=1e-5, rtol=1e-4)

    configuration = json.loads(json.dumps(backbone.configuration()))
    restored = restore_backbone(backbone.kind, configuration, backbone.state_dict())
    torch.testing.assert_close(restored.embed(list(clips)), ours)

    with torch.autocast("cpu"):
        vectors = backbone.train().embed([clips[0], clips[1, :10]])
    vectors[:, 0].sum().backward()
    gradients = torch.cat([each.grad.flatten() for each in backbone.parameters() if each.grad is not None])
    assert gradients.isfinite().all() and gradients.any()


@torch.no_grad()
def test_whisper_matches_transformers_on_30_seconds(tmp_path):
    model, extractor = save_tiny("whisper", tmp_path)
    clip = 0.5 * noise(480_000).sign()  # even energy, so the weights are even but for the edges
    features = extractor(clip.numpy(), sampling_rate=16_000, return_tensors="pt").input_features
    encoder, blocks = model.model.encoder, []
    for layer in encoder.layers:
        layer.register_forward_hook(lambda _, __, frames: blocks.append(frames[0]))
    stem = encoder(features, output_hidden_states=True).hidden_states[0][0] - encoder.embed_positions.weight
    expected = torch.cat([stem.mean(0), *(frames.mean(0) for frames in blocks), stem.std(0)])
    torch.testing.assert_close(load_backbone(str(tmp_path))(clip[None])[0], expected, atol=5e-4, rtol=0)


@pytest.mark.parametrize("family", ["whisper", "wav2vec2"])
@torch.no_grad()
def test_a_vector_does_not_depend_on_the_other_clips(family, tmp_path):
    save_tiny(family, tmp_path)
    backbone = load_backbone(str(tmp_path))
    clips = [noise(9000), 9 * noise(20_001), torch.zeros(9000), noise(1)]
    together = backbone.embed(clips)
    assert together.isfinite().all()
    torch.testing.assert_close(
        together, torch.cat([backbone.embed([clip]) for clip in clips]), atol=1e-4, rtol=1e-4
    )


@torch.no_grad()
def test_a_long_clip_is_heard_to_its_end(tmp_path):
    save_tiny("ast", tmp_path)
    backbone, clip = load_backbone(str(tmp_path)), noise(48_000) * torch.linspace(0, 1, 48_000)
    torch.testing.assert_close(backbone.embed([clip])[0], backbone(clip.reshape(3, -1)).mean(0))


def test_fused_clap_is_refused(tmp_path):
    save_tiny("fused-clap", tmp_path)
    with pytest.raises(EncoderError, match="unfused"):
        load_backbone(str(tmp_path))


def test_missing_tensors_are_not_left_random(tmp_path):
    save_tiny("hubert", tmp_path)
    weights = load_file(tmp_path / "model.safetensors")
    del weights["encoder.layer_norm.weight"]
    save_file({name: value.clone() for name, value in weights.items()}, tmp_path / "model.safetensors")
    with pytest.raises(EncoderError, match=r"lacks 1 tensors, such as encoder\.layer_norm"):
        load_backbone(str(tmp_path))


def test_what_is_no_backbone_is_refused_by_name(tmp_path):
    with pytest.raises(EncoderError, match="unknown backbone 'ecapo'"):
        load_backbone("ecapo")
    with pytest.raises(EncoderError, match=f"could not load {tmp_path}"):
        load_backbone(str(tmp_path))
    (tmp_path / "config.json").write_text('{"model_type": "bert"}')
    with pytest.raises(EncoderError, match="is a bert model"):
        load_backbone(str(tmp_path))
