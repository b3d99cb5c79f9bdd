"""Export: convert, check the result against Keras, and only then put it in place."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from keras_leaf.console import say
from keras_leaf.data.held_out import recorded_among
from keras_leaf.data.samples import Sample
from keras_leaf.errors import InputError
from keras_leaf.files import PathName, staging
from keras_leaf.inference.loading import ModelName, find_run, is_in_run, load, split_file
from keras_leaf.inference.predictor import Predictor
from keras_leaf.inference.runtimes import open_runtime
from keras_leaf.recipe import load_recipe
from keras_leaf.workflows.evaluation import choose_photos, record_of
from keras_leaf.workflows.export_checks import (
    calibration_inputs,
    check_outputs,
    check_scores,
    drawn_photos,
    milliseconds,
    write_reference,
)

SUFFIX_OF_FORMAT = {"savedmodel": "", "tflite": ".tflite", "onnx": ".onnx"}
# The largest difference from Keras, as a share of the largest output, that rounding explains.
TOLERANCE = {"float32": 0.002, "float16": 0.05}
SAVED_MODEL_PARTS = {"saved_model.pb", "fingerprint.pb", "variables", "assets", "assets.extra"}


def export_model(
    model: ModelName,
    format: str,
    out: PathName,
    precision: str = "float32",
    data: PathName | None = None,
    accept_loss: bool = False,
) -> Path:
    """Write the model, with its split record and a reference photo beside it, and return its path."""
    run, target = find_run(model), _target(Path(out), format, precision)
    original = load(run / "model.keras")
    original.card.precision, original.card.scores = precision, {}  # the scores are those of the run's own file
    folder = Path(data) if data else _data_of(run)
    if precision == "int8" and not folder:
        raise InputError(f"{model}: int8 needs photos to calibrate on and to score with. Add --data DIR.")
    # A float32 file that matches Keras has its scores, so it is scored only when asked.
    found = original.read_data(folder) if folder and (data or precision != "float32") else []
    validation = choose_photos(original, found, folder, "val").samples if folder and found else []
    calibration: list[np.ndarray] = []
    if folder and precision == "int8":
        chosen, calibration = calibration_inputs(original, _to_calibrate_on(original, found, folder))
        used = {sample.hash for sample in chosen}
        if not (validation := [sample for sample in validation if sample.hash not in used]):
            raise InputError(f"{folder}: too few photos to calibrate int8 on some and score on others. Give more.")

    with staging(target.parent) as scratch:
        path = scratch / target.name
        _write(format, original, path, precision, calibration)
        exported = type(original)(original.card, open_runtime(path), path)
        inputs = [original.inputs(photo)[0] for photo in drawn_photos(original)]
        if precision in TOLERANCE:
            check_outputs(
                original, exported, inputs, TOLERANCE[precision], target, accept_loss and precision != "float32"
            )
        if validation:
            check_scores(original, exported, validation, target, accept_loss)
        write_reference(exported, scratch / f"{target.name}.reference")
        if (run / "split.csv").is_file():
            shutil.copyfile(run / "split.csv", split_file(path))
        size = sum(file.stat().st_size for file in [path, *path.rglob("*")] if file.is_file())
        (latency,) = milliseconds([exported], inputs[0])
        for made in sorted(scratch.iterdir(), reverse=True):  # the model last
            if (old := target.parent / made.name).is_dir():
                old.rename(scratch / f"old-{made.name}")
            made.replace(old)
    say(f"Wrote {target}: {precision}, {size / 1e6:.2f} MB, {latency:.2f} ms for one input.")
    return target


def _target(out: Path, format: str, precision: str) -> Path:
    if format not in SUFFIX_OF_FORMAT or precision not in (*TOLERANCE, "int8"):
        raise InputError(f"Cannot export {format} in {precision}. See 'keras-leaf export --help' for the choices.")
    if precision != "float32" and format != "tflite":
        raise InputError(f"{format} is exported in float32 only. Use --format tflite for {precision}.")
    suffix = SUFFIX_OF_FORMAT[format]
    if suffix and out.is_dir():
        out /= f"model{suffix}"
    elif suffix and out.suffix.lower() != suffix:
        out = out.with_name(out.name + suffix)
    if is_in_run(out):
        raise InputError(f"{out}: that is the run's own file. Choose another name.")
    if (
        not suffix
        and out.exists()
        and not (out.is_dir() and {path.name for path in out.iterdir()} <= SAVED_MODEL_PARTS)
    ):
        raise InputError(f"{out}: it exists and is not a SavedModel, so it is not replaced. Name a new folder.")
    return out if out.name else out.resolve()


def _data_of(run: Path) -> Path | None:
    data = load_recipe(run / "config.yaml").data if (run / "config.yaml").is_file() else None
    return Path(data) if data and Path(data).is_dir() else None


def _to_calibrate_on(predictor: Predictor, found: Sequence[Sample], folder: Path) -> list[Sample]:
    """Photos that the model trained on. Without those, the folder's training split, or else half of it."""
    found = list(filter(predictor.can_score, found))
    trained = [old for old in record_of(predictor) if old.split == "train"]
    training = recorded_among(found, trained) or [sample for sample in found if sample.split == "train"]
    training = training or [sample for sample in found if sample.split is None][::2]
    if not training:
        raise InputError(f"{folder}: it has no training photos to calibrate int8 on. Give the whole data set.")
    return training


def _write(format: str, original: Any, path: Path, precision: str, calibration: Sequence[np.ndarray]) -> None:
    import keras

    if keras.backend.backend() != "tensorflow":
        raise InputError("Exporting needs Keras on TensorFlow. Use the 'export' command, which selects it.")
    model, card = original.runtime.model, original.card
    if format == "tflite":
        from keras_leaf.deploy.tflite import write_tflite

        write_tflite(model, card, path, precision, calibration)
    elif format == "onnx":
        from keras_leaf.deploy.onnx_file import write_onnx

        write_onnx(model, card, path)
    else:
        from keras_leaf.deploy.saved_model import write_saved_model

        write_saved_model(model, card, path)
