"""Everything that a killed run needs to go on, in one file that is replaced whole."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from zipfile import BadZipFile

import keras
import numpy as np

from keras_leaf.errors import InputError
from keras_leaf.files import whole

FILE = "checkpoint.npz"


@dataclass
class Progress:
    step: int = 0
    history: list[dict[str, float]] = field(default_factory=list)
    best: dict[str, float] = field(default_factory=dict)
    best_weights: list[np.ndarray] = field(default_factory=list)


def state_of(network: keras.Model) -> list[keras.Variable]:
    """Weights, dropout's random state, and the optimiser's moments."""
    return [*network.trainable_variables, *network.non_trainable_variables, *network.optimizer.variables]


def save(folder: Path, network: keras.Model, progress: Progress) -> None:
    record = json.dumps([progress.step, progress.history, progress.best, len(progress.best_weights)])
    with whole(folder / FILE) as path:
        np.savez(path, record, *progress.best_weights, *(variable.numpy() for variable in state_of(network)))


def restore(folder: Path, network: keras.Model) -> Progress:
    if not (folder / FILE).exists():
        return Progress()
    try:
        with np.load(folder / FILE) as archive:
            record, *arrays = archive.values()
        step, history, best, count = json.loads(record.item())
        for variable, value in zip(state_of(network), arrays[count:], strict=True):
            variable.assign(value)
    except ValueError, BadZipFile, EOFError:
        raise InputError(f"{folder / FILE}: damaged, or not of this model. Remove it to start the run again.") from None
    return Progress(step, history, best, arrays[:count])
