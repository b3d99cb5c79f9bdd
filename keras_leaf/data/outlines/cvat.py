"""CVAT's XML file for images."""

import base64
import io
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
from PIL import Image

from keras_leaf.data.outlines.formats import Format, LabelFile
from keras_leaf.data.outlines.outlines import Labelled
from keras_leaf.data.outlines.shapes import Shape, Shapes
from keras_leaf.data.photos import MAX_PIXELS
from keras_leaf.errors import InputError

KIND_OF_TAG = {"polygon": "polygon", "polyline": "linestrip", "points": "points"}
ELLIPSE_POINTS = 64


def read_cvat(source: LabelFile) -> list[Labelled]:
    path, root = source.path, source.xml
    if root.tag != "annotations":
        return []
    if root.find("track") is not None:
        raise InputError(f"{path}: it holds a video's tracks. Export it as 'CVAT for images'.")
    found = []
    for image in root.findall("image"):
        shapes = [
            Shape.model_validate({"label": element.get("label"), "group_id": element.get("group_id")} | fields)
            for element in image
            if (fields := _geometry(element))
        ]
        size = [int(image.get(side) or 0) for side in ("width", "height")]
        found.append(Labelled(Shapes(path, shapes, size), image.get("name"), by_stem=False))
    return found


def _geometry(element: Element) -> dict[str, Any]:
    def numbers(*names: str) -> np.ndarray:
        return np.array([float(element.get(name, "")) for name in names])

    def turned(offsets: np.ndarray, centre: np.ndarray) -> list[list[float]]:
        angle = np.radians(float(element.get("rotation", 0)))
        return (offsets @ [[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]] + centre).tolist()

    if element.tag in KIND_OF_TAG:
        points = [pair.split(",") for pair in element.get("points", "").split(";")]
        return {"shape_type": KIND_OF_TAG[element.tag], "points": points}
    if element.tag == "box":
        low, high = numbers("xtl", "ytl"), numbers("xbr", "ybr")
        corners = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * (high - low) / 2
        return {"shape_type": "box", "points": turned(corners, (low + high) / 2)}
    if element.tag == "ellipse":
        angles = np.linspace(0, 2 * np.pi, ELLIPSE_POINTS, endpoint=False)
        rim = np.column_stack([np.cos(angles), np.sin(angles)]) * numbers("rx", "ry")
        return {"points": turned(rim, numbers("cx", "cy"))}
    if element.tag == "mask":
        corner, size = numbers("left", "top"), numbers("width", "height").astype(int)
        runs = np.array(element.get("rle", "").split(","), int)
        if not runs.sum() == size.prod() <= MAX_PIXELS:
            raise ValueError("a mask's runs do not fill its box")
        png = io.BytesIO()
        Image.fromarray(np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(size[::-1])).save(png, "PNG")
        points = [corner.tolist(), (corner + size - 1).tolist()]
        return {"shape_type": "mask", "points": points, "mask": base64.b64encode(png.getvalue()).decode()}
    return {}


FORMAT = Format("CVAT", ".xml", read_cvat)
