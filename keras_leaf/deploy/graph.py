"""The TensorFlow graph that every converter starts from."""

from typing import Any

import keras
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from keras_leaf.card import INPUT_NAME, Card


def serving_function(model: keras.Model, card: Card, batch: int | None) -> Any:
    spec = tf.TensorSpec((batch, card.input.height, card.input.width, 3), tf.float32, name=INPUT_NAME)

    def serve(image: Any) -> dict[str, Any]:
        outputs = model(image, training=False)
        return outputs if isinstance(outputs, dict) else {card.outputs[0]: outputs}

    return tf.function(serve, input_signature=[spec], autograph=False)


def frozen_graph(model: keras.Model, card: Card) -> Any:
    """With a batch of 1: a free batch size would turn each dilated convolution into three operators.

    Its outputs are in the order of their names.
    """
    return convert_variables_to_constants_v2(serving_function(model, card, 1).get_concrete_function())
