"""From pixels to the instances that a Mask R-CNN file finds in them."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from keras_leaf.card import PADDING, Card, Input
from keras_leaf.data.outlines.instances import Corners, Patch, whole_pixels
from keras_leaf.data.photos import Size, scaled
from keras_leaf.inference.runtimes import Runtime


@dataclass(kw_only=True)
class Organ:
    organ: str
    score: float
    box: Corners
    stencil: np.ndarray = field(repr=False, compare=False)  # the mask in 0–255, to be stretched over the box

    def patch(self) -> Patch:
        return Patch.stretched(self.stencil, self.box)

    def mask(self, size: Size) -> np.ndarray:
        """True on the organ, in a photo of this width and height."""
        left, top, right, bottom = whole_pixels(self.box)
        mask = np.zeros(size[::-1], bool)
        mask[top:bottom, left:right] = self.patch().pixels
        return mask

    @property
    def area_pixels(self) -> int:
        return cv2.countNonZero(self.patch().pixels)


def fitted_size(full: Size, spec: Input) -> Size:
    return scaled(full, min(spec.width / full[0], spec.height / full[1]))


def padded(pixels: np.ndarray, spec: Input) -> np.ndarray:
    below, after = spec.height - pixels.shape[0], spec.width - pixels.shape[1]
    return cv2.copyMakeBorder(pixels, 0, below, 0, after, cv2.BORDER_CONSTANT, value=[PADDING] * 3)


def detect(runtime: Runtime, card: Card, pixels: np.ndarray, region: Corners, least: float) -> tuple[list[Organ], bool]:
    """The organs in `pixels`, which show that region of a photo, and whether they filled all the model's places."""
    outputs = runtime.outputs(padded(pixels, card.input))
    low, high = np.array(region[:2] * 2), np.array(region[2:] * 2)
    boxes = outputs["boxes"] * (high - low) / (pixels.shape[1::-1] * 2) + low
    kept, organs = (outputs["scores"] >= least) & (outputs["scores"] > 0), []
    for place in np.flatnonzero(kept):
        box, stencil = boxes[place].clip(low, high), (255 * outputs["masks"][place]).round().astype(np.uint8)
        if (box[2:] - box[:2]).min() >= 1:
            share = (box[2:] - box[:2]) / (boxes[place, 2:] - boxes[place, :2])  # of the box, outside the padding
            if share.min() < 1:
                stencil = cv2.warpAffine(stencil, _enlarging(share), stencil.shape, borderMode=cv2.BORDER_REPLICATE)
            name, score = card.labels[int(outputs["classes"][place])].name, float(outputs["scores"][place])
            organs.append(Organ(organ=name, score=score, box=tuple(box.tolist()), stencil=stencil))
    return organs, bool(kept.all())


def _enlarging(share: np.ndarray) -> np.ndarray:
    return np.column_stack([np.diag(1 / share), (1 / share - 1) / 2])
