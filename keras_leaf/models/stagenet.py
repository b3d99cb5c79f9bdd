"""The Stage/Reduction classifier of Wu and Xu (2019)."""

from collections.abc import Sequence

import keras
from keras import KerasTensor, layers

from keras_leaf.models.blocks import Shape, channel_shuffle, conv, depthwise, normalise, separable

MULTI_SCALE_STAGES = 2  # the stages after these have factorised modules


def stagenet(
    input_shape: Shape = (256, 256, 3),
    classes: int = 10,
    *,
    stem: Sequence[int] = (64, 64, 64),
    widths: Sequence[int] = (128, 256, 512),
    groups: int = 4,
    pool: bool = True,
    dropout: float = 0.2,
) -> keras.Model:
    """The defaults are the paper's. Each of `widths` adds a Reduction and a Stage.

    Without `pool`, the stem's second convolution halves the size in place of the max pool, for a quarter of its cost.
    """
    image = keras.Input(input_shape, name="image")
    x = layers.Rescaling(1 / 64, -2, name="centre")(image)
    for index, filters in enumerate(stem):
        halve = index == 0 or (index == 1 and not pool)
        x = conv(x, filters, 3, strides=2 if halve else 1, name=f"stage1_conv{index + 1}")
    if pool:
        x = layers.MaxPooling2D(name="stage1_pool")(x)
    for number, width in enumerate(widths, 1):
        x = reduction(x, width, groups, f"reduction{number}")
        module = multi_scale if number <= MULTI_SCALE_STAGES else factorised
        x = module(x, f"stage{number + 1}a")
        x = module(x, f"stage{number + 1}b")
    x = layers.Dropout(dropout, name="dropout")(layers.GlobalAveragePooling2D(name="pool")(x))
    return keras.Model(image, layers.Dense(classes, dtype="float32", name="logits")(x), name="stagenet")


def stagenet_s5(input_shape: Shape = (256, 256, 3), classes: int = 10) -> keras.Model:
    """The paper's variant with a fifth stage."""
    return stagenet(input_shape, classes, widths=(128, 256, 512, 1024))


def reduction(x: KerasTensor, width: int, groups: int, name: str) -> KerasTensor:
    """Widen the channels and halve the size."""
    if groups == 1:
        x = conv(x, width, name=f"{name}_expand")
    else:
        x = channel_shuffle(grouped_pointwise(x, width, groups, f"{name}_expand"), groups, f"{name}_shuffle")
    return depthwise(x, strides=2, name=f"{name}_downsample")


def grouped_pointwise(x: KerasTensor, width: int, groups: int, name: str) -> KerasTensor:
    """One convolution for each group, because `Conv2D(groups=…)` does not convert to ONNX."""
    parts = [
        layers.Conv2D(width // groups, 1, use_bias=False, name=f"{name}{index}")(part)
        for index, part in enumerate(keras.ops.split(x, groups, axis=-1))
    ]
    return normalise(layers.Concatenate(name=name)(parts), "relu", name)


def multi_scale(x: KerasTensor, name: str) -> KerasTensor:
    """Branches that see 1×1, 3×3 and 5×5."""
    width = x.shape[-1] // 4
    one = conv(x, width, name=f"{name}_1x1")
    three = separable(conv(x, width, name=f"{name}_3x3_in"), width, name=f"{name}_3x3")
    five = separable(conv(x, width, name=f"{name}_5x5_in"), width, name=f"{name}_5x5_half")
    five = separable(five, width, name=f"{name}_5x5")
    return residual(x, [one, three, five], name)


def factorised(x: KerasTensor, name: str) -> KerasTensor:
    """Branches that see 1×1 and 3×3, the second as 1×3 and then 3×1."""
    width = x.shape[-1] // 4
    one = conv(x, width, name=f"{name}_1x1")
    three = conv(x, width, name=f"{name}_3x3_in")
    three = depthwise(three, (1, 3), activation="relu", name=f"{name}_1x3")
    three = depthwise(three, (3, 1), name=f"{name}_3x1")
    return residual(x, [one, conv(three, width, name=f"{name}_3x3")], name)


def residual(x: KerasTensor, branches: list[KerasTensor], name: str) -> KerasTensor:
    merged = layers.Concatenate(name=f"{name}_branches")(branches)
    merged = conv(merged, x.shape[-1], activation=None, name=f"{name}_merge")
    return layers.Activation("relu", name=name)(layers.Add(name=f"{name}_add")([x, merged]))
