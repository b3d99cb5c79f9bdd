"""Write instances with run-length masks as a COCO file."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pycocotools import mask as coco_mask

from keras_leaf.data.outlines.instances import Corners, Patch
from keras_leaf.data.photos import Size
from keras_leaf.files import write_text

Annotation = dict[str, Any]


def annotation(name: str, box: Corners, patch: Patch, size: Size, **more: Any) -> Annotation:
    runs, (left, top, right, bottom) = patch.run_lengths(size), box
    bbox = [round(value, 3) for value in (left, top, right - left, bottom - top)]
    return {"name": name, "bbox": bbox, "area": int(coco_mask.area(runs)), "iscrowd": 0, "segmentation": runs} | more


class CocoWriter:
    def __init__(self, names: Sequence[str]) -> None:
        self.id_of = {name: number for number, name in enumerate(names, 1)}
        self.images: list[dict[str, Any]] = []
        self.annotations: list[Annotation] = []

    def add(self, file: str, size: Size, annotations: Sequence[Annotation]) -> None:
        self.images.append({"id": len(self.images) + 1, "file_name": file, "width": size[0], "height": size[1]})
        for own in map(dict, annotations):
            ids = len(self.annotations) + 1, len(self.images), self.id_of[own.pop("name")]
            self.annotations.append(dict(zip(("id", "image_id", "category_id"), ids, strict=True)) | own)

    def write(self, target: Path) -> None:
        categories = [{"id": number, "name": name} for name, number in self.id_of.items()]
        content = {"info": {}, "images": self.images, "annotations": self.annotations, "categories": categories}
        write_text(target, json.dumps(content))
