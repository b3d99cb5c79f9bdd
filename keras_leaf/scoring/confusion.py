"""Confusion matrices, with a row for each true class, and the ratios that come from them."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np


def confusion_matrix(truth: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    """True values of `classes` or more are not counted."""
    counts = np.zeros(classes * classes, np.int64)
    truth, predicted = truth.ravel(), predicted.ravel()
    for start in range(0, len(truth), 2**18):  # in pieces, since each pixel becomes eight bytes
        piece = slice(start, start + 2**18)
        pairs = truth[piece].astype(np.intp) * classes + predicted[piece]
        counts += np.bincount(pairs, minlength=len(counts))[: len(counts)]
    return counts.reshape(classes, classes)


def ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def mean_of_known(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return ratio(sum(known), len(known))


def per_class(matrix: np.ndarray, names: Sequence[str]) -> dict[str, dict[str, Any]]:
    counts = zip(names, np.diag(matrix), matrix.sum(axis=1), matrix.sum(axis=0), strict=True)
    return {
        name: {
            "support": int(true),
            "precision": ratio(right, predicted),
            "recall": ratio(right, true),
            "f1": ratio(2 * right, true + predicted),
            "iou": ratio(right, true + predicted - right),
        }
        for name, right, true, predicted in counts
    }
