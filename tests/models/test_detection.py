import os
import subprocess
import sys

import keras
import numpy as np
import pytest
from scipy.ndimage import map_coordinates

from keras_leaf import models
from keras_leaf.models.detection import boxes, roi_align
from keras_leaf.models.detection.anchors import anchor_boxes
from keras_leaf.models.detection.selection import Detections
from keras_leaf.scoring.organs import box_overlaps


def floats(*values):
    return np.array(values, np.float32)


def random_boxes(rng, count, reach=100):
    corners = rng.uniform(0, reach, (count, 2))
    return np.hstack([corners, corners + rng.uniform(10, 60, (count, 2))]).astype(np.float32)


def test_anchors_by_hand():
    anchors = anchor_boxes(64, 96)
    assert len(anchors) == 3 * (8 * 12 + 4 * 6 + 2 * 3 + 1 * 2)
    np.testing.assert_allclose(anchors[1], [-8, -8, 16, 16])
    np.testing.assert_allclose(anchors[3 * 13 + 1], [0, 0, 24, 24])  # second row, second column
    np.testing.assert_allclose(anchors[0, 2:] - anchors[0, :2], [24 / 2**0.5, 24 * 2**0.5], rtol=1e-6)
    np.testing.assert_allclose(anchors[-2], [0, -64, 192, 128])


def test_decoding_by_hand():
    decoded = boxes.decode(floats([10, 20, 30, 60]), floats([0.5, -0.25, np.log(2), np.log(0.5)]))
    np.testing.assert_allclose(decoded, [[10, 20, 50, 40]], atol=1e-4)
    assert np.isfinite(boxes.decode(floats([0, 0, 9, 9]), floats([0, 0, 500, 500]))).all()


@pytest.mark.parametrize("seed", range(10))
def test_overlaps_and_suppression_match_a_plain_loop(seed):
    found = random_boxes(np.random.default_rng(seed), 150)
    overlap, kept = box_overlaps(found, found), []
    for index in range(len(found)):
        if all(overlap[index, other] <= 0.5 for other in kept):
            kept.append(index)
    np.testing.assert_allclose(boxes.overlaps(found[None], found[None])[0], overlap, atol=1e-5)
    assert np.flatnonzero(boxes.survivors(keras.ops.array(found[None]), 0.5)[0]).tolist() == kept


def test_detections_by_hand():
    proposals = floats([[0, 0, 20, 20], [1, 1, 21, 21], [50, 50, 80, 70]])
    logits = floats([0, -9], [99, -9], [-9, 99])
    found, scores, classes = Detections(3, 64, 64)(proposals, floats([0.5, 0.64, 0.81]), logits, np.zeros((3, 4)))
    np.testing.assert_allclose(scores, [[0.9, 0.8, 0]], atol=1e-6)
    np.testing.assert_allclose(found[0, :2], [[50, 50, 64, 64], [1, 1, 21, 21]])
    assert list(classes[0, :2]) == [1, 0]


@pytest.mark.parametrize(("side", "stride"), [(5, 4), (28, 4), (60, 8), (110, 16), (250, 32)])
def test_roi_align_matches_scipy(side, stride):
    rng = np.random.default_rng(side)
    maps = {step: rng.normal(size=(2, 128 // step, 256 // step, 2)).astype(np.float32) for step in roi_align.STRIDES}
    pyramid = np.concatenate([level.reshape(2, -1, 2) for level in maps.values()], axis=1)
    corners = rng.uniform(-10, 110, (2, 3, 2))
    regions = np.concatenate([corners, corners + side * np.array([1.2, 0.8])], axis=-1).astype(np.float32)
    crops = np.reshape(roi_align.RoIAlign(7, 128, 256)(pyramid, regions), (2, 3, 7, 7, 2))
    for photo, place in np.ndindex(2, 3):
        left, top, right, bottom = regions[photo, place]
        rows, columns = (
            np.linspace(low, high, 15)[1::2] / stride - 0.5 for low, high in ((top, bottom), (left, right))
        )
        grid = np.meshgrid(rows, columns, indexing="ij")
        expected = map_coordinates(maps[stride][photo, ..., 1], grid, order=1, mode="nearest")
        np.testing.assert_allclose(crops[photo, place, ..., 1], expected, atol=1e-4)


def test_a_size_that_does_not_fit_is_named():
    with pytest.raises(ValueError, match="multiples of 32"):
        models.mask_rcnn((100, 128, 3), weights=None)


def test_it_builds_on_jax():
    network = "models.mask_rcnn((64, 64, 3), backbone='mobilenetv4-small', weights=None)"
    script = f"from keras_leaf import models; print({network}.output['masks'].shape)"
    environment = os.environ | {"KERAS_BACKEND": "jax"}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment, text=True) == "(None, 40, 28, 28)\n"
