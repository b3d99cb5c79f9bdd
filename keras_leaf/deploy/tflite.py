"""TFLite files: built-in operators only, with named tensors."""

from collections.abc import Sequence
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from ai_edge_litert import schema_py_generated as schema

from keras_leaf.card import INPUT_NAME, Card
from keras_leaf.deploy.graph import frozen_graph
from keras_leaf.deploy.quantise import quantised
from keras_leaf.deploy.tflite_metadata import save_with_metadata
from keras_leaf.errors import InputError
from keras_leaf.framework import silenced


def to_tflite(
    model: keras.Model, card: Card, precision: str = "float32", calibration: Sequence[np.ndarray] = ()
) -> schema.ModelT:
    """`calibration` holds the inputs whose ranges an int8 file must cover."""
    with silenced():
        converter = tf.lite.TFLiteConverter.from_concrete_functions([frozen_graph(model, card)])
        if precision == "float16":
            converter.optimizations = [tf.lite.Optimize.DEFAULT]
            converter.target_spec.supported_types = [tf.float16]
        try:
            if precision == "int8":
                lite = quantised(converter, calibration)
            else:
                lite = schema.ModelT.InitFromPackedBuf(converter.convert(), 0)
        except Exception as error:  # the converter has no public error type
            cause = next((line for line in str(error).splitlines() if "TF Select ops" in line), str(error)[:200])
            raise InputError(f"The model does not convert to TFLite's built-in operators: {cause}") from error
    _name_tensors(lite, card)
    return lite


def write_tflite(model: keras.Model, card: Card, path: Path, precision: str, calibration: Sequence[np.ndarray]) -> None:
    save_with_metadata(to_tflite(model, card, precision, calibration), card, path)


def _name_tensors(lite: schema.ModelT, card: Card) -> None:
    graph = lite.subgraphs[0]
    for index, tensor in enumerate(graph.tensors):
        tensor.name = str(index)  # the converter's names spell out every fused layer, a tenth of a small file
    index_of = dict(zip([INPUT_NAME, *sorted(card.outputs)], [*graph.inputs, *graph.outputs], strict=True))
    for name, index in index_of.items():
        graph.tensors[index].name = name
    graph.outputs = [index_of[name] for name in card.outputs]
    source, *results = (
        schema.TensorMapT(name=name, tensorIndex=index_of[name]) for name in [INPUT_NAME, *card.outputs]
    )
    lite.signatureDefs = [schema.SignatureDefT([source], results, signatureKey="serving_default")]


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
