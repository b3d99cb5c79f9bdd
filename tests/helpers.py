import csv
import json

import cv2
import numpy as np
from PIL import Image
from pycocotools import mask as coco_mask

from keras_leaf.card import Card, Input, Label
from keras_leaf.data.drawn import DISEASES, draw_leaf
from keras_leaf.inference.lesions import LesionModel

MASK_COLOURS = np.array([(0, 0, 0), (0, 176, 0), (255, 0, 0)], np.uint8)


def leaf(seed=0, disease="rust", size=(96, 64)):
    return draw_leaf(np.random.default_rng(seed), disease, size)


def save(path, image, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(path, **options)
    return path


def save_json(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content))
    return path


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def write_drawn_lesions(folder, count, size=(192, 128), seed=0):
    for number in range(count):
        photo, mask = leaf(1000 * seed + number, list(DISEASES)[number % 3], size)
        save(folder / "images" / f"{number:02d}.jpg", photo, quality=95)
        save(folder / "masks" / f"{number:02d}_mask.png", MASK_COLOURS[mask])
    return folder


def scene(seed, size=(160, 128), count=None):
    """Drawn leaves and red fruit that do not touch, and each one's name and mask."""
    rng = np.random.default_rng(seed)
    photo, objects = np.full((size[1], size[0], 3), rng.uniform(165, 210), np.uint8), []
    taken = np.zeros(size[::-1], bool)
    for _ in range(rng.integers(5) if count is None else count):
        side, name = int(rng.integers(44, 84)), rng.choice(["leaf", "leaf", "fruit"])
        picture, mask = draw_leaf(rng, rng.choice(list(DISEASES)), (side, side))
        if name == "fruit":
            mask = cv2.circle(np.zeros_like(mask), (side // 2, side // 2), side // 4, 1, cv2.FILLED)
            picture[:] = 200, 40, 30
        x, y = rng.integers(np.subtract(size, side))
        whole = np.zeros_like(taken)
        whole[y : y + side, x : x + side] = mask > 0
        if not (whole & taken).any():
            photo[whole], taken = picture[mask > 0], taken | whole
            objects.append((str(name), whole))
    return photo, objects


def write_drawn_scenes(folder, count):
    images, annotations = [], []
    for number in range(count):
        photo, objects = scene(number)
        save(folder / f"{number:02d}.jpg", photo, quality=95)
        images.append({"id": number, "file_name": f"{number:02d}.jpg", "width": 160, "height": 128})
        for name, mask in objects:
            runs = coco_mask.encode(np.asfortranarray(mask))
            shape = {
                "bbox": coco_mask.toBbox(runs).tolist(),
                "segmentation": runs | {"counts": runs["counts"].decode()},
            }
            label = {"id": len(annotations) + 1, "image_id": number, "category_id": 1 + (name == "leaf"), "iscrowd": 0}
            annotations.append(label | shape | {"area": int(mask.sum())})
    categories = [{"id": 1, "name": "fruit"}, {"id": 2, "name": "leaf"}]
    save_json(
        folder / "labels.json", {"info": {}, "images": images, "annotations": annotations, "categories": categories}
    )
    return folder


def colour_rule_model(path, knows_leaves=True, **spec):
    """A lesion model with no network: red is lesion and green is leaf, so that every figure can be worked by hand."""

    def run(image):
        red, green, blue = cv2.split(image.astype(np.float32))
        planes = [0 * red, green - blue - 64, 2 * (red - green) - 64] if knows_leaves else [0 * red, red - green - 64]
        return np.dstack(planes)

    roles = ["background", "leaf", "lesion"] if knows_leaves else ["background", "lesion"]
    card = Card(
        task="lesions",
        labels=[Label(name=role, role=role) for role in roles],
        input=Input(**{"height": 100, "width": 200, "long_side": 200, "resize": "tile", **spec}),
        outputs=["logits"],
        thresholds={"max_doubtful_share": 0.15},
    )
    return LesionModel(card, run, path)


def painted(size, leaves=(), lesions=()):
    """Green and red rectangles, each (x, y, width, height), on white."""
    photo = np.full((size[1], size[0], 3), 255, np.uint8)
    for boxes, colour in ((leaves, (0, 128, 0)), (lesions, (128, 0, 0))):
        for x, y, width, height in boxes:
            photo[y : y + height, x : x + width] = colour
    return photo
