"""TFLite files: built-in operators only, with named tensors."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from ai_edge_litert import schema_py_generated as schema

from keras_leaf.card import INPUT_NAME, Card
from keras_leaf.deploy.graph import frozen_graph
from keras_leaf.deploy.tflite_metadata import save_with_metadata
from keras_leaf.errors import InputError
from keras_leaf.framework import silenced


def to_tflite(
    model: keras.Model, card: Card, precision: str = "float32", calibration: Sequence[np.ndarray] = ()
) -> schema.ModelT:
    """`calibration` holds the inputs whose ranges an int8 file must cover."""

    def representative() -> Iterator[list[np.ndarray]]:
        for index, image in enumerate(calibration):
            batch = image[None].astype(np.float32)
            if index == 0:  # the full range makes the uint8 input equal to the pixel values
                batch[0, 0, 0, :2] = 0, 255
            yield [batch]

    with silenced():
        converter = tf.lite.TFLiteConverter.from_concrete_functions([frozen_graph(model, card)])
        if precision != "float32":
            converter.optimizations = [tf.lite.Optimize.DEFAULT]
        if precision == "float16":
            converter.target_spec.supported_types = [tf.float16]
        if precision == "int8":
            converter.representative_dataset = representative
            converter.inference_input_type = tf.uint8
        try:
            content = converter.convert()
        except Exception as error:  # the converter has no public error type
            cause = next((line for line in str(error).splitlines() if "TF Select ops" in line), str(error)[:200])
            raise InputError(f"The model does not convert to TFLite's built-in operators: {cause}") from error
    lite = schema.ModelT.InitFromPackedBuf(content, 0)
    _name_tensors(lite, card)
    return lite


def write_tflite(model: keras.Model, card: Card, path: Path, precision: str, calibration: Sequence[np.ndarray]) -> None:
    save_with_metadata(to_tflite(model, card, precision, calibration), card, path)


def _name_tensors(lite: schema.ModelT, card: Card) -> None:
    graph = lite.subgraphs[0]
    for index, tensor in enumerate(graph.tensors):
        tensor.name = str(index)  # the converter's names spell out every fused layer, a tenth of a small file
    ends = []
    for name, index in ((INPUT_NAME, graph.inputs[0]), (card.output, graph.outputs[0])):
        graph.tensors[index].name = name
        ends.append([schema.TensorMapT(name=name, tensorIndex=index)])
    lite.signatureDefs = [schema.SignatureDefT(*ends, signatureKey="serving_default")]


def count_gflops(lite: schema.ModelT) -> float:
    """Two for each multiply-add of the convolutions and matrix products, for one input."""
    kinds, graph, total = schema.BuiltinOperator, lite.subgraphs[0], 0
    for operator in graph.operators:
        kind = lite.operatorCodes[operator.opcodeIndex].builtinCode
        shapes = [graph.tensors[index].shape for index in operator.inputs]
        output = graph.tensors[operator.outputs[0]].shape
        if kind in (kinds.CONV_2D, kinds.DEPTHWISE_CONV_2D, kinds.FULLY_CONNECTED):
            total += np.prod(output[:-1]) * np.prod(shapes[1])
        elif kind == kinds.TRANSPOSE_CONV:
            total += np.prod(shapes[2][:-1]) * np.prod(shapes[1])
        elif kind == kinds.BATCH_MATMUL:
            total += np.prod(output) * shapes[0][-2 if operator.builtinOptions.adjX else -1]
    return 2 * int(total) / 1e9
