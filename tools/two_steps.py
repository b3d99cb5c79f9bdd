"""Name the disease of PlantDoc's tomato photos: from the whole photo, and in two steps with and without backgrounds."""

import argparse
import json
from collections import Counter
from pathlib import Path

import numpy as np

import keras_leaf
from keras_leaf.inference.diagnosis import Diagnosis
from keras_leaf.scoring.intervals import share_interval


def vote(result: Diagnosis) -> str | None:
    """Each leaf counts by its score and its confidence. A photo without a leaf has no answer, which is wrong."""
    votes: Counter[str | None] = Counter()
    for leaf in result.instances:
        votes[leaf.label] += leaf.score * leaf.confidence
    return votes.most_common(1)[0][0] if votes else None


def compare(folder: Path, finder: str, classifier: str) -> None:
    photos = [photo for photo in json.loads((folder / "annotations.json").read_text())["images"] if photo["disease"]]
    paths, pipeline = [folder / photo["file_name"] for photo in photos], keras_leaf.Diagnoser(finder, classifier)
    answers = {"whole photo": [result.label for result in pipeline.classifier.predict(paths)]}
    for way, backdrop in (("backgrounds kept", None), ("removed", keras_leaf.load("tomato-lab").card.input.backdrop)):
        pipeline.classifier.card.input.backdrop = backdrop
        answers[f"two steps, {way}"] = list(map(vote, pipeline.predict(paths)))
    for way, labels in answers.items():
        right = np.array([label == photo["disease"] for label, photo in zip(labels, photos, strict=True)])
        low, high = share_interval(right, list(map(str, paths)))
        print(f"{classifier}, {way}: {right.mean():.1%} of {len(right)} photos ({low:.1%} to {high:.1%})")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="one split of PlantDoc's boxes, with each tomato photo's `disease`")
    parser.add_argument("--finder", default="leaves")
    parser.add_argument("--classifiers", nargs="+", default=["tomato-field", "tomato-lab"])
    options = parser.parse_args()
    for name in options.classifiers:
        compare(options.data, options.finder, name)
