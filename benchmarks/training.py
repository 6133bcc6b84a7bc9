"""Training clips a second beside a plain transformers loop, and the augmentations' share of a step.

    python benchmarks/training.py [--backbone openai/whisper-tiny] [--seconds 3] [--publish]

Both loops adapt the whole encoder with Adam and cross-entropy on batches of 10, from waveforms in memory.
The plain loop is transformers' own recipe: WhisperFeatureExtractor, which pads to 30 s, and
WhisperForAudioClassification. It is timed in float32, its default, and in fewsound's precision.
"""

import argparse
import time
from collections.abc import Callable, Iterator

import numpy as np
import torch
import transformers
from common import publish, table

from fewsound.backbones.hardware import Hardware
from fewsound.backbones.loading import load_backbone
from fewsound.data import LabelledClip
from fewsound.training.clips import ClipSet
from fewsound.training.loop import Trainer
from fewsound.training.settings import Settings
from fewsound.training.vectors import BackboneVectors

RATE = 16_000
BATCH = list(range(10))
LOOPS = {
    "sslo, float32": Settings("sslo", precision="full"),
    "sslo": Settings("sslo"),
    "sshlo (two views a clip)": Settings("sshlo"),
    "sshlo, fixed backbone": Settings("sshlo", adapt_backbone=False),
}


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
    vectors = BackboneVectors(load_backbone(source), Hardware.choose(precision=settings.precision))
    trainer = Trainer(vectors, clips, clips, settings)
    stage = trainer.method.stages[0]
    step_s = seconds_a_call(lambda: trainer.step(stage, BATCH, 0), budget_s)
    return step_s, seconds_a_call(
        lambda: vectors.augmented_waveforms(clips, BATCH, 0, settings.semitones), budget_s / 4
    ) if stage.augments else 0


def rows(source: str, budget_s: float) -> Iterator[tuple[str, str, float, str]]:
    """A loop's name, its clips' length, the seconds a step takes, and the augmentations' share of them."""
    for hardware in dict.fromkeys([Hardware.choose(precision="full"), Hardware.choose()]):
        # The plain loop pads every clip to 30 s, so one length stands for all.
        step_s = seconds_a_call(plain_step(source, noise_clips(1), hardware), budget_s)
        yield f"plain transformers ({hardware})", "any", step_s, ""
    for clip_s in (1, 5):
        for name, settings in LOOPS.items():
            step_s, views_s = time_fewsound(source, noise_clips(clip_s), settings, budget_s)
            yield name, f"{clip_s} s", step_s, f"{views_s / step_s:.0%}" if views_s else ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--backbone", default="openai/whisper-tiny", help="a Whisper's Hub id or folder")
    parser.add_argument("--seconds", type=float, default=3, help="to spend on each row")
    parser.add_argument("--publish", action="store_true", help="write the table into docs/figures.md")
    arguments = parser.parse_args()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    timed = list(rows(arguments.backbone, arguments.seconds))
    header = ["Loop", "Clip", "Clips/s", "Times the first row", "Augmentations' share of a step"]
    body = [
        [name, clip, f"{len(BATCH) / step_s:.1f}", f"{timed[0][2] / step_s:.1f}", share]
        for name, clip, step_s, share in timed
    ]
    method = (
        f"{arguments.backbone}, batch 10, median step, {torch.get_num_threads()} threads. fewsound's default "
        f"here is {Hardware.choose()}. The plain loop pads each clip to 30 s, as transformers requires."
    )
    publish("training", f"{method}\n\n{table(header, body)}")


if __name__ == "__main__":
    main()
