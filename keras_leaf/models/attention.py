"""The two attention layers of Wu et al. (2022). No tensor passes rank 4, the limit of phone GPUs."""

from typing import Any

import keras
from keras import KerasTensor, layers, ops

CBAM_REDUCTION = 16


@keras.saving.register_keras_serializable("keras_leaf")
class ShuffleAttention(layers.Layer):
    """In each group of channels, gate one half by its means and the other by its normalised values; then shuffle."""

    def __init__(self, groups: int = 8, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.groups = groups

    def build(self, input_shape: tuple[int, ...]) -> None:
        if input_shape[-1] % (2 * self.groups):
            raise ValueError(f"Shuffle Attention needs a multiple of {2 * self.groups} channels: {input_shape[-1]}")
        shape = (input_shape[-1] // (2 * self.groups),)
        self.channel_weight = self.add_weight(shape=shape, initializer="zeros", name="channel_weight")
        self.channel_bias = self.add_weight(shape=shape, initializer="ones", name="channel_bias")
        self.spatial_weight = self.add_weight(shape=shape, initializer="zeros", name="spatial_weight")
        self.spatial_bias = self.add_weight(shape=shape, initializer="ones", name="spatial_bias")

    def call(self, x: KerasTensor) -> KerasTensor:
        _, height, width, channels = x.shape
        mean = ops.mean(x, axis=(1, 2), keepdims=True)
        centred = x - mean
        normalised = centred * ops.rsqrt(ops.mean(centred * centred, axis=(1, 2), keepdims=True) + 1e-5)
        # A weight of zero on the other half lets one gate serve both halves, with no split.
        nothing = ops.zeros(self.channel_weight.shape, self.compute_dtype)
        per_channel = mean * self._spread(self.channel_weight, nothing)
        per_channel += self._spread(self.channel_bias, self.spatial_bias)
        gated = x * ops.sigmoid(normalised * self._spread(nothing, self.spatial_weight) + per_channel)
        halves = ops.reshape(gated, (-1, height * width, 2, channels // 2))
        return ops.reshape(ops.transpose(halves, (0, 1, 3, 2)), (-1, height, width, channels))

    def _spread(self, first_half: KerasTensor, second_half: KerasTensor) -> KerasTensor:
        return ops.concatenate([first_half, second_half] * self.groups)

    def compute_output_shape(self, input_shape: tuple[int, ...]) -> tuple[int, ...]:
        return input_shape

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "groups": self.groups}


def cbam(x: KerasTensor, name: str) -> KerasTensor:
    """Gate the channels, and then the positions."""
    channels = x.shape[-1]
    # The mean and the peak are two rows of one tensor, so that they pass through the shared layers together.
    pooled = ops.concatenate([ops.mean(x, axis=(1, 2), keepdims=True), ops.max(x, axis=(1, 2), keepdims=True)], axis=1)
    hidden = layers.Conv2D(max(1, channels // CBAM_REDUCTION), 1, activation="relu", name=f"{name}_squeeze")(pooled)
    x = x * ops.sigmoid(ops.sum(layers.Conv2D(channels, 1, name=f"{name}_excite")(hidden), axis=1, keepdims=True))
    summary = ops.concatenate([ops.mean(x, axis=-1, keepdims=True), ops.max(x, axis=-1, keepdims=True)], axis=-1)
    gate = layers.Conv2D(1, 7, padding="same", activation="sigmoid", name=f"{name}_spatial")(summary)
    return layers.Multiply(name=name)([x, gate])
