"""COCO files with boxes, polygons or run-length masks."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from pycocotools import mask as coco_mask
from pydantic import BaseModel, ConfigDict, NonNegativeInt

from keras_leaf.data.outlines.formats import Format, LabelFile
from keras_leaf.data.outlines.instances import Corners, Instance, Patch, box_around, is_outline, whole_pixels
from keras_leaf.data.outlines.outlines import Labelled, Outlines, painting_order
from keras_leaf.data.outlines.shapes import Coordinate
from keras_leaf.data.photos import MAX_PIXELS, Size
from keras_leaf.errors import InputError


class Record(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)


class RunLengths(Record):
    size: tuple[int, int]
    counts: list[NonNegativeInt] | str


class Annotation(Record):
    image_id: str
    category_id: str
    segmentation: list[list[Coordinate]] | RunLengths | None = None
    bbox: tuple[Coordinate, Coordinate, Coordinate, Coordinate] | tuple[()] | None = None
    iscrowd: bool | None = None
    attributes: Any = None  # CVAT's, which calls every run-length mask a crowd


class Picture(Record):
    id: str
    file_name: str
    width: int | None = None
    height: int | None = None


class Category(Record):
    id: str
    name: str


class CocoFile(Record):
    images: list[Picture]
    annotations: list[Annotation]
    categories: list[Category]


def read_coco(source: LabelFile) -> list[Labelled]:
    path, content = source.path, source.json
    if not (isinstance(content, dict) and "images" in content and "annotations" in content):
        return []
    file = CocoFile.model_validate(content)
    name_of = {category.id: category.name for category in file.categories}
    pictures = {picture.id for picture in file.images}
    if len(pictures) < len(file.images) or any(name_of[own.id] != own.name for own in file.categories):
        raise InputError(f"{path}: two images or categories have the same id. Export it again.")
    if 0 < max((max(own.bbox) for own in file.annotations if own.bbox), default=0) <= 1:
        raise InputError(f"{path}: its boxes are shares of the photo, and COCO's are pixels. Export it again.")
    shapes = defaultdict(list)
    for number, annotation in enumerate(file.annotations, 1):
        if annotation.category_id not in name_of or annotation.image_id not in pictures:
            raise InputError(
                f"{path}: annotation {number} names an image or category that is not listed. Export it again."
            )
        if not (annotation.segmentation or annotation.bbox):
            raise InputError(f"{path}: annotation {number} has neither a box nor an outline. Export it again.")
        shapes[annotation.image_id].append((name_of[annotation.category_id], annotation))
    return [
        Labelled(CocoOutlines(path, picture, shapes[picture.id]), picture.file_name, by_stem=False)
        for picture in file.images
    ]


class CocoOutlines(Outlines):
    def __init__(self, source: Path, picture: Picture, shapes: list[tuple[str, Annotation]]) -> None:
        self.source, self.picture, self.shapes = source, picture, shapes
        self.has_boxes = not all(annotation.segmentation for _, annotation in shapes)

    def names(self) -> Counter[str]:
        return Counter(name for name, _ in self.shapes)

    def instances(self, size: Size) -> list[Instance]:
        own, found = self._own_size(size), []
        scale = np.divide(size, own)
        for name, annotation in self.shapes:
            outline, polygons, runs = annotation.segmentation or [], [], None
            if isinstance(outline, RunLengths):
                (runs,) = self._encoded(outline, own[1], own[0])
            else:
                polygons = [np.reshape(part[: len(part) // 2 * 2], (-1, 2)) for part in outline if len(part) >= 6]
            runs = runs if runs and coco_mask.area(runs) else None
            bbox = annotation.bbox if annotation.bbox and any(annotation.bbox) else None
            if bbox or runs:
                x, y, width, height = bbox or coco_mask.toBbox(runs)
                points = np.array([(x, y), (x + width, y + height)])
            else:
                points = np.concatenate(polygons or [np.zeros((1, 2))])
            if box := box_around(points * scale, size):
                draw = partial(_cut_out, runs, box, size) if runs else None
                if any(map(is_outline, polygons)):
                    extent = box_around(np.concatenate([points, *polygons]) * scale, size) or box
                    draw = partial(Patch.of_polygons, [polygon * scale for polygon in polygons], extent)
                found.append(Instance(name, box, draw, bool(annotation.iscrowd) and annotation.attributes is None))
        return found

    def _own_size(self, size: Size) -> Size:
        width, height = self.picture.width or size[0], self.picture.height or size[1]
        self.check_size((width, height), size)
        if width * height > MAX_PIXELS:
            raise InputError(f"{self.source}: {self.picture.file_name} is listed as larger than any photo. Check it.")
        return width, height

    def paint(self, index_of: Mapping[str, int], size: Size, leaf: int = 0) -> np.ndarray:
        width, height = self._own_size(size)
        indexes = [index_of[name] for name, _ in self.shapes]
        layers: list[tuple[int, list[Any]]] = []  # one decoding for each class, however many shapes it has
        for place in painting_order(indexes, leaf):
            if not layers or layers[-1][0] != indexes[place]:
                layers.append((indexes[place], []))
            layers[-1][1].extend(self._encoded(self.shapes[place][1].segmentation, height, width))
        canvas = np.zeros((height, width), np.uint8, order="F")
        for index, parts in layers:
            if parts:
                canvas[coco_mask.decode(coco_mask.merge(parts)).view(bool)] = index
        return np.asarray(Image.fromarray(canvas).resize(size, Image.Resampling.NEAREST))

    def _encoded(self, outline: Any, height: int, width: int) -> list[Any]:
        if not isinstance(outline, RunLengths):
            polygons = [polygon for polygon in outline if len(polygon) >= 6]
            return coco_mask.frPyObjects(polygons, height, width) if polygons else []
        runs = outline.model_dump()
        if outline.size != (height, width) or (
            isinstance(outline.counts, list) and sum(outline.counts) != height * width
        ):
            raise InputError(f"{self.source}: a mask of {self.picture.file_name} is not of its size. Export it again.")
        return [runs if isinstance(outline.counts, str) else coco_mask.frPyObjects(runs, height, width)]


def _cut_out(runs: Any, box: Corners, size: Size) -> Patch:
    mask = coco_mask.decode(runs)
    if mask.shape[::-1] != size:
        mask = np.asarray(Image.fromarray(mask).resize(size, Image.Resampling.NEAREST))
    left, top, right, bottom = whole_pixels(box)
    return Patch(left, top, mask[top:bottom, left:right].copy())


FORMAT = Format("COCO", ".json", read_coco)
