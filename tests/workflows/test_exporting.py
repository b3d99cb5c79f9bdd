import shutil
import zipfile
from dataclasses import replace

import numpy as np
import pytest
import tensorflow as tf
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter

import keras_leaf
from keras_leaf import models
from keras_leaf.card import Card, Input
from keras_leaf.data.split_record import read_split
from keras_leaf.deploy import tflite
from keras_leaf.deploy.onnx_file import write_onnx
from keras_leaf.inference.predictor import Evaluation
from keras_leaf.inference.runtimes import open_runtime
from keras_leaf.recipe import load_recipe
from keras_leaf.workflows import saving
from keras_leaf.workflows.export_checks import shortfall
from tests.helpers import leaf

OFFERED = [("savedmodel", "float32"), ("onnx", "float32"), *(("tflite", p) for p in ("float32", "float16", "int8"))]


def assert_runs_on_phones(path):
    lite = schema.ModelT.InitFromPackedBuf(path.read_bytes(), 0)
    assert not any(code.customCode for code in lite.operatorCodes)
    graph = lite.subgraphs[0]
    for operator in graph.operators:  # boxes are sliced, and 256 levels would blur them
        if lite.operatorCodes[operator.opcodeIndex].builtinCode == schema.BuiltinOperator.STRIDED_SLICE:
            assert graph.tensors[operator.outputs[0]].type != schema.TensorType.INT8
    assert max(len(tensor.shape) for tensor in lite.subgraphs[0].tensors if tensor.shape is not None) <= 4


@pytest.mark.parametrize(("format", "precision"), OFFERED)
@pytest.mark.parametrize("task", ["classifier_run", "lesion_run", "organ_run"])
def test_an_export_stands_alone_and_gives_keras_answers(task, format, precision, tmp_path, request):
    run = request.getfixturevalue(task)
    path = keras_leaf.export_model(run, format, tmp_path / "exported", precision, accept_loss=precision == "int8")
    original, exported = keras_leaf.load(run / "model.keras"), keras_leaf.load(path)
    assert (exported.card.labels, exported.card.precision) == (original.card.labels, precision)
    reference = tmp_path / f"{path.name}.reference"
    (image,) = exported.inputs(reference / "photo.jpg")
    assert image.tobytes() == (reference / "input.u8").read_bytes()
    found = exported.ordered_outputs(image)
    assert b"".join(output.tobytes() for output in found) == (reference / "output.f32").read_bytes()
    if precision != "int8":  # which is judged by its score, below
        assert original.difference(exported, [image]) < {"float32": 1e-3, "float16": 0.05}[precision]
    data = load_recipe(run / "config.yaml").data
    metrics = keras_leaf.evaluate_model(path, data, "val", tmp_path / "scores")
    assert metrics["left_out"]["trained_on"] > 0
    assert metrics[original.score_name] > original.card.scores["model.tflite"]["val"][original.score_name] - 0.06

    if format == "tflite":
        assert_runs_on_phones(path)
        assert zipfile.ZipFile(path).read("labels.txt").decode().split() == original.card.label_names
        batch = image[None].astype(np.uint8 if precision == "int8" else np.float32)
        named = Interpreter(str(path)).get_signature_runner()(image=batch)
        for name, output in zip(original.card.outputs, found, strict=True):
            np.testing.assert_allclose(named[name][0], output, atol=1e-6)
    if format == "savedmodel":
        serve = tf.saved_model.load(path).signatures["serving_default"]
        batch = serve(image=np.stack([image[::-1], image[:, ::-1], image]).astype(np.float32))[original.card.outputs[0]]
        np.testing.assert_allclose(batch[2], found[0], atol=1e-2)


@pytest.mark.parametrize(
    "build",
    [
        lambda shape: models.stagenet(shape, 3, stem=(8, 8), widths=(16, 16, 32), groups=4),
        lambda shape: models.deeplab(shape, 3, weights=None, trimmed=True, width=8, decoder_width=8, rates=(2,)),
    ],
    ids=["grouped convolutions", "attention"],
)
def test_the_papers_layers_convert(build, tmp_path):
    model, image = build((64, 96, 3)), leaf()[0]
    rng = np.random.default_rng(0)
    model.set_weights([array + rng.uniform(0, 0.02, array.shape) for array in model.get_weights()])
    card = Card(task="classify", labels=[], input=Input(height=64, width=96, resize="stretch"), outputs=["logits"])
    tflite.write_tflite(model, card, tmp_path / "a.tflite", "float32", [])
    write_onnx(model, card, tmp_path / "a.onnx")
    model.save(tmp_path / "a.keras")
    expected = np.asarray(model(image[None].astype(np.float32)))[0]
    for name in ("a.tflite", "a.onnx", "a.keras"):
        np.testing.assert_allclose(open_runtime(tmp_path / name)(image), expected, atol=1e-3 * np.abs(expected).max())
    assert_runs_on_phones(tmp_path / "a.tflite")


@pytest.mark.parametrize(("precision", "message"), [("float32", "differ from Keras"), ("int8", "--accept-loss")])
def test_a_wrong_export_fails_and_leaves_no_file(precision, message, classifier_run, tmp_path, monkeypatch, command):
    def convert_other_weights(model, *arguments):
        kernel = model.get_layer("logits").kernel
        kernel.assign(-kernel)
        lite = convert(model, *arguments)
        kernel.assign(-kernel)
        return lite

    convert = tflite.to_tflite
    monkeypatch.setattr(tflite, "to_tflite", convert_other_weights)
    status, printed = command(
        "export", classifier_run, "--format=tflite", "--precision", precision, "--out", tmp_path / "a"
    )
    assert status == 2 and message in printed
    assert not list(tmp_path.iterdir())


def test_int8_is_refused_without_data_and_a_users_folder_is_kept(classifier_run, tmp_path, command):
    run = shutil.copytree(classifier_run, tmp_path / "run")
    (run / "config.yaml").write_text(load_recipe(run / "config.yaml", {"data": "gone"}).to_yaml())
    status, printed = command("export", run, "--format=tflite", "--precision=int8", "--out", tmp_path / "a.tflite")
    assert status == 2 and "--data" in printed
    assert command("export", run, "--format=savedmodel", "--out", run)[0] == 2
    assert (run / "model.keras").is_file()


@pytest.mark.parametrize(
    ("accuracy", "ok", "fault"), [(0.895, 88, ""), (0.885, 90, "loses 1.50 points"), (0.9, 86, "marks 86 of 100")]
)
def test_rounding_may_cost_neither_the_score_nor_the_statuses(accuracy, ok, fault, classifier_run):
    def evaluation(accuracy, ok):
        return Evaluation({"accuracy": accuracy}, [{"status": "ok"}] * ok + [{"status": "uncertain"}] * (100 - ok), [])

    found = shortfall(keras_leaf.load(classifier_run), evaluation(0.9, 90), evaluation(accuracy, ok))
    assert found.startswith(fault) and bool(found) == bool(fault)


@pytest.mark.parametrize(
    ("fault", "times", "kept"), [("", (2, 1), "int8"), ("", (1, 1), "float32"), ("loses", (2, 1), "float32")]
)
def test_a_run_keeps_int8_only_if_it_is_as_good_and_faster(
    fault, times, kept, classifier_run, class_data, tmp_path, monkeypatch, capsys
):
    monkeypatch.setattr(saving, "LEAST_TO_JUDGE_INT8", 1)
    monkeypatch.setattr(saving, "milliseconds", lambda *_: times)
    monkeypatch.setattr(saving, "shortfall", lambda *_: fault)
    model = keras_leaf.load(classifier_run / "model.keras")
    samples = [replace(sample, path=class_data / sample.file) for sample in read_split(classifier_run / "split.csv")]
    saving.save_run(model.runtime.model, model.card, samples, tmp_path, try_int8=True)
    saved = keras_leaf.load(tmp_path)
    assert saved.card.precision == kept and saved.card.scores["model.tflite"]["val"]["accuracy"] > 0.9
    assert "Balanced accuracy" in capsys.readouterr().out
    assert saved.card.scores["model.tflite"]["val"]["balanced_accuracy"] > 0.9
    assert Interpreter(str(saved.path)).get_input_details()[0]["dtype"] == (np.uint8 if kept == "int8" else np.float32)
