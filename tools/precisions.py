"""Export each shipped model in each precision, and print their sizes, latencies and test scores."""

import argparse
import contextlib
import sys
import tempfile
from pathlib import Path

import numpy as np

import keras_leaf
from keras_leaf.workflows.export_checks import drawn_photos, milliseconds

PRECISIONS = ("float32", "float16")


def rows(name: str, data_sets: list[Path], scratch: Path) -> list[str]:
    """The int8 file is the shipped one, so that the table holds what `predict` runs."""
    exports = [keras_leaf.export_model(name, "tflite", scratch / f"{name}-{own}", own) for own in PRECISIONS]
    models = [keras_leaf.load(model) for model in (*exports, name)]
    image = models[0].inputs(drawn_photos(models[0])[0])[0]
    times, lines = np.median([milliseconds(models, image) for _ in range(9)], axis=0), []
    for model, time in zip(models, times, strict=True):
        metrics = [keras_leaf.evaluate_model(model.path, data, out=scratch / "scores") for data in data_sets]
        scores = " and ".join(f"{own[model.score_name]:.2%}" for own in metrics)
        size, gain = model.path.stat().st_size / 1e6, times[0] / time
        lines.append(f"| `{name}` | {model.card.precision} | {size:.2f} | {time:.2f} | {gain:.1f}× | {scores} |")
    return lines


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plantvillage", type=Path, required=True, help="tomato class folders, split")
    parser.add_argument("--crops", type=Path, required=True, help="PlantDoc's tomato crops in class folders, split")
    parser.add_argument("--plantdoc", type=Path, required=True, help="leaf boxes, split")
    parser.add_argument("--bracol", type=Path, required=True)
    options = parser.parse_args()
    data_of = {"tomato-lab": [options.plantvillage], "tomato-field": [options.plantvillage, options.crops]}
    data_of |= {"leaves": [options.plantdoc], "coffee-lesions": [options.bracol]}
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(sys.stderr):
        table = [row for name, data in data_of.items() for row in rows(name, data, Path(folder))]
    print("| model | precision | MB | ms | speed | test score |\n|---|---|---|---|---|---|", *table, sep="\n")
