"""Evaluate: score what `predict` returns, on photos that the model did not learn from."""

import json
import os
from pathlib import Path
from typing import Any

from keras_leaf.console import counted, say
from keras_leaf.data.copies import identify
from keras_leaf.data.held_out import HeldOut, held_out, in_folder_split, recorded_among
from keras_leaf.data.samples import Sample
from keras_leaf.data.split_record import read_split
from keras_leaf.data.tables import write_table
from keras_leaf.errors import InputError
from keras_leaf.files import PathName, bundled, write_text
from keras_leaf.inference.loading import ModelName, find_run, is_in_run, load, split_file
from keras_leaf.inference.predictor import Predictor
from keras_leaf.reports.report import report_for
from keras_leaf.workflows.results_folder import claim
from keras_leaf.workflows.run_folder import unused

TITLE_OF_SPLIT = {"test": "Test scores", "val": "Validation scores", "all": "Scores on all unseen photos"}
WHY_LEFT_OUT = {
    "trained_on": "of leaves that the model trained on",
    "validated_on": "of leaves that its weights were chosen on",
    "other_split": "outside this split of its run (--split all scores those too)",
}


def evaluate_model(
    model: ModelName, data: PathName, split: str = "test", out: PathName | None = None, feature_maps: bool = False
) -> dict[str, Any]:
    """Print the scores, write them with plots and each photo's prediction, and return what metrics.json holds."""
    if split not in TITLE_OF_SPLIT:
        raise InputError(f"Unknown split '{split}'. Choose from: {', '.join(TITLE_OF_SPLIT)}.")
    predictor = load(model)
    card, report = predictor.card, report_for(predictor)
    if feature_maps and not report.feature_layers:
        raise InputError(f"{model}: a '{card.task}' model has no feature maps to show. Leave out --feature-maps.")
    weights = find_run(model) / "model.keras" if feature_maps else None
    predictor.announce()
    chosen = choose_photos(predictor, predictor.read_data(Path(data)), Path(data), split)
    for cause, words in WHY_LEFT_OUT.items():
        if chosen.left_out[cause]:
            say(f"Left out {counted(chosen.left_out[cause], 'photo')} {words}.")

    evaluation = predictor.score(chosen.samples)
    metrics = {"split": chosen.split, **evaluation.metrics, "left_out": chosen.left_out}
    metrics |= {"model": predictor.path.name, "parameters": card.parameters, "gflops": card.gflops}
    title = TITLE_OF_SPLIT[chosen.split]
    say(f"{title}, from {counted(len(chosen.samples), 'photo')} in {counted(metrics['leaves'], 'leaf group')}:")
    say(report.table(evaluation.metrics))
    say(f"{card.parameters:,} parameters" + (f", {card.gflops:.3g} GFLOPs" if card.gflops else ""))

    folder = Path(out) if out else _default_folder(predictor.path, chosen.split)
    claim(folder, ["predictions.csv", "metrics.json"])
    write_table(folder / "predictions.csv", list(evaluation.rows[0]), evaluation.rows)
    write_text(folder / "metrics.json", json.dumps(metrics, indent=2) + "\n")
    report.plot_evaluation(evaluation, title, folder)
    if weights:
        from keras_leaf.workflows.feature_maps import picture_feature_maps

        picture_feature_maps(weights, predictor, report.feature_layers, chosen.samples, folder / "feature_maps.png")
    say(f"Wrote the metrics, predictions and plots to {folder}.")
    return metrics


def record_of(predictor: Predictor) -> list[Sample]:
    record = read_split(path) if (path := split_file(predictor.path)).is_file() else []
    if path.is_file() and len(record) < (expected := predictor.card.recorded_photos or 0):
        raise InputError(f"{path}: it lists {len(record):,} of the model's {expected:,} photos. Restore the file.")
    return record


def choose_photos(predictor: Predictor, found: list[Sample], data: Path, split: str) -> HeldOut:
    if not (record := record_of(predictor)):
        say(f"{split_file(predictor.path)} is missing, so photos that the model trained on cannot be left out.")
    wanted = in_folder_split(data, found, split, record)
    readable, unreadable = identify(wanted)
    if not readable:
        raise InputError(f"{data}: none of the photos can be read. Check the files listed above.")
    files = {sample.file for sample in wanted}
    relatives = recorded_among([sample for sample in found if sample.file not in files], record)
    chosen = held_out(data, readable, split, record, relatives)
    chosen.left_out["unreadable"] = len(unreadable)
    return chosen


def _default_folder(model_file: Path, split: str) -> Path:
    if not is_in_run(model_file):
        return unused(Path("runs") / f"{model_file.stem}-{split}")
    run = model_file.parent
    if run.resolve().parent != bundled("saved_models").resolve() and os.access(run, os.W_OK):
        return unused(run / f"evaluation-{split}")
    return unused(Path("runs") / f"{run.name}-{split}")
