import cv2
import numpy as np
import pytest

from keras_leaf.card import PADDING
from keras_leaf.models.detection.anchors import anchor_boxes
from keras_leaf.recipe import Placement
from keras_leaf.training.organ_loss import match, paired_overlaps
from keras_leaf.training.organ_scale import choose_input
from keras_leaf.training.organ_scenes import LabelledPhoto, compose
from keras_leaf.training.organ_targets import mask_in, match_anchors, organ_targets

ANCHORS = anchor_boxes(128, 128)


def triangle_photo():
    stencil = cv2.fillPoly(np.zeros((64, 64), np.uint8), [np.array([(0, 0), (63, 20), (10, 63)])], 255)
    pixels = np.full((96, 128, 3), PADDING, np.uint8)
    pixels[20:70, 30:110][cv2.resize(stencil, (80, 50)) > 127] = 255
    return LabelledPhoto(pixels, np.array([[30.0, 20, 110, 70]]), np.array([1]), stencil[None])


@pytest.mark.parametrize("seed", range(20))
def test_boxes_and_masks_move_with_the_pixels(seed):
    placement = Placement(zoom=(0.6, 1), stretch=1.5, mirror="all", turn=0.5)
    scene = compose([triangle_photo()], (192, 192), placement, np.random.default_rng(seed))
    drawn = (scene.pixels[..., 0] > (255 + PADDING) // 2).astype(np.uint8)
    x, y, width, height = cv2.boundingRect(drawn)
    np.testing.assert_allclose(scene.boxes[0], [x, y, x + width, y + height], atol=3)
    target = mask_in(np.array([x, y, x + width, y + height]), *scene.stencils[0]) / 255
    expected = cv2.resize(drawn[y : y + height, x : x + width].astype(float), (28, 28), interpolation=cv2.INTER_AREA)
    assert abs(target - expected).mean() < 0.03


def test_a_mosaic_keeps_each_box_in_its_window():
    scene = compose([triangle_photo()] * 4, (400, 400), Placement(), np.random.default_rng(0))
    assert scene.classes.tolist() == [1] * 4
    for left, top, right, bottom in scene.boxes.astype(int):
        assert 0.35 < np.mean(scene.pixels[top:bottom, left:right] > 200) < 0.55


def test_every_box_gets_anchors_and_a_crowd_gets_no_loss():
    boxes = np.array([[3, 3, 5, 5], [0, 100, 128, 103], [0, 0, 128, 128], [64, 0, 128, 64]], np.float32)
    truth, states = match_anchors(ANCHORS, boxes, np.array([False, False, False, True]))
    assert {tuple(box) for box in truth[states == 1]} == {tuple(box) for box in boxes[:3]}
    inside = (ANCHORS[:, :2] >= (64, 0)).all(axis=1) & (ANCHORS[:, 2:] <= (128, 64)).all(axis=1)
    assert inside.any() and (states[inside] == -1).all()


def test_an_empty_scene_is_all_background_and_a_crowded_one_keeps_every_label():
    rng = np.random.default_rng(0)
    corners = np.mgrid[2:126:8, 2:126:8].reshape(2, -1).T.astype(float)
    for count in (0, 256):
        boxes, stencils = np.hstack([corners, corners + 5])[:count], np.full((count, 64, 64), 255, np.uint8)
        photo = LabelledPhoto(np.zeros((128, 128, 3), np.uint8), boxes, np.ones(count, int), stencils)
        targets = organ_targets(compose([photo], (128, 128), Placement(), rng), ANCHORS, 256, rng)
        assert (
            targets["classes"].sum()
            == count
            == len(np.unique(targets["anchor_boxes"][targets["anchor_states"] == 1], axis=0))
        )
        assert targets["mask_weights"].any() == bool(count)


def test_proposals_match_by_hand():
    proposals = np.array([[[0, 0, 10, 8], [0, 0, 10, 4], [52, 52, 58, 58], [90, 0, 99, 9]]], np.float32)
    boxes = np.array([[[50, 50, 70, 70], [0, 0, 10, 10], [0, 0, 0, 0]]], np.float32)
    truth, classes, counts = match(proposals, boxes, np.array([[-1, 2, 0]]))
    assert np.array(classes).tolist() == [[2, 0, 0, 0]] and np.array(counts).tolist() == [[1, 1, 0, 1]]
    assert np.array(truth)[0, 0].tolist() == [0, 0, 10, 10]


def test_generalised_overlap_by_hand():
    iou, generalised = paired_overlaps(np.float32([[0, 0, 20, 20]]), np.float32([[10, 10, 30, 30]]))
    np.testing.assert_allclose([iou, generalised], [[1 / 7], [1 / 7 - 2 / 9]], atol=1e-4)


def test_small_boxes_get_a_larger_input_of_the_photos_shape():
    def size(side):
        spec = choose_input([(3000, 4000)] * 5, [np.array([[0, 0, side, side]])] * 5, None)
        return spec.width, spec.height

    assert [size(1000), size(133), size(10)] == [(192, 256), (384, 512), (480, 640)]
