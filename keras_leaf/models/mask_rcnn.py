"""A light Mask R-CNN."""

import keras
from keras import KerasTensor, layers, ops

from keras_leaf.models.backbones import Backbone, backbone_features
from keras_leaf.models.blocks import Shape, conv, separable
from keras_leaf.models.detection import anchors, roi_align
from keras_leaf.models.detection.roi_align import RoIAlign
from keras_leaf.models.detection.selection import Detections, Proposals

BOX_BINS, MASK_BINS = 7, 14
MASK_SIDE = 2 * MASK_BINS
BOX_CONTEXT = 1.3  # the box head must see past a proposal to find where the object ends
RARE = -4.0  # the logit that scores start from, as nearly all boxes are background


def mask_rcnn(
    input_shape: Shape = (320, 320, 3),
    classes: int = 1,
    *,
    backbone: str | Backbone = "mobilenetv2",
    weights: str | None = "imagenet",
    freeze: int = 0,
    width: int = 64,
    detections: int = 40,
) -> keras.Model:
    """From RGB in 0–255 to `detections` boxes, scores, classes and masks, best first."""
    frame = input_shape[:2]
    if frame[0] % 32 or frame[1] % 32:
        raise ValueError(f"Mask R-CNN needs sides that are multiples of 32, not {frame[0]}×{frame[1]}.")
    image = keras.Input(input_shape, name="image")
    pyramid, objectness, deltas = trunk(input_shape, backbone, weights, freeze, width)(image)
    count = min(max(48, 3 * detections // 2), objectness.shape[1])
    proposals, likelihood = Proposals(count, *frame, name="proposals")(objectness, deltas)

    crops = RoIAlign(BOX_BINS, *frame, BOX_CONTEXT, name="box_align")(pyramid, proposals)
    selection = Detections(min(detections, count), *frame, name="detections")
    boxes, scores, labels = selection(proposals, likelihood, *box_head(width, classes)(crops))

    masks = mask_head(width)(RoIAlign(MASK_BINS, *frame, name="mask_align")(pyramid, boxes))
    masks = ops.reshape(ops.sigmoid(masks), (-1, selection.count, MASK_SIDE, MASK_SIDE))
    return keras.Model(image, {"boxes": boxes, "scores": scores, "classes": labels, "masks": masks}, name="mask_rcnn")


def trunk(input_shape: Shape, backbone: str | Backbone, weights: str | None, freeze: int, width: int) -> keras.Model:
    """The feature pyramid with its cells as rows, and each anchor's objectness and deltas."""
    image = keras.Input(input_shape, name="pixels")
    levels = feature_pyramid(backbone_features(image, backbone, weights, freeze=freeze).at_stride, width)

    shapes = len(anchors.ASPECTS)
    look = layers.SeparableConv2D(width, 3, padding="same", activation="relu", name="proposal_conv")
    judge = layers.Conv2D(shapes, 1, **_quiet(RARE), name="objectness")
    shift = layers.Conv2D(4 * shapes, 1, **_quiet(), name="anchor_deltas")
    seen = [look(levels[stride]) for stride in anchors.STRIDES]

    def rows(maps: list[KerasTensor], shape: tuple[int, ...], name: str) -> KerasTensor:
        flat = [layers.Reshape(shape, dtype=x.dtype, name=f"{name}{place}")(x) for place, x in enumerate(maps)]
        return layers.Concatenate(axis=1, dtype=maps[0].dtype, name=name)(flat)

    pyramid = rows([levels[stride] for stride in roi_align.STRIDES], (-1, width), "cells")
    outputs = pyramid, rows(list(map(judge, seen)), (-1,), "scores"), rows(list(map(shift, seen)), (-1, 4), "shifts")
    return keras.Model(image, outputs, name="trunk")


def feature_pyramid(maps: dict[int, KerasTensor], width: int) -> dict[int, KerasTensor]:
    """Pass what the coarse maps know down to the fine ones. Stride 4 only sharpens small masks, so it stays cheap."""
    levels = {32: conv(conv(maps[32], 2 * width, name="lateral32"), width, 3, name="level32")}
    levels[64] = conv(levels[32], width, 3, strides=2, name="level64")
    for stride in (16, 8, 4):
        above = layers.UpSampling2D(interpolation="bilinear", name=f"above{stride}")(levels[2 * stride])
        x = layers.Add(name=f"merged{stride}")([above, conv(maps[stride], width, name=f"lateral{stride}")])
        levels[stride] = conv(x, width, 3, name=f"level{stride}") if stride > 4 else x
    return levels


def box_head(width: int, classes: int) -> keras.Model:
    crops = keras.Input((BOX_BINS, BOX_BINS, width), name="box_crops")
    x = layers.Flatten(name="box_flat")(conv(crops, width // 2, name="box_narrow"))
    x = layers.Dense(4 * width, activation="relu", name="box_dense1")(x)
    x = layers.Dense(2 * width, activation="relu", name="box_dense2")(x)
    logits = layers.Dense(classes, **_quiet(RARE / 2), name="logits")(x)
    return keras.Model(crops, (logits, layers.Dense(4, **_quiet(), name="box_deltas")(x)), name="box_head")


def mask_head(width: int) -> keras.Model:
    """One mask, whatever the class."""
    crops = keras.Input((MASK_BINS, MASK_BINS, width), name="mask_crops")
    x = conv(crops, width // 2, name="mask_narrow")
    for name in ("mask_wide1", "mask_wide2"):
        x = layers.Add(name=f"{name}_sum")([x, separable(x, width // 2, 5, name=name)])
    x = conv(x, width // 2, 3, name="mask_conv")
    x = layers.Conv2DTranspose(width // 4, 2, strides=2, activation="relu", name="mask_up")(x)
    return keras.Model(crops, layers.Conv2D(1, 1, **_quiet(), name="mask_logits")(x), name="mask_head")


def _quiet(bias: float = 0.0) -> dict[str, object]:
    """An output layer that starts near a constant, so that it sends little noise into the pretrained ones."""
    kernel = keras.initializers.RandomNormal(stddev=0.01)
    return {"kernel_initializer": kernel, "bias_initializer": keras.initializers.Constant(bias), "dtype": "float32"}
