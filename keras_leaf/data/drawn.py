"""Drawn leaves, for the demo and the tests."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from keras_leaf.data.photos import Size

LEAF, LESION = 1, 2
# For each disease: its lesions' colour, their number, and their radius as a share of the leaf's length.
DISEASES = {
    "healthy": ((0, 0, 0), (0, 1), (0, 0)),
    "blight": ((85, 55, 30), (1, 3), (0.08, 0.14)),
    "rust": ((225, 150, 35), (5, 10), (0.03, 0.05)),
}


def draw_leaf(rng: np.random.Generator, disease: str, size: Size = (128, 128)) -> tuple[np.ndarray, np.ndarray]:
    """An RGB picture of one leaf, and its mask of background, leaf and lesion."""
    width, height = size
    length = min(size) * rng.uniform(0.7, 0.88)
    angle = rng.uniform(0, 2 * np.pi)
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    centre = np.array(size) * rng.uniform(0.46, 0.54, 2)

    def placed(along: np.ndarray, across: np.ndarray) -> np.ndarray:
        return (np.stack([along, across], axis=-1) * length @ turn + centre).round().astype(np.int32)

    along = np.linspace(-0.5, 0.5, 40)
    half_width = rng.uniform(0.22, 0.32) * np.sin(np.pi * (along + 0.5) ** rng.uniform(0.7, 1)).clip(0)
    mask = np.zeros((height, width), np.uint8)
    cv2.fillPoly(mask, [np.concatenate([placed(along, half_width), placed(along, -half_width)[::-1]])], (LEAF,))

    green = np.array([60, 135, 55]) + rng.uniform(-20, 20, 3)
    blade = np.full((height, width, 3), green, np.float32)
    veins = [placed(along, 0 * along)]
    veins += [placed(np.array([at, at + 0.2]), np.array([0, side])) for at in along[4:32:6] for side in (-0.3, 0.3)]
    cv2.polylines(blade, veins, False, (green + 30).tolist())

    colour, count, radius = DISEASES[disease]
    spots = np.zeros_like(mask)
    for _ in range(rng.integers(*count)):
        x, y = placed(rng.uniform(-0.3, 0.25, 1), rng.uniform(-0.15, 0.15, 1))[0].tolist()
        axes = (length * rng.uniform(*radius, 2)).round().astype(int).tolist()
        cv2.ellipse(spots, (x, y), axes, rng.uniform(0, 180), 0, 360, (1,), cv2.FILLED)
    mask[(spots > 0) & (mask == LEAF)] = LESION
    blade[mask == LESION] = colour + rng.uniform(-15, 15, 3)

    light = cv2.resize(rng.uniform(0.85, 1.1, (6, 6)), size, interpolation=cv2.INTER_CUBIC)[..., None]
    picture = np.where(mask[..., None] > 0, blade, rng.uniform(160, 215) + rng.uniform(-10, 10, 3)) * light
    return (picture + rng.normal(0, 3, picture.shape)).clip(0, 255).astype(np.uint8), mask


def write_drawn_classes(folder: Path, per_class: int = 100, seed: int = 0) -> None:
    """A folder of JPEGs for each disease."""
    rng = np.random.default_rng(seed)
    for disease in DISEASES:
        (folder / disease).mkdir(parents=True, exist_ok=True)
        for number in range(per_class):
            Image.fromarray(draw_leaf(rng, disease)[0]).save(folder / disease / f"{number:03d}.jpg", quality=92)
