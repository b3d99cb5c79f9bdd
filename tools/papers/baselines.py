"""The networks that Wu et al. (2022) compare with, as builders for `keras_leaf.fit`. All start from random weights."""

import keras
import numpy as np
from keras import KerasTensor, layers, ops

from keras_leaf.models import Backbone, Features, deeplab
from keras_leaf.models.backbones import backbone_features
from keras_leaf.models.blocks import Shape, conv, depthwise
from papers.experiments import aspp_rates


def aligned_xception(x: KerasTensor, dilated: bool) -> Features:
    """The 65-layer Modified Aligned Xception of Chen et al. (2018)."""

    def block(x: KerasTensor, widths: tuple[int, ...], name: str, strides: int = 1) -> list[KerasTensor]:
        """The output of each separable convolution, and then the block's."""
        same = x.shape[-1] == widths[-1]
        shortcut = x if same else conv(x, widths[-1], strides=strides, activation=None, name=f"{name}_shortcut")
        outputs = []
        for place, width in enumerate(widths, 1):
            x = depthwise(layers.ReLU()(x), strides=strides if place == len(widths) else 1, name=f"{name}_{place}_dw")
            outputs.append(x := conv(x, width, activation=None, name=f"{name}_{place}"))
        return [*outputs, layers.Add(name=name)([shortcut, x])]

    x, maps = conv(conv(x, 32, 3, strides=2, name="stem1"), 64, 3, name="stem2"), {}
    for stride, width in ((2, 128), (4, 256), (8, 728)):
        _, maps[stride], _, x = block(x, (width,) * 3, f"entry{stride}", strides=2)
    for number in range(16):
        x = block(x, (728,) * 3, f"middle{number}")[-1]
    _, maps[16], _, x = block(x, (728, 1024, 1024), "exit", strides=1 if dilated else 2)
    for place, width in enumerate((1536, 1536, 2048), 1):
        x = depthwise(x, dilation=2 if dilated else 1, activation="relu", name=f"top{place}_dw")
        x = conv(x, width, name=f"top{place}")
    return Features(maps | {32: x}, trimmed=maps[16], top=x)


def xception_deeplab(shape: Shape, classes: int) -> keras.Model:
    plain = {"weights": None, "shuffle_attention": False, "cbam": False}
    return deeplab(shape, classes, backbone=Backbone(aligned_xception), rates=aspp_rates(max(shape)), **plain)


def convolutions(x: KerasTensor, widths: tuple[int, ...], name: str) -> KerasTensor:
    for place, width in enumerate(widths, 1):
        x = conv(x, width, 3, name=f"{name}_{place}")
    return x


def unet(shape: Shape, classes: int) -> keras.Model:
    """Ronneberger et al. (2015), with padded convolutions and batch normalisation."""
    image = keras.Input(shape)
    x, skips = layers.Rescaling(1 / 64, -2)(image), []
    for width in (64, 128, 256, 512):
        skips.append(convolutions(x, (width, width), f"down{width}"))
        x = layers.MaxPooling2D()(skips[-1])
    x = convolutions(x, (1024, 1024), "bottom")
    for skip in reversed(skips):
        width = skip.shape[-1]
        x = layers.Concatenate()([layers.Conv2DTranspose(width, 2, 2)(x), skip])
        x = convolutions(x, (width, width), f"up{width}")
    return keras.Model(image, layers.Conv2D(classes, 1, dtype="float32")(x), name="unet")


def segnet(shape: Shape, classes: int) -> keras.Model:
    """Badrinarayanan et al. (2017): VGG16's convolutions, and their mirror image with unpooling."""
    stages = [(64,) * 2, (128,) * 2, (256,) * 3, (512,) * 3, (512,) * 3]
    image = keras.Input(shape)
    x, places = layers.Rescaling(1 / 64, -2)(image), []
    for number, widths in enumerate(stages):
        x, place = pool_with_places(convolutions(x, widths, f"down{number}"))
        places.append(place)
    for number, widths in reversed(list(enumerate(stages))):
        narrowed = stages[number - 1][:1] if number else ()
        x = convolutions(unpool(x, places[number]), widths[1:] + narrowed, f"up{number}")
    return keras.Model(image, layers.Conv2D(classes, 3, padding="same", dtype="float32")(x), name="segnet")


def pool_with_places(x: KerasTensor) -> tuple[KerasTensor, KerasTensor]:
    """The maximum of each 2×2 window, and a map that is true where it was. Of equal values, the first counts."""
    _, height, width, _ = x.shape
    pool = layers.MaxPooling2D(padding="same")
    pooled = pool(x)
    order = np.tile([[4, 3], [2, 1]], (height, width))[None, :height, :width, None].astype(np.float32)
    ranks = layers.Multiply()([ops.cast(ops.equal(x, _spread(pooled, x)), x.dtype), ops.convert_to_tensor(order)])
    return pooled, ops.equal(ranks, _spread(pool(ranks), x))


def unpool(x: KerasTensor, places: KerasTensor) -> KerasTensor:
    return _spread(x, places) * ops.cast(places, x.dtype)


def _spread(x: KerasTensor, like: KerasTensor) -> KerasTensor:
    return layers.UpSampling2D()(x)[:, : like.shape[1], : like.shape[2]]


def mobilenet_v2(shape: Shape, classes: int) -> keras.Model:
    """As Sandler et al. (2018) published it, without the extra pooled maps of `pretrained_classifier`."""
    image = keras.Input(shape)
    pooled = layers.GlobalAveragePooling2D()(backbone_features(image, "mobilenetv2", None).top)
    return keras.Model(image, layers.Dense(classes, dtype="float32")(layers.Dropout(0.2)(pooled)), name="mobilenetv2")
