"""`format-1.zip` is a folder that commit 2679f32 trained on a small random Whisper, with vectors it gave."""

import json
import shutil
from pathlib import Path

import numpy as np

from fewsound import embed
from fewsound.encoders.external.stored_backbone import StoredBackbone
from fewsound.encoders.loading import detecting_encoder, load_encoder
from fewsound.encoders.trained import save_trained
from fewsound.encoders.whisper.presets import PRESETS


def sweep(seconds):
    time = np.arange(round(seconds * 16_000)) / 16_000
    return np.sin(2 * np.pi * (300 + 1000 * time / seconds) * time) * np.hanning(len(time)), 16_000


def test_a_version_1_folder_gives_the_vectors_that_it_gave(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format-1.zip"), tmp_path)
    assert json.loads((tmp_path / "encoder.json").read_text())["format_version"] == 1
    found = embed([sweep(seconds) for seconds in (0.1, 2, 13)], tmp_path)
    assert (found * np.load(tmp_path / "vectors.npy")).sum(axis=1).min() > 0.999


def test_an_encoder_outlasts_a_change_to_the_preset_that_it_is_built_on(tmp_path):
    earlier = PRESETS["fast"].load(int8=True)  # stands for `default` as another release had it
    save_trained(tmp_path, StoredBackbone.of_preset("default", earlier.graph(), earlier.views), None, {})
    encoder = load_encoder(tmp_path)
    assert encoder.views == earlier.views
    np.testing.assert_array_equal(embed(sweep(1), encoder), embed(sweep(1), earlier))
    assert detecting_encoder(encoder) is load_encoder("default")
