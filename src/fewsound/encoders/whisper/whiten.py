"""The closed-form fit behind the presets: shrink what varies within a class, stretch what parts classes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fewsound.arrays import Floats, unit
from fewsound.encoders.graph import FLOAT, Graph
from fewsound.encoders.protocol import ViewPrior
from fewsound.encoders.runtime import open_session
from fewsound.encoders.whisper.graphs import read_out
from fewsound.encoders.whisper.recipe import WHISPER, Dense, Readout, View
from fewsound.errors import DataError

_FISHER_POWER = 0.3
_BETWEEN_CLASS_GAIN = 0.4


def fit_whitening(
    pooled: Floats,
    labels: Sequence[str],
    blocks: Sequence[int] | None = None,
    dimensions: int = 384,
    softness: float = 6.0,
    source: str = WHISPER,
) -> View:
    """Fit a view of some `blocks` (default: all) of `pooled` [clips, blocks, width].

    A direction whose within-class variance is v is scaled by sqrt(k / (v + k)), k being `softness` times the
    mean variance. The view has `dimensions` outputs, however few the clips.
    """
    names, class_of = np.unique(labels, return_inverse=True)
    if len(names) < 2 or len(labels) <= len(names):
        raise DataError(
            f"whitening needs 2 classes and a class of 2 clips, not {len(labels)} clips of {len(names)}"
        )
    chosen = tuple(range(pooled.shape[1]) if blocks is None else blocks)
    features = pooled[:, chosen]
    mean, deviation = features.mean(axis=0), features.std(axis=0)
    scale = 1 / (deviation + 1e-3 * deviation.mean() + 1e-12)
    x = unit((features - mean) * scale).reshape(len(features), -1).astype(np.float32)

    centroids = np.stack([x[class_of == index].mean(axis=0) for index in range(len(names))])
    residuals = x - centroids[class_of]
    fisher = ((centroids.var(axis=0) + 1e-9) / (residuals.var(axis=0) + 1e-9)) ** _FISHER_POWER
    x, centroids, residuals = x * fisher, centroids * fisher, residuals * fisher

    basis = _strongest_directions(x, dimensions)
    within = residuals @ basis
    variances, directions = np.linalg.eigh(within.T @ within / len(x))
    knee = softness * float(np.mean(residuals**2)) + 1e-12
    shrunk = basis @ (directions * np.sqrt(knee / (np.maximum(variances, 0) + knee)))
    between = np.linalg.svd(centroids @ shrunk, full_matrices=False)[2][: len(names) - 1]
    projection = fisher[:, None] * (shrunk + _BETWEEN_CLASS_GAIN * (shrunk @ between.T) @ between)
    return View(chosen, mean, scale, (Dense(projection.astype(np.float32), exact=False),), source=source)


def apply_view(view: View, pooled: Floats) -> Floats:
    """The vectors that a fitted view gives `pooled` [clips, blocks, width]."""
    g = Graph()
    vectors = read_out(
        g, g.input("pooled", FLOAT, ["clips", "blocks", "width"]), Readout((replace(view, source=WHISPER),))
    )
    session = open_session(
        g.model({"vectors": (vectors, FLOAT, ["clips", "dimensions"])}).SerializeToString()
    )
    return np.asarray(session.run(None, {"pooled": pooled.astype(np.float32)})[0])


def prior_of(name: str, vectors: Floats, labels: Sequence[str]) -> ViewPrior:
    """From a view's vectors of classes that it was not fitted on, since those it was look far too tight."""
    _, class_of, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    sums = np.stack([vectors[class_of == index].sum(axis=0, dtype=float) for index in range(len(sizes))])
    # The square of a sum is the sum of every pair's product, so no matrix of cosines is needed.
    own, within, overall = (vectors**2).sum(), (sums**2).sum(), (sums.sum(axis=0) ** 2).sum()
    same, other = (within - own) / (sizes @ (sizes - 1)), (overall - within) / (sizes @ (len(labels) - sizes))
    return ViewPrior(name, vectors.shape[1], float(same), float(other))


def _strongest_directions(x: Floats, count: int) -> Floats:
    """[features, count], by randomised subspace iteration (Halko et al., 2011)."""
    count = min(count, x.shape[1])
    basis = np.random.default_rng(0).standard_normal((x.shape[1], min(count + 64, x.shape[1])), np.float32)
    for _ in range(3):
        # The small multiple of the basis keeps it full when there are fewer clips than directions.
        basis = np.linalg.qr(x.T @ (x @ basis) + 1e-3 * basis)[0]
    projected = x @ basis
    strongest: Floats = basis @ np.linalg.eigh(projected.T @ projected)[1][:, ::-1][:, :count]
    return strongest
