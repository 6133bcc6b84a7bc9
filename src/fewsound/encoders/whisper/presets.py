"""`fast`, `default` and `best`: which weights, which pooling, and the fitted numbers that ship with them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from fewsound.encoders.whisper.checkpoint import Weights, file_hash, hub_file, read_whisper_weights
from fewsound.encoders.whisper.encoder import WhisperEncoder
from fewsound.encoders.whisper.recipe import Block, Readout, Recipe, Trimming
from fewsound.encoders.whisper.reference_file import read_priors, read_readout
from fewsound.errors import EncoderError

REFERENCE_FOLDER = Path(__file__).parents[1] / "references"


@dataclass(frozen=True)
class ViewPlan:
    """The layers whose statistics a view reads, and how many dimensions it keeps.

    One with no layers reads the spectral statistic of its own name.
    """

    dimensions: int
    means: tuple[int, ...] = ()
    deviations: tuple[int, ...] = ()
    orders: tuple[int, ...] = ()

    @property
    def blocks(self) -> list[Block]:
        return [
            *(Block("mean", layer) for layer in self.means),
            *(Block("deviation", layer) for layer in self.deviations),
            *(Block("order", layer) for layer in self.orders),
        ]


@dataclass(frozen=True)
class Preset:
    name: str
    hub_id: str
    sha256: str
    views: Mapping[str, ViewPlan]
    trimming: Trimming = field(default_factory=Trimming)
    merge_after: int | None = None

    @property
    def recipe(self) -> Recipe:
        blocks = {block for view in self.views.values() for block in view.blocks}
        return Recipe(tuple(sorted(blocks, key=repr)), self.trimming, merge_after=self.merge_after)

    @property
    def reference(self) -> Path:
        return REFERENCE_FOLDER / f"{self.name}.npz"

    def weights(self, folder: str | None = None) -> Weights:
        source = folder or self.hub_id
        if file_hash(path := hub_file(source, "model.safetensors")) != self.sha256:
            raise EncoderError(
                f"{path}: damaged, or not the weights of {self.hub_id}; delete it and try again"
            )
        return read_whisper_weights(source)

    def load(
        self, folder: str | None = None, reference: Path | None = None, int8: bool | None = None
    ) -> WhisperEncoder:
        """`folder` holds the weights in place of the Hub; `reference` replaces the shipped numbers."""
        path = reference or self.reference
        priors, fingerprint = read_priors(path)
        return WhisperEncoder(
            str(reference.resolve()) if reference else self.name,
            f"{self.sha256} {fingerprint}",
            self.recipe,
            lambda: (self.weights(folder), read_readout(path)),
            priors,
            int8,
        ).prepared()

    def load_pooled(self) -> WhisperEncoder:
        """The encoder whose vectors are the recipe's blocks, on which a reference is fitted."""
        return WhisperEncoder(self.hub_id, self.sha256, self.recipe, lambda: (self.weights(), Readout()))


_SPECTRAL = {"spectrum": ViewPlan(96), "modulations": ViewPlan(384), "peaks": ViewPlan(1024)}
PRESETS = {
    preset.name: preset
    for preset in (
        Preset(
            "fast",
            "openai/whisper-tiny",
            "7ebd0e69e78190ffe1438491fa05cc1f5c1aa3a4c4db3bc1723adbb551ea2395",
            {
                "words": ViewPlan(160, means=(2, 3, 4), orders=(4,)),
                "sounds": ViewPlan(320, means=(1, 2, 3, 4), deviations=(0, 1, 2)),
                "voices": ViewPlan(96, means=(0, 1, 2), deviations=(0, 1)),
                "timbres": ViewPlan(96, means=(2, 3), deviations=(0, 1)),
            },
            Trimming(margin_frames=0, always_quiet_db=30, min_frames=10),
            merge_after=1,
        ),
        Preset(
            "default",
            "openai/whisper-base",
            "07cadb9f25677c8d50df603e66a98fbd842cce45047139baeb16e6219a1e807b",
            {
                "words": ViewPlan(320, means=(2, 3, 4, 5, 6), orders=(4,)),
                "sounds": ViewPlan(448, means=(1, 2, 3, 4, 6), deviations=(0, 1, 3)),
                "voices": ViewPlan(128, means=(0, 1, 2), deviations=(0, 1)),
                "timbres": ViewPlan(192, means=(2, 3, 4), deviations=(0, 1, 3)),
                **_SPECTRAL,
            },
            merge_after=1,
        ),
        Preset(
            "best",
            "openai/whisper-small",
            "1d7734884874f1a1513ed9aa760a4f8e97aaa02fd6d93a3a85d27b2ae9ca596b",
            {
                "words": ViewPlan(320, means=(6, 7, 8, 10, 12), orders=(9,)),
                "sounds": ViewPlan(448, means=(2, 4, 5, 7, 9, 12), deviations=(0, 3)),
                "voices": ViewPlan(128, means=(0, 2, 4), deviations=(0,)),
                "timbres": ViewPlan(192, means=(2, 4, 5), deviations=(0, 3)),
                **_SPECTRAL,
            },
        ),
    )
}
