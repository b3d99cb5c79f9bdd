"""95% intervals that resample leaves, because photos of one leaf are not independent."""

from collections.abc import Callable, Sequence

import numpy as np

RESAMPLES = 2000


def bootstrap_interval(
    terms: np.ndarray | None,
    groups: Sequence[str],
    statistic: Callable[[np.ndarray], float | None],
    draws: int = RESAMPLES,
) -> list[float] | None:
    """`terms` has a row for each photo, and `statistic` takes their sum over the resampled groups.

    Without `terms`, it takes how often each photo was drawn.
    """
    names, group_of = np.unique(groups, return_inverse=True)
    if len(names) < 2:
        return None
    rng = np.random.default_rng(0)
    drawn = (np.bincount(rng.integers(len(names), size=len(names)), minlength=len(names)) for _ in range(draws))
    repeats = (counts[group_of] for counts in drawn)
    values = [value for own in repeats if (value := statistic(own if terms is None else own @ terms)) is not None]
    return np.percentile(values, [2.5, 97.5]).tolist() if values else None


def share_interval(right: np.ndarray, groups: Sequence[str]) -> list[float] | None:
    """With no mistake to resample, the bound is the share that would give none in 2.5% of such sets of leaves."""
    if right.all() or not right.any():
        bound = 0.025 ** (1 / len(set(groups)))
        return [bound, 1.0] if right.all() else [0.0, 1 - bound]
    return bootstrap_interval(np.column_stack([right, np.ones(len(right))]), groups, lambda sums: sums[0] / sums[1])
