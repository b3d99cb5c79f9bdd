"""What every label format is read into."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from keras_leaf.data.outlines.instances import Instance
from keras_leaf.data.photos import Size
from keras_leaf.errors import InputError

IGNORED = 255  # pixels that neither train nor score
MAX_CLASSES = 64


class Outlines(ABC):
    """One photo's labels."""

    source: Path
    has_boxes = False  # some shape only surrounds its object, so it cannot be painted

    @abstractmethod
    def names(self) -> Counter[str]:
        """The names that it uses, or its colours or values, and how much it has of each."""

    def paint(self, index_of: Mapping[str, int], size: Size, leaf: int = 0) -> np.ndarray:
        """Class indexes for each pixel of the upright, full-size photo. `leaf` is the leaf's index, if any."""
        raise NotImplementedError  # by masks of objects

    def object_names(self) -> Counter[str]:
        """As `names`, without those of points and lines."""
        return self.names()

    def borrowed_names(self) -> list[str]:
        """What other files than `source` say of its classes. An edit there changes the labels too."""
        return []

    def instances(self, size: Size) -> list[Instance]:
        """Each object, cut to the upright, full-size photo. Those that this leaves empty are dropped."""
        raise NotImplementedError  # by masks of classes

    def check_size(self, own: Size, photo: Size) -> None:
        """Labels made on a scaled copy still fit. Any other size means that they belong to another picture."""
        if abs(own[0] * photo[1] - own[1] * photo[0]) > max(*own, *photo):
            raise InputError(
                f"{self.source}: the labels are for {own[0]}×{own[1]} pixels, but the upright photo has "
                f"{photo[0]}×{photo[1]}. Label the photo as it is now, without cropping or turning it."
            )


@dataclass(frozen=True)
class Labelled:
    """Outlines, and the clues to their photo."""

    outlines: Outlines
    photo_name: str | None = None  # the path that the label file gives
    embedded: Callable[[], bytes] | None = None
    by_stem: bool = True  # the label file is named after its photo


def painting_order(indexes: Sequence[int], leaf: int) -> Iterable[int]:
    """Lesions go over all else, whatever their order in the file. Background after a leaf cuts a hole in it."""
    return sorted(range(len(indexes)), key=lambda place: indexes[place] if indexes[place] > leaf else 0)
