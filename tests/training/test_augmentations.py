import numpy as np
import pytest
import torch

from fewsound.training.augmentations import add_noise, augment, coloured_noise, shift_pitch, shift_time

RATE = 16_000


def tone(hz, samples=RATE):
    return 0.3 * torch.sin(2 * torch.pi * hz * torch.arange(samples) / RATE)


def generators(*seeds):
    return [np.random.default_rng(seed) for seed in seeds]


def test_noise_is_added_at_the_asked_snr():
    clips = torch.stack([tone(440), 0.01 * tone(900), tone(50)])
    wanted = torch.tensor([3.0, 17.5, 30.0])
    noise = coloured_noise(RATE, RATE, torch.tensor([-2.0, 0.0, 2.0]), generators(0, 1, 2))
    added = add_noise(clips, noise, wanted) - clips
    torch.testing.assert_close(
        10 * (clips.square().sum(1) / added.square().sum(1)).log10(), wanted, atol=0.01, rtol=0
    )


@pytest.mark.parametrize("decay", [-2.0, -1.0, 0.0, 1.0, 2.0])
def test_noise_has_the_asked_slope(decay):
    noise = coloured_noise(5 * RATE, RATE, torch.tensor([decay]), generators(0))[0].numpy()
    amplitude = np.abs(np.fft.rfft(noise))
    ramp = np.linspace(1, np.sqrt(RATE / 2), len(amplitude))
    assert np.polyfit(np.log(ramp), np.log(amplitude), 1)[0] == pytest.approx(-decay, abs=0.02)


@pytest.mark.parametrize("samples", [RATE, 23_457])
def test_pitch_moves_by_the_asked_semitones(samples):
    semitones = torch.tensor([-15.0, -4.3, 0.0, 7.0, 15.0])
    shifted = shift_pitch(tone(600, samples).repeat(5, 1), RATE, semitones)
    assert shifted.shape == (5, samples)
    power = torch.fft.rfft(shifted * torch.hann_window(samples)).abs().square()
    hz = torch.fft.rfftfreq(samples, 1 / RATE)
    on_pitch = (hz - 600 * 2 ** (semitones[:, None] / 12)).abs() < 4
    assert ((power * on_pitch).sum(1) / power.sum(1)).min() > 0.98
    assert shifted.std(1).min() > 0.5 * tone(600).std()


def test_a_pitch_shift_leaves_a_sound_where_it_was():
    clip = torch.zeros(RATE)
    clip[10_000:13_000] = tone(800, 3000)
    energy = shift_pitch(clip.repeat(2, 1), RATE, torch.tensor([-12.0, 12.0])).square()
    assert (energy[:, 9500:13_500].sum(1) / energy.sum(1)).min() > 0.99
    assert ((energy * torch.arange(RATE)).sum(1) / energy.sum(1) - 11_500).abs().max() < 0.02 * RATE


def test_what_is_pushed_past_half_the_rate_does_not_fold_back():
    assert shift_pitch(tone(6000)[None], RATE, torch.tensor([12.0])).std() < 0.01 * tone(6000).std()


def test_the_time_shift_wraps_around():
    clips = torch.arange(30.0).reshape(3, 10)
    shifted = shift_time(clips, torch.tensor([0.3, -0.5, 0.0]))
    assert torch.equal(shifted, torch.stack([clips[0].roll(3), clips[1].roll(-5), clips[2]]))


def test_a_view_depends_on_its_seed_and_not_on_its_neighbours():
    clips = torch.stack([tone(300), tone(700), tone(300)])
    views = augment(clips, RATE, generators(0, 1, 2), 15)
    assert torch.equal(views, augment(clips, RATE, generators(0, 1, 2), 15))
    torch.testing.assert_close(views[1], augment(clips[1:2], RATE, generators(1), 15)[0], atol=2e-3, rtol=0)
    assert (views[0] - views[2]).std() > 0.1


def test_silence_stays_silent():
    assert augment(torch.zeros(1, 1600), RATE, generators(0), 15).abs().max() < 1e-6


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
def test_the_gpu_gives_the_same_views():
    clips = torch.stack([tone(300), tone(700)])
    on_cpu, on_gpu = (
        augment(clips.to(device), RATE, generators(0, 1), 15).cpu() for device in ("cpu", "cuda")
    )
    assert (on_cpu - on_gpu).std() < 0.05 * on_cpu.std()
