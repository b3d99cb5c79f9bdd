"""Find leaves by colour, on a plain background."""

import cv2
import numpy as np

LEAST_CONTRAST = 12.0  # in Lab units
LIGHTNESS_WEIGHT = 0.25  # shadows change the lightness, but hardly the hue


def leaf_by_colour(pixels: np.ndarray) -> np.ndarray:
    """Positive where a pixel differs from the background, which is what most of the photo's rim shows."""
    lab = cv2.cvtColor(cv2.medianBlur(pixels, 3), cv2.COLOR_RGB2LAB).astype(np.float32)
    lab[..., 0] *= LIGHTNESS_WEIGHT * 100 / 255
    rim = np.concatenate([lab[0], lab[-1], lab[:, 0], lab[:, -1]])
    distance = np.linalg.norm(lab - np.median(rim, axis=0), axis=-1)
    otsu = cv2.threshold(distance.clip(0, 255).astype(np.uint8), 0, 1, cv2.THRESH_OTSU)[0]
    return (distance - max(0.8 * otsu, LEAST_CONTRAST)).astype(np.float32)
