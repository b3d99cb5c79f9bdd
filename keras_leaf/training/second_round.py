"""Masks from a model that learnt GrabCut's. It has seen every instance, so it smooths away their chance errors."""

from collections.abc import Sequence

import cv2
import numpy as np

from keras_leaf.inference.loading import load_for
from keras_leaf.inference.organs import LEAST_SCORED, OrganModel
from keras_leaf.parallel import parallel_map
from keras_leaf.scoring.organs import box_overlaps
from keras_leaf.training.organ_scenes import LabelledPhoto

LEAST_OVERLAP = 0.7


def redraw_with(model: str, photos: Sequence[LabelledPhoto]) -> None:
    """Replace each stencil by the model's, fitted to the true box. One that the model misses stays."""
    finder = load_for("--init", model, OrganModel).with_options(min_score=LEAST_SCORED)

    def redrawn(photo: LabelledPhoto) -> np.ndarray:
        organs = finder.infer(photo.pixels).instances
        overlap = box_overlaps(photo.boxes, np.array([organ.box for organ in organs]))
        stencils = photo.stencils.copy()
        for index in np.flatnonzero(overlap.max(axis=1, initial=0) >= LEAST_OVERLAP):
            stencils[index] = cv2.resize(organs[overlap[index].argmax()].stencil, stencils.shape[1:])
        return stencils

    for photo, stencils in zip(photos, parallel_map(redrawn, photos, "Redrawing masks"), strict=True):
        photo.stencils = stencils
