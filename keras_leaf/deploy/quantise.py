"""int8 for the convolutional trunk. Box arithmetic, confidences and distances need more than 256 levels."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import tensorflow as tf
from ai_edge_litert import schema_py_generated as schema

KINDS = schema.BuiltinOperator
CONVOLUTIONS = (KINDS.CONV_2D, KINDS.DEPTHWISE_CONV_2D)
MOST_HEAD_CHANNELS = 16  # a last convolution this narrow costs little in float, and its answers are not rounded


def quantised(converter: Any, floating: schema.ModelT, calibration: Sequence[np.ndarray]) -> schema.ModelT:
    """`floating` is the converter's float model, and `calibration` the inputs whose ranges must be covered."""

    def representative() -> Iterator[list[np.ndarray]]:
        for index, image in enumerate(calibration):
            batch = image[None].astype(np.float32)
            if index == 0:  # the full range makes the uint8 input equal to the pixel values
                batch[0, 0, 0, :2] = 0, 255
            yield [batch]

    converter.optimizations, converter.representative_dataset = [tf.lite.Optimize.DEFAULT], representative
    options = tf.lite.experimental.QuantizationDebugOptions(denylisted_nodes=_float_nodes(floating))
    debugger = tf.lite.experimental.QuantizationDebugger(converter=converter, debug_options=options)
    lite = schema.ModelT.InitFromPackedBuf(debugger.get_nondebug_quantized_model(), 0)
    source = lite.subgraphs[0].tensors[lite.subgraphs[0].inputs[0]]  # its one reader, QUANTIZE, takes uint8 too
    source.type, source.quantization = schema.TensorType.UINT8, schema.QuantizationParametersT(scale=[1], zeroPoint=[0])
    return lite


def _float_nodes(lite: schema.ModelT) -> list[str]:
    """The names of the operators that follow a choice of boxes, or that follow the trunk's last convolutions."""
    graph = lite.subgraphs[0]
    operators = [(lite.operatorCodes[operator.opcodeIndex].builtinCode, operator) for operator in graph.operators]
    chosen: set[int] = set()
    for kind, operator in operators:
        if kind == KINDS.TOPK_V2 or chosen.intersection(operator.inputs):
            chosen.update(operator.outputs)
    convolved: set[int] = set()  # tensors that a convolution of the trunk depends on
    names = []
    for kind, operator in reversed(operators):
        in_trunk = bool(convolved.intersection(operator.outputs))
        last = kind in CONVOLUTIONS and not in_trunk and operator.outputs[0] not in chosen
        if in_trunk or last:
            convolved.update(operator.inputs)
        if not (in_trunk or (last and graph.tensors[operator.outputs[0]].shape[-1] > MOST_HEAD_CHANNELS)):
            names += [graph.tensors[index].name.decode() for index in operator.outputs]
    return names
