import base64
import io

import cv2
import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as coco_mask

from keras_leaf.data.copies import label_hashes
from keras_leaf.data.outlines.dataset import read_outlined
from keras_leaf.data.outlines.roles import role_by_name, with_classes
from keras_leaf.errors import InputError
from keras_leaf.recipe import ClassRoles
from tests.helpers import MASK_COLOURS, leaf, save, save_json

SIZE = (240, 160)
PHOTO, MASK = leaf(3, "blight", SIZE)


def read(folder, **roles):
    return with_classes(read_outlined(folder), ClassRoles(**roles), folder)


def painted(folder, **roles):
    (sample,) = read(folder, **roles)
    return sample.annotation.paint(SIZE)


def encoded(array):
    content = io.BytesIO()
    Image.fromarray(array).save(content, "PNG")
    return base64.b64encode(content.getvalue()).decode()


def shape(label, points, kind="rectangle", **more):
    return {"label": label, "points": points, "shape_type": kind, **more}


def labelme(folder, *shapes, **more):
    save(folder / "a.jpg", PHOTO)
    save_json(folder / "a.json", {"shapes": shapes, "imagePath": "..\\gone\\a.jpg", **more})
    return folder


def with_palette(mask, colours):
    image = Image.fromarray(mask)
    image.putpalette(colours)
    return image


MASKS = {
    "index": (MASK, MASK),
    "sixteen bits": (MASK.astype(np.uint16), MASK),
    "lesion before leaf": (np.uint8([0, 2, 1])[MASK], MASK),
    "greys": (np.uint8([0, 255, 128])[MASK], MASK),
    "colours": (MASK_COLOURS[MASK], MASK),
    "on white": (np.uint8([(255, 255, 255), (0, 0, 200), (9, 200, 9)])[MASK], MASK),
    "a red leaf with green lesions": (with_palette(MASK, [0, 0, 0, 128, 0, 0, 0, 128, 0]), MASK),
    "a palette with unused twins": (with_palette(MASK, [0, 0, 0, 0, 99, 0, *[99, 0, 0] * 9]), MASK),
    "black and white": (np.uint8([0, 0, 255])[MASK], MASK == 2),
    "one bit": (Image.fromarray(MASK == 2), MASK == 2),
    "black and red": (MASK_COLOURS[MASK // 2 * 2], MASK == 2),
    "paint on a clear layer": (np.uint8([(9, 9, 9, 0), (0, 0, 0, 0), (0, 0, 0, 255)])[MASK], MASK == 2),
    "twice the size": (MASK.repeat(2, 0).repeat(2, 1), MASK),
}


@pytest.mark.parametrize("kind", MASKS)
def test_masks_of_every_kind_need_no_setting(kind, tmp_path):
    save(tmp_path / "images" / "a.jpg", PHOTO)
    save(tmp_path / "masks" / "a.png", MASKS[kind][0])
    assert np.array_equal(painted(tmp_path), MASKS[kind][1])


@pytest.mark.parametrize("name", ["a_mask.png", "a_mask.jpg"])
def test_blended_edges_and_lossy_masks_add_no_classes(name, tmp_path):
    save(tmp_path / "a.jpg", PHOTO)
    save(tmp_path / name, cv2.GaussianBlur(MASK_COLOURS[MASK], (3, 3), 0.6), quality=85)
    assert np.mean(painted(tmp_path) == MASK) > 0.995


def test_255_beside_indexes_is_ignored(tmp_path):
    mask = MASK.copy()
    mask[cv2.morphologyEx(MASK, cv2.MORPH_GRADIENT, np.ones((2, 2))) > 0] = 255
    save(tmp_path / "images" / "a.jpg", PHOTO)
    save(tmp_path / "labels" / "a.png", mask)
    assert np.array_equal(painted(tmp_path), mask)


@pytest.mark.parametrize(("kind", "ignore"), [(np.uint8, 255), (np.uint16, 65535)])
def test_the_largest_value_in_a_corner_is_ignored(kind, ignore, tmp_path):
    mask = MASK.astype(kind)
    mask[:5, :5] = ignore
    save(tmp_path / "a.jpg", PHOTO)
    save(tmp_path / "a_mask.png", mask)
    assert np.array_equal(painted(tmp_path), mask.astype(np.uint8))


@pytest.mark.parametrize("name", ["a_mask.png", "a_mask.webp"])
def test_a_halved_or_lossy_black_and_white_mask_has_one_class(name, tmp_path):
    save(tmp_path / "a.jpg", PHOTO)
    save(tmp_path / name, cv2.resize(np.uint8([0, 0, 255])[MASK], (120, 80)))
    assert np.mean(painted(tmp_path) == (MASK == 2)) > 0.995


def test_tiny_lesions_of_a_middle_grey_are_no_blend(tmp_path):
    mask = np.minimum(MASK, 1)
    mask[80, 120] = 2
    save(tmp_path / "a.jpg", PHOTO)
    save(tmp_path / "a_mask.png", np.uint8([0, 255, 128])[mask])
    assert np.array_equal(painted(tmp_path, leaf="255", lesion="128"), mask)


def test_ambiguous_masks_are_named(tmp_path, capsys):
    exif = Image.Exif()
    exif[0x0112] = 3
    save(tmp_path / "a.jpg", PHOTO, exif=exif)
    save(tmp_path / "a_mask.jpg", np.uint8([0, 38, 75])[MASK], quality=95)
    with pytest.raises(InputError, match=r"a_mask\.jpg: it was saved with loss"):
        read(tmp_path)
    assert "EXIF turns 1 photo and not their masks" in capsys.readouterr().out


@pytest.mark.parametrize("folders", [("train", "val"), ("plotA", "plotB"), ("images_1", "images_2"), ("1/2", "2/1")])
def test_coco_paths_tell_twins_apart(folders, tmp_path):
    files = [f"{folder}/a.jpg" for folder in folders]
    images = [{"id": number, "file_name": file} for number, file in enumerate(files)]
    save_json(tmp_path / "c.json", {"images": images, "annotations": [], "categories": []})
    (tmp_path / "notes.json").write_text("{}\n{}\n")
    for file in files:
        save(tmp_path / file, PHOTO)
    assert [sample.annotation.picture.file_name for sample in read_outlined(tmp_path)] == files
    if "/" not in folders[0]:
        (tmp_path / files[0]).rename(tmp_path / folders[0] / "b.jpg")
        assert [sample.annotation.picture.file_name for sample in read_outlined(tmp_path)] == files[1:]


def test_unclear_masks_stop_and_the_setting_mends_them(tmp_path):
    save(tmp_path / "images" / "a.jpg", PHOTO)
    save(tmp_path / "masks" / "a.png", np.uint8([255, 255, 0])[MASK])
    with pytest.raises(InputError, match="cannot tell"):
        read(tmp_path)
    assert np.array_equal(painted(tmp_path, background="255", lesion=[0]), MASK == 2)

    ruler = MASK_COLOURS[MASK]
    ruler[2:8, 2:30] = (0, 0, 255)
    save(tmp_path / "masks" / "a.png", ruler)
    with pytest.raises(InputError, match="'#0000ff'"):
        read(tmp_path)
    assert np.array_equal(painted(tmp_path, background=["0", "#0000FF"]), MASK)


def test_a_void_that_the_palette_leaves_black_is_ignored(tmp_path):
    save(tmp_path / "a.jpg", PHOTO)
    voided = MASK.copy()
    voided[:4] = 255
    save(tmp_path / "a_mask.png", with_palette(voided, [*MASK_COLOURS.ravel().tolist(), *[0] * 759]))
    assert np.array_equal(painted(tmp_path), voided)


def test_a_mask_of_another_shape_is_refused(tmp_path):
    save(tmp_path / "images" / "a.jpg", PHOTO)
    save(tmp_path / "masks" / "a.png", MASK.T)
    with pytest.raises(InputError, match="160×240 pixels, but the upright photo has 240×160"):
        painted(tmp_path)


def test_photos_pair_by_stem_and_folder_and_the_unlabelled_are_left_out(tmp_path, capsys):
    for file in ("train/x/a.jpg", "train/y/a.jpg", "valid/a.JPG", "train/bare.jpg"):
        save(tmp_path / "images" / file, PHOTO)
    masks = ["train/x/a_mask.png", "train/y/a.jpg.png", "valid/a.png"]
    for file in [*masks, "train/orphan.png"]:
        save(tmp_path / "annotations" / file, MASK)
    found = [(sample.split, sample.annotation.source) for sample in read_outlined(tmp_path)]
    assert found == [(s, tmp_path / "annotations" / m) for s, m in zip(("train", "train", "val"), masks, strict=True)]
    printed = capsys.readouterr().out
    assert "1 photo with no label file" in printed and "1 label with no photo" in printed


@pytest.mark.parametrize(
    ("kind", "points", "area"),
    [
        ("polygon", [[10, 10], [110, 10], [10, 110]], 5000),
        (None, [[10, 10], [110, 10], [10, 110]], 5000),
        ("rectangle", [[109, 59], [10, 10]], 5000),
        ("oriented_rectangle", [[70, 10], [120, 60], [70, 110], [20, 60]], 5000),
        ("circle", [[80, 80], [104, 112]], np.pi * 40**2),
        ("line", [[10, 20], [110, 20]], 1000),
        ("linestrip", [[10, 20], [110, 20], [110, 120]], 2000),
        ("point", [[50, 50]], 95),
        ("points", [[50, 50], [90, 90]], 190),
        ("mask", [[20, 30], [49, 39]], 300),
    ],
)
def test_every_labelme_shape_has_its_area(kind, points, area, tmp_path):
    labelme(tmp_path, shape("lesion", points, kind, mask=encoded(np.ones((10, 30), np.uint8))))
    assert np.count_nonzero(painted(tmp_path)) == pytest.approx(area, rel=0.05)


@pytest.mark.parametrize("seed", range(5))
def test_lesions_lie_over_leaves_in_any_order(seed, tmp_path):
    shapes = [
        shape("Leaf", [[0, 0], [99, 99]]),
        shape("rust", [[0, 0], [9, 9]]),
        shape("leaf spot", [[50, 50], [69, 69]]),
    ]
    np.random.default_rng(seed).shuffle(shapes)
    (sample,) = read(labelme(tmp_path, *shapes))
    assert [label.name for label in sample.annotation.classes.labels] == ["background", "leaf", "leaf spot", "rust"]
    assert np.bincount(sample.annotation.paint(SIZE).ravel())[1:].tolist() == [9500, 400, 100]


def test_a_ruler_is_not_a_lesion(tmp_path):
    labelme(tmp_path, shape("lesion", [[0, 0], [9, 9]]), shape("ruler", [[20, 20], [90, 30]]))
    with pytest.raises(InputError, match=r"""--set 'classes.background=\["ruler"\]'"""):
        read(tmp_path)
    assert painted(tmp_path, background=["ruler"]).sum() == 100


@pytest.mark.parametrize(
    ("name", "role"),
    [
        ("Tomato_Leaf_Mold", "lesion"),
        ("earlyBlight2", "lesion"),
        ("leaf_1", "leaf"),
        ("_background_", "background"),
        ("__ignore__", "ignore"),
        ("diseased leaf", ""),
        ("leaf tag", ""),
        ("no disease", ""),
        ("pot", ""),
    ],
)
def test_roles_from_names(name, role):
    assert role_by_name(name) == role


@pytest.mark.parametrize("beside", ["a.png", "other.png"])
def test_the_photo_inside_a_labelme_file_is_the_one_that_was_labelled(beside, tmp_path):
    save(tmp_path / beside, PHOTO[::-1])
    save_json(tmp_path / "a.json", {"shapes": [shape("spot", [[0, 0], [9, 9]])], "imageData": encoded(PHOTO)})
    assert np.array_equal(Image.open(io.BytesIO(read(tmp_path)[0].photo_bytes())), PHOTO)


@pytest.mark.parametrize("compressed", [True, False])
def test_coco_polygons_and_run_lengths(compressed, tmp_path):
    lesion = np.asfortranarray(MASK == 2, np.uint8)
    changes = np.flatnonzero(np.diff(lesion.ravel("F"))) + 1
    counts = np.diff([0, *changes, lesion.size]).tolist()
    runs = {"size": [160, 240], "counts": coco_mask.encode(lesion)["counts"].decode() if compressed else counts}
    save(tmp_path / "photos" / "a.jpg", PHOTO)
    coco = {
        "images": [{"id": 0, "file_name": "C:\\work\\a.jpg", "width": 240, "height": 160}],
        "categories": [{"id": 0, "name": "leaf"}, {"id": 4, "name": "unused"}, {"id": 9, "name": "blight"}],
        "annotations": [
            {"image_id": 0, "category_id": 9, "segmentation": runs},
            {"image_id": 0, "category_id": 0, "segmentation": [[0, 0, 200, 0, 200, 160, 0, 160]]},
        ],
    }
    save_json(tmp_path / "instances_val.json", coco)
    assert np.array_equal(painted(tmp_path), np.where(lesion, 2, np.arange(240) < 200))
    assert read(tmp_path)[0].split == "val"


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("class_names.txt", "_background_\r\nleaf\r\nrust\r\n"),
        ("labelmap.txt", "# label:color_rgb:parts:actions\nrust:0,128,0::\nbackground:0,0,0::\nleaf:128,0,0::\n"),
    ],
)
def test_a_voc_export_names_its_classes(file, text, tmp_path):
    save(tmp_path / "JPEGImages" / "a.jpg", PHOTO)
    save(tmp_path / "SegmentationClassVisualization" / "a.jpg", PHOTO)
    save(tmp_path / "SegmentationClass" / "a.png", with_palette(MASK, [0, 0, 0, 128, 0, 0, 0, 128, 0]))
    (tmp_path / file).write_text(text)
    assert read(tmp_path)[0].annotation.classes.index_of["rust"] == 2
    assert np.array_equal(painted(tmp_path), MASK)


def test_a_photo_without_its_leaf_is_not_taken_as_all_lesion(tmp_path, capsys):
    labelme(tmp_path / "whole", shape("leaf", [[0, 0], [99, 99]]), shape("rust", [[0, 0], [9, 9]]))
    labelme(tmp_path / "partial", shape("rust", [[0, 0], [9, 9]]))
    labelme(tmp_path / "untouched")
    assert [sample.file for sample in read(tmp_path)] == ["whole/a.jpg"]
    assert "2 photos with no leaf outlined" in capsys.readouterr().out


def test_background_never_hides_a_lesion_but_cuts_an_earlier_leaf(tmp_path):
    frame, hole = shape("background", [[0, 0], [239, 159]]), shape("background", [[50, 50], [59, 69]])
    labelme(tmp_path, shape("rust", [[0, 0], [9, 9]]), frame, shape("leaf", [[0, 0], [99, 99]]), hole)
    assert np.bincount(painted(tmp_path).ravel())[1:].tolist() == [9700, 100]


@pytest.mark.parametrize("joint", "/_")
def test_a_label_is_not_given_to_another_plots_photo(joint, tmp_path):
    for file in ("plotA*images/1.png", "plotB*images/2.png", "plotB*masks/1.png", "plotB*masks/2.png"):
        save(tmp_path / file.replace("*", joint), MASK)
    assert [sample.file for sample in read_outlined(tmp_path)] == [f"plotB{joint}images/2.png"]


def test_lesions_that_cover_most_of_a_leaf_are_not_taken_for_it(tmp_path):
    mask = np.zeros((160, 240), np.uint8)
    mask[20:140, 20:220], mask[30:130, 30:210] = 1, 2
    save(tmp_path / "a.jpg", PHOTO)
    save(tmp_path / "a_mask.png", mask)
    with pytest.raises(InputError, match="cannot tell"):
        read(tmp_path)
    assert np.array_equal(painted(tmp_path, leaf="1"), mask)


@pytest.mark.parametrize("lesion_colour", [[0, 128, 0], [0, 0, 0]])
def test_a_palette_that_hides_a_class_stops_and_a_legend_mends_it(lesion_colour, tmp_path):
    save(tmp_path / "a.jpg", PHOTO)
    save(tmp_path / "a_mask.png", with_palette(MASK, [0, 0, 0, 0, 128, 0, *lesion_colour]))
    with pytest.raises(InputError, match=r"a_mask\.png: its palette gives the values [01] and 2 one colour"):
        read(tmp_path)
    (tmp_path / "class_names.txt").write_text("background\nleaf\nrust")
    assert np.array_equal(painted(tmp_path), MASK)


def test_the_label_hash_follows_a_masks_legend(tmp_path):
    save(tmp_path / "a.jpg", PHOTO)
    save(tmp_path / "a_mask.png", MASK)
    (tmp_path / "class_names.txt").write_text("background\nleaf\nrust")
    before = label_hashes(read(tmp_path))
    (tmp_path / "class_names.txt").write_text("background\nrust\nleaf")
    assert label_hashes(read(tmp_path)) != before
