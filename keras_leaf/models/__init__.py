"""Builders that return a plain `keras.Model`, from RGB in 0–255."""

from keras_leaf.framework import start_keras

start_keras()

from keras_leaf.models import familiarity as familiarity  # noqa: E402  (registers its layer)
from keras_leaf.models.backbones import Backbone, Features  # noqa: E402
from keras_leaf.models.classifier import pretrained_classifier  # noqa: E402
from keras_leaf.models.deeplab import deeplab  # noqa: E402
from keras_leaf.models.mask_rcnn import mask_rcnn  # noqa: E402
from keras_leaf.models.stagenet import stagenet, stagenet_s5  # noqa: E402

__all__ = ["Backbone", "Features", "deeplab", "mask_rcnn", "pretrained_classifier", "stagenet", "stagenet_s5"]
