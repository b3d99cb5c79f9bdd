"""Mask R-CNN as it trains: the same layers, wired to give the sum of the five losses."""

from typing import Any

import keras
from keras import ops

from keras_leaf.models.detection.anchors import anchor_boxes
from keras_leaf.models.detection.boxes import Tensor, areas, decode, intersections, overlaps, pick
from keras_leaf.models.detection.selection import Proposals, refined

PARTS = ("trunk", "box_align", "box_head", "mask_align", "mask_head")
PROPOSALS = 32
MATCH = 0.5
BOX_WEIGHT = 2.0


class OrganLoss(keras.Model):
    def __init__(self, network: keras.Model) -> None:
        super().__init__(dtype="float32")
        self.trunk, self.box_align, self.box_head, self.mask_align, self.mask_head = map(network.get_layer, PARTS)
        frame = network.input_shape[1:3]
        self.anchors = anchor_boxes(*frame)
        self.propose = Proposals(PROPOSALS, *frame)
        self.built = True

    def call(self, batch: dict[str, Tensor], training: bool | None = None) -> Tensor:
        """The batch's loss, once for each photo. `organ_targets` describes the batch."""
        pyramid, objectness, deltas = self.trunk(ops.cast(batch["image"], "float32"), training=training)
        first = proposal_loss(objectness, decode(self.anchors, deltas), batch["anchor_boxes"], batch["anchor_states"])

        proposals = ops.stop_gradient(self.propose(objectness, deltas)[0])
        proposals = ops.concatenate([proposals, batch["near_boxes"]], axis=1)  # hits from the first step on
        logits, deltas = self.box_head(self.box_align(pyramid, proposals), training=training)
        logits = ops.reshape(logits, (-1, proposals.shape[1], logits.shape[-1]))
        second = head_loss(logits, refined(proposals, deltas), *match(proposals, batch["boxes"], batch["classes"]))

        masks = self.mask_head(self.mask_align(pyramid, batch["mask_boxes"]), training=training)
        third = mask_loss(ops.reshape(masks, (-1, *batch["masks"].shape[1:])), batch["masks"], batch["mask_weights"])
        return (first + second + third) * ops.ones_like(objectness[:, :1])


def match(proposals: Tensor, boxes: Tensor, classes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Each proposal's true box, its class counted from 1 or else 0, and 0 if it misses inside an ignored box."""
    classes = ops.cast(classes, "float32")
    is_object, is_ignored = (ops.expand_dims(ops.cast(test, "float32"), 1) for test in (classes > 0, classes < 0))
    overlap, nearest = ops.top_k(overlaps(proposals, boxes) * is_object, 1)
    hit = overlap[..., 0] >= MATCH
    truth = pick(ops.concatenate([boxes, ops.expand_dims(classes, 2)], axis=-1), nearest[..., 0])
    excused = ops.max(intersections(proposals, boxes) * is_ignored, axis=-1) > MATCH * areas(proposals)
    counts = ops.cast(ops.logical_or(hit, ops.logical_not(excused)), "float32")
    return truth[..., :4], truth[..., 4] * ops.cast(hit, "float32"), counts


def proposal_loss(objectness: Tensor, boxes: Tensor, truth: Tensor, states: Tensor) -> Tensor:
    """Quality focal loss: an anchor's score learns its box's IoU, so that the best fit survives suppression."""
    hit, counts = ops.cast(states > 0, "float32"), ops.cast(states >= 0, "float32")
    iou, generalised = paired_overlaps(boxes, truth)
    target = ops.stop_gradient(iou) * hit
    focal = ops.square(ops.sigmoid(objectness) - target) * ops.binary_crossentropy(target, objectness, True)
    return (ops.sum(focal * counts) + BOX_WEIGHT * ops.sum((1 - generalised) * hit)) / ops.maximum(ops.sum(hit), 8)


def head_loss(logits: Tensor, boxes: Tensor, truth: Tensor, classes: Tensor, counts: Tensor) -> Tensor:
    targets = ops.cast(ops.expand_dims(classes, 2) == ops.arange(1, logits.shape[-1] + 1, dtype="float32"), "float32")
    naming = ops.sum(ops.binary_crossentropy(targets, logits, True), axis=-1)
    fitting = 1 - paired_overlaps(boxes, truth)[1]
    return _mean(naming, counts) + BOX_WEIGHT * _mean(fitting, ops.cast(classes > 0, "float32"))


def mask_loss(logits: Tensor, masks: Tensor, weights: Tensor) -> Tensor:
    losses = ops.binary_crossentropy(ops.cast(masks, "float32") / 255, logits, True)
    return _mean(ops.mean(losses, axis=(2, 3)), weights)


def paired_overlaps(first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
    """IoU, and generalised IoU, which has a gradient for boxes that do not touch."""
    low, high = ops.minimum(first, second), ops.maximum(first, second)
    inner, outer = ops.relu(low[..., 2:] - high[..., :2]), high[..., 2:] - low[..., :2]
    shared, hull = inner[..., 0] * inner[..., 1], outer[..., 0] * outer[..., 1] + 1e-3
    union = areas(first) + areas(second) - shared + 1e-3
    return shared / union, shared / union - (hull - union) / hull


def _mean(losses: Tensor, weights: Any) -> Tensor:
    return ops.sum(losses * weights) / ops.maximum(ops.sum(weights), 1)
