"""Labelme's JSON files."""

import base64
import json

from pydantic import BaseModel

from keras_leaf.data.outlines.formats import Format, LabelFile
from keras_leaf.data.outlines.outlines import Labelled
from keras_leaf.data.outlines.shapes import Shape, Shapes
from keras_leaf.errors import UnreadablePhoto
from keras_leaf.files import read_text


class LabelmeFile(BaseModel):
    shapes: list[Shape]
    imagePath: str | None = None
    imageWidth: int | None = None
    imageHeight: int | None = None


def read_labelme(source: LabelFile) -> list[Labelled]:
    path, content = source.path, source.json
    if not (isinstance(content, dict) and "shapes" in content):
        return []

    def embedded() -> bytes:
        try:
            return base64.b64decode(json.loads(read_text(path))["imageData"])
        except ValueError:
            raise UnreadablePhoto("its imageData is damaged") from None

    file = LabelmeFile.model_validate(content)
    shapes = Shapes(path, file.shapes, (file.imageWidth, file.imageHeight))
    return [Labelled(shapes, file.imagePath, embedded if content.get("imageData") else None)]


FORMAT = Format("Labelme", ".json", read_labelme)
