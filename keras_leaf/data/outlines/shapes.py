"""Shapes given by points, which most label formats are read into."""

import base64
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from PIL import Image, ImageDraw
from pydantic import BaseModel, ConfigDict, Field

from keras_leaf.data.outlines.instances import Corners, Instance, Patch, box_around, is_outline, whole_pixels
from keras_leaf.data.outlines.outlines import Outlines, painting_order
from keras_leaf.data.photos import Size, open_image
from keras_leaf.errors import InputError, UnreadablePhoto

# Labelme's own export draws lines and points this large.
LINE_WIDTH, POINT_RADIUS = 10, 5
WITHOUT_AREA = ("line", "linestrip", "point", "points")
Coordinate = Annotated[float, Field(gt=-1e6, lt=1e6)]
# Labelme's kinds, and "box": a rectangle around an object, which is never the object's own shape.
Kind = Literal[
    "polygon", "rectangle", "oriented_rectangle", "circle", "line", "linestrip", "point", "points", "mask", "box"
]


class Shape(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)

    label: Annotated[str, Field(min_length=1)]
    points: list[tuple[Coordinate, Coordinate]]
    shape_type: Kind | None = None
    mask: str | None = None
    group_id: str | None = None  # shared by the parts of one object
    crowd: bool = False


class Shapes(Outlines):
    """`own_size` is that of the picture that was labelled, if known. `shares` says that points run from 0 to 1."""

    def __init__(
        self, source: Path, shapes: Sequence[Shape], own_size: Sequence[int | None] = (0, 0), shares: bool = False
    ) -> None:
        self.source, self.shapes, self.own_size, self.shares = source, shapes, own_size, shares
        self.has_boxes = any(shape.shape_type == "box" for shape in shapes)

    def names(self) -> Counter[str]:
        return Counter(shape.label for shape in self.shapes)

    def object_names(self) -> Counter[str]:
        return Counter(self.shapes[places[0]].label for places in self._objects())

    def paint(self, index_of: Mapping[str, int], size: Size, leaf: int = 0) -> np.ndarray:
        canvas, scale = Image.new("L", size), self._scale(size)
        indexes = [index_of[shape.label] for shape in self.shapes]
        for place in painting_order(indexes, leaf):
            self._draw(canvas, place, indexes[place], scale)
        return np.asarray(canvas)

    def instances(self, size: Size) -> list[Instance]:
        scale, found = self._scale(size), []
        for places in self._objects():
            first = self.shapes[places[0]]
            if box := box_around(np.concatenate([_extent(self.shapes[place]) for place in places]) * scale, size):
                draw = None if _is_box(first, scale) else partial(self._patch, places, box, scale)
                found.append(Instance(first.label, box, draw, first.crowd))
        return found

    def _objects(self) -> list[list[int]]:
        """The places of each object's shapes. Outlines of one name and group are the parts of one object."""
        objects: dict[object, list[int]] = {}
        for place, shape in enumerate(self.shapes):
            if shape.points and shape.shape_type not in WITHOUT_AREA:
                alone = shape.group_id is None or _is_box(shape, np.ones(2))
                objects.setdefault(place if alone else (shape.label, shape.group_id), []).append(place)
        return list(objects.values())

    def _patch(self, places: Sequence[int], box: Corners, scale: np.ndarray) -> Patch:
        if all(self.shapes[place].shape_type not in ("circle", "mask") for place in places):
            return Patch.of_polygons([scale * self.shapes[place].points for place in places], box)
        left, top, right, bottom = whole_pixels(box)
        canvas = Image.new("L", (right - left, bottom - top))
        for place in places:
            self._draw(canvas, place, 1, scale, (left, top))
        return Patch(left, top, np.asarray(canvas))

    def _scale(self, size: Size) -> np.ndarray:
        if self.shares:
            return np.array(size, float)
        own = self.own_size[0] or size[0], self.own_size[1] or size[1]
        self.check_size(own, size)
        return np.divide(size, own)

    def _draw(self, canvas: Image.Image, place: int, index: int, scale: np.ndarray, origin: Size = (0, 0)) -> None:
        shape = self.shapes[place]
        try:
            _draw(canvas, shape, [(x, y) for x, y in (scale * shape.points - origin).tolist()], index, scale[0])
        except ValueError, TypeError, OSError, UnreadablePhoto:
            raise InputError(f"{self.source}: shape {place + 1} is incomplete. Draw it again.") from None


def _is_box(shape: Shape, scale: np.ndarray) -> bool:
    if shape.shape_type in (None, "polygon"):
        return not is_outline(scale * shape.points)
    return shape.shape_type not in ("circle", "mask")


def _extent(shape: Shape) -> np.ndarray:
    points = np.array(shape.points)
    if shape.shape_type == "circle":
        return points[0] + np.array([[-1], [1]]) * math.dist(points[0], points[-1])
    return np.vstack([points, points.max(axis=0) + 1]) if shape.shape_type == "mask" else points


def _draw(canvas: Image.Image, shape: Shape, points: list[tuple[float, float]], index: int, scale: float) -> None:
    draw = ImageDraw.Draw(canvas)
    xs, ys = zip(*points, strict=True)
    box = min(xs), min(ys), max(xs), max(ys)
    match shape.shape_type:
        case "rectangle":
            draw.rectangle(box, index)
        case "circle":
            centre, rim = points
            draw.circle(centre, math.dist(centre, rim), index)
        case "line" | "linestrip":
            draw.line(points, index, max(1, round(LINE_WIDTH * scale)))
        case "point" | "points":
            for point in points:
                draw.circle(point, POINT_RADIUS * scale, index)
        case "mask":
            stencil = Image.fromarray(np.asarray(open_image(base64.b64decode(shape.mask or "")).convert("L")) > 0)
            stencil = stencil.resize((max(1, round(stencil.width * scale)), max(1, round(stencil.height * scale))))
            canvas.paste(index, (int(box[0]), int(box[1])), stencil)
        case _:
            draw.polygon(points * 2 if len(points) == 1 else points, index)
