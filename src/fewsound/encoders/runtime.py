"""ONNX Runtime sessions, set up one way."""

import logging
import os
from functools import cache
from typing import TypeAlias

import numpy as np
import onnxruntime

Session: TypeAlias = onnxruntime.InferenceSession

_CPU, _GPU = "CPUExecutionProvider", "CUDAExecutionProvider"

log = logging.getLogger(__name__)


def is_gpu_allowed() -> bool:
    return os.environ.get("FEWSOUND_DEVICE") != "cpu"


def has_gpu() -> bool:
    """Whether onnxruntime-gpu is installed and works, and `FEWSOUND_DEVICE=cpu` does not rule it out."""
    return is_gpu_allowed() and _GPU in onnxruntime.get_available_providers() and _cuda_works()


@cache
def _cuda_works() -> bool:
    """The package lists CUDA even with no card, driver, cuBLAS or cuDNN, so run what needs all four."""
    from fewsound.encoders.graph import FLOAT, Graph

    graph, ones = Graph(), np.ones((1, 1, 1), np.float32)
    product = graph.MatMul(graph.Conv(graph.input("x", FLOAT, ones.shape), ones), ones)
    try:
        session = open_session(graph.model({"y": (product, FLOAT, ones.shape)}).SerializeToString(), gpu=True)
        session.run(None, {"x": ones})
        if _GPU in session.get_providers():
            return True
    except Exception as error:  # ONNX Runtime's errors have no base of their own
        log.debug("CUDA failed: %s", error)
    log.warning(
        "onnxruntime-gpu cannot use CUDA here, so the CPU is used; FEWSOUND_DEVICE=cpu skips the attempt"
    )
    return False


def open_session(model: bytes | str, gpu: bool = False) -> Session:
    """Each call runs on its caller's thread: one clip a core beats one clip across the cores."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False  # it would keep a plan for every clip length seen
    options.enable_cpu_mem_arena = False  # threads would share its lock, and pass buffers between cores
    options.log_severity_level = 4  # failures reach us as exceptions
    # Its own way of falling back to the CPU prints to standard output, among the results.
    return Session(model, options, providers=[_GPU, _CPU] if gpu else [_CPU], enable_fallback=False)
