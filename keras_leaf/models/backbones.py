"""Pretrained backbones. Layers carry timm's names, which is how their weights are found.

To add one, write its function and give it an entry in `BACKBONES`.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import keras
from keras import KerasTensor, layers

from keras_leaf.errors import InputError, suggestion
from keras_leaf.models.blocks import conv, depthwise
from keras_leaf.models.imagenet import TimmWeights, load_timm_weights, weights_file

MEAN, DEVIATION = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)


@dataclass
class Features:
    at_stride: dict[int, KerasTensor]  # the last map of each stride; with dilation, 32 is as large as 16
    trimmed: KerasTensor  # the first stage at stride 16, where a light model can stop
    top: KerasTensor  # the wide map that a classifier pools


def mobilenet_v2(x: KerasTensor, dilated: bool) -> Features:
    stages = [(1, 16, 1, 1), (6, 24, 2, 2), (6, 32, 3, 2), (6, 64, 4, 2), (6, 96, 3, 1), (6, 160, 3, 2), (6, 320, 1, 1)]
    x = conv(x, 32, 3, strides=2, activation="relu6", name="conv_stem")
    maps, ends, stride = {}, [], 2
    for stage, (expansion, filters, blocks, first_stride) in enumerate(stages):
        for block in range(blocks):
            name, shortcut = f"blocks.{stage}.{block}", x
            strides, dilation = _stepping(first_stride if block == 0 else 1, stride, dilated)
            stride *= first_stride if block == 0 else 1
            if expansion > 1:
                x = conv(x, expansion * x.shape[-1], activation="relu6", name=f"{name}.conv_pw")
            x = depthwise(x, strides=strides, dilation=dilation, activation="relu6", name=f"{name}.conv_dw")
            x = conv(x, filters, activation=None, name=f"{name}.conv_pwl" if expansion > 1 else f"{name}.conv_pw")
            if block:
                x = layers.Add(name=name)([shortcut, x])
        maps[stride] = x
        ends.append(x)
    return Features(maps, ends[3], conv(x, 1280, activation="relu6", name="conv_head"))


def mobilenet_v4_small(x: KerasTensor, dilated: bool) -> Features:
    # Each block: the first depthwise kernel, the expanded width, the second depthwise kernel. 0 leaves one out.
    stages = {
        96: [(5, 192, 5), (0, 192, 3), (0, 192, 3), (0, 192, 3), (0, 192, 3), (3, 384, 0)],
        128: [(3, 576, 3), (5, 512, 5), (0, 512, 5), (0, 384, 5), (0, 512, 3), (0, 512, 3)],
    }
    maps = {2: conv(x, 32, 3, strides=2, name="conv_stem")}
    maps[4] = conv(conv(maps[2], 32, 3, strides=2, name="blocks.0.0.conv"), 32, name="blocks.0.1.conv")
    maps[8] = x = conv(conv(maps[4], 96, 3, strides=2, name="blocks.1.0.conv"), 64, name="blocks.1.1.conv")
    stride = 8
    for stage, (filters, blocks) in enumerate(stages.items(), 2):
        for block, (start, expanded, middle) in enumerate(blocks):
            name, shortcut = f"blocks.{stage}.{block}", x
            strides, dilation = _stepping(1 if block else 2, stride, dilated)
            stride *= 1 if block else 2
            if start:
                x = depthwise(x, start, dilation=dilation, name=f"{name}.dw_start.conv")
            x = conv(x, expanded, name=f"{name}.pw_exp.conv")
            if middle:
                x = depthwise(
                    x, middle, strides=strides, dilation=dilation, activation="relu", name=f"{name}.dw_mid.conv"
                )
            x = conv(x, filters, activation=None, name=f"{name}.pw_proj.conv")
            if block:
                x = layers.Add(name=name)([shortcut, x])
        maps[stride] = x
    return Features(maps, maps[16], conv(x, 960, name="blocks.4.0.conv"))


def _stepping(strides: int, stride_so_far: int, dilated: bool) -> tuple[int, int]:
    """A block's strides and dilation. A dilated network stops shrinking at stride 16."""
    if dilated and stride_so_far >= 16:
        return 1, stride_so_far // 16
    return strides, 1


@dataclass(frozen=True)
class Backbone:
    build: Callable[[KerasTensor, bool], Features]
    imagenet: TimmWeights | None = None


BACKBONES = {
    "mobilenetv2": Backbone(
        mobilenet_v2,
        TimmWeights(
            "timm/mobilenetv2_100.ra_in1k",
            norm_of={
                "conv_stem": "bn1",
                "conv_head": "bn2",
                r"(?<=blocks\.0\.0\.)conv_dw": "bn1",  # the first block does not expand
                r"(?<=blocks\.0\.0\.)conv_pw": "bn2",
                "conv_pwl": "bn3",
                "conv_pw": "bn1",
                "conv_dw": "bn2",
            },
            head=("classifier.",),
        ),
    ),
    "mobilenetv4-small": Backbone(
        mobilenet_v4_small,
        TimmWeights(
            "timm/mobilenetv4_conv_small.e2400_r224_in1k",
            norm_of={"conv_stem": "bn1", r"(?<=\d\.)conv$": "bn1", "conv$": "bn"},
            head=("conv_head.", "norm_head.", "classifier."),
        ),
    ),
}


def standardise(image: KerasTensor) -> KerasTensor:
    """ImageNet's scaling, on rows of several pixels: runtimes are very slow to broadcast over three channels."""
    _, height, width, _ = image.shape
    pixels = math.gcd(height * width, 64)
    scale = [1 / deviation for deviation in DEVIATION] * pixels
    offset = [-mean / deviation for mean, deviation in zip(MEAN, DEVIATION, strict=True)] * pixels
    rows = layers.Reshape((height * width // pixels, 3 * pixels), name="rows")(image)
    return layers.Reshape((height, width, 3), name="standard")(layers.Rescaling(scale, offset, name="centre")(rows))


def backbone_features(
    image: KerasTensor, backbone: str | Backbone, weights: str | None, *, dilated: bool = False, freeze: int = 0
) -> Features:
    """Run a backbone on RGB in 0–255.

    `weights` is "imagenet", the path of timm's safetensors file, or None. Layers up to stride `freeze` do not train.
    """
    if isinstance(backbone, str):
        if backbone not in BACKBONES:
            raise InputError(f"model.backbone: unknown backbone '{backbone}'. {suggestion(backbone, BACKBONES)}")
        backbone = BACKBONES[backbone]
    features = backbone.build(standardise(image), dilated)
    if weights:
        if not backbone.imagenet:
            raise InputError("This backbone has no ImageNet weights. Set its weights to null, or None in Python.")
        file = weights_file(backbone.imagenet.repository) if weights == "imagenet" else weights
        load_timm_weights(keras.Model(image, features.top), file, backbone.imagenet)
    if freeze:
        keras.Model(image, features.at_stride[freeze]).trainable = False
    return features
