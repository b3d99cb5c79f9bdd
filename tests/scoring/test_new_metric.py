"""A metric is added in `scoring` alone."""

import json
from importlib import import_module

import numpy as np
import pytest

import keras_leaf
from tests.helpers import leaf, save, save_json, write_drawn_lesions


def write_classes(folder):
    for seed in range(2):
        save(folder / "Tomato___healthy" / f"{seed}.png", leaf(seed)[0])


def write_boxes(folder):
    save(folder / "a.png", leaf()[0])
    box = {"id": 1, "image_id": 1, "category_id": 1, "bbox": [10, 10, 70, 40]}
    image = {"id": 1, "file_name": "a.png", "width": 96, "height": 64}
    save_json(folder / "a.json", {"images": [image], "annotations": [box], "categories": [{"id": 1, "name": "leaf"}]})


@pytest.mark.parametrize(
    ("name", "function", "write"),
    [
        ("tomato-lab", "classification_metrics", write_classes),
        ("coffee-lesions", "lesion_metrics", lambda folder: write_drawn_lesions(folder, 2)),
        ("leaves", "organ_metrics", write_boxes),
    ],
)
def test_a_new_metric_reaches_the_file_the_table_and_the_card(name, function, write, tmp_path, monkeypatch, command):
    def with_more(*arguments):
        returned = original(*arguments)
        metrics = returned[0] if isinstance(returned, tuple) else returned
        metrics.add("luck", "Sheer luck", np.float32(0.125))
        metrics["luck_interval"] = [0.1, 0.2]
        metrics.add("odds", "Odds", 2.5, is_share=False)
        for scores in metrics["classes"].values():
            scores["class_luck"] = 0.4321
        return returned

    card = keras_leaf.load(name).card
    module = import_module(f"keras_leaf.inference.{card.task}")
    original = getattr(module, function)
    monkeypatch.setattr(module, function, with_more)
    monkeypatch.setattr(import_module(f"keras_leaf.reports.{card.task}").REPORT, "plot_evaluation", lambda *_: None)
    write(tmp_path / "data")
    status, printed = command("evaluate", name, "--data", tmp_path / "data", "--out", tmp_path / "out")

    lines = [" ".join(line.split()) for line in printed.splitlines()]
    assert status == 0 and {"Sheer luck 12.50% (95% interval 10.00% to 20.00%)", "Odds 2.500"} <= set(lines)
    assert "class luck" in printed and "43.21%" in printed
    metrics = json.loads((tmp_path / "out" / "metrics.json").read_text())
    card.record_scores("model.tflite", "test", metrics)
    for scores in (metrics, json.loads(card.to_json())["scores"]["model.tflite"]["test"]):
        assert (scores["luck"], scores["luck_interval"], scores["odds"]) == (0.125, [0.1, 0.2], 2.5)
