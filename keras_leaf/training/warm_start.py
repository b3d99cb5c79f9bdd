"""Start from the weights of an earlier model."""

from collections.abc import Iterator
from pathlib import Path

import keras
import numpy as np

from keras_leaf.data.samples import name_key
from keras_leaf.errors import InputError
from keras_leaf.inference.loading import find_run, read_card
from keras_leaf.inference.runtimes import Keras
from keras_leaf.models.familiarity import Strangeness
from keras_leaf.recipe import load_recipe


def start_from(model: str, network: keras.Model, labels: list[str]) -> None:
    """`labels` names the network's logits."""
    run = find_run(model)
    old_labels = read_card(run).label_names
    if counter := getattr(load_recipe(run / "config.yaml"), "counter_examples", None):  # a logit that is no label
        old_labels.append(next((name for name in labels if name_key(name) == name_key(counter)), counter))
    copy_weights(Keras(run / "model.keras").model, old_labels, network, labels, run)


def copy_weights(
    source: keras.Model, old_labels: list[str], target: keras.Model, labels: list[str], path: Path
) -> None:
    """Copy every layer. In that of the logits, each class that both models know keeps its weights."""
    old_layers, layers = list(_weighted_layers(source)), list(_weighted_layers(target))
    if len(old_layers) != len(layers):
        raise InputError(f"{path}: its network is not this run's. Leave the 'model' settings as that run had them.")
    naming = next((layer for layer in layers if layer.name == "logits"), layers[-1])
    for old, layer in zip(old_layers, layers, strict=True):
        weights = old.get_weights()
        if layer is naming and labels != old_labels:
            weights = [_by_class(*pair, old_labels, labels) for pair in zip(weights, layer.get_weights(), strict=True)]
        if [array.shape for array in weights] != [tuple(weight.shape) for weight in layer.weights]:
            raise InputError(
                f"{path}: its layer {old.name} has another shape. Leave the 'model' settings as they were."
            )
        layer.set_weights(weights)


def _weighted_layers(model: keras.Model) -> Iterator[keras.Layer]:
    for layer in model.layers:
        if isinstance(layer, keras.Model):
            yield from _weighted_layers(layer)
        elif layer.weights and not isinstance(layer, Strangeness):  # which is fitted after training
            yield layer


def _by_class(old: np.ndarray, fresh: np.ndarray, old_labels: list[str], labels: list[str]) -> np.ndarray:
    if old.shape != (*fresh.shape[:-1], len(old_labels)):
        return old
    for index, label in enumerate(labels):
        if label in old_labels:
            fresh[..., index] = old[..., old_labels.index(label)]
    return fresh
