"""Which class is closest: ridge regression on the examples."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fewsound.arrays import Floats, dots
from fewsound.encoders.protocol import ViewPrior
from fewsound.scoring.views import learn_shares, reweight

_RIDGE, _SMALL_CLASS_GAIN = 0.05, 2.0


@dataclass(frozen=True, eq=False)
class LinearRule:
    """`shares` [..., views], `weights` [..., classes, dimensions] and `bias` [..., classes]."""

    widths: tuple[int, ...]
    shares: Floats
    weights: Floats
    bias: Floats

    def adapt(self, vectors: Floats) -> Floats:
        return reweight(vectors, self.widths, self.shares)

    def closeness(self, adapted: Floats) -> Floats:
        """[..., clips, classes], about 1 - 1 / classes for a class's examples, and 0 for the mean of all."""
        return np.asarray(dots(adapted, self.weights) + self.bias[..., None, :])


def fit_rule(vectors: Floats, members: Floats, views: Sequence[ViewPrior]) -> LinearRule:
    """Fit on `vectors` [..., clips, dimensions] with one-hot `members` [clips, classes]."""
    widths = [view.width for view in views] or [vectors.shape[-1]]
    shares = learn_shares(vectors, members, views)
    adapted = reweight(vectors, widths, shares)
    sizes = members.sum(axis=0)
    centroids = (members / sizes).T @ adapted
    centre = centroids.mean(axis=-2, keepdims=True)

    # Every class weighs the same, however many clips it has.
    balance = np.sqrt(members @ (np.median(sizes) / sizes))[:, None].astype(np.float32)
    rows, targets = (adapted - centre) * balance, (members - 1 / len(sizes)) * balance
    weights = _ridge(rows, targets)
    bias = -(weights * centre).sum(axis=-1)
    # A new clip is less like one example than like the mean of many, which would cost the small classes.
    gains = (1 + _SMALL_CLASS_GAIN / sizes) / (1 + _SMALL_CLASS_GAIN / sizes).mean()
    return LinearRule(
        tuple(widths), shares, weights * gains[:, None], bias * gains + (gains - 1) / len(sizes)
    )


def _ridge(rows: Floats, targets: Floats) -> Floats:
    """The coefficients [..., classes, dimensions]. The rows' mean energy sets the penalty."""
    clips, dimensions = rows.shape[-2:]
    columns = rows.swapaxes(-1, -2)
    gram = rows @ columns if clips <= dimensions else columns @ rows
    spread = np.trace(gram, axis1=-2, axis2=-1)[..., None, None] / clips + 1e-6
    gram += _RIDGE * spread * np.eye(gram.shape[-1], dtype=np.float32)
    if clips <= dimensions:
        duals = np.linalg.solve(gram, np.broadcast_to(targets, (*gram.shape[:-1], targets.shape[-1])))
        return np.asarray(duals.swapaxes(-1, -2) @ rows)
    return np.linalg.solve(gram, columns @ targets).swapaxes(-1, -2)
