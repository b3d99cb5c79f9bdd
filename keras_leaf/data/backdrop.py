"""Whether photos were taken on a plain backdrop."""

from collections.abc import Sequence

import numpy as np

PHOTOS_LOOKED_AT = 200
PLAIN_SPREAD, PLAIN_SHARE = 35, 0.8


def plain_backdrop(images: Sequence[np.ndarray]) -> tuple[int, int, int] | None:
    """Its usual colour, if nearly every photo's rim is mostly of one colour that is not a leaf's green."""
    colours, plain = [], []
    for image in images[:: -(-len(images) // PHOTOS_LOOKED_AT)]:
        rim = np.concatenate([image[0], image[-1], image[:, 0], image[:, -1]])[:, :3].astype(int)
        red, green, blue = colour = np.median(rim, axis=0)
        colours.append(colour)
        plain.append(np.median(abs(rim - colour).max(axis=1)) <= PLAIN_SPREAD and 2 * green - red - blue < 20)
    red, green, blue = np.median(colours, axis=0).astype(int).tolist()
    return (red, green, blue) if np.mean(plain) >= PLAIN_SHARE else None
