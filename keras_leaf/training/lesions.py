"""Training a lesion model."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import cv2
import keras
import numpy as np

from keras_leaf.card import Card
from keras_leaf.console import say, some_of, text_table
from keras_leaf.data.backdrop import plain_backdrop
from keras_leaf.data.cache import cached_arrays
from keras_leaf.data.copies import label_hashes
from keras_leaf.data.outlines.dataset import read_outlined
from keras_leaf.data.outlines.masks import class_counts, in_classes, resize_mask, typical_size
from keras_leaf.data.outlines.outlines import IGNORED
from keras_leaf.data.outlines.roles import with_classes
from keras_leaf.data.photos import load_photo
from keras_leaf.data.samples import Sample
from keras_leaf.errors import InputError
from keras_leaf.inference.lesions import NO_LEAF_CLASS
from keras_leaf.inference.segmentation import best_class, leads_of
from keras_leaf.inference.tiles import cut_tiles, run_tiled, working_size
from keras_leaf.models import deeplab
from keras_leaf.models.blocks import Shape
from keras_leaf.recipe import LesionsRecipe
from keras_leaf.scoring.confusion import confusion_matrix
from keras_leaf.scoring.lesions import pixel_metrics
from keras_leaf.training.augmentation import Augmentation
from keras_leaf.training.lesion_doubt import with_doubt
from keras_leaf.training.lesion_loss import pixel_loss
from keras_leaf.training.lesion_scale import choose_input
from keras_leaf.training.task import Builder, Run, Task

MAX_DOUBTFUL_SHARE = 0.15
CROP_MARGIN = 1.5  # crops are cut this much larger, so that turning and shrinking them shows real surroundings
SPOTS_KEPT = 256
FAMILIAR_PHOTOS = 300
# Past this share, the paper's weights favour lesions over their surroundings by 2 to 1, which inflates severity.
MOST_SURROUNDINGS_TO_WEIGHT = 0.5


class LesionsTask(Task):
    score_name = "miou"
    recipe: LesionsRecipe

    @classmethod
    def read(cls, folder: Path, recipe: LesionsRecipe) -> list[Sample]:
        return with_classes(read_outlined(folder), recipe.classes, folder)

    def __init__(self, recipe: LesionsRecipe, samples: Sequence[Sample], builder: Builder | None) -> None:
        super().__init__(recipe, builder)
        training, validation = ([sample for sample in samples if sample.split == split] for split in ("train", "val"))
        classes = training[0].annotation.classes
        self.lesions = [index for index, label in enumerate(classes.labels) if label.role == "lesion"]
        spec = choose_input(training, self.lesions, recipe.model.size, recipe.model.tile)
        recipe.model.size = spec.long_side
        if classes.has_leaves:  # then the leaves' size tells when to look closer
            spec.max_shrink = None
        self.card = Card(
            task="lesions",
            labels=classes.labels,
            ignored=[name for name, index in classes.index_of.items() if index == IGNORED],
            input=spec,
            outputs=["logits"],
            thresholds={"max_doubtful_share": MAX_DOUBTFUL_SHARE},
        )
        decoded = self._decode([*training, *validation])
        self.training, self.validation = decoded[: len(training)], decoded[len(training) :]
        self._survey()
        spec.backdrop = plain_backdrop(self.training)
        if recipe.weighted_loss == "auto":
            surroundings = self.shares[self.lesions[0] - 1]  # the leaf's, or without one the background's
            recipe.weighted_loss = bool(surroundings <= MOST_SURROUNDINGS_TO_WEIGHT)

        side = recipe.crop and min(recipe.crop, spec.height)
        self.training_shape = (side, side, 3) if side else self.input_shape
        self.versions = [Augmentation(choice) for choice in product(*recipe.versions)] if recipe.versions else []
        self.epoch = list(product(range(len(training)), range(len(self.versions) or 1)))

    def _decode(self, samples: Sequence[Sample]) -> list[np.ndarray]:
        """Each photo at its working size, with its mask as a fourth channel."""

        def decode(sample: Sample) -> np.ndarray:
            photo = load_photo(sample.photo_bytes(), lambda full: working_size(full, self.card.input))
            height, width = photo.pixels.shape[:2]
            return np.dstack([photo.pixels, resize_mask(sample.annotation.paint(photo.full_size), (width, height))])

        contents = [
            (sample.hash, sample.file, labels, sample.annotation.outlines.names())
            for sample, labels in zip(samples, label_hashes(samples), strict=True)
        ]
        key = self.card.input.model_dump(), sorted(samples[0].annotation.classes.index_of.items()), contents
        return cached_arrays(decode, samples, key)

    def _survey(self) -> None:
        """Count the classes' pixels, note where the lesions are, and say which class is which."""
        labels, rng = self.card.labels, np.random.default_rng(0)
        counts, leaf_sizes, self.spots = np.zeros(len(labels)), [], []
        for array in self.training:
            mask = np.ascontiguousarray(array[..., 3])
            counts += class_counts(mask, len(labels))
            spots = np.argwhere(in_classes(mask, self.lesions))
            self.spots.append(spots[rng.integers(len(spots), size=SPOTS_KEPT)] if len(spots) else spots)
            leaf_sizes.append(typical_size(in_classes(mask, range(1, len(labels)))))
        if not counts[self.lesions].any():
            raise InputError(f"{self.recipe.data}: the training photos have no lesions. Label some that do.")
        self.shares = counts / counts.sum()
        rows = [
            [label.name, label.role, f"{share:.2%}", some_of(label.aliases) or "–"]
            for label, share in zip(labels, self.shares, strict=True)
        ]
        say(text_table([["class", "taken for", "pixels", "in the labels"], *rows]))
        if self.card.indexes("leaf"):
            self.card.input.leaf_size = round(float(np.median(leaf_sizes)), 1)
        else:
            say(f"The labels mark lesions only. When predicting, {NO_LEAF_CLASS}.")

    def build(self, shape: Shape, weights: str | None) -> keras.Model:
        settings = self.recipe.model.model_dump(exclude={"size", "tile", "weights", "builder"})
        return deeplab(shape, len(self.card.labels), weights=weights, **settings)

    def output_shape(self, shape: Shape) -> tuple[int, ...]:
        return *shape[:2], len(self.card.labels)

    def example(self, item: tuple[int, int], rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        photo, version = item
        array = self._crop(photo, rng) if self.recipe.crop else self.training[photo]
        pair = {"image": array[..., :3], "mask": array[..., 3]}
        if self.versions:  # each version of a photo is the same in every epoch, as if it had been saved
            pair = self.versions[version](np.random.default_rng([self.recipe.seed, 2, *item]), **pair)
        pair = self.augmentation(rng, **pair)
        array = np.dstack([pair["image"], pair["mask"]])
        if self.recipe.crop:
            array = window(array, array.shape[0] // 2, array.shape[1] // 2, self.training_shape[0])
        else:
            tiles = cut_tiles(array, self.card.input)
            array = tiles[rng.integers(len(tiles))]
        return array[..., :3], array[..., 3]

    def _crop(self, photo: int, rng: np.random.Generator) -> np.ndarray:
        array, spots, side = self.training[photo], self.spots[photo], self.training_shape[0]
        centre = rng.integers(array.shape[:2])
        if len(spots) and rng.random() < self.recipe.lesion_crops:
            centre = spots[rng.integers(len(spots))] + rng.integers(-side // 3, side // 3, 2)
        row, column = np.clip(centre, side // 4, np.maximum(np.subtract(array.shape[:2], side // 4), side // 4))
        return window(array, row, column, math.ceil(CROP_MARGIN * side))

    def loss(self) -> Callable[[Any, Any], Any]:
        weights = 1 - self.shares if self.recipe.weighted_loss else np.ones(len(self.shares))
        return pixel_loss(weights.tolist(), self.lesions, self.recipe.dice_loss)

    def validate(self, run: Run) -> dict[str, float]:
        names = self.card.label_names
        matrix = np.zeros((len(names), len(names)), np.int64)
        for array in self.validation:
            logits = run_tiled(lambda tile: run(tile[None])[0], np.ascontiguousarray(array[..., :3]), self.card.input)
            matrix += confusion_matrix(array[..., 3], best_class(leads_of(logits)), len(names))
        return {"miou": pixel_metrics(matrix, names)["miou"] or 0.0}

    def finish(self, network: keras.Model, run: Run) -> keras.Model:
        def tiles(arrays: Sequence[np.ndarray], zooms: Sequence[float]) -> Iterator[np.ndarray]:
            rng = np.random.default_rng(0)
            for place in rng.permutation(len(arrays))[:FAMILIAR_PHOTOS]:
                for zoom in zooms:
                    pixels = cv2.resize(arrays[place][..., :3], None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
                    own = cut_tiles(pixels, self.card.input)
                    yield own[rng.integers(len(own))]

        has_leaves = bool(self.card.indexes("leaf"))
        return with_doubt(network, has_leaves, tiles(self.training, (1, 0.6)), tiles(self.validation, (1,)))


def window(array: np.ndarray, row: int, column: int, side: int) -> np.ndarray:
    """The square around a point, mirrored where it passes the edge."""
    top, left = min(row - side // 2, array.shape[0] - 1), min(column - side // 2, array.shape[1] - 1)
    inside = array[max(0, top) : top + side, max(0, left) : left + side]
    above, before = max(0, -top), max(0, -left)
    below, after = side - above - inside.shape[0], side - before - inside.shape[1]
    return cv2.copyMakeBorder(inside, above, below, before, after, cv2.BORDER_REFLECT)


TASK = LesionsTask
