"""Far or near: whether a photo's organs are too small to find in one look."""

from collections.abc import Sequence

import numpy as np

from keras_leaf.inference.detection import Organ

# Chosen on PlantDoc's validation photos, and mosaics of them.
FAR_SHARE, NEAR_SHARE = 0.13, 1 / 3
LEAST_GAIN = 8.0  # in the sum of the scores
# The paper does not give its weights. tools/views.py fitted these on PlantDoc.
DD_WEIGHTS = -1.144, -0.027, 1.464
DD_NEAR = 0.5
LEAST_FRUIT_SHARE = 1e-3  # as a photo without fruit has no logarithm
LEAST_EXCESS_GREEN, LEAST_EXCESS_RED = 20, 60


def is_near(organs: Sequence[Organ], long_side: float, least: float) -> bool | None:
    """From the largest organ that one look found, in a frame of this `long_side`. None if a closer look must tell."""
    areas = [np.subtract(organ.box[2:], organ.box[:2]).prod() for organ in organs if organ.score >= least]
    share = np.sqrt(max(areas, default=0)) / long_side
    return True if share > NEAR_SHARE else False if share < FAR_SHARE else None


def finds_much_more(closer: Sequence[Organ], whole: Sequence[Organ], least: float) -> bool:
    after, before = (sum(organ.score for organ in organs if organ.score >= least) for organs in (closer, whole))
    return after - before >= LEAST_GAIN


def dd_terms(pixels: np.ndarray) -> np.ndarray:
    """The three terms of the paper's DD score, from the shares of leaf, fruit and background by colour."""
    red, green, blue = np.moveaxis(pixels.astype(np.int16), -1, 0)
    is_fruit = 2 * red - green - blue > LEAST_EXCESS_RED
    leaf, fruit = np.mean((2 * green - red - blue > LEAST_EXCESS_GREEN) & ~is_fruit), is_fruit.mean()
    return np.array([np.cbrt(leaf), np.log2(max(fruit, LEAST_FRUIT_SHARE)), np.exp(-0.4 * (1 - leaf - fruit))])


def is_near_by_dd(pixels: np.ndarray) -> bool:
    return bool(dd_terms(pixels) @ DD_WEIGHTS >= DD_NEAR)
