"""Training a model that finds and outlines organs."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np

from keras_leaf.card import Card
from keras_leaf.console import counted, say, text_table
from keras_leaf.data.box_masks.stencils import stencils_of
from keras_leaf.data.cache import cached_arrays
from keras_leaf.data.outlines.dataset import read_boxed
from keras_leaf.data.outlines.instances import corners_of
from keras_leaf.data.outlines.organ_classes import say_unused, with_organ_classes
from keras_leaf.data.photos import load_photo, upright_size
from keras_leaf.data.samples import Sample
from keras_leaf.errors import InputError
from keras_leaf.inference.detection import fitted_size, padded
from keras_leaf.models import mask_rcnn
from keras_leaf.models.blocks import Shape
from keras_leaf.models.detection.anchors import anchor_boxes
from keras_leaf.parallel import parallel_map
from keras_leaf.recipe import OrgansRecipe
from keras_leaf.scoring.organs import Comparison, Objects
from keras_leaf.training.organ_loss import PARTS, OrganLoss
from keras_leaf.training.organ_scale import choose_crop, choose_detections, choose_input
from keras_leaf.training.organ_scenes import IGNORED_CLASS, LabelledPhoto, compose
from keras_leaf.training.organ_targets import organ_targets
from keras_leaf.training.second_round import redraw_with
from keras_leaf.training.task import Builder, Run, Task


class OrgansTask(Task):
    score_name = "box_ap"  # which needs no true masks
    recipe: OrgansRecipe

    @classmethod
    def read(cls, folder: Path, recipe: OrgansRecipe) -> list[Sample]:
        return with_organ_classes(read_boxed(folder), recipe.classes, folder)

    def __init__(self, recipe: OrgansRecipe, samples: Sequence[Sample], builder: Builder | None) -> None:
        super().__init__(recipe, builder)
        if moving := self.augmentation.moving():
            raise InputError(f"augment: {moving[0]} would move pixels away from their boxes. Use the 'place' settings.")
        if recipe.masks == "init" and not recipe.init:
            raise InputError("masks: 'init' takes the masks of the model that training starts from. Add --init RUN.")
        used = [sample for split in ("train", "val") for sample in samples if sample.split == split]
        count = sum(sample.split == "train" for sample in used)
        sizes = list(parallel_map(lambda sample: upright_size(sample.photo_bytes()), used, "Measuring photos"))
        instances = [sample.annotation.instances(size) for sample, size in zip(used, sizes, strict=True)]
        say_unused(list(zip(used, instances, strict=True)))
        for split, own in (("training", instances[:count]), ("validation", instances[count:])):
            if all(instance.crowd for photo in own for instance in photo):
                raise InputError(f"{recipe.data}: the {split} photos have no boxes or outlines. Label more photos.")

        boxes = [corners_of(own) for own in instances]
        spec = choose_input(sizes[:count], boxes[:count], recipe.model.size)
        labels = used[0].annotation.labels
        self.card = Card(task="organs", labels=labels, input=spec, outputs=["boxes", "scores", "classes", "masks"])
        self.card.ignored = used[0].annotation.ignored
        key = spec.model_dump(), [sample.hash for sample in used]
        pixels = cached_arrays(lambda s: load_photo(s.photo_bytes(), lambda n: fitted_size(n, spec)).pixels, used, key)
        stencils = stencils_of(used[:count], instances[:count], recipe.masks != "labels", recipe.grabcut)
        index_of = {label.name: index for index, label in enumerate(labels, 1)}
        photos = [
            LabelledPhoto(
                image,
                corners * np.tile(np.divide(image.shape[1::-1], size), 2),
                np.array([IGNORED_CLASS if instance.crowd else index_of[instance.name] for instance in own], int),
                stencils[place] if place < count else np.zeros(0),
            )
            for place, (image, corners, size, own) in enumerate(zip(pixels, boxes, sizes, instances, strict=True))
        ]
        self.training, self.validation = photos[:count], photos[count:]
        if recipe.masks == "init":
            redraw_with(recipe.init or "", self.training)
        self.epoch = range(count)
        self._fix_sizes()
        self._describe()

    def _fix_sizes(self) -> None:
        recipe, spec = self.recipe, self.card.input
        counts = [len(photo.boxes) for photo in self.training]
        recipe.model.size = max(spec.height, spec.width)
        recipe.model.detections = recipe.model.detections or choose_detections(counts)
        recipe.crop = recipe.crop or min(choose_crop([photo.boxes for photo in self.training]), recipe.model.size)
        self.training_shape = (min(recipe.crop, spec.height), min(recipe.crop, spec.width), 3)
        self.anchors = anchor_boxes(*self.training_shape[:2])
        self.places = max(counts) * (4 if recipe.place.mosaic else 1)  # room for every label of the fullest scene
        if crowded := sum(count > recipe.model.detections for count in counts):
            say(
                f"The model gives up to {recipe.model.detections} instances a photo, and {counted(crowded, 'photo')} "
                "here have more. All their labels train. To find more at once, raise model.detections."
            )

    def _describe(self) -> None:
        amounts = Counter(label for photo in self.training for label in photo.classes.tolist())
        rows = [
            [label.name, label.role if label.role != "class" else "–", f"{amounts[index]:,}"]
            for index, label in enumerate(self.card.labels, 1)
        ]
        say(text_table([["class", "taken for", "instances"], *rows]))
        say(f"Input: {self.card.input.width}×{self.card.input.height} pixels.")

    def build(self, shape: Shape, weights: str | None) -> keras.Model:
        settings = self.recipe.model.model_dump(exclude={"size", "weights", "builder"})
        return mask_rcnn(shape, len(self.card.labels), weights=weights, **settings)

    def adopted(self, network: keras.Model, shape: Shape) -> keras.Model:
        if missing := sorted(set(PARTS) - {layer.name for layer in network.layers}):
            raise InputError(f"Your builder's model has no layer '{missing[0]}'. Name its parts as mask_rcnn does.")
        return network

    def learner(self, network: keras.Model) -> keras.Model:
        return OrganLoss(network)

    def loss(self) -> Callable[[Any, Any], Any]:
        return lambda _, losses: losses[:, 0]

    def example(self, item: int, rng: np.random.Generator) -> tuple[dict[str, np.ndarray], np.ndarray]:
        others = rng.integers(len(self.training), size=3 if rng.random() < self.recipe.place.mosaic else 0)
        scene = compose([self.training[i] for i in (item, *others)], self.training_shape, self.recipe.place, rng)
        image = self.augmentation(rng, image=scene.pixels)["image"]
        return {"image": image, **organ_targets(scene, self.anchors, self.places, rng)}, np.zeros(1, np.float32)

    def validate(self, run: Run) -> dict[str, float]:
        precision = self._compared(run).precision()
        return {"box_ap": precision["ap"] or 0.0, "box_ap50": precision["ap50"] or 0.0}

    def finish(self, network: keras.Model, run: Run) -> keras.Model:
        self.card.thresholds["min_score"] = self._compared(run).best_threshold()
        return network

    def _compared(self, run: Run) -> Comparison:
        truth, found = [], []
        for photo in self.validation:
            outputs = {name: batch[0] for name, batch in run(padded(photo.pixels, self.card.input)[None]).items()}
            boxes, kept = outputs["boxes"].clip(0, photo.pixels.shape[1::-1] * 2), outputs["scores"] > 0
            found.append(Objects(boxes[kept], outputs["classes"][kept].astype(int), outputs["scores"][kept]))
            truth.append(Objects(photo.boxes, photo.classes - 1, crowd=photo.classes == IGNORED_CLASS))
        return Comparison(truth, found, len(self.card.labels))


TASK = OrgansTask
