"""Training a classifier."""

from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

import keras
import numpy as np
from scipy.special import log_softmax

from keras_leaf.card import Card, Input, Label
from keras_leaf.console import say, some_of
from keras_leaf.data.backdrop import plain_backdrop
from keras_leaf.data.cache import cached_arrays
from keras_leaf.data.class_folders import read_class_folders
from keras_leaf.data.mirrors import mirrored, with_mirrors
from keras_leaf.data.photos import load_photo
from keras_leaf.data.samples import Sample, name_key
from keras_leaf.errors import InputError, suggestion
from keras_leaf.models import pretrained_classifier, stagenet
from keras_leaf.models.blocks import Shape
from keras_leaf.models.familiarity import SCOPE
from keras_leaf.recipe import ClassifyRecipe
from keras_leaf.training.familiarity import MOST_PHOTOS, feature_maps, strangeness_of
from keras_leaf.training.task import Builder, Run, Task, in_batches

STEEPNESS = 4


class ClassifyTask(Task):
    score_name = "accuracy"
    recipe: ClassifyRecipe

    @classmethod
    def read(cls, folder: Path, recipe: ClassifyRecipe) -> list[Sample]:
        samples = read_class_folders(folder)
        return with_mirrors(samples) if recipe.split.leaky and recipe.balance == "mirror" else samples

    def __init__(self, recipe: ClassifyRecipe, samples: Sequence[Sample], builder: Builder | None) -> None:
        super().__init__(recipe, builder)
        training = [sample for sample in samples if sample.split == "train"]
        self.validation = [sample for sample in samples if sample.split == "val"]
        counts = Counter(sample.label for sample in training)
        self.counter = [_class_named(recipe.counter_examples, counts)] if recipe.counter_examples else []
        names = sorted(counts.keys() - set(self.counter))
        if len(names) < 2:
            raise InputError(f"{recipe.data}: only one class, '{min(names or counts)}'. Give each class a folder.")
        if untrained := sorted({sample.label for sample in self.validation} - counts.keys()):
            raise InputError(f"{recipe.data}: no training photos of {some_of(untrained)}. Check the folders' names.")
        say(f"{len(names)} classes: {some_of([f'{name} ({counts[name]:,})' for name in names], 12)}.")
        self.index_of = {name: index for index, name in enumerate(names + self.counter)}
        if not self.scored(self.validation):
            raise InputError(f"{recipe.data}: its validation photos are all counter-examples. Add some of the classes.")
        self.size = recipe.model.size
        self.training_shape = (self.size, self.size, 3)
        self.card = Card(
            task="classify",
            labels=[Label(name=name) for name in names],
            input=Input(height=self.size, width=self.size, resize="stretch"),
            outputs=["probabilities", "familiarity"],
            thresholds={"min_confidence": recipe.min_confidence, "min_familiarity": 0.5},
        )
        photos = {sample.hash: sample for sample in [*training, *self.validation]}
        hashes = sorted(photos)
        decoded = cached_arrays(lambda hash: self._fitted(photos[hash].photo_bytes()), hashes, (self.size, hashes))
        self.pixels = dict(zip(hashes, decoded, strict=True))
        self.card.input.backdrop = plain_backdrop([self.pixels[sample.hash] for sample in self.scored(training)])
        self.training = training
        self.epoch = training if recipe.split.leaky else balanced(training, recipe.balance)

    @property
    def logit_names(self) -> list[str]:
        return list(self.index_of)

    def scored(self, samples: Sequence[Sample]) -> list[Sample]:
        return [sample for sample in samples if sample.label not in self.counter]

    def build(self, shape: Shape, weights: str | None) -> keras.Model:
        model, classes = self.recipe.model, len(self.index_of)
        if model.backbone == "stagenet":
            return stagenet(shape, classes, **model.model_dump(include={"stem", "widths", "groups", "pool", "dropout"}))
        settings = model.model_dump(include={"backbone", "freeze", "dropout"})
        return pretrained_classifier(shape, classes, weights=weights, **settings)

    def example(self, item: Sample, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        image = self.augmentation(rng, image=self._image(item))["image"]
        target = np.zeros(len(self.index_of), np.float32)
        target[self.index_of[item.label]] = 1
        return image if image.shape == self.training_shape else self._fitted(image), target

    def loss(self) -> keras.Loss:
        return keras.losses.CategoricalCrossentropy(from_logits=True, label_smoothing=self.recipe.label_smoothing)

    def validate(self, run: Run) -> dict[str, float]:
        logits, truth = self._validation_logits(run)
        loss = -log_softmax(logits, axis=1)[np.arange(len(truth)), truth].mean()
        return {"loss": loss, "accuracy": np.mean(logits.argmax(axis=1) == truth)}

    def finish(self, network: keras.Model, run: Run) -> keras.Model:
        classes, logits = len(self.card.labels), network.outputs[0]
        found, truth = self._validation_logits(run)
        temperature = fit_temperature(found[truth < classes, :classes], truth[truth < classes])
        own = logits[:, :classes] if self.counter else logits
        scaled = keras.layers.Rescaling(1 / temperature, dtype="float32", name="temperature")(own)
        probabilities = keras.layers.Softmax(dtype="float32", name="probabilities")(scaled)
        maps = enumerate(feature_maps(network))
        pools = [keras.layers.GlobalAveragePooling2D(name=f"{SCOPE}_pool{place}")(x) for place, x in maps]
        features = keras.layers.Concatenate(name=f"{SCOPE}_features")([*pools, logits])
        rng = np.random.default_rng(0)
        splits = map(self.scored, (self.training, self.validation))
        shown = ([self._image(split[place]) for place in rng.permutation(len(split))[:MOST_PHOTOS]] for split in splits)
        odds = -STEEPNESS * strangeness_of(network.inputs[0], features, *shown)
        if self.counter:
            odds = keras.ops.minimum(odds, keras.ops.max(own, axis=1, keepdims=True) - logits[:, classes:])
        familiarity = keras.layers.Activation("sigmoid", name=f"{SCOPE}_share")(odds)
        outputs = {"probabilities": probabilities, "familiarity": familiarity}
        return keras.Model(network.inputs[0], outputs, name=network.name)

    def _fitted(self, photo: bytes | np.ndarray) -> np.ndarray:
        return load_photo(photo, (self.size, self.size)).pixels

    def _image(self, sample: Sample) -> np.ndarray:
        return mirrored(self.pixels[sample.hash], sample.mirror)

    def _validation_logits(self, run: Run) -> tuple[np.ndarray, np.ndarray]:
        logits = in_batches(run, map(self._image, self.validation))
        return logits, np.array([self.index_of[sample.label] for sample in self.validation])


def _class_named(name: str, classes: Collection[str]) -> str:
    if found := [own for own in classes if name_key(own) == name_key(name)]:
        return found[0]
    raise InputError(f"counter_examples: there is no class folder '{name}'. {suggestion(name, classes)}")


def balanced(samples: list[Sample], method: str) -> list[Sample]:
    """One epoch's samples. "repeat" shows a class that is n times rarer than the largest √n times as often."""
    if method == "mirror":
        return with_mirrors(samples)
    if method == "none":
        return samples
    counts = Counter(sample.label for sample in samples)
    repeats = {label: round((max(counts.values()) / count) ** 0.5) for label, count in counts.items()}
    return [sample for sample in samples for _ in range(repeats[sample.label])]


def fit_temperature(logits: np.ndarray, truth: np.ndarray) -> float:
    """The divisor of the logits that makes the confidence match the accuracy.

    The targets allow for one mistake more than was seen, or a flawless validation set would drive it to zero.
    """
    count, classes = logits.shape
    doubt = 1 / (count + 2)
    targets = np.full(logits.shape, doubt / (classes - 1))
    targets[np.arange(count), truth] = 1 - doubt
    candidates = np.geomspace(0.1, 10, 101)
    losses = [-(targets * log_softmax(logits / candidate, axis=1)).sum() for candidate in candidates]
    return float(candidates[np.argmin(losses)])


TASK = ClassifyTask
