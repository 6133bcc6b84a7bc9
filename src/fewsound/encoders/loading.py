"""From an encoder's name to the encoder, loaded once in a process."""

import os
from functools import cache
from pathlib import Path

from fewsound.backbones.names import HUB_IDS, is_ecapa, source_of
from fewsound.encoders.frozen import FrozenEncoder
from fewsound.encoders.protocol import Encoder
from fewsound.encoders.whisper.checkpoint import (
    Weights,
    file_hash,
    hub_file,
    read_config,
    read_whisper_weights,
)
from fewsound.encoders.whisper.encoder import WhisperEncoder
from fewsound.encoders.whisper.presets import PRESETS
from fewsound.encoders.whisper.recipe import Readout, plain_recipe, unfitted_view
from fewsound.encoders.whisper.reference_file import read_preset_name
from fewsound.errors import EncoderError
from fewsound.storage import PathLike

EncoderLike = PathLike | Encoder

_PRESET_NAMES = {
    name: preset
    for preset in PRESETS.values()
    for name in (preset.name, preset.hub_id, preset.hub_id.partition("/")[2])
}


def load_encoder(encoder: EncoderLike = "default") -> Encoder:
    """A preset, a backbone's name, a Hub id, a folder, a rebuilt reference or an ONNX file."""
    if not isinstance(encoder, str | os.PathLike):
        return encoder
    if isinstance(encoder, str) and encoder.casefold() in _PRESET_NAMES:
        return _load_preset(_PRESET_NAMES[encoder.casefold()].name)
    path = Path(encoder).expanduser()
    if not path.exists():
        if not isinstance(encoder, str) or path.is_absolute() or encoder.startswith((".", "~")):
            raise EncoderError(
                f"{encoder}: there is no encoder here; if it has moved, say where with --encoder"
            )
        return _load_model(encoder)
    # A folder that is trained again is another encoder.
    files = sorted(path.iterdir()) if path.is_dir() else [path]
    return _load_path(path.resolve(), tuple(file.stat().st_mtime_ns for file in files if file.is_file()))


def detecting_encoder(encoder: Encoder) -> Encoder:
    """An encoder that is built on a preset detects through that preset, as this release has it.

    Detection reads none of what was trained, and its shipped numbers fit only the preset that they ship with.
    """
    return load_encoder(encoder.built_on) if isinstance(encoder, FrozenEncoder) else encoder


@cache
def _load_preset(name: str) -> Encoder:
    return PRESETS[name].load()


@cache
def _load_path(path: Path, _changed_at: tuple[int, ...]) -> Encoder:
    if path.suffix == ".npz":
        return PRESETS[read_preset_name(path)].load(reference=path)
    if path.is_file():
        from fewsound.encoders.external.onnx_file import load_onnx_file

        return load_onnx_file(path)
    if (path / "encoder.json").exists():
        from fewsound.encoders.trained import load_trained

        return load_trained(path)
    return _load_model.__wrapped__(str(path))


@cache
def _load_model(source: str) -> Encoder:
    source = source_of(source, also=PRESETS)
    if source not in HUB_IDS.values() and not is_ecapa(source):
        config = read_config(source)
        if config.get("model_type") == "whisper":
            return _load_whisper(source, config["encoder_layers"])
    from fewsound.encoders.external.torch_encoder import load_backbone_encoder

    return load_backbone_encoder(source)


def _load_whisper(source: str, depth: int) -> Encoder:
    sha256 = file_hash(hub_file(source, "model.safetensors"))
    for preset in PRESETS.values():
        if preset.sha256 == sha256:
            return preset.load(folder=source)
    recipe = plain_recipe(depth)

    def parts() -> tuple[Weights, Readout]:
        return read_whisper_weights(source), Readout((unfitted_view(len(recipe.blocks)),))

    return WhisperEncoder(source, sha256, recipe, parts)
