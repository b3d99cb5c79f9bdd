"""Choose the size at which a lesion model sees its photos."""

import math
from collections.abc import Sequence

import numpy as np

from keras_leaf.card import Input
from keras_leaf.data.outlines.masks import in_classes, patch_areas
from keras_leaf.data.photos import Size, upright_size
from keras_leaf.data.samples import Sample
from keras_leaf.parallel import parallel_map

USUAL_LONG_SIDE, LARGEST_LONG_SIDE = 512, 4096
SMALLEST_LESION = 5  # pixels across, for the lesion that a quarter of all are smaller than
PHOTOS_LOOKED_AT = 60


def rounded_up(side: float) -> int:
    return max(32, math.ceil(side / 16 - 0.01) * 16)


def choose_input(samples: Sequence[Sample], lesions: Sequence[int], long_side: int | None, tile: int) -> Input:
    """Shrink photos to the usual size, or less where that would lose their small lesions."""

    def look(sample: Sample) -> tuple[Size, np.ndarray]:
        size = upright_size(sample.photo_bytes())
        areas = np.zeros(0) if long_side else patch_areas(in_classes(sample.annotation.paint(size), lesions))
        return size, np.sqrt(areas[areas >= 4]) / max(size)

    chosen = sorted(samples, key=lambda sample: sample.hash)[:PHOTOS_LOOKED_AT]
    sizes, widths = zip(*parallel_map(look, chosen, "Measuring lesions"), strict=True)
    native = float(np.median([max(size) for size in sizes]))
    if not long_side:
        shares = np.concatenate(widths)
        needed = SMALLEST_LESION / np.quantile(shares, 0.25) if len(shares) else 0
        long_side = rounded_up(min(max(needed, USUAL_LONG_SIDE), native, LARGEST_LONG_SIDE))
    short_side = long_side * np.median([min(size) / max(size) for size in sizes])
    height, width = (min(rounded_up(side), tile) for side in (short_side, long_side))
    largest_shrink = max(1, max(map(max, sizes)) / long_side)
    return Input(height=height, width=width, resize="tile", long_side=long_side, max_shrink=1.5 * largest_shrink)
