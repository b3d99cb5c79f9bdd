"""The end of a run: write the model files, score the one that `predict` will run, and write the card last."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import keras

from keras_leaf.card import Card
from keras_leaf.console import say
from keras_leaf.data.samples import Sample
from keras_leaf.errors import InputError
from keras_leaf.files import staging, whole, write_text
from keras_leaf.inference.loading import predictor_type
from keras_leaf.inference.predictor import Evaluation, Predictor
from keras_leaf.inference.runtimes import open_runtime
from keras_leaf.reports.report import report_for
from keras_leaf.workflows.export_checks import calibration_inputs, milliseconds, shortfall

LEAST_TO_JUDGE_INT8 = 50  # validation photos
LEAST_INT8_GAIN = 1.1


def save_run(model: keras.Model, card: Card, samples: Sequence[Sample], folder: Path, try_int8: bool) -> None:
    training, validation = ([sample for sample in samples if sample.split == split] for split in ("train", "val"))
    for name in ("card.json", "model.tflite"):  # of the weights before a resume
        (folder / name).unlink(missing_ok=True)
    with whole(folder / "model.keras") as path:
        model.save(path)
    lite = _converted(model, card, "float32", []) if keras.backend.backend() == "tensorflow" else None
    used = folder / ("model.tflite" if lite else "model.keras")
    predictor = _written(lite, card, used)
    evaluation, card.precision = predictor.score(validation), "float32"
    write_text(folder / "card.json", card.model_copy(update={"finished": False}).to_json())  # for a Ctrl-C from here on
    worth_trying = lite and try_int8 and len(validation) >= LEAST_TO_JUDGE_INT8
    if worth_trying and (better := _int8_if_as_good(model, predictor, evaluation, training)):
        (lite, evaluation), card.precision = better, "int8"
    say(f"Validation scores of {used}, in {card.precision}, with the weights of epoch {card.best_epoch:g}:")
    say(report_for(predictor).table(evaluation.metrics))
    card.record_scores(used.name, "val", evaluation.metrics)
    if lite:
        _written(lite, card, used)
    write_text(folder / "card.json", card.to_json())


def _int8_if_as_good(
    model: keras.Model, floating: Predictor, before: Evaluation, training: Sequence[Sample]
) -> tuple[Any, Evaluation] | None:
    calibration = calibration_inputs(floating, training)[1]
    if not (lite := _converted(model, floating.card, "int8", calibration)):
        return None
    try:
        with staging(floating.path.parent) as scratch:
            rounded = _written(lite, floating.card, scratch / "model.tflite")
        after, (slow, fast) = rounded.score(before.samples), milliseconds([floating, rounded], calibration[0])
        fault = shortfall(floating, before, after) or ("is no faster here" if slow < LEAST_INT8_GAIN * fast else "")
    except InputError, RuntimeError:  # a researcher's own layers may have no int8 kernels
        fault = "does not run"
    if fault:
        say(f"The run keeps float32, as int8 {fault}.")
        return None
    return lite, after


def _converted(model: keras.Model, card: Card, precision: str, calibration: Sequence[Any]) -> Any:
    from keras_leaf.deploy.tflite import count_gflops, to_tflite

    try:
        lite = to_tflite(model, card, precision, calibration)
    except InputError as error:
        say(f"{error} The run has no {precision} TFLite file.")
        return None
    card.gflops = count_gflops(lite)
    return lite


def _written(lite: Any, card: Card, target: Path) -> Predictor:
    if lite:
        from keras_leaf.deploy.tflite_metadata import save_with_metadata

        with whole(target) as path:
            save_with_metadata(lite, card, path)
    return predictor_type(card.task)(card, open_runtime(target), target)
