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


def batch(task: Task, step: int) -> tuple[Any, np.ndarray]:
    seed, size, length = task.recipe.seed, task.recipe.batch_size, len(task.epoch)
    rng = np.random.default_rng([seed, 1, step])
    places = (divmod(position, length) for position in range(step * size, (step + 1) * size))
    examples = [task.example(task.epoch[_order(seed, lap, length)[place]], rng) for lap, place in places]
    return keras.tree.map_structure(lambda *arrays: np.stack(arrays), *examples)


def feed(task: Task, steps: range) -> Any:
    """What `Model.fit` takes for these steps, made on every core."""
    if keras.backend.backend() != "tensorflow":
        return in_threads(lambda step: batch(task, step), steps)

    import tensorflow as tf

    first = batch(task, steps.start)
    arrays = keras.tree.flatten(first)

    def load(step: Any) -> tuple[Any, ...]:
        types = [tf.as_dtype(array.dtype) for array in arrays]
        tensors = tf.numpy_function(lambda at: keras.tree.flatten(batch(task, int(at))), [step], types, stateful=False)
        shaped = [tf.ensure_shape(tensor, array.shape) for tensor, array in zip(tensors, arrays, strict=True)]
        return keras.tree.pack_sequence_as(first, shaped)

    return tf.data.Dataset.range(steps.start, steps.stop).map(load, tf.data.AUTOTUNE).prefetch(2)
