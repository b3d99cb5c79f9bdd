"""Box arithmetic in the graph. A box is (left, top, right, bottom), in input pixels."""

from typing import Any

import numpy as np
from keras import ops

Tensor = Any
MOST_GROWTH = 4.0  # of a side's logarithm: keeps `exp` finite
SUPPRESSION_PASSES = 6


def decode(references: Tensor, deltas: Tensor) -> Tensor:
    """Deltas are the centre's shift as a share of each side, and the logarithm of each side's growth."""
    sides = references[..., 2:] - references[..., :2]
    centres = references[..., :2] + sides * (deltas[..., :2] + 0.5)
    half = 0.5 * sides * ops.exp(ops.minimum(deltas[..., 2:], MOST_GROWTH))
    return ops.concatenate([centres - half, centres + half], axis=-1)


def clipped(boxes: Tensor, height: int, width: int) -> Tensor:
    return ops.minimum(ops.relu(boxes), np.array([width, height] * 2, np.float32))


def areas(boxes: Tensor) -> Tensor:
    return (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])


def intersections(first: Tensor, second: Tensor) -> Tensor:
    """Of each pair: (batch, m, 4) and (batch, n, 4) give (batch, m, n)."""
    second = ops.transpose(second, (0, 2, 1))

    def shared(axis: int) -> Tensor:
        start, end = slice(axis, axis + 1), slice(axis + 2, axis + 3)
        return ops.relu(ops.minimum(first[..., end], second[:, end]) - ops.maximum(first[..., start], second[:, start]))

    return shared(0) * shared(1)


def overlaps(first: Tensor, second: Tensor) -> Tensor:
    """The IoU of each pair."""
    shared = intersections(first, second)
    return shared / (ops.expand_dims(areas(first) + 1e-6, 2) + ops.expand_dims(areas(second), 1) - shared)


def pick(values: Tensor, indexes: Tensor) -> Tensor:
    """For each photo, its rows at these indexes: (batch, n, c) and (batch, k) give (batch, k, c)."""
    _, count, channels = values.shape
    starts = ops.expand_dims(ops.arange(ops.shape(values)[0], dtype="int32") * count, 1)
    return ops.take(ops.reshape(values, (-1, channels)), indexes + starts, axis=0)


def survivors(boxes: Tensor, most_overlap: float) -> Tensor:
    """Greedy suppression of boxes sorted best first: 1 for those that stay.

    Each pass settles one more link of a chain of boxes that suppress each other.
    """
    count = boxes.shape[1]
    beats = ops.cast(overlaps(boxes, boxes) > most_overlap, "float32") * np.tri(count, k=-1, dtype=np.float32).T
    keep = ops.relu(1 - ops.sum(beats, axis=1, keepdims=True))
    for _ in range(SUPPRESSION_PASSES - 1):
        keep = ops.relu(1 - ops.matmul(keep, beats))
    return keep[:, 0]
