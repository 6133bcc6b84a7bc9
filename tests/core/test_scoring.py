import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fewsound.arrays import unit
from fewsound.data.episodes import Episodes, draw_episodes
from fewsound.encoders.protocol import ViewPrior
from fewsound.evaluation.accuracy import Accuracy, centroid_accuracy, classifier_accuracy, wilson_interval
from fewsound.evaluation.open_set import auroc, calibration_error
from fewsound.scoring.confidence import confidence, confidences
from fewsound.scoring.head import fit_head

WIDTH = 48
VIEWS = (ViewPrior("words", WIDTH, 0.5, 0.0), ViewPrior("voices", WIDTH, 0.5, 0.0))


def clusters(classes, count, telling_view=0, blur=1.0, seed=0):
    """Vectors whose classes show in one view only, and which give the first view 90% of their energy."""
    random = np.random.default_rng(seed)
    class_of = np.repeat(np.arange(classes), count)
    views = blur * random.standard_normal((len(class_of), 2, WIDTH))
    views[:, telling_view] += random.standard_normal((classes, WIDTH))[class_of]
    return (unit(views) * np.sqrt([[0.9], [0.1]])).reshape(len(class_of), -1).astype(np.float32), class_of


NOISES = clusters(1, 2, seed=9)[0]


def test_weight_moves_to_the_view_that_tells_the_classes_apart():
    assert fit_head(*clusters(5, 5, telling_view=1), VIEWS, NOISES).rule.shares[1] > 0.6
    assert fit_head(*clusters(5, 5), VIEWS, NOISES).rule.shares[0] > 0.85
    assert fit_head(*clusters(5, 1, telling_view=1), VIEWS, NOISES).rule.shares == pytest.approx([0.9, 0.1])


@pytest.mark.parametrize("shots", [1, 3, 30])
def test_episodes_in_a_batch_get_the_classifier_that_each_would_alone(shots):
    vectors, class_of = clusters(6, 40, blur=4)
    episodes = draw_episodes(list(map(str, class_of)), ways=4, shots=shots, count=30)
    alone = [
        fit_head(vectors[support.ravel()], np.repeat(np.arange(4), shots), VIEWS, NOISES)
        .score(vectors[query])
        .closest
        for support, query in zip(episodes.support, episodes.query, strict=True)
    ]
    expected = (np.array(alone) == np.arange(4)).mean()
    assert 0.25 < expected < 1
    assert classifier_accuracy(vectors, episodes, VIEWS).mean == pytest.approx(expected)


@pytest.mark.parametrize("rate", [0.01, 0.1])
def test_the_false_accept_rate_holds_on_unseen_negatives(rate):
    vectors, class_of = clusters(5, 5)
    negatives = np.random.default_rng(1).permutation(clusters(400, 15, seed=1)[0])
    head = fit_head(vectors, class_of, VIEWS, NOISES, negatives[:1500], rate)
    assert head.score(negatives[1500:]).accepted.mean() == pytest.approx(rate, rel=0.5)


def test_an_encoder_without_priors_rejects_even_when_all_its_vectors_are_alike():
    vectors, class_of = clusters(8, 10, blur=0.5)
    vectors, taught = vectors + 1, (class_of < 4) & (np.arange(80) % 2 == 0)
    scores = fit_head(vectors[taught], class_of[taught], (), NOISES + 1).score(vectors[~taught])
    assert (scores.accepted == (class_of[~taught] < 4)).mean() > 0.9


def test_metrics_against_worked_values():
    episodes = Episodes(support=np.array([[[0], [1]]] * 2), query=np.array([[2, 3], [2, 4]]))
    assert centroid_accuracy(np.array([[0.0], [10], [1], [9], [4]]), episodes) == Accuracy(
        0.75, pytest.approx(0.49)
    )
    assert auroc(np.array([1.0, 3]), np.array([0.0, 1, 2, 4])) == (1.5 + 3) / 8
    assert calibration_error(
        np.array([0.9, 0.9, 0.3, 0.3]), np.array([True, False, False, False]), np.ones(4)
    ) == pytest.approx(0.35)
    assert wilson_interval(8, 10) == pytest.approx((0.4902, 0.9433), abs=1e-4)


@given(st.integers(1, 6), st.integers(1, 6), st.sampled_from([None, 0.1]), st.floats(-1, 1))
def test_a_clip_gets_no_label_exactly_when_none_is_likelier_than_every_class(ways, shots, rate, strictness):
    vectors, class_of = clusters(9, 12, blur=1.5)
    taught = (class_of < ways) & (np.arange(len(class_of)) % 12 < shots)
    head = fit_head(vectors[taught], class_of[taught], VIEWS, NOISES, vectors[-24:], rate, strictness)
    scores = head.score(vectors[~taught])
    lead = scores.probabilities.max(axis=1) - (1 - scores.probabilities.sum(axis=1))
    clear = np.abs(lead) > 1e-5
    assert (scores.accepted == (lead > 0))[clear].all()


def test_an_event_and_a_lone_class_get_the_same_confidence_from_the_same_odds():
    for odds in (-30, -2, 0, 0.7, 30):
        assert confidence(odds) == pytest.approx(confidences(np.array([odds], float))[0], abs=1e-3)


def test_a_view_that_only_hears_the_sitting_does_not_replace_one_that_works():
    vectors, class_of = clusters(5, 5, blur=0.7)
    sitting = clusters(5, 5, telling_view=1, blur=0.1)[0]
    vectors[:, WIDTH:] = sitting[:, WIDTH:]
    assert fit_head(vectors, class_of, VIEWS, NOISES).rule.shares[0] > 0.85


def test_a_class_of_one_clip_is_not_crowded_out_by_large_ones():
    vectors, class_of = clusters(5, 60, blur=1.6)
    taught = np.arange(300) % 60 < np.array([1, 15, 15, 15, 15])[class_of]
    closest = fit_head(vectors[taught], class_of[taught], VIEWS, NOISES).score(vectors).closest
    right = closest == class_of
    assert right[~taught & (class_of == 0)].mean() > 0.65 and right[~taught & (class_of > 0)].mean() > 0.9
