"""Learn what familiar input looks like, from the training and validation photos alone."""

from collections.abc import Iterable

import keras
import numpy as np
from keras import KerasTensor, layers

from keras_leaf.models.familiarity import SCOPE, Strangeness
from keras_leaf.training.task import in_batches

MOST_PHOTOS, MOST_RANK = 2000, 32
FAMILIAR_DEVIATIONS = 2.5
ENOUGH_PHOTOS, USUAL_SPREAD = 20, 0.4  # fewer validation photos cannot measure the spread of their log distances


def feature_maps(network: keras.Model) -> list[KerasTensor]:
    """The last map of each size from a quarter of the input's down, in the order of the layers."""
    # A nested model's own `output` is a tensor of its inner graph, so the tensors come from this graph's nodes.
    output_of = {id(node.operation): node.outputs[0] for nodes in network._nodes_by_depth.values() for node in nodes}
    maps = [output_of[id(layer)] for layer in network.layers if not isinstance(layer, layers.ZeroPadding2D)]
    largest = network.inputs[0].shape[1] // 4
    return list({x.shape[1]: x for x in maps if len(x.shape) == 4 and 1 < x.shape[1] <= largest}.values())


def strangeness_of(
    image: KerasTensor, features: KerasTensor, training: Iterable[np.ndarray], validation: Iterable[np.ndarray]
) -> KerasTensor:
    """Fit a `Strangeness` layer to the features of these images, and apply it."""
    extractor = keras.Model(image, features)
    extractor.jit_compile = keras.backend.backend() == "jax"
    extracted = (in_batches(extractor.predict_on_batch, images) for images in (training, validation))
    weights = fit_strangeness(*(rows.astype(np.float64) for rows in extracted))
    layer = Strangeness(weights[-1].shape[1], name=SCOPE)
    strangeness = layer(features)
    layer.set_weights(weights)
    return strangeness


def fit_strangeness(training: np.ndarray, validation: np.ndarray) -> list[np.ndarray]:
    """Probabilistic PCA of the standardised training features. The validation features set the limit."""
    centre, deviation = training.mean(axis=0), training.std(axis=0)
    scale = 1 / (deviation + 0.1 * deviation.mean() + 1e-6)  # a channel that is nearly dead must not decide alone
    _, singular, axes = np.linalg.svd((training - centre) * scale, full_matrices=False)
    variances = singular**2 / len(training) + 1e-9
    rank = max(1, min(MOST_RANK, len(training) // 4, len(centre) // 2))
    rest = min(variances[rank:].sum() / max(1, len(centre) - rank), variances[rank - 1])
    axes = axes[:rank].T * np.sqrt(1 - rest / variances[:rank])

    standard = (validation - centre) * scale
    distances = np.log(np.maximum((standard**2).sum(axis=1) - ((standard @ axes) ** 2).sum(axis=1), 1e-6))
    return [centre, scale / np.exp(_limit(distances) / 2), axes]


def _limit(distances: np.ndarray) -> float:
    """From quantiles, so that a few strays among the validation photos do not make everything familiar."""
    median, high = np.percentile(distances, [50, 84])
    spread = max(high - median, 0.1) * (1 + 3 / len(distances)) if len(distances) >= ENOUGH_PHOTOS else USUAL_SPREAD
    return float(median + FAMILIAR_DEVIATIONS * spread)
