"""Compare diagnose's views on PlantDoc's close-ups and on mosaics of them, and fit the paper's DD weights."""

import argparse
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

import keras_leaf
from keras_leaf.data.outlines.dataset import read_boxed
from keras_leaf.data.outlines.instances import corners_of
from keras_leaf.data.photos import load_photo
from keras_leaf.inference.organs import LEAST_SCORED, found_objects
from keras_leaf.inference.views import dd_terms
from keras_leaf.parallel import in_threads
from keras_leaf.scoring.organs import Comparison, Objects

Photo = tuple[np.ndarray, np.ndarray]  # pixels and boxes
GRID, SHIFT = 4, (137, 89)
TWELVE_MEGAPIXELS = 3456
FAR_SIDE = 0.15  # for fitting DD, a photo is far if its median box is smaller than this share of it


def photos_in(folder: Path) -> list[Photo]:
    loaded = [(load_photo(sample.path), sample.annotation) for sample in read_boxed(folder)]
    return [(photo.pixels, corners_of(labels.instances(photo.full_size))) for photo, labels in loaded]


def mosaics(photos: list[Photo]) -> Iterator[Photo]:
    side = len(photos[0][0])
    for start in range(0, len(photos), GRID**2):
        pixels, boxes = np.full((GRID * side + SHIFT[1], GRID * side + SHIFT[0], 3), 128, np.uint8), []
        for place, (photo, own) in enumerate(photos[start : start + GRID**2]):
            left, top = SHIFT[0] + place % GRID * side, SHIFT[1] + place // GRID * side
            pixels[top : top + side, left : left + side] = photo
            boxes.append(own + np.array([left, top] * 2))
        yield pixels, np.concatenate(boxes)


def score(finder: str, photos: list[Photo], view: str, side: int | None = None) -> str:
    model = keras_leaf.Diagnoser(finder, None).with_options(view=view, min_score=LEAST_SCORED)

    def one(photo: Photo) -> tuple[Objects, Objects, bool]:
        pixels, boxes = photo
        if side:
            pixels, boxes = cv2.resize(pixels, (side, side)), boxes * side / len(pixels)
        result = model.infer(pixels)
        return Objects(boxes, np.zeros(len(boxes), int)), found_objects(result, ["leaf"], False), result.view == "far"

    truth, found, far = zip(*in_threads(one, photos), strict=True)
    return f"{view} {Comparison(truth, found, 1).precision()['ap50']:.1%} ({sum(far)} far)"


def fit_dd(photos: list[Photo]) -> None:
    """Least squares towards 1 for near and 0 for far, with both weighted alike."""
    labelled = [(pixels, boxes) for pixels, boxes in photos if len(boxes)]
    terms = np.array([dd_terms(pixels[::2, ::2]) for pixels, _ in labelled])
    sides = [np.median(np.sqrt((boxes[:, 2:] - boxes[:, :2]).prod(axis=1))) / len(pixels) for pixels, boxes in labelled]
    near = np.array(sides) >= FAR_SIDE
    weights = np.where(near, near.sum(), (~near).sum()) ** -0.5
    fitted = np.linalg.lstsq(terms * weights[:, None], near * weights)[0]
    right = (terms @ fitted >= 0.5) == near
    print(
        f"DD weights {fitted.round(3)}: right on {right[near].mean():.0%} of near and {right[~near].mean():.0%} of far"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="one split of PlantDoc's boxes, as square photos of one size")
    parser.add_argument("--finder", default="leaves")
    parser.add_argument("--fit-dd", action="store_true", help="give the training split")
    options = parser.parse_args()
    close_ups = photos_in(options.data)
    if options.fit_dd:
        fit_dd(close_ups)
    else:
        for title, own, views, size in (
            ("close-ups", close_ups, ("near", "auto", "dd"), None),
            ("close-ups at 12 MP", close_ups, ("near", "auto"), TWELVE_MEGAPIXELS),
            ("mosaics", list(mosaics(close_ups)), ("near", "auto", "dd"), None),
        ):
            print(
                f"{title}, box AP50:", "; ".join(score(options.finder, own, view, size) for view in views), flush=True
            )
