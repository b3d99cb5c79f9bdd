import numpy as np
import pytest

from keras_leaf.card import Input
from keras_leaf.errors import InputError
from keras_leaf.inference import segmentation
from keras_leaf.inference.segmentation import best_class, leads_of
from keras_leaf.inference.severity import Measuring
from keras_leaf.inference.tiles import run_tiled
from tests.helpers import colour_rule_model, painted, rows_of, save

ONE_LEAF = painted((200, 100), [(20, 10, 100, 80)], [(30, 20, 20, 20), (60, 60, 10, 8), (100, 30, 2, 2)])


def measured(photo, model=None, **options):
    return (model or colour_rule_model("model")).predict(photo, **options)[0]


@pytest.mark.parametrize("photo", [ONE_LEAF, np.rot90(ONE_LEAF)])
def test_hand_worked_figures(photo):
    result = measured(photo, min_lesion_pixels=5, pixels_per_mm=4, masks=True)
    assert (result.lesion_count, result.lesion_pixels, result.leaf_pixels) == (2, 480, 8000)
    assert (result.percent_of_leaf, result.percent_of_image, result.grade) == (6, 2.4, 2)
    assert (result.lesion_mm2, result.leaf_mm2, result.status) == (30, 500, "ok")
    assert result.mask.shape == photo.shape[:2]
    assert np.bincount(result.mask.ravel()).tolist() == [12000, 7520, 480]
    assert measured(photo).lesion_count == 3


def test_figures_are_in_the_photos_own_pixels():
    result = measured(ONE_LEAF.repeat(5, 0).repeat(5, 1))
    assert result.leaf_pixels == pytest.approx(25 * 8000, rel=0.02)
    assert result.percent_of_leaf == pytest.approx(6.05, rel=0.05)


def test_grades():
    assert [Measuring().grade(percent) for percent in (0, 0.01, 5, 5.01, 50, 51)] == [0, 1, 1, 2, 4, 5]
    assert [Measuring(grade_on="image").grade(percent) for percent in (0, 2, 2.1, 6, 6.1)] == [1, 1, 2, 3, 4]
    assert measured(ONE_LEAF, grades=[1, 2, 3]).grade == 4
    assert Measuring(grades=[5, 50, 100]).limits == [5, 50]
    with pytest.raises(InputError, match="rising"):
        Measuring(grades=[10, 5])


def test_a_photo_without_a_leaf_has_no_severity():
    result = measured(painted((200, 100)))
    assert (result.status, result.percent_of_image, result.grade, result.lesion_count) == ("no_leaf", None, None, None)


def test_a_leaf_of_doubtful_colour_is_uncertain_but_measured():
    photo = ONE_LEAF.copy()
    photo[10:90, 80:120] = (150, 100, 0)  # as much leaf as lesion to this model
    result = measured(photo)
    assert (result.status, result.leaf_pixels) == ("uncertain", 8000)


def test_a_model_without_leaves_never_grades_silently():
    model = colour_rule_model("model", knows_leaves=False)
    plain = measured(ONE_LEAF, model)
    assert (plain.grade, plain.percent_of_leaf, plain.percent_of_image) == (None, None, 2.42)
    assert "--leaf-from colour" in plain.reason
    assert measured(ONE_LEAF, model, grade_on="image").grade == 2
    by_colour = measured(ONE_LEAF, model, leaf_from="colour")
    assert (by_colour.percent_of_leaf, by_colour.grade) == (pytest.approx(6.05, rel=0.03), 2)
    with pytest.raises(InputError, match="--leaf-from colour"):
        measured(ONE_LEAF, model, per_leaf=True)


def test_leaves_are_numbered_in_reading_order_and_cut_ones_flagged():
    scan = painted((200, 100), [(100, 5, 40, 30), (10, 12, 40, 30), (160, 60, 40, 30)], [(110, 10, 12, 10)])
    leaves = measured(scan, per_leaf=True).leaves
    found = [(leaf.leaf, leaf.box[0], leaf.percent_of_leaf, leaf.grade, leaf.cut_off) for leaf in leaves]
    assert found == [(1, 10, 0, 0, False), (2, 100, 10, 2, False), (3, 160, 0, 0, True)]


@pytest.mark.parametrize("spec", [{"leaf_size": 100}, {"max_shrink": 2, "knows_leaves": False}])
def test_small_lesions_on_a_large_photo_survive(spec):
    spots = [(x, 300, 6, 6) for x in range(220, 380, 20)]
    scan = painted((2000, 1000), [(200, 200, 200, 200)], spots)
    assert measured(scan, colour_rule_model("model"), min_lesion_pixels=1).lesion_count == 0
    assert measured(scan, colour_rule_model("model", **spec)).lesion_count == len(spots)


@pytest.mark.parametrize("seed", range(30))
def test_tiles_cover_any_photo_exactly(seed):
    rng = np.random.default_rng(seed)
    spec = Input(height=int(rng.integers(32, 65)), width=int(rng.integers(64, 129)), resize="tile")
    image = rng.integers(256, size=(*rng.integers(1, 400, 2), 3), dtype=np.uint8)

    def identity(tile):
        assert tile.shape == (spec.height, spec.width, 3)
        return tile

    assert np.array_equal(run_tiled(identity, image, spec), image)


@pytest.mark.parametrize("classes", [2, 3, 7])
def test_the_best_class_is_the_argmax(classes):
    logits = np.random.default_rng(0).normal(size=(20, 30, classes)).astype(np.float32)
    assert np.array_equal(best_class(leads_of(logits)), logits.argmax(axis=-1))


def test_a_trial_from_photos_to_summary(tmp_path, monkeypatch, command):
    monkeypatch.setattr("keras_leaf.workflows.prediction.load", colour_rule_model)
    for name, width in {"a/1": 0, "a/2": 4, "b/1": 30}.items():
        save(tmp_path / f"trial/{name}.png", painted((200, 100), [(20, 10, 100, 80)], [(20, 10, width, 80)]))
    save(tmp_path / "trial/b/2.png", painted((200, 100)))
    (tmp_path / "plots.csv").write_text("file;spray;pixels_per_mm\na/1.png;=no;2\na/2.png;yes;2,5\nb/1.png;=no;\n")
    out = tmp_path / "trial" / "out"

    assert command("predict", "model", tmp_path / "trial", "--out", out, "--masks", "--overlays")[0] == 0
    assert [list(row.values()) for row in rows_of(out / "summary.csv")] == [
        ["a", "2", "0", "0", "50.0", "2.0", "0.8", "10.0"],
        ["b", "1", "0", "1", "100.0", "30.0", "12.0", "80.0"],
    ]
    assert (out / "masks/b/1.png.png").is_file() and (out / "overlays/b/1.png.jpg").is_file()

    command(
        "predict", "model", tmp_path / "trial", "--out", out, "--metadata", tmp_path / "plots.csv", "--group-by=spray"
    )
    results = rows_of(out / "results.csv")
    assert [(row["spray"], row["leaf_mm2"]) for row in results] == [
        ("'=no", "2000.0"),
        ("yes", "1280.0"),
        ("'=no", ""),
        ("", ""),
    ]
    summary = {row["spray"]: row["mean_percent_of_leaf"] for row in rows_of(out / "summary.csv")}
    assert summary == {"": "", "'=no": "15.0", "yes": "4.0"}


def test_ignored_pixels_count_on_neither_side(tmp_path):
    truth = np.zeros((100, 200), np.uint8)
    truth[10:90, 20:120], truth[20:40, 30:50], truth[50:90, 20:120] = 1, 2, 255
    save(tmp_path / "a.png", painted((200, 100), [(20, 10, 100, 80)], [(30, 20, 20, 20), (30, 60, 60, 20)]))
    save(tmp_path / "a_mask.png", truth)
    model = colour_rule_model("model")
    (row,) = model.score(model.read_data(tmp_path)).rows
    assert row["true_percent_of_leaf"] == row["percent_of_leaf"] == 10


def test_a_faint_patch_beside_a_clear_leaf_is_not_a_leaf():
    photo = painted((200, 100), [(10, 10, 60, 60), (90, 10, 30, 30)])
    photo[10:50, 140:180] = (0, 70, 0)
    result = measured(photo, per_leaf=True)
    assert ([leaf.box[0] for leaf in result.leaves], result.leaf_pixels) == ([10, 90], 4500)


def test_a_mask_made_in_strips_is_the_whole_one(monkeypatch):
    leads = list(np.random.default_rng(0).normal(size=(2, 20, 30)).astype(np.float32))
    seen = segmentation.Segmentation(np.zeros((20, 30, 3)), leads, (301, 203))
    whole = seen.mask(seen.full_size)
    monkeypatch.setattr(segmentation, "STRIP_PIXELS", 10_000)
    assert np.mean(seen.mask(seen.full_size) != whole) < 1e-4
