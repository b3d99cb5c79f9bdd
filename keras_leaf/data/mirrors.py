"""Class balancing by mirror images, as in Wu and Xu (2019)."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from keras_leaf.data.samples import Sample

# Raising each class to this multiple of the mean class size gives the paper's factors on its data.
TARGET_SIZE = 1.6


def mirrored(image: np.ndarray, symmetry: int) -> np.ndarray:
    """One of the eight symmetries of the square; 0 changes nothing."""
    if symmetry & 4:
        image = image.swapaxes(0, 1)
    return image[:: -1 if symmetry & 2 else 1, :: -1 if symmetry & 1 else 1]


def with_mirrors(samples: Sequence[Sample]) -> list[Sample]:
    """Add up to seven mirror images of each photo, more for rarer classes."""
    counts = Counter(sample.label for sample in samples)
    target = TARGET_SIZE * len(samples) / len(counts)
    copies = {label: min(8, math.ceil(target / count)) for label, count in counts.items()}
    return [replace(sample, mirror=symmetry) for sample in samples for symmetry in range(copies[sample.label])]
