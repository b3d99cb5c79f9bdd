"""ONNX files."""

from pathlib import Path

import keras

from keras_leaf.card import CARD_KEY, INPUT_NAME, Card
from keras_leaf.deploy.graph import frozen_graph
from keras_leaf.errors import InputError
from keras_leaf.framework import silenced

OPSET = 17


def write_onnx(model: keras.Model, card: Card, path: Path) -> None:
    with silenced():
        import onnx
        import tf2onnx

        graph = frozen_graph(model, card)
        source = graph.inputs[0].name
        results = {name: result.name for name, result in zip(sorted(card.outputs), graph.outputs, strict=True)}
        proto, _ = tf2onnx.convert.from_graph_def(
            graph.graph.as_graph_def(),
            input_names=[source],
            output_names=[results[name] for name in card.outputs],
            tensors_to_rename={source: INPUT_NAME} | {result: name for name, result in results.items()},
            opset=OPSET,
        )
    onnx.helper.set_model_props(proto, {CARD_KEY: card.to_json()})
    try:
        onnx.checker.check_model(proto, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{path.name}: the model does not convert to valid ONNX ({cause}). Try tflite.") from error
    onnx.save(proto, path, format="protobuf")
