"""From a full-size mask to severity: shares, counts and grades."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from math import inf
from typing import Literal

import cv2
import numpy as np

from keras_leaf.errors import InputError

GRADE_LIMITS = {"leaf": (5.0, 10.0, 25.0, 50.0), "image": (2.0, 4.0, 6.0)}
SPECK = 2  # pixels of the photo as the model sees it
LEAST_LEAF_SHARE = 5e-4  # of the photo
LEAST_SHARE_OF_LARGEST_LEAF = 0.02
Box = tuple[int, int, int, int]  # x, y, width, height


@dataclass(frozen=True)
class Measuring:
    """The options of a lesion model's `predict`."""

    masks: bool = False  # keep each result's full-size mask
    per_leaf: bool = False
    grades: Sequence[float] = ()
    grade_on: Literal["leaf", "image"] = "leaf"
    leaf_from: Literal["model", "colour"] = "model"
    min_lesion_pixels: int | None = None
    pixels_per_mm: float | None = None

    def __post_init__(self) -> None:
        if not all(low < high <= 100 for low, high in pairwise([0, *self.grades])):
            raise InputError(f"--grades {list(self.grades)}: give rising percentages above 0, such as 5,10,25,50.")
        if self.pixels_per_mm is not None and not 0 < self.pixels_per_mm < inf:
            raise InputError(f"--pixels-per-mm {self.pixels_per_mm}: give a number above 0.")
        if (self.min_lesion_pixels or 0) < 0:
            raise InputError(f"--min-lesion-pixels {self.min_lesion_pixels}: give 0 or more.")
        if self.grade_on not in GRADE_LIMITS or self.leaf_from not in ("model", "colour"):
            raise InputError("grade_on is 'leaf' or 'image', and leaf_from is 'model' or 'colour'.")

    @property
    def limits(self) -> Sequence[float]:
        return [limit for limit in self.grades or GRADE_LIMITS[self.grade_on] if limit < 100]

    def grade(self, percent: float) -> int:
        """A limit belongs to the grade below it. The paper's grades of the image have no 0."""
        return 0 if percent == 0 and self.grade_on == "leaf" else 1 + bisect_left(self.limits, percent)

    def speck(self, photo_pixels: int, seen_pixels: int) -> int:
        return round(SPECK * photo_pixels / seen_pixels) if self.min_lesion_pixels is None else self.min_lesion_pixels


@dataclass(kw_only=True)
class Severity:
    """What cannot be known is None."""

    percent_of_leaf: float | None = None
    percent_of_image: float | None = None
    grade: int | None = None
    lesion_count: int | None = None
    lesion_pixels: int | None = None
    leaf_pixels: int | None = None  # lesions included
    lesion_mm2: float | None = None
    leaf_mm2: float | None = None
    pixels_by_kind: dict[str, int] = field(default_factory=dict)


def drop_specks(binary: np.ndarray, least: float) -> tuple[np.ndarray, int]:
    """Clear the patches of fewer pixels than `least`, in place. Return them as indexes, and how many patches remain."""
    x, y, width, height = cv2.boundingRect(binary)
    rows, columns, kept = [np.zeros(0, int)], [np.zeros(0, int)], 0
    if width:
        count, patches, stats, _ = cv2.connectedComponentsWithStats(binary[y : y + height, x : x + width])
        small = [index for index in range(1, count) if stats[index, cv2.CC_STAT_AREA] < least]
        for index in small:
            left, top, across, down = stats[index, :4]
            row, column = np.nonzero(patches[top : top + down, left : left + across] == index)
            rows.append(row + top + y)
            columns.append(column + left + x)
        kept = count - 1 - len(small)
    cleared = np.stack([np.concatenate(rows), np.concatenate(columns)])
    binary[tuple(cleared)] = 0
    return cleared, kept


def severity_of(
    by_kind: dict[str, int], lesion_count: int, leaf_pixels: int | None, photo_pixels: int, options: Measuring
) -> Severity:
    pixels = sum(by_kind.values())
    severity = Severity(
        lesion_count=lesion_count, lesion_pixels=pixels, leaf_pixels=leaf_pixels, pixels_by_kind=by_kind
    )
    severity.percent_of_image = 100 * pixels / photo_pixels
    severity.percent_of_leaf = 100 * pixels / leaf_pixels if leaf_pixels else None
    graded = severity.percent_of_leaf if options.grade_on == "leaf" else severity.percent_of_image
    severity.grade = None if graded is None else options.grade(graded)
    if options.pixels_per_mm:
        severity.lesion_mm2 = pixels / options.pixels_per_mm**2
        severity.leaf_mm2 = leaf_pixels / options.pixels_per_mm**2 if leaf_pixels else None
    return severity


def separate_leaves(leaf: np.ndarray) -> list[tuple[Box, np.ndarray]]:
    """Each leaf's box and its pixels within that box, in reading order. Leaves that touch are one."""
    _, patches, stats, _ = cv2.connectedComponentsWithStats(leaf)
    areas = stats[1:, cv2.CC_STAT_AREA]
    least = max(LEAST_LEAF_SHARE * leaf.size, LEAST_SHARE_OF_LARGEST_LEAF * areas.max(initial=0))
    boxes = {index + 1: stats[index + 1, :4].tolist() for index in np.flatnonzero(areas >= least)}
    line_of, line, bottom = {}, 0, -1.0
    for index, (_, y, _, height) in sorted(boxes.items(), key=lambda item: item[1][1] + item[1][3] / 2):
        if y + height / 2 > bottom:  # its middle is below the line's first leaf
            line, bottom = line + 1, y + height
        line_of[index] = line
    leaves = []
    for index in sorted(boxes, key=lambda index: (line_of[index], boxes[index][0])):
        x, y, width, height = boxes[index]
        leaves.append(((x, y, width, height), patches[y : y + height, x : x + width] == index))
    return leaves
