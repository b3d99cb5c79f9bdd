"""The loss of a lesion model."""

from collections.abc import Callable, Sequence
from typing import Any

from keras import ops


def pixel_loss(weights: Sequence[float], lesions: Sequence[int], dice: float) -> Callable[[Any, Any], Any]:
    """Cross-entropy with a weight for each class, plus `dice` times the lesions' Dice loss over the batch."""
    classes = len(weights)

    def loss(truth: Any, logits: Any) -> Any:
        # One plane for each class: CPU kernels are slow along a last axis of two or three.
        planes = ops.transpose(ops.reshape(ops.cast(logits, "float32"), (-1, classes)))
        indexes = ops.reshape(ops.arange(classes, dtype="float32"), (classes, 1))
        targets = ops.cast(ops.equal(ops.reshape(ops.cast(truth, "float32"), (1, -1)), indexes), "float32")
        counted = ops.sum(targets, axis=0, keepdims=True)  # 0 where a pixel is ignored
        shifted = planes - ops.stop_gradient(ops.max(planes, axis=0, keepdims=True))
        odds = ops.exp(shifted)
        total = ops.sum(odds, axis=0, keepdims=True)
        surprise = ops.sum(targets * (ops.log(total) - shifted), axis=1)
        value = ops.sum(surprise * ops.array(weights, "float32")) / ops.maximum(ops.sum(counted), 1.0)
        if dice:
            probabilities = odds * (counted / total)
            overlap = ops.take(ops.sum(probabilities * targets, axis=1), lesions)
            sizes = ops.take(ops.sum(probabilities, axis=1) + ops.sum(targets, axis=1), lesions)
            value += dice * ops.mean(1 - (2 * overlap + 1) / (sizes + 1))
        return value

    return loss
