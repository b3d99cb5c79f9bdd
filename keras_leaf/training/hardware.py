"""Choices that depend on the machine."""

from typing import Literal

import keras


def has_gpu() -> bool:
    return any(device.startswith("gpu") for device in keras.distribution.list_devices())


def fastest_precision() -> Literal["float32", "mixed_bfloat16", "mixed_float16"]:
    """On CPUs, bfloat16's depthwise gradients cost more than its other kernels save."""
    return "mixed_float16" if has_gpu() else "float32"
