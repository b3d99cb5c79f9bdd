"""From a photo to a mask at its full size."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

import cv2
import numpy as np

from keras_leaf.card import Card
from keras_leaf.data.outlines.masks import typical_size
from keras_leaf.data.photos import Size, Source, load_photo, scaled
from keras_leaf.inference.severity import LEAST_LEAF_SHARE
from keras_leaf.inference.tiles import run_tiled, working_size

CLOSER_LOOK_FROM = 1.5  # how many times smaller than in training leaves must be, to be seen again enlarged
MOST_ENLARGEMENT = 8
STRIP_PIXELS = 2_500_000  # a larger mask is made in strips, as each logit takes four bytes
LEAST_RELATIVE_CERTAINTY = 0.25
DOUBTFUL_LEAD = 1.0  # in logits: the best class is less than e times as likely as the next
BLANK_DEVIATION = 1.0  # a frame of one colour can pass for the middle of a leaf
UNFAMILIAR_LEAD = 0.05  # the graph shrinks the logits of what the model does not know


@dataclass
class Segmentation:
    pixels: np.ndarray  # the photo as the model saw it
    leads: list[np.ndarray]  # for each class but the background, its logit less the background's
    full_size: Size
    familiar: bool = True

    def mask(self, size: Size) -> np.ndarray:
        """The best class of each pixel, from logits enlarged to that size, which gives smooth outlines."""
        width, height = size
        if width * height <= STRIP_PIXELS:
            return best_class([cv2.resize(lead, size) for lead in self.leads])
        widened, strip = [cv2.resize(lead, (width, len(lead))) for lead in self.leads], -(-STRIP_PIXELS // height)
        pieces = ([lead[:, left : left + strip] for lead in widened] for left in range(0, width, strip))
        return np.hstack([best_class([cv2.resize(own, (own.shape[1], height)) for own in piece]) for piece in pieces])

    def doubtful(self) -> np.ndarray:
        best, second = np.zeros_like(self.leads[0]), np.full_like(self.leads[0], -np.inf)
        for lead in self.leads:
            second, best = np.maximum(second, np.minimum(best, lead)), np.maximum(best, lead)
        return best - second < DOUBTFUL_LEAD


def leads_of(logits: np.ndarray) -> list[np.ndarray]:
    return [np.subtract(logits[..., index], logits[..., 0], order="C") for index in range(1, logits.shape[-1])]


def best_class(leads: list[np.ndarray]) -> np.ndarray:
    """An argmax over planes, many times faster than NumPy's over a short last axis."""
    best = leads[0]
    mask = np.ones(best.shape, np.uint8)
    for index, lead in enumerate(leads[1:], 2):
        np.maximum(mask, (lead > best).view(np.uint8) * np.uint8(index), out=mask)
        best = np.maximum(best, lead)
    return np.multiply(mask, best > 0, out=mask)


def clear_false_leaves(leads: list[np.ndarray]) -> None:
    """Make background of the patches that the model is far less sure of than of the largest: shadows and edges."""
    certainty = reduce(np.maximum, leads)
    count, numbered = cv2.connectedComponents((certainty > 0).view(np.uint8))
    if count > 2:
        patches = numbered.astype(np.intp)
        areas = np.bincount(patches.ravel())[1:]
        means = np.bincount(patches.ravel(), certainty.ravel())[1:] / areas
        false = np.insert(means < LEAST_RELATIVE_CERTAINTY * means[areas.argmax()], 0, False)[patches]
        for lead in leads:
            lead[false] = -DOUBTFUL_LEAD


def segment(run: Callable[[np.ndarray], np.ndarray], source: Source, card: Card, whole: bool = False) -> Segmentation:
    """See the whole photo. If its leaves are small, as on a scan of several, see it again larger, in tiles.

    `whole` says that the pixels are one leaf at its working size already.
    """

    def look(size: Size | Callable[[Size], Size]) -> Segmentation:
        photo = load_photo(source, size)
        leads = leads_of(run_tiled(run, photo.pixels, card.input))
        familiar = max(cv2.norm(lead, cv2.NORM_INF) for lead in leads) >= UNFAMILIAR_LEAD
        familiar &= bool(cv2.meanStdDev(photo.pixels[::4, ::4])[1].max() >= BLANK_DEVIATION)
        if card.indexes("leaf"):
            clear_false_leaves(leads)
        return Segmentation(photo.pixels, leads, photo.full_size, familiar)

    if whole:
        return look(lambda full: full)
    seen = look(lambda full: working_size(full, card.input))
    height, width = seen.pixels.shape[:2]
    detail_left = seen.full_size[0] / width
    if card.input.leaf_size and detail_left >= CLOSER_LOOK_FROM:
        leaf_size = typical_size((best_class(seen.leads) > 0).view(np.uint8))
        if leaf_size**2 >= LEAST_LEAF_SHARE * height * width and card.input.leaf_size >= CLOSER_LOOK_FROM * leaf_size:
            return look(scaled((width, height), min(card.input.leaf_size / leaf_size, detail_left, MOST_ENLARGEMENT)))
    return seen
