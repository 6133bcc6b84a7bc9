"""Small random models of each family, saved as their real checkpoints are."""

import torch
import transformers

_WAV2VEC = {
    "hidden_size": 16,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "intermediate_size": 32,
    "conv_dim": (8,) * 7,
    "num_conv_pos_embeddings": 8,
    "num_conv_pos_embedding_groups": 2,
}
_LAYERS = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}


def _whisper():
    sizes = {
        "encoder_attention_heads": 2,
        "encoder_ffn_dim": 64,
        "decoder_attention_heads": 2,
        "decoder_ffn_dim": 8,
    }
    tokens = dict.fromkeys(["pad_token_id", "bos_token_id", "eos_token_id", "decoder_start_token_id"], 0)
    config = transformers.WhisperConfig(
        d_model=128,
        encoder_layers=2,
        decoder_layers=1,
        vocab_size=4,
        max_source_positions=1500,
        **sizes,
        **tokens,
    )
    return transformers.WhisperForConditionalGeneration(config), transformers.WhisperFeatureExtractor()


def _wav2vec(model_class):
    return model_class(model_class.config_class(**_WAV2VEC)), transformers.Wav2Vec2FeatureExtractor()


def _ast():
    config = transformers.ASTConfig(max_length=100, **_LAYERS)
    return transformers.ASTForAudioClassification(config), transformers.ASTFeatureExtractor(max_length=100)


def _clap(fused=False):
    audio = {
        "patch_embeds_hidden_size": 4,
        "depths": [1] * 4,
        "num_attention_heads": [1] * 4,
        "hidden_size": 32,
    }
    config = transformers.ClapConfig(
        audio_config={**audio, "enable_fusion": fused, "fusion_type": "aff_2d" if fused else None},
        text_config={"vocab_size": 8, **_LAYERS},
        projection_dim=12,
    )
    return transformers.ClapModel(config), transformers.ClapFeatureExtractor(truncation="rand_trunc")


_MAKERS = {
    "whisper": _whisper,
    "wav2vec2": lambda: _wav2vec(transformers.Wav2Vec2ForCTC),
    "hubert": lambda: _wav2vec(transformers.HubertModel),
    "wavlm": lambda: _wav2vec(transformers.WavLMModel),
    "ast": _ast,
    "clap": _clap,
    "fused-clap": lambda: _clap(fused=True),
}


def save_tiny(family, folder):
    """Returns the model and its feature extractor."""
    with torch.random.fork_rng():
        torch.manual_seed(0)
        model, extractor = _MAKERS[family]()
    model.save_pretrained(folder)
    extractor.save_pretrained(folder)
    return model.eval(), extractor
