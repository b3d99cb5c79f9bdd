import json
import shutil

import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import jaccard_score

import keras_leaf
from keras_leaf.data.drawn import write_drawn_classes
from tests.helpers import leaf, rows_of, save, write_drawn_lesions


def test_a_classifier_is_scored_on_its_test_photos_alone(classifier_run, class_data, tmp_path, command):
    status, printed = command("evaluate", classifier_run, "--data", class_data, "--out", tmp_path)
    metrics = json.loads((tmp_path / "metrics.json").read_text())
    assert status == 0 and "Test scores" in printed and "144 photos of leaves that the model trained on" in printed
    assert metrics["accuracy"] > 0.9 and metrics["gflops"] > 0
    tested = {row["file"] for row in rows_of(classifier_run / "split.csv") if row["split"] == "test"}
    assert {row["file"] for row in rows_of(tmp_path / "predictions.csv")} == tested
    assert (tmp_path / "confusion.png").is_file() and (tmp_path / "mistakes.png").is_file()


def test_validation_scores_are_never_called_test_scores(classifier_run, class_data, tmp_path, command):
    for row in rows_of(classifier_run / "split.csv"):
        if row["split"] == "val":
            save(tmp_path / "valid" / row["file"], Image.open(class_data / row["file"]))
    status, printed = command("evaluate", classifier_run, "--data", tmp_path, "--out", tmp_path / "out")
    assert status == 2 and "--split val" in printed
    printed = command("evaluate", classifier_run, "--data", tmp_path / "valid", "--out", tmp_path / "out")[1]
    assert "Validation scores, from 18 photos" in printed and "Test" not in printed


def test_classes_match_by_name_and_mirrored_training_photos_are_left_out(classifier_run, class_data, tmp_path):
    write_drawn_classes(tmp_path / "data", per_class=10, seed=5)
    (tmp_path / "data" / "blight").rename(tmp_path / "data" / "$unknown_{")
    (tmp_path / "data" / "rust").rename(tmp_path / "data" / "Rust ")
    trained = next(
        row for row in rows_of(classifier_run / "split.csv") if (row["split"], row["label"]) == ("train", "healthy")
    )
    save(tmp_path / "data" / "healthy" / "copy.png", np.asarray(Image.open(class_data / trained["file"]))[::-1])
    metrics = keras_leaf.evaluate_model(classifier_run, tmp_path / "data", out=tmp_path / "out")
    assert (metrics["photos"], metrics["left_out"]["trained_on"]) == (20, 1)
    assert metrics["accuracy"] >= 0.9 and metrics["classes"]["blight"]["support"] == 0


def test_a_lesion_model_learns_and_its_scores_are_those_of_predicts_masks(lesion_run, tmp_path):
    data = write_drawn_lesions(tmp_path / "data", 9, seed=3)
    metrics = keras_leaf.evaluate_model(lesion_run, data, out=tmp_path / "out", feature_maps=True)
    assert metrics["miou"] > 0.85 and metrics["ccc"] > 0.9
    assert all((tmp_path / "out" / name).is_file() for name in ("severity.png", "mistakes.png", "feature_maps.png"))

    keras_leaf.predict_to_folder(lesion_run, data / "images", tmp_path / "results", masks=True)
    truth, predicted = (
        np.ravel([np.asarray(Image.open(path).convert("L")) for path in sorted(folder.glob("*.png"))])
        for folder in (data / "masks", tmp_path / "results" / "masks")
    )
    assert metrics["miou"] == pytest.approx(jaccard_score(truth, predicted, average="macro"))


def test_masks_that_mark_only_lesions_score_a_model_that_knows_leaves(lesion_run, tmp_path):
    data = write_drawn_lesions(tmp_path / "data", 6, seed=4)
    for path in (data / "masks").iterdir():
        save(path, np.asarray(Image.open(path))[..., 0])
    shutil.copy(data / "images" / "00.jpg", data / "images" / "unlabelled.jpg")
    metrics = keras_leaf.evaluate_model(lesion_run, data, out=tmp_path / "out")
    assert (metrics["photos"], metrics["severity"], metrics["classes"]["leaf"]["iou"]) == (6, "percent_of_image", None)
    assert metrics["classes"]["lesion"]["iou"] > 0.7


def test_a_new_test_photo_of_a_trained_leaf_is_left_out(classifier_run, class_data, tmp_path):
    trained = next(row["file"] for row in rows_of(classifier_run / "split.csv") if row["split"] == "train")
    write_drawn_classes(tmp_path / "test", per_class=2, seed=6)
    (tmp_path / "train" / trained).parent.mkdir(parents=True)
    shutil.copy(class_data / trained, tmp_path / "train" / trained)
    (tmp_path / "groups.csv").write_text(f"file,group\ntrain/{trained},7\ntest/rust/000.jpg,7\n")
    metrics = keras_leaf.evaluate_model(classifier_run, tmp_path, out=tmp_path / "out")
    assert (metrics["photos"], metrics["left_out"]["trained_on"]) == (5, 1)


def test_a_cut_off_record_is_refused(classifier_run, class_data, tmp_path, command):
    record = shutil.copytree(classifier_run, tmp_path / "run") / "split.csv"
    lines = record.read_bytes().splitlines(keepends=True)
    for kept in (b"".join(lines[:20]), b"".join(lines)[:-9]):
        record.write_bytes(kept)
        status, printed = command("evaluate", record.parent, "--data", class_data)
        assert status == 2 and "Restore the file" in printed


@pytest.mark.parametrize(("own", "out"), [("a", "a"), ("a", "a/b"), ("a/metrics.json", "a"), ("a/confusion.png", "a")])
def test_a_bad_out_is_refused_before_the_photos_are_read(own, out, tmp_path, command):
    (tmp_path / own).parent.mkdir(exist_ok=True)
    (tmp_path / own).write_text("mine")
    status, printed = command("evaluate", "tomato-lab", "--data", tmp_path / "gone", "--out", tmp_path / out)
    assert status == 2 and "another --out" in printed and (tmp_path / own).read_text() == "mine"


def test_a_failure_leaves_no_folder(tmp_path, command):
    status, printed = command("evaluate", "tomato-lab", "--data", tmp_path / "gone", "--out", tmp_path / "a" / "b")
    assert status == 2 and "no such folder" in printed and not list(tmp_path.iterdir())


def test_counter_examples_and_unknown_classes_are_counted_within_the_split(tmp_path, command):
    folders = ["train/Tomato___healthy", "train/other", "test/Tomato___healthy", "test/Other", "test/Other", "test/fig"]
    for seed, folder in enumerate(folders):
        save(tmp_path / "data" / folder / f"{seed}.png", leaf(seed)[0])
    for _ in range(2):  # its own files may be replaced
        status, printed = command("evaluate", "tomato-field", "--data", tmp_path / "data", "--out", tmp_path / "out")
        assert status == 0
    assert "Left out 2 counter-examples" in printed and "1 photo of classes that the model lacks: fig." in printed
    metrics = json.loads((tmp_path / "out" / "metrics.json").read_text())
    assert (metrics["photos"], metrics["left_out"]["counter_examples"], metrics["left_out"]["unknown_class"]) == (
        1,
        2,
        1,
    )
