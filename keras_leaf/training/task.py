"""What the trainer needs to know about a task."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, ClassVar

import keras
import numpy as np

from keras_leaf.card import Card
from keras_leaf.data.samples import Sample
from keras_leaf.errors import InputError
from keras_leaf.models.blocks import Shape
from keras_leaf.recipe import Recipe
from keras_leaf.training.augmentation import Augmentation

Builder = Callable[[Shape, int], keras.Model]
Run = Callable[[np.ndarray], Any]
BATCH = 16


def in_batches(run: Run, images: Iterable[np.ndarray]) -> np.ndarray:
    """The output for each image. The last batch is filled up, so that one graph serves all."""
    rows, remaining = [], iter(images)
    while batch := list(islice(remaining, BATCH)):
        rows.append(run(np.stack(batch + batch[:1] * (BATCH - len(batch)), dtype=np.float32))[: len(batch)])
    return np.concatenate(rows)


class Task(ABC):
    """Building one decodes its photos, and fixes in the recipe what depends on them."""

    score_name: ClassVar[str]  # the validation figure that picks the best weights
    card: Card
    training_shape: Shape
    epoch: Sequence[Any]  # what `example` is called with in one pass over the data

    def __init__(self, recipe: Recipe, builder: Builder | None) -> None:
        self.recipe = recipe
        self.builder = builder
        self.augmentation = Augmentation(recipe.augment)

    @classmethod
    @abstractmethod
    def read(cls, folder: Path, recipe: Any) -> list[Sample]:
        """The labelled photos that are to be split."""

    @abstractmethod
    def build(self, shape: Shape, weights: str | None) -> keras.Model:
        """The network that the recipe describes."""

    @abstractmethod
    def example(self, item: Any, rng: np.random.Generator) -> tuple[Any, np.ndarray]:
        """One input of the learner, such as an augmented image, and its target."""

    @abstractmethod
    def loss(self) -> Any: ...

    @abstractmethod
    def validate(self, run: Run) -> dict[str, float]:
        """Validation figures, `score_name` among them, given a function from images to the network's outputs."""

    @property
    def logit_names(self) -> list[str]:
        return self.card.label_names

    def scored(self, samples: Sequence[Sample]) -> list[Sample]:
        """Those that the finished model can be scored on."""
        return list(samples)

    def output_shape(self, shape: Shape) -> tuple[int, ...]:
        """Of the logits, for a network that has no other output."""
        return (len(self.logit_names),)

    def learner(self, network: keras.Model) -> keras.Model:
        """What is fitted: the network, or its layers wired for training."""
        return network

    def finish(self, network: keras.Model, run: Run) -> keras.Model:
        """The model that users get, from the network with its best weights."""
        return network

    @property
    def input_shape(self) -> Shape:
        return self.card.input.height, self.card.input.width, 3

    def network(self, shape: Shape, precision: str = "float32", weights: str | None = None) -> keras.Model:
        """The recipe's network, or a researcher's own."""
        policy = keras.config.dtype_policy()
        keras.config.set_dtype_policy(precision)
        try:
            network = self.builder(shape, len(self.logit_names)) if self.builder else self.build(shape, weights)
        finally:
            keras.config.set_dtype_policy(policy)
        return self.adopted(network, shape) if self.builder else network

    def adopted(self, network: keras.Model, shape: Shape) -> keras.Model:
        """A researcher's own network, checked, and ending in logits."""
        image = keras.Input(shape, name="image")
        output = network(image)
        if isinstance(output, keras.KerasTensor) and [x.shape[1:] for x in getattr(network, "inputs", [])] == [shape]:
            image, output = network.inputs[0], network.outputs[0]  # its own graph, so that its features are in reach
        if (found := getattr(output, "shape", (None,))[1:]) != self.output_shape(shape):
            raise InputError(f"Your builder's model must have one output of shape {self.output_shape(shape)}: {found}.")
        probe = np.random.default_rng(0).uniform(0, 255, (2, *shape)).astype(np.float32)
        values = keras.ops.convert_to_numpy(keras.ops.cast(network(probe), "float32"))
        if values.min() >= 0 and np.allclose(values.sum(axis=-1), 1, atol=0.02):  # it ends in a softmax
            output = keras.ops.log(keras.ops.cast(output, "float32") + 1e-7)
        return keras.Model(image, output)
