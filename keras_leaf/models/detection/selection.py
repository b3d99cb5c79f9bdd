"""From scores and deltas to a fixed number of boxes, best first. Unused places have a score of 0."""

from typing import Any

import keras
import numpy as np
from keras import ops

from keras_leaf.models.detection.anchors import anchor_boxes
from keras_leaf.models.detection.boxes import Tensor, clipped, decode, pick, survivors

PROPOSAL_OVERLAP, DETECTION_OVERLAP = 0.7, 0.5
CANDIDATES_EACH, MOST_CANDIDATES = 4, 1024  # suppression's cost grows with the square of their number
REFINEMENT_SCALE = np.array([0.1, 0.1, 0.2, 0.2], np.float32)


class Selection(keras.Layer):
    def __init__(self, count: int, height: int, width: int, **settings: Any) -> None:
        super().__init__(**settings | {"dtype": "float32"})
        self.count, self.height, self.width = count, height, width

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"count": self.count, "height": self.height, "width": self.width}

    def _best(self, boxes: Tensor, scores: Tensor, most_overlap: float) -> tuple[Tensor, Tensor, Tensor]:
        """Of sorted boxes: those that survive suppression, their scores and their indexes."""
        boxes = clipped(boxes, self.height, self.width)
        scores, kept = ops.top_k(scores * survivors(boxes, most_overlap), self.count)
        return pick(boxes, kept), scores, kept


@keras.saving.register_keras_serializable("keras_leaf")
class Proposals(Selection):
    def call(self, objectness: Tensor, deltas: Tensor) -> tuple[Tensor, Tensor]:
        anchors = anchor_boxes(self.height, self.width)
        candidates = min(len(anchors), CANDIDATES_EACH * self.count, max(MOST_CANDIDATES, 2 * self.count))
        logits, best = ops.top_k(objectness, candidates)
        boxes = decode(ops.take(anchors, best, axis=0), pick(deltas, best))
        return self._best(boxes, ops.sigmoid(logits), PROPOSAL_OVERLAP)[:2]


@keras.saving.register_keras_serializable("keras_leaf")
class Detections(Selection):
    def call(self, proposals: Tensor, objectness: Tensor, logits: Tensor, deltas: Tensor) -> tuple[Tensor, ...]:
        """Boxes, scores and classes. A score is the geometric mean of the two stages' opinions."""
        count = proposals.shape[1]
        logit, classes = ops.top_k(ops.reshape(logits, (-1, count, logits.shape[-1])), 1)
        scores, order = ops.top_k(ops.sqrt(ops.sigmoid(logit[..., 0]) * objectness), count)
        boxes, scores, kept = self._best(pick(refined(proposals, deltas), order), scores, DETECTION_OVERLAP)
        return boxes, scores, pick(pick(ops.cast(classes, "float32"), order), kept)[..., 0]

    def compute_output_spec(self, proposals: Tensor, *_: Tensor) -> tuple[keras.KerasTensor, ...]:
        """JAX cannot work out that the heads' rows divide among the photos."""
        return tuple(keras.KerasTensor((proposals.shape[0], self.count, *more)) for more in ((4,), (), ()))


def refined(proposals: Tensor, deltas: Tensor) -> Tensor:
    """The box head's deltas come as one row for each proposal of each photo."""
    return decode(proposals, ops.reshape(deltas, (-1, proposals.shape[1], 4)) * REFINEMENT_SCALE)
