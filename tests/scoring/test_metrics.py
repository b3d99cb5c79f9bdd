import numpy as np
import pytest
from sklearn import metrics as reference

from keras_leaf.scoring.classification import classification_metrics
from keras_leaf.scoring.confusion import confusion_matrix
from keras_leaf.scoring.intervals import share_interval
from keras_leaf.scoring.lesions import concordance, mean_error, pixel_metrics, severity_terms


@pytest.mark.parametrize("seed", range(5))
def test_class_metrics_agree_with_scikit_learn_when_the_data_lacks_a_class(seed):
    rng = np.random.default_rng(seed)
    truth = rng.integers(3, size=200)
    predicted = np.where(rng.random(200) < 0.6, truth, rng.integers(4, size=200))
    found = classification_metrics(truth, predicted, predicted > 0, list(map(str, range(200))), list("abcd"))
    precision, recall, f1, _ = reference.precision_recall_fscore_support(
        truth, predicted, labels=[0, 1, 2], average=None
    )
    assert found["accuracy"] == pytest.approx(reference.accuracy_score(truth, predicted))
    with pytest.warns(UserWarning, match="classes not in y_true"):
        assert found["balanced_accuracy"] == pytest.approx(reference.balanced_accuracy_score(truth, predicted))
    assert found["macro_f1"] == pytest.approx(f1.mean())
    assert [found["classes"][name]["precision"] for name in "abc"] == pytest.approx(precision)
    assert [found["classes"][name]["recall"] for name in "abc"] == pytest.approx(recall)
    assert found["classes"]["d"]["recall"] is None
    assert found["ok_accuracy"] == pytest.approx(
        reference.accuracy_score(truth, predicted, sample_weight=predicted > 0)
    )


def test_pixel_metrics_agree_with_scikit_learn_and_skip_ignored_pixels():
    rng = np.random.default_rng(0)
    truth, predicted = rng.choice(np.uint8([0, 1, 2, 255]), 300_000), rng.choice(np.uint8([0, 1, 1, 2]), 300_000)
    found = pixel_metrics(confusion_matrix(truth, predicted, 3), list("abc"))
    pair = truth[truth < 3], predicted[truth < 3]
    assert found["confusion"] == reference.confusion_matrix(*pair).tolist()
    assert found["miou"] == pytest.approx(reference.jaccard_score(*pair, average="macro"))
    assert found["mean_precision"] == pytest.approx(reference.precision_score(*pair, average="macro"))
    assert found["mean_recall"] == pytest.approx(reference.recall_score(*pair, average="macro"))


def test_the_interval_counts_leaves_and_not_photos():
    right = np.repeat(np.arange(100) < 80, 9)
    by_leaf = np.ptp(share_interval(right, np.repeat(np.arange(100), 9).astype(str)))
    by_photo = np.ptp(share_interval(right, np.arange(900).astype(str)))
    assert by_leaf == pytest.approx(2 * 1.96 * np.sqrt(0.8 * 0.2 / 100), rel=0.1)
    assert by_leaf / by_photo == pytest.approx(3, rel=0.15)


def test_a_flawless_score_on_ten_leaves_is_still_uncertain():
    assert share_interval(np.ones(10, bool), list("abcdefghij")) == pytest.approx([0.6915, 1], abs=1e-4)


def test_concordance_punishes_a_constant_offset():
    sums = severity_terms(np.array([1.0, 2, 3]), np.array([2.0, 3, 4])).sum(axis=0)
    assert concordance(sums) == pytest.approx(2 * (2 / 3) / (2 / 3 + 2 / 3 + 1))
    assert mean_error(sums) == 1
    assert concordance(severity_terms(np.zeros(3), np.zeros(3)).sum(axis=0)) is None
