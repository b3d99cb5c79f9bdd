"""Check that MediaPipe gives predict's answers on photos of a model's input size. Linux only.

MediaPipe brings a second OpenCV and sends usage figures, so it runs in an environment of its own, without a network.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

import numpy as np

import keras_leaf
from keras_leaf.data.photo_files import find_photos
from keras_leaf.data.photos import load_photo

RUNNER = Path(__file__).parent / "peers" / "mediapipe_run.py"
PHOTOS, TOLERANCE = 20, 0.005


def check(python: Path, name: str, folder: Path) -> bool:
    model, paths = keras_leaf.load(name), find_photos([folder])
    size = model.card.input.width, model.card.input.height
    images = np.stack([load_photo(path, size).pixels for path in paths[:: -(-len(paths) // PHOTOS)]])
    with tempfile.TemporaryDirectory() as scratch:
        given, taken = Path(scratch, "images.npy"), Path(scratch, "answers.npy")
        np.save(given, images)
        subprocess.run(["unshare", "-rn", python, RUNNER, model.card.task, model.path, given, taken], check=True)
        answers = np.load(taken)
    if model.card.task == "lesions":
        masks = [result.mask for result in model.predict(images, masks=True, min_lesion_pixels=0)]
        gap = np.mean(answers != masks, axis=(1, 2)).max()
        print(f"{name}: of {len(images)} masks, the worst differs in {gap:.3%} of its pixels")
        return gap <= TOLERANCE
    results = model.predict(images)
    same = np.sum(answers[:, 0] == [result.label for result in results])
    gap = abs(answers[:, 1:].astype(float) - [(result.confidence, result.familiarity) for result in results]).max()
    print(f"{name}: {same} of {len(images)} labels agree; confidence and familiarity differ by {gap:.1e} at most")
    return same == len(images) and gap <= TOLERANCE


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", type=Path, help="of an environment that has mediapipe")
    parser.add_argument("model", help="a classifier or a lesion model, as a name, a run folder or a TFLite file")
    parser.add_argument("photos", type=Path)
    options = parser.parse_args()
    raise SystemExit(not check(options.python, options.model, options.photos))
