"""One trainer for every task. A task says how to build its network, its targets and its loss."""

from keras_leaf.framework import start_keras

start_keras()
