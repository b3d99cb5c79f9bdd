"""Draw the manual's pictures, from models trained on drawn leaves. Run it as `python -m tools.doc_pictures`."""

import tempfile
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

import keras_leaf
from keras_leaf.data.drawn import write_drawn_classes
from tests.helpers import leaf, save, scene, write_drawn_lesions, write_drawn_scenes

PICTURES = Path(__file__).parents[1] / "docs" / "pictures"
SHORT = {"int8": False, "min_epoch_size": 1200}


def before_and_after(photo: Path, results: Path, name: str) -> None:
    pair = [np.array(Image.open(path)) for path in (photo, *(results / "overlays").glob("*.jpg"))]
    gap = np.full((len(pair[0]), 12, 3), 255, np.uint8)
    save(PICTURES / name, np.hstack([pair[0], gap, pair[1]]), quality=85)


def main(work: Path) -> None:
    outlined = write_drawn_lesions(work / "outlined", 60)
    spots = keras_leaf.fit("lesions", outlined, work / "spots", settings=SHORT | {"epochs": 4, "crop": 64})
    photo = save(work / "leaf.png", leaf(7001, "rust", (576, 384))[0])
    keras_leaf.predict_to_folder(spots, photo, work / "measured", overlays=True)
    before_and_after(photo, work / "measured", "lesions.jpg")

    write_drawn_classes(work / "classes")
    classifier = keras_leaf.fit("demo", work / "classes", work / "classifier", settings={"int8": False})
    boxed = write_drawn_scenes(work / "boxed", 200)
    finder = keras_leaf.fit("organs", boxed, work / "finder", settings=SHORT | {"masks": "boxes", "epochs": 3})
    fullest = max((scene(seed, count=8) for seed in range(5000, 5020)), key=lambda drawn: len(drawn[1]))[0]
    photo = save(work / "scene.png", cv2.resize(fullest, None, fx=3.6, fy=3.6, interpolation=cv2.INTER_CUBIC))
    keras_leaf.diagnose_to_folder(photo, work / "named", finder=finder, classifier=classifier, overlays=True)
    before_and_after(photo, work / "named", "diagnose.jpg")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
