from collections import Counter
from pathlib import Path

import keras
import numpy as np
import pytest
from scipy.special import softmax

from keras_leaf import models
from keras_leaf.data.copies import identify
from keras_leaf.data.outlines.dataset import read_outlined
from keras_leaf.data.outlines.roles import with_classes
from keras_leaf.data.samples import Sample
from keras_leaf.data.splits import assign_splits
from keras_leaf.recipe import ClassRoles, load_recipe
from keras_leaf.training import hardware
from keras_leaf.training.classify import balanced, fit_temperature
from keras_leaf.training.fast_layers import FusedNorm, MatrixProduct, speed_up
from keras_leaf.training.lesion_loss import pixel_loss
from keras_leaf.training.lesion_scale import choose_input
from keras_leaf.training.lesions import LesionsTask
from tests.helpers import painted, save


@pytest.mark.parametrize(("kernel", "dilation"), [(1, 1), (3, (2, 5)), (3, 18)])
def test_the_fast_layers_train_as_keras_own_do(kernel, dilation):
    rng = np.random.default_rng(0)
    images, targets = rng.normal(3, 2, (2, 8, 16, 16, 3)).astype("f")
    trained = []
    for fused in (False, True):
        keras.utils.set_random_seed(0)
        convolution = keras.layers.Conv2D(3, kernel, padding="same", dilation_rate=dilation)
        model = keras.Sequential([keras.Input((16, 16, 3)), convolution, keras.layers.BatchNormalization(momentum=0.5)])
        if fused:
            speed_up(model, on_cpu=True)
            assert list(map(type, model.layers)) == [MatrixProduct, FusedNorm]
        model.compile(keras.optimizers.SGD(0.1), "mse")
        for _ in range(3):
            model.train_on_batch(images, targets)
        trained.append([*model.get_weights(), model.predict_on_batch(images)])
    for plain, fast in zip(*trained, strict=True):
        np.testing.assert_allclose(fast, plain, rtol=2e-3, atol=2e-3)


def test_the_pixel_loss_by_hand():
    truth, logits = np.uint8([[[0, 1, 255]]]), np.log(np.float32([[[[3, 1], [1, 1], [9, 1]]]]))
    entropy = (-0.2 * np.log(0.75) - 0.8 * np.log(0.5)) / 2
    assert float(pixel_loss([0.2, 0.8], [1], 0)(truth, logits)) == pytest.approx(entropy)
    dice = 1 - (2 * 0.5 + 1) / (0.25 + 0.5 + 1 + 1)
    assert float(pixel_loss([0.2, 0.8], [1], 2)(truth, logits)) == pytest.approx(entropy + 2 * dice)


def test_calibration_undoes_overconfidence():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 2, (4000, 4))
    truth = rng.multinomial(1, softmax(logits, axis=1)).argmax(axis=1)
    assert fit_temperature(3 * logits, truth) == pytest.approx(3, rel=0.1)


def test_rare_classes_are_repeated():
    samples = [Sample("", Path(), label=label) for label in "a" * 90 + "b" * 10]
    assert Counter(sample.label for sample in balanced(samples, "repeat")) == {"a": 90, "b": 30}


@pytest.mark.parametrize(("lesion_side", "long_side", "tile"), [(100, 512, (256, 512)), (10, 1008, (512, 768))])
def test_photos_shrink_only_as_far_as_their_lesions_allow(lesion_side, long_side, tile, tmp_path):
    photo = painted((2000, 1000), lesions=[(x, 200, lesion_side, lesion_side) for x in (200, 600, 900)])
    save(tmp_path / "a.png", photo)
    save(tmp_path / "a_mask.png", 255 - photo[..., 1])
    spec = choose_input(with_classes(read_outlined(tmp_path), ClassRoles(), tmp_path), [1], None, 768)
    assert (spec.long_side, (spec.height, spec.width)) == (long_side, tile)


def test_the_paper_has_48_fixed_versions_of_each_training_photo(lesion_data):
    recipe = load_recipe("paper/deeplab", {"model.size": 96})
    samples = assign_splits(lesion_data, identify(LesionsTask.read(lesion_data, recipe))[0], recipe.split)
    task = LesionsTask(recipe, samples, None)
    assert len(task.epoch) == 48 * 24
    versions = [[task.example((1, version), np.random.default_rng(seed)) for version in range(48)] for seed in (0, 1)]
    assert len({image.tobytes() for image, _ in versions[0]}) == 48
    for (image, mask), (again, _) in zip(*versions, strict=True):
        assert np.array_equal(image, again)
        green = image[..., 1].astype(int) - image[..., 2] > 40
        assert green[mask == 1].mean() > 0.85 > 0.05 > green[mask == 0].mean()


def test_only_heavy_networks_get_bfloat16_and_only_on_a_cpu_that_has_it(monkeypatch):
    heavy, light = models.stagenet(widths=(128,)), models.stagenet((128, 128, 3), stem=(16, 32), widths=(80,))
    monkeypatch.setattr(hardware, "has_gpu", lambda: False)
    for has_it, expected in ((True, "mixed_bfloat16"), (False, "float32")):
        monkeypatch.setattr(hardware, "has_fast_bfloat16", lambda has_it=has_it: has_it)
        assert [hardware.fastest_precision(network) for network in (heavy, light)] == [expected, "float32"]


@pytest.mark.parametrize(
    ("classes", "weighted"), [({}, True), ({"background": ["0", "#00b000"], "lesion": "#ff0000"}, False)]
)
def test_class_weights_are_left_off_where_they_would_inflate_severity(classes, weighted, lesion_data):
    recipe = load_recipe("lesions", {"classes": classes})
    LesionsTask(
        recipe, assign_splits(lesion_data, identify(LesionsTask.read(lesion_data, recipe))[0], recipe.split), None
    )
    assert recipe.weighted_loss is weighted
