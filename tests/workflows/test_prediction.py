import json
import shutil
import subprocess
import sys

import pytest

import keras_leaf
from keras_leaf.files import bundled
from keras_leaf.inference.classify import Classifier
from tests.helpers import leaf, rows_of, save


def test_rows_for_good_and_bad_files(classifier_run, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    save(tmp_path / "=rust.png", leaf(1, "rust", (400, 400))[0])
    save(tmp_path / "é" / "b.JPG", leaf(2, "healthy", (300, 300))[0])
    (tmp_path / "empty.jpg").touch()
    for _ in range(2):  # the second time, the overlays are there to be read by mistake
        status, printed = command("predict", classifier_run, ".", "=rust.png", "--out", ".", "--overlays")
        assert status == 1 and "model.tflite" in printed
        rows = rows_of(tmp_path / "results.csv")
        assert list(rows[0]) == ["file", "status", "reason", "label", "confidence"]
        assert [list(row.values())[:4] for row in rows] == [
            ["'=rust.png", "ok", "", "rust"],
            ["empty.jpg", "unreadable", "the file is empty", ""],
            ["é/b.JPG", "ok", "", "healthy"],
        ]


def test_arrays_and_paths_agree_and_low_confidence_is_uncertain(classifier_run, tmp_path):
    photo, model = leaf(1, "blight", (128, 128))[0], keras_leaf.load(classifier_run)
    from_array, from_file = model.predict([photo, save(tmp_path / "a.png", photo)])
    assert from_array.probabilities == from_file.probabilities
    model.card.thresholds["min_confidence"] = from_array.confidence + 1e-6
    (doubted,) = model.predict(photo)
    assert (doubted.status, doubted.label) == ("uncertain", "blight")


def test_an_interrupted_run_keeps_its_rows(classifier_run, class_data, tmp_path, monkeypatch, command):
    def stop_at_the_sixth(self, source):
        if source.name == "005.jpg":
            raise KeyboardInterrupt
        return infer(self, source)

    infer = Classifier.infer
    monkeypatch.setattr(Classifier, "infer", stop_at_the_sixth)
    assert command("predict", classifier_run, class_data / "rust", "--out", tmp_path)[0] == 130
    assert len(rows_of(tmp_path / "results.partial.csv")) == 5
    assert not (tmp_path / "results.csv").exists()


@pytest.mark.parametrize("name", sorted(card.parent.name for card in bundled("saved_models").glob("*/card.json")))
def test_shipped_models_predict_quietly_without_tensorflow(name, tmp_path):
    script = (
        "import sys; sys.modules.update(tensorflow=None, keras=None); import keras_leaf.__main__ as m; exit(m.main())"
    )
    arguments = ["predict", name, save(tmp_path / "a.jpg", leaf(size=(512, 256))[0]), "--out", "out"]
    done = subprocess.run([sys.executable, "-c", script, *arguments], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert rows_of(tmp_path / "out" / "results.csv")[0]["status"] != "unreadable"


def test_mistakes_get_one_line(classifier_run, class_data, tmp_path, command):
    damaged, newer = (shutil.copytree(classifier_run, tmp_path / name) for name in ("damaged", "newer"))
    (damaged / "model.tflite").write_bytes((damaged / "model.tflite").read_bytes()[:999])
    (newer / "card.json").write_text(json.dumps({"format_version": 99}))
    (tmp_path / "empty").mkdir()
    cases = [
        ([damaged, class_data], "damaged"),
        ([newer, class_data], "Upgrade"),
        (["tomato-lap", class_data], "Did you mean 'tomato-lab'"),
        ([classifier_run, tmp_path / "gone"], "no such file"),
        ([classifier_run, tmp_path / "empty"], "no photos found"),
        ([classifier_run, class_data, "--per-leaf"], "no option"),
        ([classifier_run], "required: photos"),
    ]
    for arguments, message in cases:
        status, printed = command("predict", *arguments, "--out", tmp_path / "out")
        assert status == 2 and message in printed
    assert not (tmp_path / "out").exists()
