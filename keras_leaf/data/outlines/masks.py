"""Operations on masks of class indexes."""

from collections.abc import Sequence

import cv2
import numpy as np

from keras_leaf.data.outlines.outlines import IGNORED
from keras_leaf.data.photos import Size


def class_counts(mask: np.ndarray, classes: int) -> np.ndarray:
    return np.array([np.count_nonzero(mask == index) for index in range(classes)])


def in_classes(mask: np.ndarray, indexes: Sequence[int]) -> np.ndarray:
    """1 where the mask has one of these classes, else 0."""
    if len(indexes) == 1:
        return (mask == indexes[0]).view(np.uint8)
    return cv2.LUT(mask, np.isin(np.arange(IGNORED + 1), indexes).astype(np.uint8))


def resize_mask(mask: np.ndarray, size: Size) -> np.ndarray:
    return cv2.resize(mask, size, interpolation=cv2.INTER_NEAREST_EXACT)


def patch_areas(binary: np.ndarray) -> np.ndarray:
    """The areas of the patches, which connect across corners too."""
    x, y, width, height = cv2.boundingRect(binary)
    if not width:
        return np.zeros(0, int)
    return cv2.connectedComponentsWithStats(binary[y : y + height, x : x + width])[2][1:, cv2.CC_STAT_AREA]


def typical_size(binary: np.ndarray) -> float:
    """The root of the area of the patch that the median pixel is in, or 0 without one."""
    areas = np.sort(patch_areas(binary))
    return float(np.sqrt(areas[np.searchsorted(areas.cumsum(), areas.sum() / 2)])) if len(areas) else 0.0
