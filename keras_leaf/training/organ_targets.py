"""What Mask R-CNN should answer for a scene."""

import cv2
import numpy as np

from keras_leaf.models.mask_rcnn import MASK_SIDE
from keras_leaf.scoring.organs import box_overlaps
from keras_leaf.training.organ_scenes import IGNORED_CLASS, Scene

BEST_ANCHORS = 4
SURE_HIT, SURE_MISS = 0.6, 0.45
NEAR_BOXES, MASKS = 8, 6  # drawn afresh for each step, so over the epochs every instance has its turn
NEAR_SHAKE, MASK_SHAKE = 0.15, 0.05


def organ_targets(scene: Scene, anchors: np.ndarray, places: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """`boxes` and `classes` hold every instance, padded with class 0 to `places`."""
    count, objects = len(scene.boxes), np.flatnonzero(scene.classes > 0)
    anchor_boxes, anchor_states = match_anchors(anchors, scene.boxes, scene.classes == IGNORED_CLASS)
    masks, weights = np.zeros((MASKS, MASK_SIDE, MASK_SIDE), np.uint8), np.zeros(MASKS, np.float32)
    near_boxes, mask_boxes = (anchors[rng.integers(len(anchors), size=size)] for size in (NEAR_BOXES, MASKS))
    if len(objects):
        near_boxes = shaken(scene.boxes[np.resize(rng.permutation(objects), NEAR_BOXES)], NEAR_SHAKE, rng)
        chosen = np.resize(rng.permutation(objects), MASKS)
        mask_boxes = shaken(scene.boxes[chosen], MASK_SHAKE, rng)
        masks = np.stack([mask_in(box, *scene.stencils[i]) for box, i in zip(mask_boxes, chosen, strict=True)])
        weights[: 2 * len(objects)] = 1  # a lone leaf does not outweigh a crowd
    return {
        "boxes": np.pad(scene.boxes, ((0, places - count), (0, 0))),
        "classes": np.pad(scene.classes, (0, places - count)),
        "anchor_boxes": anchor_boxes,
        "anchor_states": anchor_states,
        "near_boxes": near_boxes,
        "mask_boxes": mask_boxes,
        "masks": masks,
        "mask_weights": weights,
    }


def match_anchors(anchors: np.ndarray, boxes: np.ndarray, ignored: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each anchor's true box, and its state: 1 for a hit, 0 for background, −1 for no loss.

    Every box gets its best few anchors, however badly they fit, so that tiny and thin ones train too.
    """
    states = np.zeros(len(anchors), np.int32)
    overlap = box_overlaps(anchors, boxes, ignored)
    states[overlap.max(axis=1, initial=0) > SURE_MISS] = -1
    boxes, overlap = boxes[~ignored], overlap[:, ~ignored]
    if not len(boxes):
        return anchors, states
    owner = overlap.argmax(axis=1)
    states[overlap.max(axis=1) >= SURE_HIT] = 1
    centres, middles = anchors[:, :2] + anchors[:, 2:], boxes[:, :2] + boxes[:, 2:]
    distance = abs(centres[:, 0] - middles[:, :1]) + abs(centres[:, 1] - middles[:, 1:])
    cost = 1e-5 * distance - overlap.T  # anchors that lie wholly inside a box, or around it, tie
    best = np.argpartition(cost, BEST_ANCHORS, axis=1)[:, :BEST_ANCHORS]
    best = np.take_along_axis(best, np.take_along_axis(cost, best, axis=1).argsort(axis=1), axis=1)
    for choice in best.T[::-1]:  # a first choice wins over another box's second
        owner[choice], states[choice] = np.arange(len(boxes)), 1
    return boxes[owner], states


def shaken(boxes: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    sides = np.tile(boxes[:, 2:] - boxes[:, :2], 2)
    return (boxes + sides * rng.normal(0, share, boxes.shape).clip(-0.4, 0.4)).astype(np.float32)


def mask_in(box: np.ndarray, stencil: np.ndarray, to_scene: np.ndarray) -> np.ndarray:
    """An instance's mask as the mask head sees it through a box. `to_scene` maps the stencil's pixel edges."""
    scale = 2 * MASK_SIDE / (box[2:] - box[:2])
    matrix = scale[:, None] * to_scene[:2]
    matrix[:, 2] += matrix[:, :2].sum(axis=1) / 2 - scale * box[:2] - 0.5  # OpenCV counts from pixel centres
    fine = cv2.warpAffine(stencil, matrix, (2 * MASK_SIDE, 2 * MASK_SIDE))
    return cv2.resize(fine, (MASK_SIDE, MASK_SIDE), interpolation=cv2.INTER_AREA)
