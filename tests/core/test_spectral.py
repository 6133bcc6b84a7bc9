"""The statistics beside Whisper's, on sounds whose answer is known."""

import numpy as np
import pytest
from scenes import RATE, hiss, place, sweep

from fewsound import Classifier, embed
from fewsound.encoders.whisper.presets import REFERENCE_FOLDER
from fewsound.encoders.whisper.reference_file import read_readout
from fewsound.training.reference.atoms import learn_atoms, spectral_statistics

ATOMS = read_readout(REFERENCE_FOLDER / "default.npz").atoms


def call_in_hiss(start_hz, end_hz, seconds, seed):
    call = 0.2 * sweep(start_hz, end_hz, 0.8, RATE)
    return place(hiss(seconds, seed=seed), call, 0.5 + seed % (seconds - 2)).astype(np.float32)


def test_the_spectrum_peaks_at_a_tone_and_the_level_changes_nothing():
    clip = (hiss(2) + 0.1 * np.sin(2 * np.pi * 2000 * np.arange(2 * RATE) / RATE)).astype(np.float32)
    found = spectral_statistics([clip, clip / 100], ATOMS)
    assert found["spectrum"][0, 0].argmax() == 2000 / 40
    for loud, faint in found.values():
        np.testing.assert_allclose(loud, faint, atol=1e-2)


@pytest.mark.parametrize("learnt", [False, True])
def test_a_small_call_is_not_drowned_by_the_seconds_around_it(learnt):
    clips = [call_in_hiss(900, 960, 3, 0), call_in_hiss(900, 960, 14, 7), call_in_hiss(2200, 2300, 14, 7)]
    atoms = learn_atoms(clips) if learnt else ATOMS
    *peaks, no_call = spectral_statistics([*clips, hiss(14, seed=3)], atoms)["peaks"][:, 0]
    _, same_call, same_noise = np.corrcoef(peaks - no_call)[0]
    assert same_call > same_noise + 0.1


def test_faint_calls_in_long_clips_are_classified():
    sweeps = {"up": (2000, 2600), "down": (2600, 2000), "high": (3000, 3100)}
    clips = {name: [(call_in_hiss(*hz, 7, seed), RATE) for seed in range(6)] for name, hz in sweeps.items()}
    classifier = Classifier.fit({name: own[:4] for name, own in clips.items()})
    for name, own in clips.items():
        assert [each.closest for each in classifier.predict(own[4:])] == [name, name]


@pytest.mark.parametrize("samples", [1, 321, 30 * RATE + 1])
def test_any_length_and_silence_give_a_unit_vector(samples):
    vectors = embed([(hiss(31)[:samples], RATE), (np.zeros(min(samples, RATE)), RATE)])
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=0.01)
