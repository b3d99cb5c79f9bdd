"""Labelme's JSON files."""

import base64
import json
import math
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from PIL import Image, ImageDraw
from pydantic import BaseModel, ConfigDict, Field

from keras_leaf.data.outlines.outlines import Labelled, Outlines, painting_order
from keras_leaf.data.photos import Size, open_image
from keras_leaf.errors import InputError, UnreadablePhoto
from keras_leaf.files import read_text

# Labelme's own export draws lines and points this large.
LINE_WIDTH, POINT_RADIUS = 10, 5
Coordinate = Annotated[float, Field(gt=-1e6, lt=1e6)]


class Shape(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)

    label: str
    points: list[tuple[Coordinate, Coordinate]]
    shape_type: (
        Literal["polygon", "rectangle", "oriented_rectangle", "circle", "line", "linestrip", "point", "points", "mask"]
        | None
    ) = None
    mask: str | None = None


class LabelmeFile(BaseModel):
    shapes: list[Shape]
    imagePath: str | None = None
    imageWidth: int | None = None
    imageHeight: int | None = None


def read_labelme(path: Path, content: Any) -> list[Labelled]:
    if not (isinstance(content, dict) and "shapes" in content):
        return []

    def embedded() -> bytes:
        try:
            return base64.b64decode(json.loads(read_text(path))["imageData"])
        except ValueError:
            raise UnreadablePhoto("its imageData is damaged") from None

    file = LabelmeFile.model_validate(content)
    return [Labelled(LabelmeOutlines(path, file), file.imagePath, embedded if content.get("imageData") else None)]


class LabelmeOutlines(Outlines):
    def __init__(self, source: Path, file: LabelmeFile) -> None:
        self.source, self.file = source, file

    def names(self) -> Counter[str]:
        return Counter(shape.label for shape in self.file.shapes)

    def paint(self, index_of: Mapping[str, int], size: Size, leaf: int = 0) -> np.ndarray:
        own = self.file.imageWidth or size[0], self.file.imageHeight or size[1]
        self.check_size(own, size)
        canvas, shapes = Image.new("L", size), self.file.shapes
        indexes = [index_of[shape.label] for shape in shapes]
        for place in painting_order(indexes, leaf):
            try:
                _draw(canvas, shapes[place], indexes[place], size[0] / own[0])
            except (ValueError, TypeError, OSError, UnreadablePhoto):
                raise InputError(f"{self.source}: shape {place + 1} is incomplete. Draw it again.") from None
        return np.asarray(canvas)


def _draw(canvas: Image.Image, shape: Shape, index: int, scale: float) -> None:
    draw, points = ImageDraw.Draw(canvas), [(x * scale, y * scale) for x, y in shape.points]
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
