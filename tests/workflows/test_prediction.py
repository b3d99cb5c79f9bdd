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


@pytest.mark.parametrize("name", ["summary.csv", "results.csv", "report.html", "masks/mine.png", "instances.json"])
def test_a_users_own_file_is_not_replaced(name, tmp_path, command):
    photo = save(tmp_path / "a.png", leaf()[0])
    arguments = "predict", "leaves" if "json" in name else "coffee-lesions", photo, "--masks", "--report", "--out"
    assert [command(*arguments, tmp_path / "ours")[0] for _ in range(2)] == [0, 0]
    (own := tmp_path / "theirs" / name).parent.mkdir(parents=True)
    own.write_text("mine")
    status, printed = command(*arguments, tmp_path / "theirs")
    assert status == 2 and "did not write it" in printed and own.read_text() == "mine"


def test_the_longest_name_gets_an_overlay_and_old_ones_are_named(tmp_path, command):
    for name in ("a.png", "b" * 251 + ".png"):
        photo = save(tmp_path / name, leaf()[0])
        status, printed = command("predict", "tomato-lab", photo, "--overlays", "--out", tmp_path / "out")
    assert status == 0 and "did not write: overlays/a.png.jpg." in printed
    assert len(list((tmp_path / "out" / "overlays").glob("b*.jpg"))) == 1


def test_a_full_disk_leaves_no_half_written_file(tmp_path):
    photo = save(tmp_path / "a.png", leaf(size=(900, 600))[0])
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))"
    script = f"{limit}; import sys; from keras_leaf.__main__ import main; sys.exit(main())"
    arguments = "predict", "tomato-lab", photo, "--report", "--out", tmp_path / "out"
    ended = subprocess.run([sys.executable, "-B", "-c", script, *arguments], capture_output=True, text=True)
    assert ended.returncode == 2 and "report.html" in ended.stderr and "free space" in ended.stderr
    assert [path.name for path in (tmp_path / "out").glob("[!.]*")] == ["results.csv"]
    assert len(rows_of(tmp_path / "out" / "results.csv")) == 1


@pytest.mark.parametrize("change", [{"labels": []}, {"thresholds": {}}, {"outputs": ["logits"]}])
def test_a_card_that_does_not_fit_its_model_is_refused(change, tmp_path):
    run = shutil.copytree(bundled("saved_models") / "tomato-lab", tmp_path / "run")
    (run / "card.json").write_text(json.dumps(json.loads((run / "card.json").read_text()) | change))
    with pytest.raises(keras_leaf.InputError, match="does not fit its card"):
        keras_leaf.load(run)
