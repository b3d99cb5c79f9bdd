import json
import shutil

import numpy as np
import pytest
from PIL import ExifTags, Image
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import keras_leaf
from keras_leaf.scoring.organs import Comparison, Objects, matched_pixels
from tests.helpers import rows_of, save, save_json, scene


def test_it_learns_drawn_leaves_from_boxes_and_scores_as_pycocotools(organ_run, organ_data, tmp_path):
    metrics = keras_leaf.evaluate_model(organ_run, organ_data, out=tmp_path / "scores")
    assert min(metrics["box_ap50"], metrics["mask_ap50"], metrics["ia"]) > 0.8

    files = [organ_data / row["file"] for row in rows_of(tmp_path / "scores" / "predictions.csv")]
    keras_leaf.predict_to_folder(organ_run, files, tmp_path, masks=True, min_score=0.03)
    found, truth = json.loads((tmp_path / "instances.json").read_text()), COCO(organ_data / "labels.json")
    numbers = [int(file.stem) for file in files]
    for kind, key in (("bbox", "box_ap"), ("segm", "mask_ap")):
        results = [own | {"image_id": numbers[own["image_id"] - 1]} for own in found["annotations"]]
        judge = COCOeval(truth, truth.loadRes(results), kind)
        judge.params.imgIds = numbers
        judge.evaluate(), judge.accumulate(), judge.summarize()
        assert [metrics[key], metrics[f"{key}50"]] == pytest.approx(judge.stats[:2], abs=1e-3)


def test_rows_are_in_the_upright_photos_pixels(organ_run, tmp_path, command):
    photo, ((name, mask),) = scene(1003, (128, 160), count=1)
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    save(tmp_path / "in" / "a.jpg", np.rot90(photo.repeat(5, 0).repeat(5, 1)), exif=exif)
    save(tmp_path / "in" / "b.png", scene(0, count=0)[0])
    assert command("predict", organ_run, tmp_path / "in", "--out", tmp_path, "--overlays", "--masks")[0] == 0
    found, empty = rows_of(tmp_path / "results.csv")
    assert (found["organ"], found["instance"], empty["status"], empty["x"]) == (name, "1", "no_leaf", "")
    expected = 5 * coco_mask.toBbox(coco_mask.encode(np.asfortranarray(mask)))
    np.testing.assert_allclose([int(found[key]) for key in ("x", "y", "width", "height")], expected, atol=25)
    (written,) = json.loads((tmp_path / "instances.json").read_text())["annotations"]
    assert int(found["area_pixels"]) == written["area"] == pytest.approx(25 * mask.sum(), rel=0.25)
    assert keras_leaf.load(organ_run).predict(photo, min_score=1)[0].status == "no_leaf"
    assert command("predict", organ_run, tmp_path / "in", "--out", tmp_path, "--min-score", 30)[0] == 2


def test_masks_writes_a_file_for_each_split(organ_data, tmp_path, command):
    content = json.loads((organ_data / "labels.json").read_text())
    for split, numbers in (("train", range(6)), ("valid", range(6, 9))):
        boxes = [own | {"segmentation": []} for own in content["annotations"] if own["image_id"] in numbers]
        images = [content["images"][number] for number in numbers]
        save_json(tmp_path / "in" / split / "annotations.json", content | {"images": images, "annotations": boxes})
        for image in images:
            shutil.copy(organ_data / image["file_name"], tmp_path / "in" / split)
    (tmp_path / "in" / "valid" / "08.jpg").write_text("not a photo")
    assert "overwritten" in command("masks", tmp_path / "in", "--out", tmp_path / "in")[1]
    status, printed = command("masks", tmp_path / "in", "--out", tmp_path / "out")
    assert status == 1 and "08.jpg" in printed and (tmp_path / "out" / "contact_sheet.png").is_file()
    assert len(COCO(tmp_path / "out" / "val" / "annotations.json").imgs) == 2
    made = COCO(tmp_path / "out" / "train" / "annotations.json")
    assert made.imgs[1]["file_name"] == "00.jpg" and len(made.anns) >= 5
    for own, true in zip(made.anns.values(), content["annotations"], strict=False):
        assert (own["bbox"], own["category_id"]) == (true["bbox"], true["category_id"])
        assert coco_mask.iou([own["segmentation"]], [true["segmentation"]], [0]) > 0.8


def test_a_transform_that_moves_pixels_is_refused(organ_data, tmp_path, command):
    status, printed = command("train", "organs", "--data", organ_data, "--out", tmp_path, "--set", "augment=[Affine]")
    assert status == 2 and "'place'" in printed


def test_more_than_a_hundred_perfect_boxes_score_perfectly():
    corners = np.mgrid[:300:20, :300:20].reshape(2, -1).T
    boxes, classes = np.hstack([corners, corners + 15]), np.zeros(225, int)
    comparison = Comparison([Objects(boxes, classes)], [Objects(boxes, classes, np.linspace(1, 0.5, 225))], 2)
    assert comparison.precision() == pytest.approx({"ap": 1, "ap50": 1, "ap75": 1})
    assert comparison.precision(1)["ap"] is None


def test_the_threshold_and_ia_by_hand():
    def objects(boxes, classes, scores=None):
        masks = coco_mask.frPyObjects(
            np.array([[x, y, right - x, low - y] for x, y, right, low in boxes], float), 99, 99
        )
        return Objects(np.array(boxes), np.array(classes), scores and np.array(scores), masks=masks)

    truth = objects([[0, 0, 10, 10], [20, 0, 40, 10], [50, 50, 60, 60]], [0, 0, 0])
    found = objects([[0, 0, 10, 8], [20, 0, 40, 10], [80, 80, 90, 90]], [0, 1, 0], [0.9, 0.7, 0.3])
    assert matched_pixels(truth, found, 0.5) == (80, 300)
    comparison = Comparison([truth] * 2, [found] * 2, 2)
    assert comparison.best_threshold() == 0.8
    assert comparison.at_threshold(0.5) == {"precision": 0.5, "recall": 1 / 3}
    assert comparison.ap50_interval(["a", "b"]) == pytest.approx([comparison.precision()["ap50"]] * 2)
