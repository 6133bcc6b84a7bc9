import numpy as np
import torch

from fewsound.arrays import unit
from fewsound.encoders.runtime import open_session
from fewsound.training.reference.gate import train_gate, write_gate


def test_the_gate_learns_and_is_written_small_for_any_length(tmp_path):
    random = np.random.default_rng(0)
    powers = random.lognormal(size=(8, 64, 48)).astype(np.float32)
    wanted = unit(random.normal(size=128)).astype(np.float32)
    network = train_gate(powers, np.tile(wanted, (8, 16, 1)), [True] * 6 + [False] * 2, steps=40)
    write_gate(network, path := tmp_path / "gate.onnx")
    power = random.lognormal(size=(1, 23, 192)).astype(np.float32)
    (frames,) = open_session(str(path)).run(None, {"power": power})[0]
    assert (frames @ wanted).mean() > 0.5 and path.stat().st_size < 700_000
    assert (frames * network(torch.from_numpy(power))[0].detach().numpy()).sum(axis=1).min() > 0.99
    assert b"gate.py" not in path.read_bytes()
