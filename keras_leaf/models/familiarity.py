"""How far an input's features lie from those of the training photos."""

from typing import Any

import keras
from keras import ops

SCOPE = "familiarity"


@keras.saving.register_keras_serializable("keras_leaf")
class Strangeness(keras.Layer):
    """The logarithm of a squared Mahalanobis distance over its limit: above 0, the input is unfamiliar.

    The covariance is held as its `rank` main axes and one variance for all others, which keeps the file small.
    """

    def __init__(self, rank: int, **settings: Any) -> None:
        super().__init__(**settings | {"dtype": "float32"})
        self.rank = rank

    def build(self, shape: tuple[int, ...]) -> None:
        def fixed(name: str, *sides: int) -> Any:
            return self.add_weight(sides, "ones", trainable=False, name=name)

        self.centre, self.scale = fixed("centre", shape[-1]), fixed("scale", shape[-1])
        self.axes = fixed("axes", shape[-1], self.rank)  # each scaled by how much less than the others it counts

    def call(self, features: Any) -> Any:
        standard = (features - self.centre) * self.scale
        total, excused = (ops.sum(x * x, axis=1, keepdims=True) for x in (standard, ops.matmul(standard, self.axes)))
        return ops.log(ops.maximum(total - excused, 1e-6))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"rank": self.rank}
