"""One photo at several scales, each from the cheapest decode that has enough pixels."""

import math

import numpy as np
from PIL import Image

from keras_leaf.data.outlines.instances import Corners
from keras_leaf.data.photos import Size, Source, is_jpeg, load_photo, read_bytes, upright_size

MOST_REDUCTION = 8  # that a JPEG decodes at


class Decodes:
    def __init__(self, source: Source) -> None:
        self.source = source if isinstance(source, np.ndarray) else read_bytes(source)
        self._decoded: Image.Image | None = None
        if isinstance(self.source, bytes) and is_jpeg(self.source):
            self.size = upright_size(self.source)
        else:
            self._decoded = Image.fromarray(load_photo(self.source).pixels)
            self.size = self._decoded.size

    def prepare(self, scale: float) -> Image.Image:
        """Decode at this share of the full size or more, unless an earlier decode will do."""
        reduction = 2 ** math.floor(math.log2(min(max(1 / scale, 1), MOST_REDUCTION)))
        width, height = (max(1, side // reduction) for side in self.size)
        if self._decoded is None or self._decoded.width < width:
            self._decoded = Image.fromarray(load_photo(self.source, (width, height)).pixels)
        return self._decoded

    def cut(self, region: Corners, size: Size) -> np.ndarray:
        """A region of the full-size photo, resized as `load_photo` would resize it."""
        image = self.prepare(scale_for(region, size))
        box = np.multiply(region, image.size * 2) / (self.size * 2)
        return np.asarray(image.resize(size, Image.Resampling.BILINEAR, tuple(box.tolist()), reducing_gap=3))


def scale_for(region: Corners, size: Size) -> float:
    """At which the region fills a picture of this size."""
    return max(size[0] / (region[2] - region[0]), size[1] / (region[3] - region[1]))
