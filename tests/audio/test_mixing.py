import numpy as np
import pytest
from sounds import encode, tone

from fewsound.audio import read
from fewsound.audio.mixing import Mixer
from fewsound.errors import AudioError

RATE = 16000
CALL = np.concatenate([np.zeros(8100), tone(900, 0.3), np.zeros(9000), tone(2500, 0.1), np.zeros(777)])


def noisy(*gains, level=0.01):
    noise = level * np.random.default_rng(0).standard_normal((len(CALL), len(gains)))
    return (CALL[:, None] * gains + noise).astype(np.float32)


def fed(pcm, sizes):
    mixer, edges = Mixer(RATE), np.cumsum(np.resize(sizes, len(pcm)))
    return np.concatenate([*map(mixer.feed, np.split(pcm, edges[edges < len(pcm)])), mixer.flush()])


def gain_of_call(mono):
    return mono @ CALL / (CALL @ CALL)


@pytest.mark.parametrize("gains", [(1,), (1, 1), (1, -1), (0, 1, -1, 1, -1, 0)])
def test_a_file_an_array_and_blocks_of_any_size_give_the_same_mono(tmp_path, gains):
    pcm = noisy(*gains)
    whole = read((pcm, RATE)).samples
    np.testing.assert_array_equal(read(encode(tmp_path / "a.wav", pcm.T, RATE, "pcm_f32le")).samples, whole)
    for sizes in ([1, 0, 2, 511, 4099], [160], [10**6]):
        np.testing.assert_array_equal(fed(pcm, sizes), whole)


def test_less_than_20_ms_is_held_back():
    mixer = Mixer(RATE)
    given = np.cumsum([len(mixer.feed(block)) for block in noisy(1, -1)[:7000].reshape(-1, 7, 2)])
    assert (np.arange(7, 7001, 7) - given).max() < 0.02 * RATE


@pytest.mark.parametrize("level", [0, 0.001, 0.1])
@pytest.mark.parametrize("gains", [(1, -1), (1, -0.8), (1, 1, -1), (1, -1, 1, -1), (1, -1, -1, -1)])
def test_inverted_channels_add_to_the_sound(gains, level):
    offsets = np.linspace(0.3, 0.2, len(gains), dtype=np.float32)
    assert gain_of_call(fed(noisy(*gains, level=level) + offsets, [1000])) == pytest.approx(1, abs=0.07)


def test_a_dead_first_channel_does_not_hide_an_inverted_pair():
    assert gain_of_call(fed(noisy(0, 1, -1), [1000])) > 0.5


@pytest.mark.parametrize("gains", [(1, 1), (1, 0), (0, 1), (1, 0.5, 0, 1)])
def test_other_channels_are_averaged(gains):
    np.testing.assert_allclose(fed(noisy(*gains), [1000]), noisy(*gains).mean(axis=1), atol=1e-6)


@pytest.mark.parametrize(
    ("kind", "bits"),
    [("i1", 8), ("u1", 8), ("<i2", 16), (">i2", 16), ("u2", 16), ("u4", 32)]
    + [("i4", bits) for bits in (16, 24, 32)]
    + [("i8", bits) for bits in (16, 24, 32, 64)],
)
def test_integers_of_any_type_and_depth(kind, bits):
    pcm = ((CALL + ("u" in kind)) * 2.0 ** (bits - 1)).round().astype(kind)
    np.testing.assert_allclose(read((pcm, RATE)).samples, CALL, atol=0.005)
    np.testing.assert_array_equal(fed(pcm, [7, 900]), read((pcm, RATE)).samples)


def test_wide_integers_that_start_quietly_keep_one_gain():
    samples = noisy(1, level=1e-4)[:, 0]
    np.testing.assert_allclose(fed((samples * 2**31).astype(np.int32), [500]), 256 * samples, atol=1e-4)


@pytest.mark.parametrize("spike", [1e3, -1e9, 1e20, 1e300])
def test_a_wild_float_costs_one_sample(spike, caplog):
    pcm = noisy(1, 1).astype(np.float64)
    pcm[9000, 1] = 0
    expected = fed(pcm, [1000])
    pcm[9000, 1] = spike
    np.testing.assert_array_equal(fed(pcm, [1000]), expected)
    assert caplog.text.count("stream: some samples are damaged") == 1


@pytest.mark.parametrize("scale", [20, 2**15, 2**31])
def test_loud_floats_are_not_taken_for_damage(scale, caplog):
    np.testing.assert_array_equal(fed(noisy(1) * scale, [1000]), noisy(1)[:, 0] * scale)
    assert not caplog.text


def test_the_type_and_the_channels_may_change_between_blocks():
    mixer = Mixer(RATE)
    blocks = [np.full(100, 16384, np.int16), [], np.full((500, 2), 0.5), np.full((50, 3), 0.5)]
    np.testing.assert_allclose(np.concatenate([*map(mixer.feed, blocks), mixer.flush()]), [0.5] * 650)


@pytest.mark.parametrize(
    "bad", [b"\0\0", np.zeros((2, 500)), np.zeros((9, 0)), ["a"], [np.nan], [[1, 2], [3]]]
)
def test_what_is_not_samples_is_refused(bad):
    with pytest.raises(AudioError, match="stream: "):
        Mixer(RATE).feed(bad)
