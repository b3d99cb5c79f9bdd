"""One photo at several scales, from as few decodes as have enough pixels."""

import numpy as np

from keras_leaf.data.outlines.instances import Corners
from keras_leaf.data.photos import Decoded, Size, Source, decode, read_bytes, scaled


class Decodes:
    """The first decode has a long side of `long_side` or more, if the photo does."""

    def __init__(self, source: Source, long_side: int) -> None:
        self.source = source if isinstance(source, np.ndarray) else read_bytes(source)
        self._decoded = decode(self.source, lambda full: scaled(full, long_side / max(full)))
        self.size = self._decoded.full_size

    def prepare(self, scale: float) -> Decoded:
        """Decode at this share of the full size or more, unless an earlier decode will do."""
        if round(max(self.size) * min(scale, 1)) > max(self.size) * self._decoded.scale + 1:
            self._decoded = decode(self.source, lambda full: scaled(full, scale))
        return self._decoded

    def cut(self, region: Corners, size: Size) -> np.ndarray:
        return self.prepare(scale_for(region, size)).cut(size, region)


def scale_for(region: Corners, size: Size) -> float:
    """At which the region fills a picture of this size."""
    return max(size[0] / (region[2] - region[0]), size[1] / (region[3] - region[1]))
