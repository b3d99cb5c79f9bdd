"""The improved DeepLabV3+ of Wu et al. (2022)."""

from collections.abc import Callable, Sequence

import keras
from keras import KerasTensor, layers

from keras_leaf.models import attention, blocks
from keras_leaf.models.backbones import Backbone, backbone_features
from keras_leaf.models.blocks import Shape, conv


def deeplab(
    input_shape: Shape = (400, 400, 3),
    classes: int = 2,
    *,
    backbone: str | Backbone = "mobilenetv2",
    weights: str | None = "imagenet",
    freeze: int = 0,
    trimmed: bool = False,
    separable: bool = False,
    width: int = 256,
    decoder_width: int = 256,
    skip_width: int = 48,
    rates: Sequence[int] = (6, 12, 18),
    image_pooling: bool = True,
    shuffle_attention: bool = True,
    cbam: bool = True,
) -> keras.Model:
    """The defaults are the paper's. A `trimmed` backbone ends with its first stage at stride 16."""
    if input_shape[0] % 16 or input_shape[1] % 16:
        height, width = (-(-side // 16) * 16 for side in input_shape[:2])
        raise ValueError(f"DeepLabV3+ needs sides that are multiples of 16. Use {height}×{width}.")
    spatial = blocks.separable if separable else conv
    image = keras.Input(input_shape, name="image")
    features = backbone_features(image, backbone, weights, dilated=True, freeze=freeze)
    maps = features.at_stride

    deep = features.trimmed if trimmed else maps[32]
    if shuffle_attention:
        deep = attention.ShuffleAttention(name="shuffle_attention")(deep)
    deep = aspp(deep, width, rates, image_pooling, spatial)

    skip = attention.cbam(maps[4], "cbam") if cbam else maps[4]
    skip = conv(skip, skip_width, name="skip")
    x = layers.Concatenate(name="join")([upsample(deep, "aspp_up"), skip])
    x = spatial(x, decoder_width, 3, name="decoder1")
    x = spatial(x, decoder_width, 3, name="decoder2")
    x = layers.Conv2D(classes, 1, dtype="float32", name="logits")(x)
    return keras.Model(image, upsample(x, "logits_up", dtype="float32"), name="deeplab")


def aspp(
    x: KerasTensor, width: int, rates: Sequence[int], image_pooling: bool, spatial: Callable[..., KerasTensor]
) -> KerasTensor:
    """Look at several scales at once, and merge what they see."""
    branches = [conv(x, width, name="aspp_1x1")]
    branches += [spatial(x, width, 3, dilation=rate, name=f"aspp_rate{rate}") for rate in rates]
    if image_pooling:
        pooled = layers.GlobalAveragePooling2D(keepdims=True, name="aspp_pool")(x)
        pooled = layers.Conv2D(width, 1, activation="relu", name="aspp_image")(pooled)
        branches.append(layers.UpSampling2D(x.shape[1:3], interpolation="bilinear", name="aspp_spread")(pooled))
    return layers.Identity(name="aspp")(
        conv(layers.Concatenate(name="aspp_branches")(branches), width, name="aspp_merge")
    )


def upsample(x: KerasTensor, name: str, dtype: str | None = None) -> KerasTensor:
    return layers.UpSampling2D(4, interpolation="bilinear", dtype=dtype, name=name)(x)
