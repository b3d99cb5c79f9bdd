"""Pascal VOC's pair of masks, as Labelme and CVAT export them: one colour for each object, and one for each class."""

from collections import Counter
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from keras_leaf.data.outlines.instances import Instance, Patch
from keras_leaf.data.outlines.mask_images import MaskImage, colour_counts
from keras_leaf.data.outlines.organ_classes import NO_CLASS
from keras_leaf.data.outlines.outlines import Labelled, Outlines
from keras_leaf.data.outlines.value_roles import BLACK, VOC_VOID, WHITE
from keras_leaf.data.photos import Size
from keras_leaf.errors import InputError

NO_OBJECT = (BLACK, VOC_VOID, NO_CLASS, "background", "_background_")


class InstanceImage(Outlines):
    def __init__(self, source: Path, classes: MaskImage) -> None:
        self.source, self.classes = source, classes

    def names(self) -> Counter[str]:
        return Counter(self.borrowed_names())

    def borrowed_names(self) -> list[str]:
        return [name for name, _, _ in self._objects[1]]

    def instances(self, size: Size) -> list[Instance]:
        own, objects = self._objects
        self.check_size(own, size)
        found = []
        for name, corners, packed in objects:
            box = tuple((corners * np.divide(size * 2, own * 2)).tolist())
            found.append(Instance(name, box, partial(_patch, packed, corners[2] - corners[0], box)))
        return found

    @cached_property
    def _objects(self) -> tuple[Size, list[tuple[str, np.ndarray, np.ndarray]]]:
        """The masks' size, and each object's class, corners and pixels as bits."""
        from scipy.ndimage import find_objects

        (colours, lossy), classes = MaskImage(self.source, self.classes.legend).read(), self.classes.read()[0]
        if lossy or colours.shape != classes.shape:
            raise InputError(f"{self.source}: not a PNG of the size of {self.classes.source}. Export both again.")
        names = set(map(self.classes.name_of, colour_counts(classes)))
        void = NO_OBJECT if names <= {BLACK, WHITE} else (*NO_OBJECT, WHITE)
        codes = sorted({0, *colour_counts(colours)})
        numbers, objects = np.searchsorted(codes, colours), []
        for number, (rows, columns) in enumerate(find_objects(numbers), 1):
            inside = numbers[rows, columns] == number
            counts = colour_counts(classes[rows, columns][inside])
            if (name := self.classes.name_of(max(counts, key=counts.__getitem__))) not in void:
                corners = np.array([columns.start, rows.start, columns.stop, rows.stop])
                objects.append((name, corners, np.packbits(inside, axis=1)))
        return (colours.shape[1], colours.shape[0]), objects


def objects_beside(label: Labelled) -> Labelled | None:
    """The mask of objects that lies beside a mask of classes."""
    classes = label.outlines
    home = classes.source.parent
    twin = home.parent / home.name.replace("Class", "Object") / classes.source.name
    if isinstance(classes, MaskImage) and twin != classes.source and twin.is_file():
        return Labelled(InstanceImage(twin, classes))
    return None


def _patch(packed: np.ndarray, width: int, box: tuple[float, float, float, float]) -> Patch:
    return Patch.stretched(np.unpackbits(packed, axis=1, count=width) * np.uint8(255), box)
