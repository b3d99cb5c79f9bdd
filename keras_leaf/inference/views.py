"""Far or near: whether a photo's organs are too small to find in one look."""

from collections.abc import Sequence

import numpy as np

from keras_leaf.card import Card
from keras_leaf.inference.detection import Organ

# Of the finder's input: below it, organs are found better in tiles.
SMALL_SIDE = 0.13
# The paper does not give its weights. tools/views.py fitted these on PlantDoc.
DD_WEIGHTS = -1.144, -0.027, 1.464
DD_NEAR = 0.5
LEAST_FRUIT_SHARE = 1e-3  # as a photo without fruit has no logarithm
LEAST_EXCESS_GREEN, LEAST_EXCESS_RED = 20, 60


def is_near(seen: Sequence[Organ], scale: float, card: Card) -> bool:
    """Near if what one look at this scale found is mostly large. Weak detections count if there are no others."""
    best = [organ for organ in seen if organ.score >= card.thresholds["min_score"]] or seen[:3]
    sides = [np.sqrt((right - left) * (bottom - top)) for left, top, right, bottom in (organ.box for organ in best)]
    return bool(sides) and scale * np.median(sides) >= SMALL_SIDE * max(card.input.width, card.input.height)


def dd_terms(pixels: np.ndarray) -> np.ndarray:
    """The three terms of the paper's DD score, from the shares of leaf, fruit and background by colour."""
    red, green, blue = np.moveaxis(pixels.astype(np.int16), -1, 0)
    is_fruit = 2 * red - green - blue > LEAST_EXCESS_RED
    leaf, fruit = np.mean((2 * green - red - blue > LEAST_EXCESS_GREEN) & ~is_fruit), is_fruit.mean()
    return np.array([np.cbrt(leaf), np.log2(max(fruit, LEAST_FRUIT_SHARE)), np.exp(-0.4 * (1 - leaf - fruit))])


def is_near_by_dd(pixels: np.ndarray) -> bool:
    return bool(dd_terms(pixels) @ DD_WEIGHTS >= DD_NEAR)
