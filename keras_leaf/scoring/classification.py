"""A classifier's metrics."""

from collections.abc import Sequence

import numpy as np

from keras_leaf.scoring.confusion import confusion_matrix, mean_of_known, per_class, ratio
from keras_leaf.scoring.intervals import share_interval
from keras_leaf.scoring.metrics import Metrics


def classification_metrics(
    truth: np.ndarray, predicted: np.ndarray, confident: np.ndarray, groups: Sequence[str], names: Sequence[str]
) -> Metrics:
    matrix, right = confusion_matrix(truth, predicted, len(names)), truth == predicted
    classes = per_class(matrix, names)
    present = [scores for scores in classes.values() if scores["support"]]  # the others cannot be scored
    metrics = Metrics(photos=len(truth), leaves=len(set(groups)))
    metrics.add("accuracy", "Accuracy", right.mean())
    metrics["accuracy_interval"] = share_interval(right, groups)
    metrics.add("balanced_accuracy", "Balanced accuracy", mean_of_known(scores["recall"] for scores in present))
    metrics.add("macro_f1", "Macro F1", mean_of_known(scores["f1"] for scores in present))
    metrics.add("ok_share", "Marked ok", confident.mean())
    metrics.add("ok_accuracy", "Accuracy of those marked ok", ratio(right[confident].sum(), confident.sum()))
    metrics.update(classes=classes, confusion=matrix.tolist())
    return metrics
