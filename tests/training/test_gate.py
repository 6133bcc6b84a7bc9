import numpy as np
import torch

from fewsound.arrays import unit
from fewsound.encoders.gate import LOOKAHEAD_FRAMES, SCALE, Gate
from fewsound.encoders.runtime import open_session
from fewsound.training.reference.gate import train_gate, write_gate


def test_the_gate_learns_and_is_written_small_for_streams(tmp_path, monkeypatch):
    random = np.random.default_rng(0)
    is_high = random.random((64, 16)) < 0.5
    tilts = np.where(is_high.repeat(4, axis=1)[..., None], np.geomspace(1, 1e3, 48), np.geomspace(1e3, 1, 48))
    powers = (tilts * random.lognormal(size=tilts.shape)).astype(np.float32)
    wanted = unit(random.normal(size=(2, 128))).astype(np.float32)[is_high.astype(int)]
    network = train_gate(powers, wanted, [True] * 56 + [False] * 8, steps=80)
    given = network(torch.from_numpy(powers).reshape(64, 16, -1))[:, LOOKAHEAD_FRAMES:].detach().numpy()
    was_high = is_high[:, :-LOOKAHEAD_FRAMES]
    direction = given[was_high].mean(axis=0) - given[~was_high].mean(axis=0)
    assert np.mean((given @ direction > np.median(given @ direction)) == was_high) > 0.9
    write_gate(network, path := tmp_path / "gate.onnx")
    monkeypatch.setattr("fewsound.encoders.gate._shipped", lambda: open_session(str(path)))
    samples, gate = random.normal(size=16000).astype(np.float32), Gate(16000)
    frames = np.concatenate([gate.feed(block) for block in np.array_split(samples, 7)])
    power = SCALE.power(np.pad(samples, (160, 0)), 16000)[:100].reshape(1, 25, -1)
    expected = network(torch.from_numpy(power))[0, LOOKAHEAD_FRAMES:].detach().numpy()
    assert (frames * expected).sum(axis=1).min() > 0.98 and path.stat().st_size < 700_000
