"""Run a TFLite file in MediaPipe, in its own environment: TASK MODEL IMAGES.npy ANSWERS.npy."""

import sys

import mediapipe
import numpy as np
from mediapipe.tasks.python import BaseOptions, vision


def answers(task: str, model: str, images: np.ndarray) -> list[object]:
    base = BaseOptions(model_asset_path=model)
    frames = [mediapipe.Image(mediapipe.ImageFormat.SRGB, image) for image in images]
    if task == "lesions":
        options = vision.ImageSegmenterOptions(base, output_category_mask=True)
        with vision.ImageSegmenter.create_from_options(options) as segmenter:
            return [segmenter.segment(frame).category_mask.numpy_view().squeeze().copy() for frame in frames]
    with vision.ImageClassifier.create_from_options(vision.ImageClassifierOptions(base)) as classifier:
        heads = [[head.categories[0] for head in classifier.classify(frame).classifications] for frame in frames]
    return [(best.category_name, best.score, familiarity.score) for best, familiarity in heads]


if __name__ == "__main__":
    np.save(sys.argv[4], np.array(answers(sys.argv[1], sys.argv[2], np.load(sys.argv[3]))))
