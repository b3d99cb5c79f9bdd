"""Faster TensorFlow kernels for the copy of a network that trains. Saved models hold Keras's own layers."""

from itertools import product
from typing import Any

import keras
from keras import layers, ops


class FusedNorm(layers.BatchNormalization):
    """Keras makes a dozen passes over the activations, which on a CPU cost as much as the convolutions."""

    def call(self, inputs: Any, training: bool | None = None, mask: Any = None) -> Any:
        import tensorflow as tf

        if len(inputs.shape) != 4 or mask is not None:
            return super().call(inputs, training=training, mask=mask)
        learning = bool(training and self.trainable)
        gamma, beta, mean, variance = (weight.value for weight in self.weights)
        outputs, new_mean, new_variance = tf.compat.v1.nn.fused_batch_norm(
            tf.cast(inputs, self.compute_dtype),
            gamma,
            beta,
            None if learning else mean,
            None if learning else variance,
            self.epsilon,
            is_training=learning,
        )
        if learning:
            self.moving_mean.assign(mean * self.momentum + new_mean * (1 - self.momentum))
            self.moving_variance.assign(variance * self.momentum + new_variance * (1 - self.momentum))
        return outputs


class MatrixProduct(layers.Conv2D):
    """On a CPU, the gradients of 1×1 and of dilated convolutions are faster as matrix products."""

    def convolution_op(self, inputs: Any, kernel: Any) -> Any:
        _, height, width, _ = inputs.shape
        if self.kernel_size != (1, 1):
            taps = product(*((-rate, 0, rate) for rate in self.dilation_rate))
            inputs = ops.concatenate([_shifted(inputs, down, across) for down, across in taps], axis=-1)
        rows = ops.matmul(ops.reshape(inputs, (-1, inputs.shape[-1])), ops.reshape(kernel, (-1, self.filters)))
        return ops.reshape(rows, (-1, height, width, self.filters))


def _shifted(maps: Any, down: int, across: int) -> Any:
    """Each cell takes the value this far from it, or zero past the edge."""
    _, height, width, _ = maps.shape
    above, below = min(max(-down, 0), height), min(max(down, 0), height)
    before, after = min(max(-across, 0), width), min(max(across, 0), width)
    inside = maps[:, below : height - above, after : width - before]
    return ops.pad(inside, ((0, 0), (above, below), (before, after), (0, 0)))


class FloatUpsampling(layers.UpSampling2D):
    """XLA fails to compile the gradient of a bilinear resize in half precision."""

    def call(self, inputs: Any) -> Any:
        return ops.cast(super().call(ops.cast(inputs, "float32")), self.compute_dtype)


def speed_up(network: keras.Model, on_cpu: bool) -> None:
    if keras.backend.backend() != "tensorflow":
        return
    for layer in network.layers:
        if isinstance(layer, keras.Model):
            speed_up(layer, on_cpu)
        elif type(layer) is layers.BatchNormalization and len(layer.weights) == 4 and layer.axis in (-1, 3):
            layer.__class__ = FusedNorm
        elif type(layer) is layers.Conv2D and on_cpu and layer.trainable and _is_product(layer):
            layer.__class__ = MatrixProduct
        elif type(layer) is layers.UpSampling2D and not on_cpu and layer.interpolation == "bilinear":
            layer.__class__ = FloatUpsampling


def _is_product(layer: layers.Conv2D) -> bool:
    dilated = layer.kernel_size == (3, 3) and layer.dilation_rate != (1, 1) and layer.padding == "same"
    plain = layer.strides == (1, 1) and layer.groups == 1 and layer.data_format == "channels_last"
    return plain and (dilated or layer.kernel_size == (1, 1))
