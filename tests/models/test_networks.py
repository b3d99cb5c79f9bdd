from dataclasses import replace

import keras
import numpy as np
import pytest
from safetensors.numpy import save_file
from scipy.signal import correlate2d
from scipy.special import expit

from keras_leaf import models
from keras_leaf.card import Card, Input
from keras_leaf.deploy.tflite import count_gflops, to_tflite
from keras_leaf.errors import InputError
from keras_leaf.models import attention, blocks, imagenet
from keras_leaf.models.backbones import BACKBONES, Backbone, Features, backbone_features

RNG = np.random.default_rng(0)


def gflops(model):
    size = Input(height=model.input_shape[1], width=model.input_shape[2], resize="stretch")
    return count_gflops(to_tflite(model, Card(task="classify", labels=[], input=size, outputs=["logits"])))


def test_stagenet_has_the_published_sizes_and_cost():
    published = {
        "stage1_conv3": (128, 128, 64),
        "stage1_pool": (64, 64, 64),
        "reduction1_downsample": (32, 32, 128),
        "stage2b": (32, 32, 128),
        "reduction2_downsample": (16, 16, 256),
        "stage3b": (16, 16, 256),
        "reduction3_downsample": (8, 8, 512),
        "stage4b": (8, 8, 512),
        "logits": (10,),
    }
    model = models.stagenet()
    assert {name: model.get_layer(name).output.shape[1:] for name in published} == published
    assert gflops(model) == pytest.approx(2.80, rel=0.15)
    assert models.stagenet_s5().get_layer("stage5b").output.shape[1:] == (4, 4, 1024)


def test_flops_are_two_for_each_multiply_add():
    layers = keras.layers
    stack = [layers.Conv2D(4, 3), layers.DepthwiseConv2D(3, activation="relu"), layers.Flatten(), layers.Dense(5)]
    model = keras.Sequential([keras.Input((8, 8, 3)), *stack])
    assert gflops(model) * 1e9 == pytest.approx(2 * (36 * 27 * 4 + 16 * 9 * 4 + 64 * 5))


def test_channel_shuffle_interleaves_the_groups():
    shuffled = blocks.channel_shuffle(np.arange(8.0).reshape(1, 1, 1, 8), 4, "shuffle")
    assert np.ravel(shuffled).tolist() == [0, 2, 4, 6, 1, 3, 5, 7]


def test_mobilenet_v2_has_its_published_size():
    image = keras.Input((32, 32, 3))
    assert keras.Model(image, backbone_features(image, "mobilenetv2", None).top).count_params() == 2_257_984


def test_shuffle_attention_follows_its_formula():
    x, groups = RNG.normal(size=(2, 5, 6, 24)).astype("f"), 3
    layer = attention.ShuffleAttention(groups)
    layer.build(x.shape)
    w1, b1, w2, b2 = weights = RNG.normal(size=(4, 4))
    layer.set_weights(list(weights))
    parts = []
    for group in np.split(x, groups, axis=-1):
        first, second = np.split(group, 2, axis=-1)
        normalised = (second - second.mean((1, 2), keepdims=True)) / np.sqrt(second.var((1, 2), keepdims=True) + 1e-5)
        parts += [first * expit(w1 * first.mean((1, 2), keepdims=True) + b1), second * expit(w2 * normalised + b2)]
    expected = np.concatenate(parts, axis=-1).reshape(2, 5, 6, 2, 12).swapaxes(3, 4).reshape(x.shape)
    np.testing.assert_allclose(layer(x), expected, atol=1e-5)


def test_cbam_follows_its_formula():
    x = RNG.normal(size=(9, 8, 32)).astype("f")
    image = keras.Input(x.shape)
    model = keras.Model(image, attention.cbam(image, "cbam"))
    model.set_weights([RNG.normal(0, 0.3, weight.shape) for weight in model.weights])
    w1, b1, w2, b2, kernel, bias = model.get_weights()

    def mlp(vector):
        return np.maximum(vector @ w1[0, 0] + b1, 0) @ w2[0, 0] + b2

    gated = x * expit(mlp(x.mean((0, 1))) + mlp(x.max((0, 1))))
    planes = [gated.mean(-1), gated.max(-1)]
    spatial = sum(correlate2d(plane, kernel[:, :, index, 0], "same") for index, plane in enumerate(planes)) + bias
    np.testing.assert_allclose(model(x[None])[0], gated * expit(spatial)[..., None], atol=1e-5)


def test_deeplab_has_the_papers_size_and_says_which_input_to_use():
    model = models.deeplab(weights=None)
    assert model.output_shape == (None, 400, 400, 2)
    assert model.get_layer("shuffle_attention").output.shape == (None, 25, 25, 320)
    assert model.count_params() == pytest.approx(5.85e6, rel=0.01)
    with pytest.raises(ValueError, match="Use 400×416"):
        models.deeplab((390, 410, 3), weights=None)


def test_timm_weights_are_mapped_strictly(tmp_path):
    image = keras.Input((1, 1, 2))
    network = keras.Model(image, blocks.conv(image, 1, name="conv_stem"))
    values = {"bn1.weight": 2, "bn1.bias": 1, "bn1.running_mean": 3, "bn1.running_var": 4, "classifier.bias": 0}
    tensors = {name: np.float32([value]) for name, value in values.items()}
    tensors["conv_stem.weight"] = np.float32([1, 10]).reshape(1, 2, 1, 1)
    save_file(tensors, tmp_path / "w")
    layout = BACKBONES["mobilenetv2"].imagenet
    imagenet.load_timm_weights(network, str(tmp_path / "w"), layout)
    assert float(np.ravel(network(np.float32([[[[1, 2]]]])))[0]) == pytest.approx(2 * (21 - 3) / 2 + 1, abs=1e-3)
    with pytest.raises(InputError, match="extra tensor"):
        imagenet.load_timm_weights(network, str(tmp_path / "w"), replace(layout, head=()))


def test_a_new_backbone_serves_every_task(monkeypatch):
    def tiny(x, dilated):
        maps = {}
        for stride in (2, 4, 8, 16, 32):
            maps[stride] = x = blocks.conv(x, 16, 3, strides=1 if dilated and stride > 16 else 2, name=f"at{stride}")
        return Features(maps, trimmed=maps[16], top=x)

    monkeypatch.setitem(BACKBONES, "tiny", Backbone(tiny))
    shape = (64, 64, 3)
    assert models.pretrained_classifier(shape, 3, backbone="tiny", weights=None).output_shape == (None, 3)
    assert models.deeplab(shape, 3, backbone=Backbone(tiny), weights=None).output_shape == (None, 64, 64, 3)
    assert "masks" in models.mask_rcnn(shape, 1, backbone="tiny", weights=None).output
    with pytest.raises(InputError, match="no ImageNet weights"):
        models.deeplab(shape, backbone="tiny")


def test_without_a_network_the_error_names_the_setting(monkeypatch):
    def offline(*_):
        raise ConnectionError

    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_: None)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", offline)
    with pytest.raises(InputError, match=r"model\.weights=PATH"):
        models.pretrained_classifier((32, 32, 3))
