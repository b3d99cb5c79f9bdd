"""int8 for the convolutions. Box arithmetic, confidences and distances need more than 256 levels."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import tensorflow as tf
from ai_edge_litert import schema_py_generated as schema

from keras_leaf.deploy.tflite_metadata import packed

KINDS = schema.BuiltinOperator
CONVOLUTIONS = (KINDS.CONV_2D, KINDS.DEPTHWISE_CONV_2D)
MOST_HEAD_CHANNELS = 16  # a last convolution this narrow costs little in float, and its answers are not rounded


def quantised(converter: Any, calibration: Sequence[np.ndarray]) -> schema.ModelT:
    """`calibration` holds the inputs whose ranges must be covered."""

    def representative() -> Iterator[list[np.ndarray]]:
        for index, image in enumerate(calibration):
            batch = image[None].astype(np.float32)
            if index == 0:  # the full range makes the uint8 input equal to the pixel values
                batch[0, 0, 0, :2] = 0, 255
            yield [batch]

    converter.optimizations, converter.representative_dataset = [tf.lite.Optimize.DEFAULT], representative
    debugger = tf.lite.experimental.QuantizationDebugger(converter=converter)
    calibrated = schema.ModelT.InitFromPackedBuf(debugger.calibrated_model, 0)
    debugger.options.denylisted_nodes = _keep_in_float(calibrated)
    debugger.calibrated_model = packed(calibrated)
    lite = schema.ModelT.InitFromPackedBuf(debugger.get_nondebug_quantized_model(), 0)
    _take_bytes(lite)
    return lite


def _take_bytes(lite: schema.ModelT) -> None:
    """Make the input uint8. Going through float is faster, as XNNPACK has no step from uint8 to int8."""
    graph, pixels = lite.subgraphs[0], schema.QuantizationParametersT(scale=[1], zeroPoint=[0])
    floats, source = graph.inputs[0], len(graph.tensors)
    graph.tensors.append(schema.TensorT(graph.tensors[floats].shape, schema.TensorType.UINT8, quantization=pixels))
    lite.operatorCodes.append(schema.OperatorCodeT(KINDS.DEQUANTIZE, builtinCode=KINDS.DEQUANTIZE))
    graph.operators.insert(0, schema.OperatorT(len(lite.operatorCodes) - 1, [source], [floats]))
    graph.inputs = [source]


def _keep_in_float(lite: schema.ModelT) -> list[str]:
    """Name the float operators, and drop their ranges: the quantiser rounds any tensor that has one and is sliced."""
    graph, integer = lite.subgraphs[0], _integer_operators(lite)
    touched = {index for operator in integer for index in (*operator.inputs, *operator.outputs)}
    for index, tensor in enumerate(graph.tensors):
        tensor.name = f"tensor{index}"  # the names of fused operators do not match the list
        tensor.quantization = tensor.quantization if index in touched else None
    return [f"tensor{index}" for operator in graph.operators if operator not in integer for index in operator.outputs]


def _integer_operators(lite: schema.ModelT) -> list[schema.OperatorT]:
    """The trunk, up to its last wide convolutions. After a choice of boxes, only convolutions and their sums."""
    graph = lite.subgraphs[0]
    operators = [(lite.operatorCodes[operator.opcodeIndex].builtinCode, operator) for operator in graph.operators]

    def is_wide(kind: int, operator: schema.OperatorT) -> bool:
        return kind in CONVOLUTIONS and graph.tensors[operator.outputs[0]].shape[-1] > MOST_HEAD_CHANNELS

    chosen: set[int] = set()  # tensors that depend on a choice
    in_heads: set[int] = set()
    for kind, operator in operators:
        if kind == KINDS.TOPK_V2 or chosen.intersection(operator.inputs):
            chosen.update(operator.outputs)
            if is_wide(kind, operator) or (kind == KINDS.ADD and in_heads.issuperset(operator.inputs)):
                in_heads.update(operator.outputs)
    convolved: set[int] = set()  # tensors that a convolution of the trunk depends on
    integer = []
    for kind, operator in reversed(operators):
        in_trunk = bool(convolved.intersection(operator.outputs))
        if in_trunk or (kind in CONVOLUTIONS and operator.outputs[0] not in chosen):
            convolved.update(operator.inputs)
        if in_trunk or is_wide(kind, operator) or operator.outputs[0] in in_heads:
            integer.append(operator)
    return integer
