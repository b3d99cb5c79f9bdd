"""Batches. Each is a function of the seed and its step alone, so a resumed run sees what an unbroken one would."""

from functools import lru_cache
from typing import Any

import keras
import numpy as np

from keras_leaf.parallel import in_threads
from keras_leaf.training.task import Task


@lru_cache(maxsize=8)
def _order(seed: int, lap: int, length: int) -> np.ndarray:
    return np.random.default_rng([seed, 0, lap]).permutation(length)


def batch(task: Task, step: int) -> tuple[np.ndarray, np.ndarray]:
    seed, size, length = task.recipe.seed, task.recipe.batch_size, len(task.epoch)
    rng = np.random.default_rng([seed, 1, step])
    places = (divmod(position, length) for position in range(step * size, (step + 1) * size))
    examples = [task.example(task.epoch[_order(seed, lap, length)[place]], rng) for lap, place in places]
    images, targets = zip(*examples, strict=True)
    return np.stack(images), np.stack(targets)


def feed(task: Task, steps: range) -> Any:
    """What `Model.fit` takes for these steps, made on every core."""
    if keras.backend.backend() != "tensorflow":
        return in_threads(lambda step: batch(task, step), steps)

    import tensorflow as tf

    first = batch(task, steps.start)

    def load(step: Any) -> tuple[Any, ...]:
        types = [tf.as_dtype(array.dtype) for array in first]
        tensors = tf.numpy_function(lambda step: batch(task, int(step)), [step], types, stateful=False)
        return tuple(tf.ensure_shape(tensor, array.shape) for tensor, array in zip(tensors, first, strict=True))

    return tf.data.Dataset.range(steps.start, steps.stop).map(load, tf.data.AUTOTUNE).prefetch(2)
