"""One labelled object: its box, and its mask if the labels have one."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from pycocotools import mask as coco_mask

from keras_leaf.data.photos import Size

Corners = tuple[float, float, float, float]  # left, top, right, bottom, in the pixels of the upright photo
RunLengths = dict[str, Any]  # COCO's


@dataclass(frozen=True)
class Patch:
    """A mask that is stored only within its box, so that its cost does not grow with the photo."""

    left: int
    top: int
    pixels: np.ndarray  # uint8, 1 on the object

    @classmethod
    def stretched(cls, stencil: np.ndarray, box: Corners) -> Patch:
        """From a small mask in 0–255 that fills the box."""
        left, top, right, bottom = whole_pixels(box)
        pixels = cv2.resize(stencil, (right - left, bottom - top))
        return cls(left, top, cv2.threshold(pixels, 127, 1, cv2.THRESH_BINARY, pixels)[1])

    @classmethod
    def of_polygons(cls, polygons: Sequence[np.ndarray], box: Corners) -> Patch:
        left, top, right, bottom = math.floor(box[0]), math.floor(box[1]), math.ceil(box[2]), math.ceil(box[3])
        moved = [(polygon - (left, top)).ravel().tolist() for polygon in polygons]
        return cls(
            left, top, coco_mask.decode(coco_mask.merge(coco_mask.frPyObjects(moved, bottom - top, right - left)))
        )

    def stencil(self, box: Corners, side: int) -> np.ndarray:
        """The inverse of `stretched`."""
        left, top, right, bottom = whole_pixels(box)
        shift = np.array([[1, 0, self.left - left], [0, 1, self.top - top]], float)
        inside = cv2.warpAffine(np.ascontiguousarray(self.pixels * 255), shift, (right - left, bottom - top), flags=0)
        return cv2.resize(inside, (side, side), interpolation=cv2.INTER_AREA)

    def outlines(self) -> Sequence[np.ndarray]:
        return cv2.findContours(self.pixels, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE, offset=(self.left, self.top))[0]

    def run_lengths(self, size: Size) -> RunLengths:
        """In a photo of this size."""
        width, height = size
        columns = cv2.copyMakeBorder(cv2.transpose(self.pixels), 0, 0, 1, 1, cv2.BORDER_CONSTANT)
        column, row = np.divmod(np.flatnonzero(columns[:, 1:] != columns[:, :-1]), columns.shape[1] - 1)
        # A run that reaches the photo's bottom goes on at the next column's top.
        changes, repeats = np.unique((column + self.left) * height + row + self.top, return_counts=True)
        counts = np.diff(changes[(repeats == 1) & (changes < width * height)], prepend=0, append=width * height)
        encoded = coco_mask.frPyObjects({"size": [height, width], "counts": counts.tolist()}, height, width)
        return {"size": [height, width], "counts": encoded["counts"].decode()}


@dataclass(frozen=True)
class Instance:
    name: str
    box: Corners
    draw: Callable[[], Patch] | None = None  # None for a box without a mask
    crowd: bool = False  # a region that neither trains nor scores

    def patch(self) -> Patch:
        """Its mask, or else its filled box."""
        return self.draw() if self.draw else Patch.stretched(np.full((1, 1), 255, np.uint8), self.box)


def whole_pixels(box: Corners) -> tuple[int, int, int, int]:
    """At least one pixel, and none that the box does not touch."""
    (left, right), (top, bottom) = (
        (round(low), round(high)) if round(high) > round(low) else (int((low + high) / 2), int((low + high) / 2) + 1)
        for low, high in (box[::2], box[1::2])
    )
    return left, top, right, bottom


def box_around(points: np.ndarray, size: Size) -> Corners | None:
    """Cut to the photo, or None if nothing is left."""
    left, top, right, bottom = np.concatenate([points.min(axis=0), points.max(axis=0)]).clip(0, size * 2).tolist()
    return (left, top, right, bottom) if right - left >= 0.5 and bottom - top >= 0.5 else None


def is_outline(polygon: np.ndarray) -> bool:
    """Not if it has no area, or is a rectangle: some tools save a box, upright or turned, as its four corners."""
    corners = polygon[:-1] if len(polygon) == 5 and (polygon[0] == polygon[-1]).all() else polygon
    if len(corners) < 3 or not cv2.contourArea(cv2.convexHull(corners.astype(np.float32))):
        return False
    if len(corners) != 4:
        return True
    first, second = corners[2] - corners[0], corners[3] - corners[1]  # a rectangle's diagonals are equal and bisect
    faults = np.hypot(*first) - np.hypot(*second), *(corners[0] + corners[2] - corners[1] - corners[3])
    return bool(np.abs(faults).max() > 0.01 * np.hypot(*first))


def corners_of(instances: Iterable[Instance]) -> np.ndarray:
    return np.array([instance.box for instance in instances], float).reshape(-1, 4)
