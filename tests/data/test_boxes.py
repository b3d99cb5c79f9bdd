import json

import cv2
import numpy as np
import pytest
from pycocotools import mask as coco_mask

from keras_leaf.data.box_masks.stencils import stencils_from_boxes
from keras_leaf.data.copies import label_hashes
from keras_leaf.data.outlines.dataset import read_boxed, read_outlined
from keras_leaf.data.outlines.instances import Patch
from keras_leaf.data.outlines.organ_classes import with_organ_classes
from keras_leaf.errors import InputError
from keras_leaf.parallel import in_threads
from keras_leaf.recipe import OrganClasses
from tests.helpers import leaf, save, save_json, scene

SIZE = (200, 100)


def coco(boxes):
    labels = [
        {"image_id": 0, "category_id": 7, "bbox": [a, b, c - a, d - b], "segmentation": []} for a, b, c, d in boxes
    ]
    content = {"images": [{"id": 0, "file_name": "a.jpg"}], "annotations": labels}
    return {"x.json": json.dumps(content | {"categories": [{"id": 0, "name": "unused"}, {"id": 7, "name": "leaf"}]})}


def labelme(boxes):
    shapes = [{"label": "leaf", "shape_type": "rectangle", "points": [box[:2], box[2:]]} for box in boxes]
    return {"a.json": "\ufeff" + json.dumps({"shapes": shapes, "imagePath": "C:\\photos\\a.jpg"})}


def voc(boxes):
    corners = "<xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax>"
    form = f"<object><name>leaf</name><bndbox>{corners}</bndbox></object>"
    size = "<size><width>0</width><height>0</height></size>"
    return {"Annotations/a.xml": f"<annotation>{size}{''.join(form.format(*box) for box in boxes)}</annotation>"}


def cvat(boxes):
    shapes = "".join('<box label="leaf" xtl="{}" ytl="{}" xbr="{}" ybr="{}"/>'.format(*box) for box in boxes)
    return {"x.xml": f'<annotations><image name="a.jpg" width="200" height="100">{shapes}</image></annotations>'}


def yolo(boxes):
    lines = [f"1 {(a + c) / 400} {(b + d) / 200} {(c - a) / 200} {(d - b) / 100}" for a, b, c, d in boxes]
    return {"labels/a.txt": "\r\n".join(lines), "data.yaml": "names: {0: unused, 1: leaf}", "README.txt": "Hello"}


def written(folder, files):
    save(folder / "images" / "a.jpg", leaf(size=SIZE)[0])
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return folder


def instances_in(folder, files):
    (sample,) = read_boxed(written(folder, files))
    return sample.annotation.instances(SIZE)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("form", [coco, labelme, voc, cvat, yolo])
def test_every_format_gives_the_same_boxes(form, seed, tmp_path):
    corners = np.random.default_rng(seed).uniform(0, 50, (seed, 2))
    plain = np.hstack([corners, corners + 30]).tolist()
    past_the_edge, backwards, empty, outside = [180, -5, 230, 40], [60, 70, 20, 30], [9, 9, 9, 50], [210, 0, 220, 9]
    found = instances_in(tmp_path, form([*plain, past_the_edge, backwards, empty, outside]))
    np.testing.assert_allclose([own.box for own in found], [*plain, [180, 0, 200, 40], [20, 30, 60, 70]], atol=1e-6)
    assert {(own.name, own.draw) for own in found} == {("leaf", None)}
    assert instances_in(tmp_path, form([])) == []


@pytest.mark.parametrize(
    "files",
    [
        {"a.txt": "0 .1 .1 .5 .1 .1 .7", "classes.txt": "leaf\n"},
        {"a.json": '{"shapes": [{"label": "leaf", "points": [[20, 10], [100, 10], [20, 70]]}]}'},
        {
            "x.xml": '<annotations><image name="a.jpg">'
            '<polygon label="leaf" points="20,10;100,10;20,70"/></image></annotations>'
        },
        {
            "a.xml": "<annotation><object><name>leaf</name><polygon>"
            "<x1>20</x1><y1>10</y1><x2>100</x2><y2>10</y2><x3>20</x3><y3>70</y3></polygon></object></annotation>"
        },
    ],
)
def test_polygons_are_true_masks(files, tmp_path):
    (found,) = instances_in(tmp_path, files)
    (expected,) = coco_mask.frPyObjects([[20, 10, 100, 10, 20, 70]], 100, 200)
    assert found.patch().run_lengths(SIZE)["counts"] == expected["counts"].decode()


def test_labelme_groups_join_and_points_are_no_objects(tmp_path):
    parts = [{"label": "leaf", "group_id": 1, "points": [[x, 0], [x + 20, 0], [x, 20]]} for x in (0, 100)]
    shapes = [*parts, {"label": "tip", "shape_type": "point", "points": [[5, 5]]}]
    shapes.append({"label": "Fruit", "shape_type": "circle", "points": [[50, 50], [60, 50]]})
    joined, disc = instances_in(tmp_path, {"a.json": json.dumps({"shapes": shapes})})
    assert (joined.box, disc.box) == ((0, 0, 120, 20), (40, 40, 60, 60))
    assert int(disc.patch().pixels.sum()) == pytest.approx(314, rel=0.12)
    labels = with_organ_classes(read_boxed(tmp_path), OrganClasses(), tmp_path)[0].annotation.labels
    assert [(label.name, label.role) for label in labels] == [("Fruit", "fruit"), ("leaf", "leaf")]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"labels/a.txt": "0 50 50 20 20"}, "a.txt, line 1: YOLO's numbers are shares"),
        ({"a.txt": "\n3 .5 .5 .2 .2", "classes.txt": "leaf"}, "line 2: .*has no class 3"),
        ({"labels/a.txt": "0 .5 .5 nan .2"}, "shares of the photo"),
        ({"labels/a.txt": "0 0,5 0,5 0,2 0,2"}, "not a YOLO label"),
        ({"a.xml": "<annotation><object>"}, "a.xml: not a valid label file"),
        ({"a.xml": "<annotation><object><name>leaf</name></object></annotation>"}, "a.xml: points"),
        ({"a.xml": "<annotation><size><width>100</width><height>200</height></size></annotation>"}, "100×200"),
        (voc([]) | yolo([]), "both"),
        (voc([[0.1, 0.1, 0.5, 0.5]]), "shares of the photo, not pixels"),
        (yolo([]) | {"classes.txt": "fruit"}, "name its classes differently"),
        ({"labels/a.txt": "0 .5 .5 .4 .4 .4 .4 2 .6 .6 2"}, "shares of the photo"),
    ],
)
def test_bad_labels_are_named(files, message, tmp_path):
    with pytest.raises(InputError, match=message):
        instances_in(tmp_path, files)


def test_boxes_are_no_lesions_but_do_not_hide_masks(tmp_path):
    with pytest.raises(InputError, match="a box is no lesion"):
        read_outlined(written(tmp_path, voc([[0, 0, 9, 9]])))
    save(tmp_path / "SegmentationClass" / "a.png", leaf(size=SIZE)[1])
    assert read_outlined(tmp_path)[0].annotation.source.name == "a.png"


@pytest.mark.parametrize("seed", range(30))
def test_a_patch_encodes_as_pycocotools_does(seed):
    rng = np.random.default_rng(seed)
    (top, bottom), (left, right) = (np.sort(rng.choice(side + 1, 2, replace=False)) for side in (3, 4))
    whole = np.zeros((3, 4), np.uint8, order="F")
    whole[top:bottom, left:right] = rng.random((bottom - top, right - left)) < 0.8
    runs = Patch(left, top, whole[top:bottom, left:right]).run_lengths((4, 3))
    assert runs["counts"] == coco_mask.encode(whole)["counts"].decode()


def overlaps_with(masks, photo, method="guided"):
    boxes = np.array(
        [(x, y, x + w, y + h) for x, y, w, h in (cv2.boundingRect(m.view(np.uint8)) for m in masks)], float
    )
    stencils = stencils_from_boxes(photo, boxes, range(len(boxes)), method)
    made = [Patch.stretched(s, box).run_lengths(photo.shape[1::-1]) for s, box in zip(stencils, boxes, strict=True)]
    return coco_mask.iou(
        made, [coco_mask.encode(np.asfortranarray(mask)) for mask in masks], [0] * len(masks)
    ).diagonal()


@pytest.mark.parametrize("method", ["guided", "paper"])
def test_box_made_masks_fit_drawn_leaves_and_repeat_on_any_thread(method):
    photo, objects = scene(3, count=8)
    first, second = in_threads(lambda _: overlaps_with([mask for _, mask in objects], photo, method), range(2))
    assert len(first) >= 3 and first.min() > 0.85 and (first == second).all()


def test_overlapping_edge_and_full_frame_boxes():
    photo, discs = np.full((100, 160, 3), 200, np.uint8), np.zeros((100, 160), np.uint8)
    for number, centre in enumerate([(40, 40), (78, 62), (155, 90)], 1):
        cv2.circle(discs, centre, 30, number, cv2.FILLED)
    photo[discs > 0] = 60, 130, 50
    assert overlaps_with([discs == number for number in (1, 2, 3)], photo).min() > 0.8
    picture, mask = leaf(2, size=(128, 128))
    x, y, width, height = cv2.boundingRect(mask)
    assert (
        overlaps_with([mask[y : y + height, x : x + width] > 0], picture[y : y + height, x : x + width].copy()) > 0.85
    )
    assert overlaps_with([np.ones((60, 80), bool)], np.full((60, 80, 3), (60, 130, 50), np.uint8)) > 0.9


@pytest.mark.parametrize("seed", range(6))
def test_no_box_gives_an_empty_mask(seed):
    rng = np.random.default_rng(seed)
    photo = rng.integers(0, 256 if seed % 2 else 1, (40, 60, 3), np.uint8)
    corners = rng.uniform(0, 30, (6, 2))
    boxes = np.vstack([np.hstack([corners, corners + rng.uniform(0.5, 1.5 + seed, (6, 2))]), *[[0, 0, 60, 40]] * 2])
    for stencil, box in zip(stencils_from_boxes(photo, boxes, range(8), "guided"), boxes, strict=True):
        assert Patch.stretched(stencil, box).pixels.any()


def test_mask_images_are_refused_for_organs(tmp_path):
    save(written(tmp_path, {}) / "masks" / "a.png", leaf(size=SIZE)[1])
    save_json(tmp_path / "notes.json", {})
    with pytest.raises(InputError, match="does not tell instances apart"):
        read_boxed(tmp_path)


def test_vocs_pair_of_masks_gives_instances(tmp_path):
    objects, classes = np.zeros((2, 50, 100), np.uint8)  # of a half-size copy
    objects[5:15, 10:30], objects[5:15, 30:40], objects[30:40, 50:60], objects[45:] = 1, 2, 3, 255
    objects[5:10, 10:20] = 0
    classes = np.select([objects == 255, objects == 3, objects > 0], [255, 2, 1]).astype(np.uint8)
    save(tmp_path / "SegmentationObject" / "a.png", objects)
    save(tmp_path / "SegmentationClass" / "a.png", classes)
    found = instances_in(tmp_path, {"class_names.txt": "_background_\nleaf\nfruit"})
    assert [(own.name, own.box) for own in found] == [
        ("leaf", (20, 10, 60, 30)),
        ("leaf", (60, 10, 80, 30)),
        ("fruit", (100, 60, 120, 80)),
    ]
    assert int(found[0].patch().pixels.sum()) == pytest.approx(600, abs=2)


def test_labelmes_ignore_is_no_class(tmp_path):
    shapes = [{"label": name, "points": [[0, 0], [20, 0], [0, 20]]} for name in ("leaf", "__ignore__")]
    (sample,) = with_organ_classes(
        read_boxed(written(tmp_path, {"a.json": json.dumps({"shapes": shapes})})), OrganClasses(), tmp_path
    )
    assert [own.name for own in sample.annotation.instances(SIZE)] == ["leaf"]


def test_turned_boxes_and_empty_outlines_are_boxes(tmp_path):
    assert instances_in(tmp_path / "a", {"labels/a.txt": "0 .25 .1 .4 .4 .3 .6 .15 .3"})[0].draw is None
    content = json.loads(coco([[10, 10, 50, 50]] * 3)["x.json"])
    flat, blank, brushed = content["annotations"]
    flat["segmentation"], blank["segmentation"] = [[1, 1, 5, 5, 9, 9]], {"size": [100, 200], "counts": [20000]}
    brushed |= {"segmentation": {"size": [100, 200], "counts": [2020, 5, 17975]}, "iscrowd": 1, "attributes": {}}
    found = instances_in(tmp_path / "b", {"x.json": json.dumps(content)})
    assert [(bool(own.draw), own.crowd) for own in found] == [(False, False), (False, False), (True, False)]


@pytest.mark.parametrize("line", ["{}", "./images/{}.jpg", "data\\obj\\{}.jpg"])
def test_lists_give_the_splits(line, tmp_path):
    for name, split in zip("abc", ("train", "val", "test"), strict=True):
        save(tmp_path / "images" / f"{name}.jpg", leaf()[0])
        (tmp_path / "images" / f"{name}.txt").write_text("0 .5 .5 .2 .2")
        (tmp_path / f"{split}.txt").write_text(line.format(name) + "\n")
    assert [sample.split for sample in read_boxed(tmp_path)] == ["train", "val", "test"]


def in_folders(folder, homes, texts):
    """YOLO data with a photo of the same name in each folder, and the splits that are read from it."""
    for home in homes:
        save(folder / home / "a.jpg", leaf()[0])
        (folder / home / "a.txt").write_text("0 .5 .5 .2 .2")
    for name, text in texts.items():
        (folder / name).write_text(text + ("\nnames: [leaf]" if name.endswith("yaml") else ""))
    split_of = {sample.path.parent: sample.split for sample in read_boxed(folder)}
    return [split_of[folder / home] for home in homes]


@pytest.mark.parametrize(
    "text",
    [
        "train: may/images\nval: june/images\ntest: july/images",
        "train: ../may/images\nvalid: ../june/images/\ntest: ./july",
        "path: /content/leaves\ntrain: [may/images]\nval: [june/images]\ntest: july/images",
        "train: C:\\leaves\\May\\images\nval: C:\\leaves\\June\\images\ntest: C:\\leaves\\July\\images",
        "train: may\nval: fold1.txt\ntest: july",
        "train: .\nval: june\ntest: july",
    ],
)
def test_data_yaml_gives_the_splits(text, tmp_path):
    texts = {"data.yaml": text, "fold1.txt": "./june/images/a.jpg\n"}
    assert in_folders(tmp_path, ["may/images", "june/images", "july/images"], texts) == ["train", "val", "test"]


@pytest.mark.parametrize(
    ("homes", "text", "splits", "note"),
    [
        ("train holdout", "train: train\nval: holdout\ntest:", ["train", "val"], ""),
        ("train/may train/june", "path: train\ntrain: may\nval: june", ["train", "val"], ""),
        ("train test", "train: train\nval: test", ["train", "test"], ""),
        ("may june july", "train: may\nval: june", ["train", "val", "train"], "1 photo in no split"),
        ("images", "train: images\nval: images", [None], "val path 'images' has no photos of its own"),
        ("train/images images", "train: train/images\ntest: ../test/images", ["train", None], "no photos of its own"),
        ("images", "train: gone\nval: images", [None], "leave no photos to train on"),
        ("may june", "train: may\nval: gone", [None, None], "val path 'gone' has no photos of its own"),
    ],
)
def test_data_yaml_beside_split_folders_or_out_of_date(homes, text, splits, note, tmp_path, capsys):
    assert in_folders(tmp_path, homes.split(), {"data.yaml": text}) == splits
    printed = capsys.readouterr().out
    assert note in printed if note else not printed


@pytest.mark.parametrize(("listed", "splits"), [("june/a.jpg\n", ["train", "val"]), ("\n", ["train", "train"])])
def test_a_list_holds_photos_out_of_a_train_folder(listed, splits, tmp_path):
    assert in_folders(tmp_path, ["train/may", "train/june"], {"val.txt": listed, "classes.txt": "leaf"}) == splits


def test_yamls_that_split_differently_are_refused(tmp_path):
    texts = {"fold1.yaml": "train: may\nval: june", "fold2.yaml": "train: june\nval: may"}
    with pytest.raises(InputError, match=r"fold1\.yaml and .*fold2\.yaml"):
        in_folders(tmp_path, ["may", "june"], texts)


def test_the_label_hash_follows_the_names_in_data_yaml_and_not_its_paths(tmp_path):
    def hashes(text):
        samples = read_boxed(written(tmp_path, {"labels/a.txt": "0 .5 .5 .2 .2\n1 .1 .1 .1 .1", "data.yaml": text}))
        return label_hashes(with_organ_classes(samples, OrganClasses(), tmp_path))

    assert hashes("names: [leaf, fruit]") == hashes("path: /moved\nnames: {0: leaf, 1: fruit}")
    assert hashes("names: [leaf, fruit]") != hashes("names: [fruit, leaf]")
