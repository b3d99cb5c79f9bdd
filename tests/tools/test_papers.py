import json
import shutil
import subprocess
import sys
from pathlib import Path

import keras
import numpy as np
import pytest

import reproduce
from keras_leaf.data.split_record import read_split
from keras_leaf.recipe import load_recipe
from papers import baselines, tables
from papers.experiments import EXPERIMENTS
from papers.runs import METRICS, complete_row

TINY = {"model.size": 32, "model.widths": [16], "steps": 8}


def test_unpooling_puts_each_maximum_back_once():
    image = keras.Input((2, 5, 1))
    model = keras.Model(image, baselines.unpool(*baselines.pool_with_places(image)))
    values = np.float32([[1, 2, 5, 5, 0], [4, 3, 5, 0, 7]])
    assert np.array(model(values[None, ..., None]))[0, ..., 0].tolist() == [[0, 0, 5, 0, 0], [4, 0, 0, 0, 7]]


@pytest.mark.parametrize(
    ("builder", "parameters"), [("unet", 31.0e6), ("segnet", 29.4e6), ("xception_deeplab", 209 * 2**20 / 4)]
)
def test_the_baselines_have_their_published_sizes(builder, parameters):
    model = getattr(baselines, builder)((208, 400, 3), 2)
    assert model.output_shape == (None, 208, 400, 2)
    assert model.count_params() == pytest.approx(parameters, rel=0.01)


def test_leaf_and_background_count_as_one_class_beside_the_paper():
    metrics = tables.lesion_against_the_rest([[50, 10, 0], [20, 10, 2], [1, 1, 6]], [2])
    assert metrics["confusion"] == [[90, 2], [2, 6]]
    assert metrics["miou"] == pytest.approx((90 / 94 + 6 / 10) / 2)


def test_the_rows_of_a_table_share_one_budget():
    for experiment in EXPERIMENTS.values():
        recipes = [load_recipe(row.recipe, experiment.short | row.settings) for row in experiment.rows]
        assert len({(own.steps, own.batch_size, own.model.size, own.learning_rate) for own in recipes}) == 1
        assert len({(own.to_yaml(), row.builder) for own, row in zip(recipes, experiment.rows, strict=True)}) == len(
            recipes
        )


def test_a_leaky_row_is_scored_on_unseen_leaves_and_the_table_quotes_its_files(class_data, tmp_path):
    row, run = EXPERIMENTS["leak"].rows[1], tmp_path / "leak" / "leaky-0"
    complete_row(row, TINY, class_data, run)
    metrics, record = json.loads((run / METRICS).read_text()), read_split(run / "split.csv")
    trained, validated = ({sample.hash for sample in record if sample.split == split} for split in ("train", "val"))
    assert trained & validated
    assert metrics["photos"] >= 15 and not any(metrics["left_out"].values())

    shutil.rmtree((run / METRICS).parent)
    written = (run / "model.keras").stat().st_mtime_ns
    complete_row(row, TINY, class_data, run)
    assert (run / "model.keras").stat().st_mtime_ns == written

    (run / METRICS).write_text(json.dumps(metrics | {"accuracy": 0.1234}))
    assert "| 12.34 |" in tables.all_tables(tmp_path)
    assert "8 steps of 32 images, with an input of 32×32" in tables.all_tables(tmp_path)


def test_another_budget_needs_another_folder(tmp_path):
    (tmp_path / "leak").mkdir()
    (tmp_path / "leak" / "budget.json").write_text(json.dumps(EXPERIMENTS["leak"].short))
    command = [sys.executable, Path(reproduce.__file__), "--plantvillage", "photos", "--only", "leak", "--full"]
    finished = subprocess.run([*command, "--out", tmp_path], capture_output=True, text=True)
    assert finished.returncode == 1 and "another budget" in finished.stderr
