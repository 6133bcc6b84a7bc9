"""Training clips a second beside a plain transformers loop, and the augmentations' share of a step.

    python benchmarks/training.py [--backbone openai/whisper-tiny] [--seconds 5]

Both loops adapt the whole encoder with Adam and cross-entropy on batches of 10, from waveforms in memory.
The plain loop is transformers' own recipe: WhisperFeatureExtractor, which pads to 30 s, and
WhisperForAudioClassification. It is timed in float32, its default, and in fewsound's precision.
"""

import argparse
import time
from collections.abc import Callable

import numpy as np
import torch
import transformers

from fewsound.backbones.hardware import Hardware
from fewsound.backbones.loading import load_backbone
from fewsound.data import LabelledClip
from fewsound.training.clips import ClipSet
from fewsound.training.loop import Trainer
from fewsound.training.settings import Settings
from fewsound.training.vectors import BackboneVectors, Remembered

RATE = 16_000
BATCH = list(range(10))


def noise_clips(clip_s: int) -> ClipSet:
    noise = np.random.default_rng(0).normal(0, 0.1, (len(BATCH), clip_s * RATE))
    return ClipSet.load([LabelledClip((row, RATE), str(index % 5)) for index, row in enumerate(noise)], RATE)


def seconds_a_call(call: Callable[[], object], budget_s: float) -> float:
    call()
    times: list[float] = []
    while sum(times) < budget_s:
        start = time.perf_counter()
        call()
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def plain_step(source: str, clips: ClipSet, hardware: Hardware) -> Callable[[], None]:
    model = transformers.WhisperForAudioClassification.from_pretrained(source, num_labels=5)
    extractor = transformers.WhisperFeatureExtractor(feature_size=model.config.num_mel_bins)
    optimiser = torch.optim.Adam(model.to(hardware.device).train().parameters(), 1e-5)
    labels = torch.tensor([int(label) for label in clips.labels], device=hardware.device)

    def step() -> None:
        features = extractor(clips.waveforms, sampling_rate=RATE, return_tensors="pt").input_features
        with hardware.autocast():
            loss = model(features.to(hardware.device), labels=labels).loss
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()

    return step


def time_fewsound(source: str, clips: ClipSet, settings: Settings, budget_s: float) -> tuple[float, float]:
    """Seconds for a step, and for the augmentations in it."""
    vectors = BackboneVectors(
        load_backbone(source), Hardware.choose(precision=settings.precision), Remembered()
    )
    trainer = Trainer(vectors, clips, clips, settings)
    stage = trainer.method.stages[0]
    step_s = seconds_a_call(lambda: trainer.step(stage, BATCH, 0), budget_s)
    return step_s, seconds_a_call(
        lambda: vectors.views(clips, BATCH, 0), budget_s / 4
    ) if stage.augments else 0


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--backbone", default="openai/whisper-tiny", help="a Whisper's Hub id or folder")
    parser.add_argument("--seconds", type=float, default=5, help="to spend on each row")
    arguments = parser.parse_args()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    full, auto = Hardware.choose(precision="full"), Hardware.choose()
    print(f"{arguments.backbone}, {torch.get_num_threads()} threads, fewsound's default is {auto}\n")
    print("| Loop | Clip | Clips/s | Times the plain float32 loop | Augmentations' share |")
    print("|---|---|---|---|---|")

    # The plain loop pads every clip to 30 s, so one length stands for all.
    plain_s = {
        hardware: seconds_a_call(plain_step(arguments.backbone, noise_clips(1), hardware), arguments.seconds)
        for hardware in dict.fromkeys([full, auto])
    }
    for hardware, step_s in plain_s.items():
        print(
            f"| transformers, {hardware} | any | {len(BATCH) / step_s:.1f} | {plain_s[full] / step_s:.1f} | |"
        )
    loops = {
        "sslo, float32": Settings("sslo", precision="full"),
        "sslo": Settings("sslo"),
        "sshlo (two views a clip)": Settings("sshlo"),
        "sshlo, fixed backbone": Settings("sshlo", adapt_backbone=False),
    }
    for clip_s in (1, 5):
        for name, settings in loops.items():
            step_s, views_s = time_fewsound(
                arguments.backbone, noise_clips(clip_s), settings, arguments.seconds
            )
            share = f"{views_s / step_s:.0%}" if views_s else ""
            speed = f"{len(BATCH) / step_s:.1f} | {plain_s[full] / step_s:.1f}"
            print(f"| {name} | {clip_s} s | {speed} | {share} |")


if __name__ == "__main__":
    main()
