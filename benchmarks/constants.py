"""Choose the constants of the spectral views and of the scoring with each set of sounds left out in turn."""

from contextlib import ExitStack, contextmanager
from functools import cache, partial
from unittest.mock import patch

import numpy as np
from common import DATA, parse_arguments, publish, table
from scenes import samples_of
from sounds import EPISODES, SETS, clips_of, embedded

from fewsound.arrays import unit
from fewsound.data.episodes import draw_episodes
from fewsound.encoders.protocol import ViewPrior
from fewsound.encoders.whisper import spectral
from fewsound.encoders.whisper.presets import PRESETS
from fewsound.encoders.whisper.whiten import apply_view
from fewsound.evaluation.accuracy import classifier_accuracy
from fewsound.scoring import linear, views
from fewsound.training.reference.atoms import learn_atoms, spectral_statistics
from fewsound.training.reference.fitting import fit_view
from fewsound.training.reference.material import gather_material, view_examples

# Each constant starts at its first value. The views start as equals.
SPECTRAL = {
    "_KNEE_HZ": (2000, 700),
    "_PEAKS_KNEE_HZ": (700, 2000),
    "_STEP_FRAMES": (8, 4, 12),
    "_FAINT": (0.015, 0.005, 0.05),
    "_STANDS_OUT": (2.0, 4.0),
    "_LEVEL_REMOVED": (0.8, 0.5),
}
SCORING = {
    "_RIDGE": (0.15, 0.05, 0.4),
    "_EVIDENCE_WEIGHT": (2.0, 1.0, 4.0),
    "_NARROWNESS_POWER": (1, 1 / 3, 2.5),
    **dict.fromkeys(("words", "voices", "timbres", "spectrum", "modulations", "peaks"), (1, 0.4, 2.5)),
}
CHOICES = SPECTRAL | SCORING
START = {name: values[0] for name, values in CHOICES.items()}
WAYS, SHOTS, QUERIES, TRIALS = 5, 5, 3, 1000
LEAST_GAIN = 0.0005  # about the noise in a mean difference over these trials


@cache
def material():
    return gather_material(
        [DATA / "speech_commands", DATA / "arabic_commands"], [DATA / "esc50"], [DATA / "speech"]
    )


@cache
def vectors_with(*values):
    """Each set's vectors, with the spectral views fitted again as the shipped ones were."""
    items, found = material(), {}
    with patch.multiple(spectral, **dict(zip(SPECTRAL, values, strict=True))):
        atoms, fitted = learn_atoms([item.samples for item in items if item.kind == "sounds"]), {}
        chosen, labels = view_examples(items, "modulations")
        calls = spectral_statistics([items[at].samples for at in chosen], atoms)
        for view in ("modulations", "peaks"):
            fitted[view] = fit_view(PRESETS["default"], view, calls[view], labels)
        for name in SETS:
            data = embedded(name)
            own = spectral_statistics([samples_of(clip.clip) for clip in clips_of(name)], atoms)
            parts = views.split_views(data.vectors, [view.width for view in data.encoder.views])
            for at, view in enumerate(data.encoder.views):
                if view.name in fitted:
                    gain = np.linalg.norm(parts[at], axis=1, keepdims=True)
                    parts[at] = gain * apply_view(fitted[view.name], own[view.name])
            found[name] = np.hstack(parts)
    return found


@contextmanager
def scoring_with(constants):
    with ExitStack() as patches:
        for name in SCORING:
            module = linear if name == "_RIDGE" else views
            patches.enter_context(
                patch.object(module, name, constants[name])
                if name.startswith("_")
                else patch.dict(views._WORTH, {name: constants[name]})
            )
        yield


def accuracy(name, constants, episodes=EPISODES):
    vectors, data = vectors_with(*(constants[each] for each in SPECTRAL))[name], embedded(name)
    with scoring_with(constants):
        drawn = draw_episodes(data.labels, ways=WAYS, shots=SHOTS, count=episodes)
        return classifier_accuracy(vectors, drawn, data.encoder.views).mean


@cache
def trials(name, *values):
    """Other episodes than those reported, each in as few dimensions as keep its clips' cosines."""
    data = embedded(name)
    drawn = draw_episodes(data.labels, ways=WAYS, shots=SHOTS + QUERIES - 1, count=TRIALS, seed=1)
    clips = np.dstack([drawn.support, drawn.query]).transpose(0, 2, 1).reshape(TRIALS, -1)
    parts = views.split_views(vectors_with(*values)[name], [view.width for view in data.encoder.views])
    products = [(part @ part.T).astype(float)[clips[:, :, None], clips[:, None]] for part in parts]
    vectors = np.dstack([np.linalg.cholesky(each + 1e-6 * np.eye(clips.shape[1])) for each in products])
    priors = [ViewPrior(view.name, clips.shape[1], view.same, view.other) for view in data.encoder.views]
    return *np.split(unit(vectors).astype(np.float32), [WAYS * SHOTS], axis=1), priors


def trial_accuracy(name, constants):
    support, queries, priors = trials(name, *(constants[each] for each in SPECTRAL))
    with scoring_with(constants):
        rule = linear.fit_rule(support, np.tile(np.eye(WAYS, dtype=np.float32), (SHOTS, 1)), priors)
    return (rule.closeness(rule.adapt(queries)).argmax(axis=2) == np.tile(np.arange(WAYS), QUERIES)).mean()


def main():
    parse_arguments(__doc__, seeds=1)
    scores = {}
    for constant, values in CHOICES.items():
        for value in values:
            scores[constant, value] = {name: trial_accuracy(name, START | {constant: value}) for name in SETS}
            print(constant, value, np.round(list(scores[constant, value].values()), 4), flush=True)

    def chosen_on(sets):
        def worth(constant, value):
            gain = np.mean([scores[constant, value][name] for name in sets])
            return gain + LEAST_GAIN * (value == START[constant])

        return {name: max(values, key=partial(worth, name)) for name, values in CHOICES.items()}

    folds = {name: chosen_on(set(SETS) - {name}) for name in SETS}
    print(
        table(["", *SETS, "All"], [[c, *(f[c] for f in [*folds.values(), chosen_on(SETS)])] for c in CHOICES])
    )
    rows = [["`default`, constants chosen without this set", *(accuracy(n, folds[n]) for n in SETS)]]
    publish("constants", table(["5-way 5-shot", *SETS], rows))


if __name__ == "__main__":
    main()
