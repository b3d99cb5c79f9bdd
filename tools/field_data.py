"""Write the class folders that tomato-field trains on, from the training and validation splits alone.

It has four kinds of photo:

- PlantVillage's, as they are;
- PlantVillage's leaves, cut out, relit and pasted on parts of PlantDoc's photos;
- PlantDoc's tomato leaves, each cut several times with a box as loose as a finder's;
- PlantDoc's leaves of other crops, as counter-examples.
"""

import argparse
import json
import shutil
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from keras_leaf.data.photos import load_photo
from keras_leaf.inference.leaf_colour import leaf_by_colour
from keras_leaf.parallel import parallel_map

SIDE = 192
LEAST_FIELD_SIDE = 36
OTHER = "other"
LAB_TO_VALIDATE = 10  # of each class: so few that the field photos choose the weights and set the confidence


def cut_out(path: Path) -> np.ndarray | None:
    """RGBA, or None where colour does not separate the leaf from its backdrop."""
    pixels = load_photo(path, (SIDE, SIDE)).pixels
    mask = cv2.morphologyEx((leaf_by_colour(pixels) > 0).view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    outlines = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    if not outlines or not 0.1 < cv2.contourArea(leaf := max(outlines, key=cv2.contourArea)) / mask.size < 0.85:
        return None
    filled = cv2.drawContours(np.zeros_like(mask), [leaf], -1, [255], cv2.FILLED)
    return np.dstack([pixels, cv2.GaussianBlur(cv2.erode(filled, np.ones((3, 3), np.uint8)), (3, 3), 0)])


def laid(leaf: np.ndarray, size: float, centre: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Turned and tilted, and stretched so that its box has this share of the picture."""
    corners = np.array([(0, 0), (SIDE, 0), (SIDE, SIDE), (0, SIDE)], np.float32)
    tilt = cv2.getPerspectiveTransform(corners, corners + rng.uniform(-28, 28, (4, 2)).astype(np.float32))
    matrix = np.vstack([cv2.getRotationMatrix2D((0, 0), rng.uniform(0, 360), 1), [0, 0, 1]]) @ tilt
    hull = cv2.convexHull(cv2.findNonZero(leaf[..., 3].copy())).reshape(-1, 1, 2).astype(np.float32)
    points = cv2.perspectiveTransform(hull, matrix)[:, 0]
    scale = size * SIDE / np.ptp(points, axis=0)
    shift = centre * SIDE - scale * (points.min(axis=0) + points.max(axis=0)) / 2
    return cv2.warpPerspective(
        leaf, [[scale[0], 0, shift[0]], [0, scale[1], shift[1]], [0, 0, 1]] @ matrix, (SIDE, SIDE)
    )


def pasted(leaves: Sequence[np.ndarray], scene: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The last leaf fills the picture or, at times, is one of a spray. The others lie behind it."""
    side = rng.integers(40, min(scene.shape[:2]) // 2)
    top, left = rng.integers(np.subtract(scene.shape[:2], side))
    picture = cv2.resize(scene[top : top + side, left : left + side], (SIDE, SIDE)).astype(np.float32)
    gain, saturation, spray = (
        rng.uniform(1, 1.55) * rng.uniform(0.9, 1.1, 3),
        rng.uniform(0.9, 1.7),
        rng.random() < 0.2,
    )
    for leaf in leaves:
        if spray:
            layer = laid(leaf, rng.uniform(0.45, 0.75), rng.uniform(0.28, 0.72, 2), rng)
        elif leaf is leaves[-1]:
            layer = laid(leaf, rng.uniform(0.88, 1.15), rng.uniform(0.46, 0.54, 2), rng)
        else:
            layer = laid(leaf, rng.uniform(0.5, 1), rng.choice([0, 1], 2) + rng.uniform(-0.2, 0.2, 2), rng)
        colours, opacity = layer[..., :3].astype(np.float32), layer[..., 3].astype(np.float32) / 255
        grey = cv2.cvtColor(colours, cv2.COLOR_RGB2GRAY)[..., None]
        colours = (grey + saturation * (colours - grey)) * (gain * rng.uniform(0.85, 1.1)).astype(np.float32)
        picture = cv2.blendLinear(colours, picture, opacity, 1 - opacity)
    light = cv2.resize(rng.uniform(0.75, 1.2, (4, 4)).astype(np.float32), (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)
    size = np.exp(rng.uniform(np.log(64), np.log(SIDE), 2)).astype(int).tolist()  # field leaves have few pixels
    return cv2.resize((picture * light[..., None]).clip(0, 255).astype(np.uint8), size, interpolation=cv2.INTER_AREA)


def write_lab(plantvillage: Path, scenes: Sequence[Path], out: Path, plain: int, paste: int) -> None:
    def one_class(folder: Path) -> None:
        rng, target = np.random.default_rng(list(folder.name.encode())), out / "train" / folder.name
        photos, others = sorted(folder.iterdir()), sorted((plantvillage / "val" / folder.name).iterdir())
        for split, paths, count in (("train", photos, plain), ("val", others, LAB_TO_VALIDATE)):
            (out / split / folder.name).mkdir(parents=True, exist_ok=True)
            for place in rng.permutation(len(paths))[:count]:
                shutil.copyfile(paths[place], out / split / folder.name / paths[place].name)
        chosen = [photos[place] for place in rng.permutation(len(photos))[:paste]]
        cut = [(path, leaf) for path in chosen if (leaf := cut_out(path)) is not None]
        for number in range(paste):
            path, leaf = cut[number % len(cut)]
            behind = [cut[place][1].copy() for place in rng.integers(len(cut), size=rng.integers(4))]
            picture = pasted([*behind, leaf], load_photo(scenes[rng.integers(len(scenes))]).pixels, rng)
            Image.fromarray(picture).save(target / f"{path.stem} pasted{number}.jpg", quality=int(rng.integers(60, 95)))

    list(parallel_map(one_class, sorted((plantvillage / "train").iterdir()), "Pasting"))


def write_field(boxes: Path, out: Path, cuts: int, other_cuts: int) -> None:
    rng, content = np.random.default_rng(0), json.loads((boxes / "annotations.json").read_text())
    photos = {photo["id"]: photo for photo in content["images"]}
    for label in content["annotations"]:
        photo, (x, y, width, height) = photos[label["image_id"]], label["bbox"]
        count = cuts if photo["disease"] else other_cuts
        if min(width, height) < 64:
            count = -(-count // 2) if photo["disease"] and min(width, height) >= LEAST_FIELD_SIDE else 0
        image, folder = Image.open(boxes / photo["file_name"]), out / (photo["disease"] or OTHER)
        for number in range(count):
            folder.mkdir(exist_ok=True)
            slack = rng.uniform(-0.08, 0.15, 4) * (-width, -height, width, height) * bool(number)
            box = (slack + np.array([x, y, x + width, y + height])).clip(0, image.size * 2)
            name = f"{Path(photo['file_name']).stem}_{label['id']}_{number}.jpg"
            image.crop(box.tolist()).convert("RGB").save(folder / name, quality=95)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plantvillage", type=Path, help="tomato class folders in train/ and val/")
    parser.add_argument("plantdoc", type=Path, help="COCO boxes in train/ and val/, with each photo's `disease`")
    parser.add_argument("out", type=Path)
    parser.add_argument("--plain", type=int, default=1300, help="lab photos of each class")
    parser.add_argument("--paste", type=int, default=600, help="pasted pictures of each class")
    parser.add_argument("--cuts", type=int, default=8, help="of each field leaf")
    parser.add_argument("--other-cuts", type=int, default=2, help="of each leaf of another crop")
    options = parser.parse_args()
    backgrounds = sorted((options.plantdoc / "train").glob("*.jpg"))
    write_lab(options.plantvillage, backgrounds, options.out, options.plain, options.paste)
    write_field(options.plantdoc / "train", options.out / "train", options.cuts, options.other_cuts)
    write_field(options.plantdoc / "val", options.out / "val", 1, 0)
