"""RoIAlign, as four gathers from the flattened pyramid."""

import math
from typing import Any

import keras
import numpy as np
from keras import ops

from keras_leaf.models.detection.boxes import Tensor, areas, pick

STRIDES = (4, 8, 16, 32)


@keras.saving.register_keras_serializable("keras_leaf")
class RoIAlign(keras.Layer):
    """One bilinear sample at the centre of each of `side` × `side` bins, from the level whose stride fits the bins.

    Takes the levels' cells as rows, (batch, cells, channels), and (batch, n, 4) boxes, which `context` enlarges.
    Gives (batch · n, side, side, channels).
    """

    def __init__(self, side: int, height: int, width: int, context: float = 1.0, **settings: Any) -> None:
        super().__init__(**settings | {"autocast": False})  # half precision is too coarse for coordinates
        self.side, self.height, self.width, self.context = side, height, width, context

    def call(self, pyramid: Tensor, boxes: Tensor) -> Tensor:
        bins = ops.sqrt(areas(boxes) + 1e-6) * (self.context / self.side)
        level = ops.floor(ops.log(bins / STRIDES[0]) / math.log(2) + 0.5)
        level = ops.cast(ops.clip(level, 0, len(STRIDES) - 1), "int32")
        cells = [self.height * self.width // stride**2 for stride in STRIDES]
        table = np.array([STRIDES, np.cumsum([0, *cells[:-1]])], np.float32).T
        stride, start = ops.split(ops.take(table, level, axis=0), 2, axis=-1)

        rows = self._neighbours(boxes[..., 1:2], boxes[..., 3:], stride, self.height)
        columns = self._neighbours(boxes[..., :1], boxes[..., 2:3], stride, self.width)
        samples = boxes.shape[1] * self.side**2
        corners = []
        for row, row_weight in rows:
            for column, column_weight in columns:
                index = ops.expand_dims(start + row * (self.width / stride), 3) + ops.expand_dims(column, 2)
                weight = ops.expand_dims(row_weight, 3) * ops.expand_dims(column_weight, 2)
                values = pick(pyramid, ops.cast(ops.reshape(index, (-1, samples)), "int32"))
                corners.append(values * ops.cast(ops.reshape(weight, (-1, samples, 1)), pyramid.dtype))
        return ops.reshape(sum(corners[1:], corners[0]), (-1, self.side, self.side, pyramid.shape[-1]))

    def _neighbours(self, low: Tensor, high: Tensor, stride: Tensor, length: int) -> list[tuple[Tensor, Tensor]]:
        """Along one axis, the cells before and after each sample, with their weights."""
        steps = (0.5 + self.context * ((np.arange(self.side) + 0.5) / self.side - 0.5)).astype(np.float32)
        last = length / stride - 1
        place = ops.minimum(ops.relu((low + (high - low) * steps) / stride - 0.5), last)
        before = ops.floor(place)
        return [(before, 1 - (place - before)), (ops.minimum(before + 1, last), place - before)]

    def compute_output_spec(self, pyramid: Tensor, boxes: Tensor) -> keras.KerasTensor:
        return keras.KerasTensor((None, self.side, self.side, pyramid.shape[-1]), pyramid.dtype)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {name: getattr(self, name) for name in ("side", "height", "width", "context")}
