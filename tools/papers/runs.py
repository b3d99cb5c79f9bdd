"""Train and score one row. Whatever is done already is kept."""

import json
import os
import shutil
from pathlib import Path
from typing import Any

import keras_leaf
from keras_leaf.data.class_folders import read_class_folders
from keras_leaf.data.copies import identify
from keras_leaf.data.splits import assign_splits
from keras_leaf.files import write_text
from keras_leaf.framework import start_keras
from keras_leaf.inference.loading import read_card
from keras_leaf.recipe import SplitSettings, load_recipe
from papers.experiments import Row

METRICS, COST = "test/metrics.json", "cost.json"


def complete_row(row: Row, budget: dict[str, Any], data: Path, run: Path) -> None:
    training = testing = data
    if row.settings.get("split.leaky"):  # it may leak among the training leaves, and is then scored on others
        copy = run.with_name(f"{run.name}-photos")
        copy_split_by_leaf(data, load_recipe(row.recipe, budget).split, copy)
        training, testing = copy / "train", copy / "test"
    if not (run / "card.json").exists() or not read_card(run).finished:
        train(row, budget, training, run)
    keras_leaf.evaluate_model(run, testing, out=(run / METRICS).parent)
    if training != data:
        shutil.rmtree(training.parent)


def train(row: Row, budget: dict[str, Any], data: Path, run: Path) -> None:
    start_keras()
    from keras_leaf.training.hardware import has_gpu
    from papers import baselines

    builder = getattr(baselines, row.builder) if row.builder else None
    resumed = (run / "config.yaml").exists()
    settings = {"int8": False, **budget, **row.settings}
    if settings.get("split.leaky"):
        settings.pop("split.reuse", None)  # that chose its photos
    keras_leaf.fit(row.recipe, data, run, builder, settings=settings, resume=True)
    if not (resumed or has_gpu()):  # the processor's time would leave out work before an interruption, or on the GPU
        write_text(run / COST, json.dumps({"processor_seconds": sum(os.times()[:4])}))


def copy_split_by_leaf(data: Path, settings: SplitSettings, target: Path) -> None:
    """The split that every other row of this data set gets."""
    for sample in assign_splits(data, identify(read_class_folders(data))[0], settings):
        folder = target / sample.split / sample.label
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(sample.path, folder / sample.path.name)
