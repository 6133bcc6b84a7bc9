from types import SimpleNamespace

import huggingface_hub
import onnxruntime
import pytest

from fewsound.backbones.names import REVISIONS
from fewsound.encoders import runtime
from fewsound.encoders.whisper.checkpoint import hub_file
from fewsound.encoders.whisper.presets import PRESETS

CUDA, CPU = "CUDAExecutionProvider", "CPUExecutionProvider"


def fail(*_, **__):
    raise RuntimeError("no cuDNN")


@pytest.mark.parametrize(
    ("providers", "can_open", "can_run", "expected"),
    [
        ([CUDA, CPU], True, True, True),
        ([CPU], True, True, False),
        ([CUDA], False, True, False),
        ([CUDA], True, False, False),
    ],
)
def test_the_gpu_is_chosen_only_if_cuda_runs(monkeypatch, providers, can_open, can_run, expected):
    def session(model, *_, **__):
        real = onnxruntime.InferenceSession(model, providers=[CPU])
        return SimpleNamespace(run=real.run if can_run else fail, get_providers=lambda: providers)

    monkeypatch.delenv("FEWSOUND_DEVICE", raising=False)
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [CUDA, CPU])
    monkeypatch.setattr(runtime, "Session", session if can_open else fail)
    monkeypatch.setattr(runtime, "_cuda_works", runtime._cuda_works.__wrapped__)
    assert runtime.has_gpu() is expected


@pytest.mark.parametrize("preset", PRESETS.values(), ids=PRESETS)
def test_a_preset_is_downloaded_at_its_revision(monkeypatch, preset):
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_, **__: None)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda _, name, revision: f"{revision}/{name}")
    assert hub_file(preset.hub_id, "model.safetensors").parent.name == REVISIONS[preset.hub_id]
