"""A lesion model's metrics: pixels from one confusion matrix, and the severity of each photo."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from keras_leaf.scoring.confusion import mean_of_known, per_class, ratio
from keras_leaf.scoring.intervals import bootstrap_interval
from keras_leaf.scoring.metrics import Metrics


def pixel_metrics(matrix: np.ndarray, names: Sequence[str]) -> Metrics:
    classes = per_class(matrix, names)
    # A class that is in the truth but never predicted has no precision of its own, and counts as 0 in the mean.
    precisions = (scores["precision"] or 0.0 for scores in classes.values() if scores["iou"] is not None)
    metrics = Metrics(classes=classes, confusion=matrix.tolist())
    metrics.add("miou", "Mean IoU", mean_of_known(scores["iou"] for scores in classes.values()))
    metrics.add("mean_recall", "Mean recall", mean_of_known(scores["recall"] for scores in classes.values()))
    metrics.add("mean_precision", "Mean precision", mean_of_known(precisions))
    metrics.add("pixel_accuracy", "Pixel accuracy", ratio(np.trace(matrix), matrix.sum()))
    return metrics


def severity_terms(true: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """For each photo, what the sums behind `concordance` and `mean_error` add up."""
    ones = np.ones(len(true))
    return np.column_stack([ones, true, predicted, true**2 + predicted**2, true * predicted, abs(true - predicted)])


def concordance(sums: np.ndarray) -> float | None:
    """Lin's concordance correlation coefficient."""
    if sums[0] < 2:
        return None
    _, true, predicted, squares, product, _ = sums / sums[0]
    spread = squares - 2 * true * predicted
    return float(2 * (product - true * predicted) / spread) if spread > 1e-15 else None


def mean_error(sums: np.ndarray) -> float | None:
    return ratio(sums[5], sums[0])


def lesion_metrics(
    matrices: Sequence[np.ndarray],
    rows: Sequence[dict[str, Any]],
    share: str,
    groups: Sequence[str],
    names: Sequence[str],
) -> Metrics:
    """`share` is the rows' column that holds the severity. Where the model finds no leaf, it counts as 0."""
    known = [place for place, row in enumerate(rows) if row[f"true_{share}"] is not None]
    true, predicted = (np.array([rows[place][key] or 0.0 for place in known]) / 100 for key in (f"true_{share}", share))
    terms, known_groups = severity_terms(true, predicted), [groups[place] for place in known]
    by_grade = {}
    for grade in sorted({rows[place]["true_grade"] for place in known}):
        own = [matrices[place] for place in known if rows[place]["true_grade"] == grade]
        by_grade[str(grade)] = {"photos": len(own), "pixel_accuracy": ratio(np.trace(np.sum(own, 0)), np.sum(own))}
    same_grade = sum(rows[place]["grade"] == rows[place]["true_grade"] for place in known)

    metrics = pixel_metrics(np.sum(matrices, axis=0), names)
    metrics.update(photos=len(rows), leaves=len(set(groups)), severity=share, severity_photos=len(known))
    metrics.add("ccc", "Severity: CCC", concordance(terms.sum(axis=0)), is_share=False)
    metrics["ccc_interval"] = bootstrap_interval(terms, known_groups, concordance)
    metrics.add("mae", "Severity: mean absolute error", mean_error(terms.sum(axis=0)))
    metrics["mae_interval"] = bootstrap_interval(terms, known_groups, mean_error)
    metrics.add("grade_agreement", "Severity: same grade", ratio(same_grade, len(known)))
    metrics["grades"] = by_grade
    return metrics
