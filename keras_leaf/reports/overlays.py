"""Drawing on photos."""

import colorsys
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from keras_leaf.data.outlines.instances import Corners, Patch, whole_pixels
from keras_leaf.data.photos import Size, Source, load_photo, scaled

LONG_SIDE = 2048
SMALLEST_LONG_SIDE = 512


@dataclass(frozen=True)
class Mark:
    box: Corners
    stencil: np.ndarray | None = None
    text: str = ""


def canvas(source: Source, long_side: int = LONG_SIDE) -> Image.Image:
    """The photo at a size that is quick to write, and large enough to read text on."""

    def size(full: Size) -> Size:
        return scaled(full, min(max(max(full), SMALLEST_LONG_SIDE), long_side) / max(full))

    return Image.fromarray(load_photo(source, size).pixels)


def write_on(image: Image.Image, text: str, at: tuple[float, float] | None = None, lines: int = 45) -> None:
    """White on black: centred on a point, or in the top left corner. So many `lines` would fill the image."""
    font = ImageFont.load_default(max(12, max(image.size) // lines))
    draw = ImageDraw.Draw(image)
    text = " ".join(text.split())
    place, anchor = (at, "mm") if at else ((6, 6), "la")
    left, top, right, bottom = draw.textbbox(place, text, font, anchor)
    draw.rectangle((left - 4, top - 4, right + 4, bottom + 4), "black")
    draw.text(place, text, "white", font, anchor)


def marked(image: Image.Image, marks: Sequence[Mark], full_size: Size, boxes: bool = False) -> Image.Image:
    """Each instance in a colour of its own: its outline, or else its box. `boxes` draws both."""
    pixels, thickness = np.array(image), max(2, max(image.size) // 600)
    places = [tuple(np.multiply(mark.box, np.divide(image.size, full_size).tolist() * 2)) for mark in marks]
    for number, (mark, box) in enumerate(zip(marks, places, strict=True)):
        hue = (0.48 + 0.7 * (number * 0.618 % 1)) % 1  # far from the one before, and never a leaf's green
        colour = [255 * value for value in colorsys.hsv_to_rgb(hue, 0.9, 1)]
        if mark.stencil is not None:
            cv2.drawContours(pixels, Patch.stretched(mark.stencil, box).outlines(), -1, colour, thickness)
        if boxes or mark.stencil is None:
            left, top, right, bottom = whole_pixels(box)
            cv2.rectangle(pixels, (left, top), (right - 1, bottom - 1), colour, thickness // 2 if boxes else thickness)
    image = Image.fromarray(pixels)
    for mark, box in zip(marks, places, strict=True):
        if mark.text:
            write_on(image, mark.text, ((box[0] + box[2]) / 2, (box[1] + box[3]) / 2), lines=75)
    return image
