import inspect

import pytest

import keras_leaf


@pytest.mark.parametrize("name", sorted(set(keras_leaf.__all__) - {"InputError", "models"}))
def test_a_notebook_can_show_each_calls_signature(name):
    assert inspect.signature(getattr(keras_leaf, name)).parameters
