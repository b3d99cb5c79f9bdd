"""Run a model of fixed input size over a photo of any size and shape."""

import math
from collections.abc import Callable
from itertools import pairwise

import cv2
import numpy as np

from keras_leaf.card import Input
from keras_leaf.data.photos import Size, scaled

OVERLAP = 64


def working_size(full: Size, spec: Input) -> Size:
    """The size at which the model sees a photo."""
    scale = (spec.long_side or spec.width) / max(full)
    return scaled(full, max(scale, 1 / spec.max_shrink) if spec.max_shrink else scale)


def tile_starts(length: int, tile: int, overlap: float) -> list[int]:
    """Evenly spaced along a side: the fewest tiles that overlap by so many pixels or more."""
    spare = max(0, length - tile)
    return np.linspace(0, spare, 1 + math.ceil(spare / (tile - overlap))).round().astype(int).tolist()


def spans(length: int, tile: int) -> list[tuple[int, int, int]]:
    """For each tile along a side: where it starts, and the part that it answers for, up to the middle of overlaps."""
    starts = tile_starts(length, tile, min(OVERLAP, tile // 4))
    cuts = [0, *((start + tile + following) // 2 for start, following in pairwise(starts)), length]
    return list(zip(starts, cuts, cuts[1:], strict=False))


def is_turned(image: np.ndarray, spec: Input) -> bool:
    """A tall photo is transposed for a wide model."""
    return image.shape[0] > image.shape[1] and spec.width > spec.height


def cut_tiles(image: np.ndarray, spec: Input) -> list[np.ndarray]:
    """Row by row. A side that is too short is mirrored at its far end."""
    image = cv2.transpose(image) if is_turned(image, spec) else image
    height, width = image.shape[:2]
    if height < spec.height or width < spec.width:
        image = cv2.copyMakeBorder(
            image, 0, max(0, spec.height - height), 0, max(0, spec.width - width), cv2.BORDER_REFLECT
        )
    return [
        image[top : top + spec.height, left : left + spec.width]
        for top, _, _ in spans(height, spec.height)
        for left, _, _ in spans(width, spec.width)
    ]


def run_tiled(run: Callable[[np.ndarray], np.ndarray], image: np.ndarray, spec: Input) -> np.ndarray:
    """The model's output for each of the image's pixels."""
    turned = is_turned(image, spec)
    height, width = image.shape[1::-1] if turned else image.shape[:2]
    outputs = map(run, cut_tiles(image, spec))
    whole = None
    for top, row, row_end in spans(height, spec.height):
        for left, column, column_end in spans(width, spec.width):
            part = next(outputs)[row - top : row_end - top, column - left : column_end - left]
            if whole is None:
                whole = np.empty((height, width, part.shape[-1]), np.float32)
            whole[row:row_end, column:column_end] = part
    assert whole is not None
    return whole.swapaxes(0, 1) if turned else whole
