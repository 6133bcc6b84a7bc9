"""What a backbone's name stands for. This module needs no torch."""

from collections.abc import Iterable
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
# The commits whose weights have the pinned hashes. Other models follow their main branch.
REVISIONS = {
    "openai/whisper-tiny": "169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
    "openai/whisper-base": "e37978b90ca9030d5170a5c07aadb050351a65bb",
    "openai/whisper-small": "973afd24965f72e36ca33b3055d56a652f456b4d",
    ECAPA: "0253049ae131d6a4be1c4f0d8b0ff483a0f8c8e9",
}


def source_of(name: str, also: Iterable[str] = ()) -> str:
    """A Hub id or a folder. `also` are the names that only an encoder can have, for the message."""
    if name.casefold() in HUB_IDS:
        return HUB_IDS[name.casefold()]
    if (folder := Path(name).expanduser()).is_dir():
        return str(folder)
    if folder.is_file():
        raise EncoderError(f"{name}: a backbone is a folder; on an ONNX file, train with --method whiten")
    if folder.is_absolute() or name.startswith((".", "~")):
        raise EncoderError(f"{name}: there is no folder with a backbone here")
    if "/" in name:
        return name
    if name.startswith("whisper-"):
        return f"openai/{name}"
    names = ", ".join([*also, "whisper-tiny", "whisper-base", "whisper-small", *HUB_IDS])
    raise EncoderError(
        f"unknown {'encoder' if also else 'backbone'} '{name}': choose {names}, a Hub id or a folder"
    )


def is_ecapa(source: str) -> bool:
    return source == ECAPA or (Path(source) / ECAPA_FILE).is_file()
