"""Whisper's encoder at the clip's own length, pooled as the presets pool it."""

import torch
from torch import Tensor
from torch.nn import functional
from transformers import WhisperFeatureExtractor
from transformers.models.whisper.modeling_whisper import WhisperEncoder

from fewsound.backbones.base import Backbone, full_precision

PEAK = 0.5
FRAME_SAMPLES = 320
SMOOTHING_FRAMES = 5
ENERGY_POWER = 0.25


class WhisperBackbone(Backbone):
    """The weighted mean of the stem and of every block, then the stem's weighted deviation."""

    kind = "whisper"
    shortest_s = 1.0
    learning_rate = 1e-5  # chosen on validation classes; 3e-4 undoes the pretraining
    mel_filters: Tensor
    window: Tensor

    def __init__(self, model: WhisperEncoder) -> None:
        super().__init__()
        self.model = model
        config = model.config
        self.blocks_joined = config.encoder_layers + 2
        self.dimensions = config.d_model * self.blocks_joined
        self.longest_s = config.max_source_positions * FRAME_SAMPLES / self.sample_rate
        model.embed_positions.requires_grad_(False)
        extractor = WhisperFeatureExtractor(feature_size=config.num_mel_bins)  # type: ignore[no-untyped-call]
        filters = torch.tensor(extractor.mel_filters.T, dtype=torch.float32)
        self.register_buffer("mel_filters", filters.contiguous(), persistent=False)
        self.register_buffer("window", torch.hann_window(extractor.n_fft), persistent=False)

    def padded_length(self, samples: int) -> int:
        return -(-super().padded_length(samples) // FRAME_SAMPLES) * FRAME_SAMPLES

    def pad(self, clip: Tensor) -> Tensor:
        return super().pad(clip - clip.mean())  # an offset would count as energy

    def forward(self, waveforms: Tensor) -> Tensor:
        with full_precision(waveforms):
            scaled = PEAK * waveforms / waveforms.abs().amax(1, keepdim=True).clamp_min(1e-9)
            log_mel, weights = self.log_mel(scaled), _frame_weights(scaled)
        # WhisperEncoder.forward insists on 30 s; its layers take any length.
        stem = functional.gelu(self.model.conv2(functional.gelu(self.model.conv1(log_mel))))
        stem = stem.transpose(1, 2).contiguous().float()
        means = [(stem * weights).sum(1)]
        variance = ((stem - means[0][:, None]).square() * weights).sum(1)
        frames = stem + self.model.embed_positions.weight[: stem.shape[1]]
        for layer in self.model.layers:
            frames = layer(frames, None)
            means.append((frames * weights).sum(1))
        return torch.cat([*means, (variance + 1e-10).sqrt()], dim=1)

    def log_mel(self, waveforms: Tensor) -> Tensor:
        """[batch, mels, frames], two frames for each of the encoder's."""
        spectrum = torch.stft(
            waveforms, len(self.window), FRAME_SAMPLES // 2, window=self.window, return_complex=True
        )[..., :-1]
        power = spectrum.real.square() + spectrum.imag.square()
        level = (self.mel_filters @ power).clamp_min(1e-10).log10()
        return (level.maximum(level.amax((1, 2), keepdim=True) - 8) + 4) / 4


def _frame_weights(waveforms: Tensor) -> Tensor:
    """[batch, frames, 1], summing to one over the frames."""
    energy = waveforms.reshape(len(waveforms), -1, FRAME_SAMPLES).square().mean(2)
    smooth = functional.avg_pool1d(energy, SMOOTHING_FRAMES, 1, SMOOTHING_FRAMES // 2)
    weights = smooth**ENERGY_POWER + 1e-12
    return (weights / weights.sum(1, keepdim=True))[..., None]
