"""A classifier on a pretrained backbone."""

import keras
from keras import layers

from keras_leaf.models.backbones import Backbone, backbone_features
from keras_leaf.models.blocks import NORM_MOMENTUM, Shape


def pretrained_classifier(
    input_shape: Shape = (224, 224, 3),
    classes: int = 10,
    *,
    backbone: str | Backbone = "mobilenetv2",
    weights: str | None = "imagenet",
    freeze: int = 0,
    dropout: float = 0.2,
) -> keras.Model:
    image = keras.Input(input_shape, name="image")
    features = backbone_features(image, backbone, weights, freeze=freeze)
    # Diseases differ in texture, which the middle of an ImageNet network describes better than its top does.
    maps = {"pool8": features.at_stride[8], "pool16": features.at_stride[16], "pool": features.top}
    pooled = layers.Concatenate(name="pools")([layers.GlobalAveragePooling2D(name=n)(x) for n, x in maps.items()])
    x = layers.BatchNormalization(momentum=NORM_MOMENTUM, name="pools_norm")(pooled)
    x = layers.Dropout(dropout, name="dropout")(x)
    # Starting from zero, the new layer sends no noise back into the pretrained ones.
    logits = layers.Dense(classes, kernel_initializer="zeros", dtype="float32", name="logits")(x)
    return keras.Model(image, logits, name="classifier")
