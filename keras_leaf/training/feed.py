"""Batches. Each is a function of the seed and its step alone, so a resumed run sees what an unbroken one would."""

import multiprocessing
import os
import signal
import threading
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import lru_cache, partial
from typing import Any

import cv2
import keras
import numpy as np

from keras_leaf.parallel import core_count, in_threads
from keras_leaf.training.task import Task

Batch = tuple[Any, np.ndarray]
Maker = Callable[[int], Batch]
_inherited: list[Task] = []  # in a forked worker


@lru_cache(maxsize=8)
def _order(seed: int, lap: int, length: int) -> np.ndarray:
    return np.random.default_rng([seed, 0, lap]).permutation(length)


def batch(task: Task, places: range, step: int) -> Batch:
    """The examples at these places of a step's batch."""
    seed, length, examples = task.recipe.seed, len(task.epoch), []
    for position in (step * task.recipe.batch_size + place for place in places):
        item = task.epoch[_order(seed, position // length, length)[position % length]]
        examples.append(task.example(item, np.random.default_rng([seed, 1, position])))
    return keras.tree.map_structure(lambda *arrays: np.stack(arrays), *examples)


@contextmanager
def batch_maker(task: Task, places: range, forked: bool) -> Iterator[Maker]:
    """Threads share Python's lock, so only `forked` workers keep up with a GPU."""
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)  # its own pool would compete with the workers, and does not survive a fork
    try:
        if not forked:
            yield partial(batch, task, places)
            return
        with ProcessPoolExecutor(core_count(), multiprocessing.get_context("fork"), _start_worker, (task,)) as pool:
            with warnings.catch_warnings(action="ignore"):  # of the fork: the workers never call the framework
                pool.submit(int).result()  # forks them all now, from this thread
            yield lambda step: pool.submit(_inherited_batch, places, step).result()
    finally:
        cv2.setNumThreads(threads)


def _start_worker(task: Task) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the trainer ends the step, and then the workers
    threading.Thread(target=_end_with_parent, daemon=True).start()
    _inherited.append(task)


def _end_with_parent() -> None:
    """A worker that outlived a kill would keep the GPU's memory."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _inherited_batch(places: range, step: int) -> Batch:
    return batch(_inherited[0], places, step)


def feed(make: Maker, steps: range) -> Any:
    """What `Model.fit` takes for these steps, made on every core."""
    if keras.backend.backend() != "tensorflow":
        return in_threads(make, steps)

    import tensorflow as tf

    first = make(steps.start)
    arrays = keras.tree.flatten(first)

    def load(step: Any) -> tuple[Any, ...]:
        types = [tf.as_dtype(array.dtype) for array in arrays]
        tensors = tf.numpy_function(lambda at: keras.tree.flatten(make(int(at))), [step], types, stateful=False)
        shaped = [tf.ensure_shape(tensor, array.shape) for tensor, array in zip(tensors, arrays, strict=True)]
        return keras.tree.pack_sequence_as(first, shaped)

    return tf.data.Dataset.range(steps.start, steps.stop).map(load, core_count()).prefetch(2)
