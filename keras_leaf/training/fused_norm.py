"""Train batch normalisation with TensorFlow's fused kernel.

Keras writes it as a dozen passes over the activations, which on a CPU cost as much as the convolutions. Only the copy
of a network that trains is changed: saved models hold Keras's own layer.
"""

from typing import Any

import keras
from keras import layers


class FusedNorm(layers.BatchNormalization):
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


def fuse_norms(network: keras.Model) -> None:
    if keras.backend.backend() != "tensorflow":
        return
    for layer in network.layers:
        if isinstance(layer, keras.Model):
            fuse_norms(layer)
        elif type(layer) is layers.BatchNormalization and len(layer.weights) == 4 and layer.axis in (-1, 3):
            layer.__class__ = FusedNorm
