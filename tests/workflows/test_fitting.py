import json
import os
import shutil
import signal
import subprocess
import sys

import keras
import numpy as np
import pytest

import keras_leaf
from keras_leaf.data.copies import identify
from keras_leaf.data.drawn import write_drawn_classes
from keras_leaf.data.splits import assign_splits
from keras_leaf.errors import InputError
from keras_leaf.recipe import load_recipe
from keras_leaf.training import checkpoint, hardware, trainer
from keras_leaf.training.classify import TASK
from keras_leaf.training.feed import batch_maker
from keras_leaf.workflows.run_folder import run_folder
from tests.helpers import rows_of

SHORT = {"epochs": 3, "min_epoch_size": 0, "batch_size": 16}


class Swish(keras.layers.Layer):
    def call(self, x):
        return x * keras.ops.sigmoid(x)


def own_network(shape, classes):
    layers = keras.layers
    body = [layers.Conv2D(12, 3, 2), layers.BatchNormalization(momentum=0.8), Swish(), layers.GlobalMaxPooling2D()]
    head = [layers.Dropout(0.1), layers.Dense(classes, activation="softmax", dtype="float32")]
    return keras.Sequential([keras.Input(shape), layers.Rescaling(1 / 255), *body, *head])


def plain_network(shape, classes):
    stack = [keras.layers.Conv2D(4, 3, 4), keras.layers.BatchNormalization(), keras.layers.Dropout(0.3)]
    return keras.Sequential([keras.Input(shape), *stack, keras.layers.Flatten(), keras.layers.Dense(classes)])


def weights_of(run):
    return np.concatenate([array.ravel() for array in keras.saving.load_model(run / "model.keras").get_weights()])


def card_of(run):
    return json.loads((run / "card.json").read_text())


def test_a_run_folder_holds_the_best_epoch(classifier_run):
    files = {"model.keras", "model.tflite", "card.json", "config.yaml", "split.csv", "history.csv", "curves.png"}
    assert {path.name for path in classifier_run.glob("[!.]*.*")} == files
    best = max(float(row["val_accuracy"]) for row in rows_of(classifier_run / "history.csv"))
    assert card_of(classifier_run)["scores"]["model.tflite"]["val"]["accuracy"] == pytest.approx(best, abs=1e-5)
    recipe = load_recipe(classifier_run / "config.yaml")
    assert recipe.steps == 160 and recipe.precision != "auto"


def test_a_finished_run_is_never_overwritten(classifier_run, class_data, command):
    for more in ([], ["--resume"]):
        status, printed = command("train", "demo", "--data", class_data, "--out", classifier_run, *more)
        assert status == 2 and "finished run" in printed


def test_a_broken_run_resumes_to_the_weights_of_an_unbroken_one(class_data, tmp_path, monkeypatch):
    def fit(name, **more):
        return keras_leaf.fit("demo", class_data, tmp_path / name, plain_network, **{"settings": SHORT, **more})

    unbroken, save = fit("unbroken"), checkpoint.save

    def die_at_the_second(folder, network, progress):
        if len(progress.history) == 2:
            raise SystemExit
        save(folder, network, progress)

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(checkpoint, "save", die_at_the_second)
        fit("broken")

    def press_ctrl_c(*arguments):
        signal.raise_signal(signal.SIGINT)
        return feed(*arguments)

    feed = trainer.feed
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(trainer, "feed", press_ctrl_c)
        fit("broken", resume=True)
    assert not card_of(tmp_path / "broken")["finished"]
    assert keras_leaf.load(tmp_path / "broken").predict(class_data / "rust" / "000.jpg")[0].label

    with pytest.raises(InputError, match="another 'epochs'"):
        fit("broken", resume=True, settings={"epochs": 9})
    resumed = fit("broken", resume=True)
    assert np.array_equal(weights_of(resumed), weights_of(unbroken))
    assert rows_of(resumed / "history.csv") == rows_of(unbroken / "history.csv")
    assert card_of(resumed) == card_of(unbroken)


def test_minutes_fix_steps_that_repeat_the_run(class_data, tmp_path):
    timed = keras_leaf.fit("demo", class_data, tmp_path / "timed", plain_network, settings={"minutes": 0.05})
    again = keras_leaf.fit(timed / "config.yaml", out=tmp_path / "again", model=plain_network)
    assert load_recipe(timed / "config.yaml").steps == int(rows_of(again / "history.csv")[-1]["step"])
    assert np.array_equal(weights_of(timed), weights_of(again))


@pytest.mark.parametrize("precision", ["mixed_bfloat16", "mixed_float16"])
def test_a_researchers_builder_learns_in_mixed_precision_and_exports(precision, class_data, tmp_path):
    settings = {"precision": precision, "model.size": 32, "epochs": 6, "learning_rate": 0.03}
    run = keras_leaf.fit("demo", class_data, tmp_path / "run", own_network, settings=settings)
    assert keras_leaf.evaluate_model(run, class_data)["accuracy"] > 0.8
    with keras.saving.custom_object_scope({"Swish": Swish}):
        exported = keras_leaf.export_model(run, "onnx", tmp_path / "own.onnx")
    first, second = (keras_leaf.load(model).predict(class_data / "rust" / "000.jpg")[0] for model in (run, exported))
    assert first.probabilities == pytest.approx(second.probabilities, abs=1e-4)


def test_init_starts_from_a_model_and_remembers_what_it_saw(classifier_run, class_data, tmp_path):
    write_drawn_classes(tmp_path / "new", per_class=12, seed=9)
    shutil.rmtree(tmp_path / "new" / "blight")
    settings = {"init": str(classifier_run), "steps": 1, "learning_rate": 1e-6}
    run = keras_leaf.fit("classify", tmp_path / "new", tmp_path / "run", settings=settings)
    metrics = keras_leaf.evaluate_model(run, class_data, "all")
    assert (metrics["photos"], metrics["left_out"]["trained_on"]) == (12, 96)
    assert metrics["accuracy"] > 0.9


def test_a_nan_loss_stops_with_advice(class_data, tmp_path):
    with pytest.raises(InputError, match=r"NaN.*learning_rate"):
        settings = {"learning_rate": 1e30, "optimizer": "sgd"}
        keras_leaf.fit("demo", class_data, tmp_path / "run", plain_network, settings=settings)


def test_jax_trains_without_tensorflow_and_tensorflow_exports_it(class_data, tmp_path):
    script = "import sys; sys.modules['tensorflow'] = None; from keras_leaf.__main__ import main; sys.exit(main())"
    arguments = ["train", "demo", "--data", class_data, "--out", tmp_path / "run", "--epochs", "5"]
    subprocess.run([sys.executable, "-c", script, *arguments], env={**os.environ, "KERAS_BACKEND": "jax"}, check=True)
    exported = keras_leaf.export_model(tmp_path / "run", "tflite", tmp_path / "a.tflite")
    assert keras_leaf.evaluate_model(exported, class_data, out=tmp_path / "scores")["accuracy"] > 0.8


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--resume"], "no run to resume"),
        (["demo", "--set", "augment=[Normalize]"], "Remove Normalize"),
        (["demo", "--set", "augment=[RandomCrop: {height: 224, width: 224}]"], "fails on an image"),
    ],
)
def test_a_mistake_leaves_the_folder_free_for_the_next_try(arguments, message, tmp_path, command):
    status, printed = command("train", *arguments, "--out", tmp_path / "run")
    assert status == 2 and message in printed
    assert not (tmp_path / "run" / "config.yaml").exists()


def test_runs_that_start_together_get_different_folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with run_folder(None, "classify", False) as first, run_folder(None, "classify", False) as second:
        assert (first.name, second.name) == ("classify", "classify-2")
    assert not list((tmp_path / "runs").iterdir())


def test_changed_labels_stop_a_resume(lesion_data, tmp_path, monkeypatch):
    def pixel_network(shape, classes):
        return keras.Sequential([keras.Input(shape), keras.layers.Conv2D(classes, 1)])

    data = shutil.copytree(lesion_data, tmp_path / "data")
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(trainer.Trainer, "train", lambda *_: sys.exit())
        keras_leaf.fit("lesions", data, tmp_path / "run", pixel_network)
    shutil.copyfile(data / "masks" / "01_mask.png", data / "masks" / "02_mask.png")
    with pytest.raises(InputError, match="their labels changed"):
        keras_leaf.fit("lesions", data, tmp_path / "run", pixel_network, resume=True)


def test_forked_workers_make_the_same_batches(class_data):
    recipe = load_recipe("demo", {"data": str(class_data)})
    samples = assign_splits(class_data, identify(TASK.read(class_data, recipe))[0], recipe.split)
    made = []
    for places, forked in ((range(32), False), (range(16, 32), True)):
        with batch_maker(TASK(recipe, samples, None), places, forked) as make:
            made.append(make(7)[0])
    assert np.array_equal(made[0][16:], made[1])


def test_a_gpus_settings_train_as_the_cpus_do(lesion_data, tmp_path, monkeypatch):
    """Half precision, XLA and forked workers, around the bilinear upsampling of DeepLabV3+ and the pyramid."""

    def upsampling_network(shape, classes):
        layers = keras.layers
        body = [layers.Conv2D(4, 4, 4), layers.BatchNormalization(), layers.ReLU()]
        head = [layers.UpSampling2D(4, interpolation="bilinear"), layers.Conv2D(classes, 1, dtype="float32")]
        return keras.Sequential([keras.Input(shape), *body, *head])

    def losses(name):
        settings = {"steps": 12, "batch_size": 4, "validate_every": 24, "crop": 32, "learning_rate": 0.05}
        run = keras_leaf.fit("lesions", lesion_data, tmp_path / name, upsampling_network, settings=settings)
        return [float(row["loss"]) for row in rows_of(run / "history.csv")]

    monkeypatch.setattr("keras_leaf.workflows.saving.save_run", lambda *_, **__: None)
    on_cpu = losses("cpu")
    for module in (trainer, hardware):
        monkeypatch.setattr(module, "has_gpu", lambda: True)
    assert losses("gpu") == pytest.approx(on_cpu, rel=0.01)
    assert load_recipe(tmp_path / "gpu" / "config.yaml").precision == "mixed_float16"


def test_without_a_network_it_names_the_setting_for_local_weights(class_data, tmp_path, monkeypatch, command):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    status, printed = command("train", "--data", class_data, "--out", tmp_path / "run", "--set", "model.size=32")
    assert status == 2 and "model.weights=PATH" in printed
