"""GrabCut as Wu and Xu (2019) use it: on the whole photo, with all outside the box as background."""

import cv2
import numpy as np

from keras_leaf.data.outlines.instances import whole_pixels

LONG_SIDE, ITERATIONS = 640, 5


def paper_stencil(pixels: np.ndarray, boxes: np.ndarray, index: int) -> np.ndarray:
    """The mask within one box, in 0–255. It is often empty."""
    left, top, right, bottom = whole_pixels(tuple(boxes[index]))
    seeds = np.full(pixels.shape[:2], cv2.GC_BGD, np.uint8)
    seeds[top:bottom, left:right] = cv2.GC_PR_FGD
    if seeds.min() == cv2.GC_BGD:  # a box around the whole photo leaves no background to learn
        cv2.setRNGSeed(0)
        cv2.grabCut(
            pixels, seeds, (0, 0, 0, 0), np.zeros((1, 65)), np.zeros((1, 65)), ITERATIONS, cv2.GC_INIT_WITH_MASK
        )
    return (seeds[top:bottom, left:right] & 1) * np.uint8(255)
