"""Make a lesion model's logits shrink on what it does not know, so that it keeps its one output."""

from collections.abc import Iterable

import keras
import numpy as np
from keras import KerasTensor, layers, ops

from keras_leaf.models.familiarity import SCOPE
from keras_leaf.training.familiarity import feature_maps, strangeness_of

# Each step: the strangeness that it starts at, its steepness, and the factor that it ends at. After the first, every
# pixel is doubtful but keeps its class. After the second, the logits are too small to count as a leaf.
STEPS = (0.3, 5.0, 0.06), (2.0, 20.0, 0.01)
LEAST_JUDGED = 0.03  # of the input


def with_doubt(
    network: keras.Model, has_leaves: bool, training: Iterable[np.ndarray], validation: Iterable[np.ndarray]
) -> keras.Model:
    """Only what the model takes for leaf is judged, so another backdrop or layout stays familiar."""
    image, logits = network.inputs[0], network.outputs[0]
    last = network.layers[-1]
    coarse = last.input if isinstance(last, layers.UpSampling2D) else logits  # scaling is cheaper before enlarging
    maps = [x for x in feature_maps(network) if coarse.shape[1] % x.shape[1] == coarse.shape[2] % x.shape[2] == 0]
    leaf = ops.sigmoid(ops.max(coarse[..., 1:], axis=-1, keepdims=True) - coarse[..., :1])

    def pooled(x: KerasTensor) -> KerasTensor:
        if not has_leaves:
            return ops.mean(x, axis=(1, 2))
        cell = leaf.shape[1] // x.shape[1], leaf.shape[2] // x.shape[2]
        weights = layers.AveragePooling2D(cell)(leaf) + 1e-4  # ops.average_pool fails on JAX
        weights = ops.reshape(weights, (-1, 1, x.shape[1] * x.shape[2]))
        sums = ops.matmul(weights, ops.reshape(x, (-1, weights.shape[2], x.shape[3])))
        return (sums / ops.sum(weights, axis=2, keepdims=True))[:, 0]

    features = layers.Concatenate(name=f"{SCOPE}_features")([pooled(x) for x in [*maps, coarse]])
    strangeness = strangeness_of(image, features, training, validation)
    if has_leaves:  # a sliver of leaf at a tile's edge is too little to judge
        strangeness = strangeness * ops.minimum(ops.mean(leaf, axis=(1, 2)) / LEAST_JUDGED, 1)
    doubt, denial = (ops.maximum(ops.exp(-slope * ops.relu(strangeness - start)), end) for start, slope, end in STEPS)
    scaled = coarse * ops.reshape(doubt * denial, (-1, 1, 1, 1))
    return keras.Model(
        image, scaled if coarse is logits else type(last).from_config(last.get_config())(scaled), name=network.name
    )
