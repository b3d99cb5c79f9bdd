"""Converters from a Keras model to the files that apps run."""

from keras_leaf.framework import start_keras

start_keras()
