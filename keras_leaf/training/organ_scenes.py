"""Training pictures for Mask R-CNN: photos zoomed, turned and joined, with their instances moved along."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from keras_leaf.card import PADDING
from keras_leaf.recipe import Placement

IGNORED_CLASS = -1
LEAST_VISIBLE, LEAST_SIDE = 0.25, 2.0  # an instance that a crop leaves less of is ignored
SQUARE = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], float)


@dataclass
class LabelledPhoto:
    pixels: np.ndarray
    boxes: np.ndarray
    classes: np.ndarray  # from 1, or IGNORED_CLASS
    stencils: np.ndarray  # each box's mask in 0–255, stretched to a square

    @cached_property
    def hulls(self) -> list[np.ndarray]:
        """Each mask's outermost points, stretched to touch its box, as shares of the box. They give a turned box."""
        hulls = []
        for stencil in self.stencils:
            points = cv2.findNonZero((stencil > 127).view(np.uint8))
            hull = SQUARE if points is None else cv2.convexHull(points).reshape(-1, 2)
            span = np.ptp(hull, axis=0)
            hulls.append((hull - hull.min(axis=0)) / span if span.all() else SQUARE)
        return hulls


@dataclass
class Scene:
    pixels: np.ndarray
    boxes: np.ndarray
    classes: np.ndarray
    stencils: list[tuple[np.ndarray, np.ndarray]]  # each with the matrix from its pixels to the scene's


def compose(
    photos: Sequence[LabelledPhoto], shape: Sequence[int], placement: Placement, rng: np.random.Generator
) -> Scene:
    """One photo fills the scene, and four share it."""
    height, width = shape[:2]
    windows = [(0, 0, width, height)]
    if len(photos) == 4:
        x, y = (rng.uniform(0.3, 0.7, 2) * (width, height)).astype(int).tolist()
        windows = [(0, 0, x, y), (x, 0, width, y), (0, y, x, height), (x, y, width, height)]
    pixels = np.empty((height, width, 3), np.uint8)
    boxes, classes, stencils = [], [], []
    for photo, (left, top, right, bottom) in zip(photos, windows, strict=True):
        size = np.array([right - left, bottom - top])
        matrix = _random_placing(photo, size, placement, rng)
        centred = matrix[:2].copy()
        centred[:, 2] += centred[:, :2].sum(axis=1) / 2 - 0.5
        pixels[top:bottom, left:right] = cv2.warpAffine(photo.pixels, centred, size.tolist(), borderValue=[PADDING] * 3)
        matrix[:2, 2] += left, top
        for box, label, stencil, hull in zip(photo.boxes, photo.classes, photo.stencils, photo.hulls, strict=True):
            sides = box[2:] - box[:2]
            points = (box[:2] + hull * sides) @ matrix[:2, :2].T + matrix[:2, 2]
            whole = np.concatenate([points.min(axis=0), points.max(axis=0)])
            visible = whole.clip((left, top) * 2, (right, bottom) * 2)
            shown = visible[2:] - visible[:2]
            if shown.all():
                enough = shown.prod() >= LEAST_VISIBLE * (whole[2:] - whole[:2]).prod() and shown.min() >= LEAST_SIDE
                step = sides / len(stencil)
                boxes.append(visible)
                classes.append(label if enough or (visible == whole).all() else IGNORED_CLASS)
                stencils.append((stencil, matrix @ [[step[0], 0, box[0]], [0, step[1], box[1]], [0, 0, 1]]))
    return Scene(pixels, np.array(boxes, np.float32).reshape(-1, 4), np.array(classes, np.int32), stencils)


def _random_placing(
    photo: LabelledPhoto, window: np.ndarray, placement: Placement, rng: np.random.Generator
) -> np.ndarray:
    """The matrix from the photo to a window, which it covers or else lies inside."""
    zoom, stretch = np.exp(rng.uniform(*np.log(placement.zoom))), placement.stretch ** rng.uniform(-0.5, 0.5)
    linear = np.diag([zoom * stretch, zoom / stretch])
    if placement.mirror != "none":
        linear = linear * [rng.choice([-1, 1]), 1]
    angle = np.pi / 2 * int(rng.integers(4)) if placement.mirror == "all" else 0.0
    angle += rng.uniform(-np.pi / 4, np.pi / 4) if rng.random() < placement.turn else 0
    linear = [[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]] @ linear

    corners = SQUARE * photo.pixels.shape[1::-1] @ linear.T
    limits = np.sort([-corners.min(axis=0), window - corners.max(axis=0)], axis=0)
    shift = rng.uniform(*limits)
    if len(photo.boxes) and rng.random() < 0.5:  # a small window would mostly miss the instances
        box = photo.boxes[rng.integers(len(photo.boxes))]
        shift = (window * rng.uniform(0.25, 0.75, 2) - linear @ (box[:2] + box[2:]) / 2).clip(*limits)
    return np.vstack([np.column_stack([linear, shift]), [0, 0, 1]])
