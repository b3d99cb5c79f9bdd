"""Share each batch among a machine's devices and, on JAX, among processes. Every one holds all the weights."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cache
from typing import Any

import keras
import numpy as np

from keras_leaf.errors import InputError


@dataclass(frozen=True)
class Devices:
    count: int = 1
    scope: Callable[[], AbstractContextManager[Any]] = nullcontext  # in which to build and fit what trains
    processes: int = 1
    rank: int = 0

    def share(self, batch_size: int) -> range:
        """This process's places in a batch."""
        if batch_size % self.count:
            raise InputError(
                f"batch_size: {batch_size} does not divide among {self.count} devices. "
                f"Add --set batch_size={-(-batch_size // self.count) * self.count}."
            )
        each = batch_size // self.processes
        return range(self.rank * each, (self.rank + 1) * each)

    def agreed(self, number: int) -> int:
        """The first process's number. Each waits here for all the others."""
        if self.processes == 1:
            return number
        from jax.experimental import multihost_utils

        return int(multihost_utils.process_allgather(np.int32(number))[0])


@cache  # two strategies in one process would number their exchanges alike
def find_devices() -> Devices:
    """A CPU counts as one, unless it was split into logical devices."""
    if keras.backend.backend() == "tensorflow":
        import tensorflow as tf

        found = tf.config.list_logical_devices("GPU") or tf.config.list_logical_devices("CPU")
        return Devices(len(found), tf.distribute.MirroredStrategy(found).scope) if len(found) > 1 else Devices()
    import jax

    if jax.device_count() == 1:
        return Devices()
    spread = keras.distribution.DataParallel(auto_shard_dataset=False)
    return Devices(jax.device_count(), spread.scope, jax.process_count(), jax.process_index())


def join_processes() -> None:
    if keras.backend.backend() != "jax":
        raise InputError("--distributed needs Keras on JAX. Set KERAS_BACKEND=jax.")
    try:
        keras.distribution.initialize()
    except ValueError as error:
        raise InputError(
            f"--distributed: {error} Start under Slurm or MPI, or set KERAS_DISTRIBUTION_JOB_ADDRESSES, "
            "KERAS_DISTRIBUTION_NUM_PROCESSES and KERAS_DISTRIBUTION_PROCESS_ID."
        ) from error
