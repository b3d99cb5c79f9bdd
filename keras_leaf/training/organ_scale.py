"""Sizes that follow from the training boxes."""

import math
from collections.abc import Sequence

import numpy as np

from keras_leaf.card import Input
from keras_leaf.data.photos import Size

SMALL_BOX_PIXELS = 17  # what the smallest tenth of the boxes should measure in the input
LEAST_SIDE, MOST_SIDE = 256, 640
LEAST_DETECTIONS, MOST_DETECTIONS = 24, 600


def rounded(side: float) -> int:
    return 32 * max(2, round(side / 32))


def choose_input(sizes: Sequence[Size], boxes: Sequence[np.ndarray], long_side: int | None) -> Input:
    """The frame that holds nine in ten photos without shrinking them further. `boxes` are in each photo's pixels."""
    shapes = np.array(sizes) / np.max(sizes, axis=1, keepdims=True)
    if not long_side:
        sides = [
            np.sqrt((own[:, 2:] - own[:, :2]).prod(axis=1)) / max(size) for own, size in zip(boxes, sizes, strict=True)
        ]
        wanted = np.clip(SMALL_BOX_PIXELS / np.percentile(np.concatenate(sides), 10), LEAST_SIDE, MOST_SIDE)
        long_side = rounded(min(wanted, np.median(np.max(sizes, axis=1))))
    frame = np.percentile(shapes, 90, axis=0, method="higher")
    width, height = (rounded(side) for side in long_side * frame / frame.max())
    return Input(height=height, width=width, resize="pad")


def choose_crop(boxes: Sequence[np.ndarray]) -> int:
    """Crops train faster than whole inputs, but must hold the largest instances."""
    sides = np.concatenate([(own[:, 2:] - own[:, :2]).max(axis=1) for own in boxes])
    return max(LEAST_SIDE, rounded(1.3 * np.percentile(sides, 99)))


def choose_detections(counts: Sequence[int]) -> int:
    """Each place costs time in every photo, used or not."""
    return int(np.clip(8 * math.ceil(1.2 * max(counts) / 8), LEAST_DETECTIONS, MOST_DETECTIONS))
