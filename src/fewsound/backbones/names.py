"""What a backbone's name stands for. This module needs no torch."""

from pathlib import Path

from fewsound.errors import EncoderError

ECAPA = "speechbrain/lang-id-voxlingua107-ecapa"
ECAPA_FILE = "embedding_model.ckpt"
HUB_IDS = {
    "ecapa": ECAPA,
    "wav2vec2": "facebook/wav2vec2-base-960h",
    "hubert": "facebook/hubert-base-ls960",
    "wavlm": "microsoft/wavlm-base-plus",
    "ast": "MIT/ast-finetuned-audioset-10-10-0.4593",
    "clap": "laion/clap-htsat-unfused",
}


def source_of(name: str) -> str:
    """A Hub id or a folder."""
    if name.casefold() in HUB_IDS:
        return HUB_IDS[name.casefold()]
    if (folder := Path(name).expanduser()).is_dir():
        return str(folder)
    if folder.suffix.lower() == ".onnx":
        raise EncoderError(f"{name}: an ONNX file has no gradient; train on it with --method whiten")
    if folder.is_absolute() or name.startswith((".", "~")):
        raise EncoderError(f"{name}: there is no folder with a backbone here")
    if "/" in name:
        return name
    if name.startswith("whisper-"):
        return f"openai/{name}"
    raise EncoderError(
        f"unknown backbone '{name}': choose whisper-tiny, whisper-base, whisper-small, "
        f"{', '.join(HUB_IDS)}, a Hub id or a folder"
    )


def is_ecapa(source: str) -> bool:
    return source == ECAPA or (Path(source) / ECAPA_FILE).is_file()
