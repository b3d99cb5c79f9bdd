"""Evaluate: score what `predict` returns, on photos that the model did not learn from."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from keras_leaf.console import counted, say, some_of
from keras_leaf.data.copies import identify
from keras_leaf.data.held_out import HeldOut, held_out, in_folder_split, recorded_among
from keras_leaf.data.samples import Sample, name_key
from keras_leaf.data.split_record import read_split
from keras_leaf.data.tables import write_table
from keras_leaf.errors import InputError
from keras_leaf.files import PathName, bundled, write_text
from keras_leaf.inference.loading import ModelName, find_run, is_in_run, load, split_file
from keras_leaf.inference.predictor import Predictor
from keras_leaf.recipe import load_recipe
from keras_leaf.reports.report import report_for
from keras_leaf.workflows.results_folder import claim
from keras_leaf.workflows.run_folder import unused

TABLES = ("predictions.csv", "metrics.json")
FEATURE_MAPS = "feature_maps.png"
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
    if out:
        _check_out(Path(out), [*report.plots, *([FEATURE_MAPS] if weights else [])])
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
    claim(folder, TABLES)
    write_table(folder / "predictions.csv", list(evaluation.rows[0]), evaluation.rows)
    write_text(folder / "metrics.json", json.dumps(metrics, indent=2) + "\n")
    report.plot_evaluation(evaluation, title, folder)
    if weights:
        from keras_leaf.workflows.feature_maps import picture_feature_maps

        picture_feature_maps(weights, predictor, report.feature_layers, chosen.samples, folder / FEATURE_MAPS)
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
    known = list(filter(predictor.can_score, found))
    wanted = in_folder_split(data, known, split, record)
    splits = {None, *(sample.split for sample in (found if split == "all" else wanted))}
    strangers = [sample for sample in found if sample.split in splits and not predictor.can_score(sample)]
    left_out = _count_strangers(predictor, strangers)
    readable, unreadable = identify(wanted)
    if not readable:
        raise InputError(f"{data}: none of the photos can be read. Check the files listed above.")
    files = {sample.file for sample in wanted}
    relatives = recorded_among([sample for sample in known if sample.file not in files], record)
    chosen = held_out(data, readable, split, record, relatives)
    chosen.left_out |= {"unreadable": len(unreadable), **left_out}
    return chosen


def _count_strangers(predictor: Predictor, strangers: Sequence[Sample]) -> dict[str, int]:
    """Tell of the photos whose class is not the model's. Only a run's recipe names its counter-examples."""
    counter = ""
    if strangers and is_in_run(predictor.path):
        with suppress(InputError, OSError):  # scoring does not need the recipe
            counter = getattr(load_recipe(predictor.path.parent / "config.yaml"), "counter_examples", None) or ""
    unknown = [sample.label for sample in strangers if name_key(sample.label) != name_key(counter)]
    if examples := len(strangers) - len(unknown):
        say(f"Left out {counted(examples, 'counter-example')}, as '{counter}' is never a label.")
    if unknown:
        names = some_of(sorted(set(unknown)))
        say(f"Left out {counted(len(unknown), 'photo')} of classes that the model lacks: {names}.")
    return {"counter_examples": examples, "unknown_class": len(unknown)}


def _check_out(folder: Path, plots: Sequence[str]) -> None:
    """Refuse now what would fail after the scoring, without making anything."""
    nearest = next(filter(os.path.lexists, [folder, *folder.parents]))
    if not nearest.is_dir():
        raise InputError(f"{nearest}: it is not a folder. Choose another --out.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"{nearest}: this folder cannot be written to. Choose another --out.")
    if nearest == folder and any(folder.iterdir()):
        # A plot bears no mark of ours, but ours lie beside a metrics.json.
        claim(folder, [*TABLES, *([] if (folder / "metrics.json").exists() else plots)])


def _default_folder(model_file: Path, split: str) -> Path:
    if not is_in_run(model_file):
        return unused(Path("runs") / f"{model_file.stem}-{split}")
    run = model_file.parent
    if run.resolve().parent != bundled("saved_models").resolve() and os.access(run, os.W_OK):
        return unused(run / f"evaluation-{split}")
    return unused(Path("runs") / f"{run.name}-{split}")
