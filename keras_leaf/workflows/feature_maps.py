"""Pictures of what a network's inner layers respond to."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from keras_leaf.data.samples import Sample
from keras_leaf.errors import InputError
from keras_leaf.inference.predictor import Predictor
from keras_leaf.inference.runtimes import Keras
from keras_leaf.reports.plots import plot_sheet

PHOTOS_SHOWN = 4


def picture_feature_maps(
    weights: Path, predictor: Predictor, captions: Mapping[str, str], samples: Sequence[Sample], target: Path
) -> None:
    """For a few photos, each layer's mean activation over its channels."""
    model = Keras(weights).model
    import keras  # only now, after the runtime has started it quietly

    outputs = {layer.name: layer.output for layer in model.layers if layer.name in captions}
    if not outputs:
        raise InputError(f"{weights}: it has no layer named {' or '.join(captions)}. Leave out --feature-maps.")
    probe, pictures = keras.Model(model.inputs[0], outputs), []
    for sample in samples[:: -(-len(samples) // PHOTOS_SHOWN)]:
        image = predictor.inputs(sample.photo_bytes())[0]
        maps = probe.predict_on_batch(image[None].astype(np.float32))
        pictures.append((image, sample.path.name[-40:]))
        pictures += [(np.abs(maps[name][0]).mean(axis=-1), captions[name]) for name in outputs]
    plot_sheet(pictures, "Feature maps", target, columns=len(outputs) + 1)
