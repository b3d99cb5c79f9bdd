"""The boxes that proposals start from."""

import numpy as np

STRIDES = (8, 16, 32, 64)
ASPECTS = (0.5, 1, 2)  # width over height
SIDE_IN_STRIDES = 3


def anchor_boxes(height: int, width: int) -> np.ndarray:
    """Corners in pixels, in the order of the proposal head's outputs: level, row, column, aspect."""
    levels = []
    for stride in STRIDES:
        rows, columns = np.mgrid[: -(-height // stride), : -(-width // stride)]
        centres = (np.stack([columns, rows], axis=-1).reshape(-1, 1, 2) + 0.5) * stride
        half = SIDE_IN_STRIDES * stride / 2 * np.sqrt([(aspect, 1 / aspect) for aspect in ASPECTS])
        levels.append(np.concatenate([centres - half, centres + half], axis=-1).reshape(-1, 4))
    return np.concatenate(levels).astype(np.float32)
