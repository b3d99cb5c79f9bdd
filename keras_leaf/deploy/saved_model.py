"""SavedModel folders, whose serving signature takes any batch size."""

from pathlib import Path

import keras
import tensorflow as tf

from keras_leaf.card import Card
from keras_leaf.deploy.graph import serving_function
from keras_leaf.framework import silenced
from keras_leaf.inference.runtimes import SAVED_MODEL_CARD


def write_saved_model(model: keras.Model, card: Card, path: Path) -> None:
    module = tf.Module()
    module.weights = [variable.value for variable in model.variables]
    module.serve = serving_function(model, card, None)
    with silenced():
        tf.saved_model.save(module, path, signatures={"serving_default": module.serve})
    (path / SAVED_MODEL_CARD).parent.mkdir()
    (path / SAVED_MODEL_CARD).write_text(card.to_json(), encoding="utf-8")
