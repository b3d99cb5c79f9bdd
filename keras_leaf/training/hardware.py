"""Choices that depend on the machine."""

import math
import os
from pathlib import Path
from typing import Literal

import keras

HEAVY = 3e8  # multiply-adds for one input
WIDE_KERNEL = 3 * 3 * 64  # the inputs to each output of a convolution that arithmetic limits, and not memory


def has_gpu() -> bool:
    return any(device.startswith("gpu") for device in keras.distribution.list_devices())


def has_fast_bfloat16() -> bool:
    processor = Path("/proc/cpuinfo")
    uses_onednn = keras.backend.backend() == "tensorflow" and os.environ.get("TF_ENABLE_ONEDNN_OPTS") == "1"
    return uses_onednn and processor.exists() and "avx512_bf16" in processor.read_text()


def fastest_precision(network: keras.Model) -> Literal["float32", "mixed_bfloat16", "mixed_float16"]:
    """On a CPU, bfloat16 speeds up wide convolutions and slows down depthwise ones.

    A rule decides, and not a timing, so that the same seed gives the same result.
    """
    if has_gpu():
        return "mixed_float16"
    wide, others = _multiply_adds(network)
    return "mixed_bfloat16" if wide > max(HEAVY, others) and has_fast_bfloat16() else "float32"


def _multiply_adds(network: keras.Model) -> tuple[int, int]:
    """Of the wide convolutions, and of the others."""
    wide = others = 0
    for layer in network.layers:
        if isinstance(layer, keras.Model):
            inner = _multiply_adds(layer)
            wide, others = wide + inner[0], others + inner[1]
        elif isinstance(layer, keras.layers.Conv2D) and hasattr(layer, "output"):
            cost = math.prod(layer.kernel.shape) * math.prod(side or 0 for side in layer.output.shape[1:3])
            if layer.kernel_size != (1, 1) and math.prod(layer.kernel.shape[:3]) >= WIDE_KERNEL:
                wide += cost
            else:
                others += cost
    return wide, others
