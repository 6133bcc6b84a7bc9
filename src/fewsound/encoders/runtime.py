"""ONNX Runtime sessions, set up one way."""

import os
from typing import TypeAlias

import onnxruntime

Session: TypeAlias = onnxruntime.InferenceSession

_CPU, _GPU = "CPUExecutionProvider", "CUDAExecutionProvider"


def is_gpu_allowed() -> bool:
    return os.environ.get("FEWSOUND_DEVICE") != "cpu"


def has_gpu() -> bool:
    """Whether onnxruntime-gpu is installed and `FEWSOUND_DEVICE=cpu` does not rule it out."""
    return is_gpu_allowed() and _GPU in onnxruntime.get_available_providers()


def open_session(model: bytes | str, gpu: bool = False) -> Session:
    """Each call runs on its caller's thread: one clip a core beats one clip across the cores."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False  # it would keep a plan for every clip length seen
    options.enable_cpu_mem_arena = False  # threads would share its lock, and pass buffers between cores
    options.log_severity_level = 4  # failures reach us as exceptions
    return Session(model, options, providers=[_GPU, _CPU] if gpu else [_CPU])
