"""A classifier's metrics."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from keras_leaf.scoring.confusion import confusion_matrix, mean_of_known, per_class, ratio
from keras_leaf.scoring.intervals import share_interval


def classification_metrics(
    truth: np.ndarray, predicted: np.ndarray, confident: np.ndarray, groups: Sequence[str], names: Sequence[str]
) -> dict[str, Any]:
    matrix, right = confusion_matrix(truth, predicted, len(names)), truth == predicted
    classes = per_class(matrix, names)
    return {
        "photos": len(truth),
        "leaves": len(set(groups)),
        "accuracy": float(right.mean()),
        "accuracy_interval": share_interval(right, groups),
        # Over the classes that the data has: the others cannot be scored.
        "macro_f1": mean_of_known(scores["f1"] for scores in classes.values() if scores["support"]),
        "ok_share": float(confident.mean()),
        "ok_accuracy": ratio(right[confident].sum(), confident.sum()),
        "classes": classes,
        "confusion": matrix.tolist(),
    }
