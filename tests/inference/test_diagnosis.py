from pathlib import Path

import cv2
import numpy as np
import pytest

import keras_leaf
from keras_leaf.card import Card, Input, Label
from keras_leaf.data import decodes
from keras_leaf.inference import loading
from keras_leaf.inference.detection import Organ
from keras_leaf.inference.far_view import merged
from keras_leaf.inference.organs import OrganModel
from keras_leaf.inference.views import dd_terms
from tests.helpers import colour_rule_model, leaf, painted, rows_of, save, scene


class PatchFinder:
    """A finder with no network: each patch that is not white or padding is a leaf, or a fruit if it is blue."""

    def outputs(self, image):
        _, patches, stats, _ = cv2.connectedComponentsWithStats((image.min(axis=2) < 100).view(np.uint8))
        outputs = {"boxes": np.zeros((30, 4)), "scores": np.zeros(30), "classes": np.zeros(30)}
        for place, (x, y, width, height, _) in enumerate(stats[1:31]):
            outputs["boxes"][place] = x, y, x + width, y + height
            outputs["scores"][place] = 0.9 if min(width, height) >= 10 else 0.1
            outputs["classes"][place] = image[patches == place + 1][:, 2].min() > 99
        return outputs | {"masks": np.ones((30, 28, 28))}


@pytest.fixture
def by_rule(monkeypatch):
    labels, spec = (
        [Label(name=role, role=role) for role in ("leaf", "fruit")],
        Input(height=128, width=128, resize="pad"),
    )
    card = Card(task="organs", labels=labels, input=spec, outputs=[], thresholds={"min_score": 0.5})
    known = {"leaves": OrganModel(card, PatchFinder(), Path("a")), "rule": colour_rule_model(Path("b"))}
    load = loading.load
    monkeypatch.setattr(loading, "load", lambda name: known.get(name) or load(name))


@pytest.mark.parametrize("seed", range(8))
def test_a_far_view_finds_each_leaf_once_and_whole(by_rule, seed):
    rng, taken, boxes = np.random.default_rng(seed), np.zeros((900, 1200), bool), []
    for side in [500, 260, 140, *rng.integers(30, 90, 14)]:
        x, y = rng.integers([1200 - side, 900 - side])
        if not taken[max(0, y - 25) : y + side + 25, max(0, x - 25) : x + side + 25].any():
            taken[y : y + side, x : x + side] = True
            boxes.append((x, y, side, side))
    (result,) = keras_leaf.Diagnoser(classifier=None).predict(painted((1200, 900), boxes), view="far")
    assert len(result.instances) == len(boxes)
    for x, y, side, _ in boxes:
        assert min(abs(np.subtract(own.box, (x, y, x + side, y + side))).max() for own in result.instances) < 10


def test_auto_tiles_only_where_the_leaves_are_small(by_rule):
    photos = [painted((1200, 900), [(100, 100, side, side)]) for side in (500, 50)] + [
        painted((100, 80), [(9, 9, 9, 9)])
    ]
    row = [(x, 700, 60, 60) for x in range(20, 1150, 100)]
    photos += [painted((1200, 900), [(100, 100, 250, 250), *row[:count]]) for count in (2, 12)]
    results = keras_leaf.Diagnoser(classifier=None).predict(photos)
    assert [result.view for result in results] == ["near", "far", "near", "near", "far"]
    assert [len(result.instances) for result in results] == [1, 1, 1, 1, 13]


@pytest.mark.parametrize(("corner", "count"), [(0, 1), (70, 2)])
def test_a_leaf_in_anothers_box_stays_unless_its_mask_covers_it(corner, count):
    half = 255 * np.tri(28, dtype=np.uint8)[::-1]
    large = Organ(organ="leaf", score=0.9, box=(0, 0, 100, 100), stencil=half)
    small = Organ(organ="leaf", score=0.8, box=(corner, corner, corner + 30, corner + 30), stencil=half | 255)
    assert len(merged([small, large])) == count


def test_dd_terms_by_hand():
    photo = painted((10, 10), [(0, 0, 10, 5)], [(0, 5, 5, 5)])
    np.testing.assert_allclose(dd_terms(photo), [0.5 ** (1 / 3), -2, np.exp(-0.1)])
    assert np.isfinite(dd_terms(painted((10, 10)))).all()


def test_fruit_gets_no_disease_and_lesions_are_in_the_photos_pixels(by_rule, classifier_run, tmp_path, command):
    photo = painted((1024, 512), [(64, 64, 400, 200)], [(104, 104, 80, 40)])
    photo[304:464, 600:760] = 0, 0, 255
    models = ["--classifier", classifier_run, "--lesions", "rule"]
    assert (
        command("diagnose", save(tmp_path / "a.png", photo), "--out", tmp_path, *models, "--masks", "--overlays")[0]
        == 0
    )
    found, fruit = rows_of(tmp_path / "results.csv")
    assert list(found)[10:15] == ["area_pixels", "view", "label", "confidence", "percent_of_leaf"]
    assert [fruit[key] for key in ("organ", "status", "label", "grade")] == ["fruit", "ok", "", ""]
    assert found["label"] and float(found["percent_of_leaf"]) == pytest.approx(4, abs=0.2)
    assert float(found["percent_of_image"]) == pytest.approx(100 * 3200 / 1024 / 512, rel=0.05)
    assert cv2.boundingRect((cv2.imread(tmp_path / "masks" / "a.png.png")[..., 2] > 0).view(np.uint8)) == (
        104,
        104,
        80,
        40,
    )


@pytest.mark.parametrize(("side", "widths"), [(1600, [400]), (640, [400, 400]), (320, [400, 800])])
def test_a_leaf_is_cut_from_the_smallest_decode_that_fills_the_input(side, widths, tmp_path):
    photo = decodes.Decodes(save(tmp_path / "a.jpg", painted((3200, 2400), [(800, 800, side, side)])), 128)
    first = photo.prepare(0.04)
    assert abs(photo.cut((800, 800, 800 + side, 800 + side), (64, 64))[3:-3, 3:-3] - np.array([0, 128, 0])).max() < 12
    assert [first.image.width, photo.prepare(0.01).image.width][: len(widths)] == widths


def test_the_two_steps_name_drawn_diseases(organ_run, classifier_run, tmp_path, command):
    photos = []
    for seed, disease in enumerate(["rust", "healthy", "blight"]):
        photos.append(np.pad(leaf(seed, disease, (256, 256))[0], ((96, 96), (160, 160), (0, 0)), "edge"))
    results = keras_leaf.Diagnoser(organ_run, classifier_run).predict([*photos, scene(0, count=0)[0]], view="near")
    assert [[own.label for own in result.instances] for result in results] == [["rust"], ["healthy"], ["blight"], []]
    status, printed = command("diagnose", tmp_path, "--out", tmp_path, "--finder", classifier_run)
    assert status == 2 and "--finder needs 'organs'" in printed
