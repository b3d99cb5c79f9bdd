import shutil

import keras
import numpy as np
import pytest
from sklearn.decomposition import PCA

import keras_leaf
from keras_leaf.models.familiarity import Strangeness
from keras_leaf.training.familiarity import feature_maps, fit_strangeness
from tests.helpers import leaf, save


def strangers():
    rng = np.random.default_rng(0)
    blanks = [np.full((128, 192, 3), colour, np.uint8) for colour in (0, 255, (60, 135, 55))]
    return blanks + [
        rng.integers(0, 256, (128 // n, 192 // n, 3), np.uint8).repeat(n, 0).repeat(n, 1) for n in (2, 8, 32)
    ]


def test_the_distance_is_that_of_scikit_learns_pca():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(900, 8)) @ rng.normal(size=(8, 8))
    features = (features - features[:600].mean(axis=0)) / features[:600].std(axis=0)
    weights = fit_strangeness(features[:600], features[600:])
    layer = Strangeness(4)
    layer.build((None, 8))
    layer.set_weights(weights)
    found = np.exp(layer(features[600:]))[:, 0]
    ratios = found / np.einsum(
        "ij,jk,ik->i", features[600:], PCA(4).fit(features[:600]).get_precision(), features[600:]
    )
    assert ratios == pytest.approx(ratios[0], rel=1e-3)
    assert 0.93 < np.mean(found < 1) <= 1 and np.median(found) > 0.1


def test_a_classifier_keeps_its_own_photos_and_doubts_all_others(classifier_run):
    model = keras_leaf.load(classifier_run)
    own = model.predict([leaf(seed, "rust", (128, 128))[0] for seed in range(20)])
    assert sum(result.status == "ok" for result in own) >= 18
    for result in model.predict(strangers()):
        assert (result.status, result.reason) == ("uncertain", "it is unlike the photos that the model learnt from")


def test_a_lesion_model_gives_no_severity_without_a_leaf(lesion_run):
    results = keras_leaf.load(lesion_run).predict(strangers())
    assert [result.status for result in results if result.status == "ok"] == []
    assert [(result.status, result.percent_of_leaf) for result in results[:3]] == [("no_leaf", None)] * 3


def test_a_nested_backbones_features_are_in_reach():
    backbone = keras.Sequential([keras.Input((32, 32, 3)), keras.layers.Conv2D(5, 4, strides=4)])
    image = keras.Input((32, 32, 3))
    network = keras.Model(image, keras.layers.GlobalAveragePooling2D()(backbone(image)))
    assert keras.Model(image, *feature_maps(network)).output_shape == (None, 8, 8, 5)


def test_counter_examples_are_doubted_and_never_a_label(class_data, tmp_path):
    def pale(seed):
        photo, mask = leaf(seed, "rust", (128, 128))
        photo[mask == 2] = 235, 235, 225
        return photo

    data = shutil.copytree(class_data, tmp_path / "data")
    for seed in range(60):
        save(data / "a stranger" / f"{seed}.jpg", pale(seed))
    settings = {"counter_examples": "A_stranger"}
    run = keras_leaf.fit("demo", data, tmp_path / "run", settings=settings)
    again = keras_leaf.fit(
        "demo", class_data, tmp_path / "again", settings={"init": str(run), "steps": 1, "learning_rate": 1e-6}
    )
    model = keras_leaf.load(run)
    model.card.thresholds["min_confidence"] = 0
    assert model.card.label_names == ["blight", "healthy", "rust"]
    assert [result.status for result in model.predict([pale(seed) for seed in range(100, 110)])] == ["uncertain"] * 10
    assert model.card.scores["model.tflite"]["val"]["ok_share"] > 0.8
    assert keras_leaf.load(again).card.scores["model.tflite"]["val"]["accuracy"] > 0.9
