"""A classifier on a pretrained backbone."""

import keras

from keras_leaf.models.backbones import backbone_features
from keras_leaf.models.blocks import Shape, class_head


def pretrained_classifier(
    input_shape: Shape = (224, 224, 3),
    classes: int = 10,
    *,
    backbone: str = "mobilenetv2",
    weights: str | None = "imagenet",
    freeze: int = 0,
    dropout: float = 0.2,
) -> keras.Model:
    image = keras.Input(input_shape, name="image")
    features = backbone_features(image, backbone, weights, freeze=freeze)
    return keras.Model(image, class_head(features.top, classes, dropout), name=backbone)
